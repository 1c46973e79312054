"""Brings in models and pipelines, saved or live, from this library or another."""

from __future__ import annotations

import contextlib
import copy
import importlib
import os
import sys
from typing import Any, TypeVar, overload

from pyspark.ml import Estimator, PipelineModel, Transformer
from pyspark.ml.classification import OneVsRestModel
from pyspark.ml.tuning import CrossValidatorModel, TrainValidationSplitModel
from pyspark.ml.util import MLReadable

from sparkxgb._jvm.files import Path
from sparkxgb.booster import Task
from sparkxgb.estimators import XGBoostClassifier, XGBoostRanker, XGBoostRegressor
from sparkxgb.evaluation import XGBoostEvaluator
from sparkxgb.models import XGBoostModel
from sparkxgb.storage import contents, nested, peers
from sparkxgb.storage.persistence import path_in

Holder = TypeVar(
    "Holder", PipelineModel, CrossValidatorModel, TrainValidationSplitModel, OneVsRestModel
)
_ESTIMATORS: dict[Task, Any] = {
    Task.CLASSIFIER: XGBoostClassifier,
    Task.REGRESSOR: XGBoostRegressor,
    Task.RANKER: XGBoostRanker,
}


def load(path: str | os.PathLike[str]) -> Transformer | Estimator | XGBoostEvaluator:
    """Opens a model, estimator or evaluator, alone or in any pipeline, validator or OneVsRest.

    One saved by xgboost.spark or the Scala jar becomes ours. Neither needs to be installed.
    """
    return _load(path_in(None, path))


@overload
def convert(model: Holder) -> Holder: ...  # type: ignore[overload-overlap]
@overload
def convert(model: object) -> XGBoostModel: ...
def convert(model: object) -> Transformer:
    """Our model for a live one of xgboost.spark, sparkdl.xgboost or the Scala jar.

    A PipelineModel, a tuned model or a OneVsRestModel comes back as a copy with its XGBoost models
    converted.
    """
    converted = _converted(model)
    if converted is model and not isinstance(model, XGBoostModel):
        raise TypeError(
            f"Cannot convert a {type(model).__name__}. Give a fitted XGBoost model or a "
            "PipelineModel; for an xgboost.Booster, use from_booster on the model class."
        )
    return converted


def _converted(model: Any) -> Any:
    if isinstance(model, XGBoostModel):
        return model
    if isinstance(model, list):
        return [_converted(each) for each in model]
    if isinstance(model, PipelineModel):
        return PipelineModel(_converted(model.stages))
    if isinstance(model, (CrossValidatorModel, TrainValidationSplitModel)):
        model = copy.copy(model)
        model.bestModel, model.subModels = _converted(model.bestModel), _converted(model.subModels)
        return model
    if isinstance(model, OneVsRestModel):
        model = copy.copy(model)
        model.models = _converted(model.models)
        return model
    foreign = peers.from_live(model)
    return _adopted(foreign) if foreign else model


def _load(source: Path) -> Any:
    if source.is_file():
        raise ValueError(
            f"{source} is a file. For a native booster, use from_booster on the model class."
        )
    metadata = contents.read_metadata(source)
    if peers.is_saved(metadata):
        return _adopted(peers.from_folder(source, metadata))
    cls = _known_class(source, metadata["class"])
    if nested.holds_others(cls):
        return nested.load(cls, source, metadata, _load)
    return cls.load(source.location)


def _known_class(source: Path, name: str) -> Any:
    """A folder may name any module, so only pyspark's are imported for it."""
    module, _, short = name.replace("org.apache.spark.ml", "pyspark.ml").rpartition(".")
    if module == "pyspark.ml":
        module = "pyspark.ml.pipeline"
    if module.startswith("pyspark.ml."):
        with contextlib.suppress(ImportError):
            importlib.import_module(module)
    cls = None if module.startswith("xgboost.") else getattr(sys.modules.get(module), short, None)
    if not (isinstance(cls, type) and issubclass(cls, MLReadable)):
        raise ValueError(
            f"{source} holds a {name}, which sparkxgb.load cannot open. If it is your own class, "
            "import it first. If it is another library's model, load it there and call "
            "sparkxgb.convert."
        )
    return cls


def _adopted(foreign: peers.PeerContents) -> Any:
    estimator = _ESTIMATORS[Task.of_class(foreign.class_name)]
    cls = estimator._model_class if foreign.class_name.endswith("Model") else estimator
    return cls._adopted(foreign)
