"""Reads pyspark's pipelines, validators and OneVsRest, with a given loader for what they hold.

pyspark's own readers import whatever module a folder names, and let it open its pickles.
"""

import json
import logging
from collections.abc import Callable, Iterator
from typing import Any

from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.classification import OneVsRest, OneVsRestModel
from pyspark.ml.param import Param
from pyspark.ml.tuning import (
    CrossValidator,
    CrossValidatorModel,
    TrainValidationSplit,
    TrainValidationSplitModel,
)

from sparkxgb._jvm.files import Path
from sparkxgb.engine.capabilities import saves_grids_as_json
from sparkxgb.params import XGBoostParams
from sparkxgb.params.base import keywords
from sparkxgb.storage import contents

Load = Callable[[Path], Any]
_log = logging.getLogger("sparkxgb")
_TUNED = (CrossValidatorModel, TrainValidationSplitModel)
_VALIDATORS = (CrossValidator, TrainValidationSplit, *_TUNED)


def holds_others(cls: type) -> bool:
    return cls in (Pipeline, PipelineModel, OneVsRest, OneVsRestModel, *_VALIDATORS)


def load(cls: Any, source: Path, metadata: dict[str, Any], inner: Load) -> Any:
    def part(*names: Any) -> Any:
        if any("/" in str(name) or name == ".." for name in names):
            raise contents.damaged(source)
        return inner(source / "/".join(map(str, names)))

    try:
        if issubclass(cls, (Pipeline, PipelineModel)):
            return _pipeline(cls, metadata, part)._resetUid(metadata["uid"])
        build = _validator if issubclass(cls, _VALIDATORS) else _one_vs_rest
        instance, held = build(cls, metadata, part)
    except LookupError as error:
        raise contents.damaged(source, error) from error
    instance._resetUid(metadata["uid"])
    instance._setDefault(**_own(instance, metadata["defaultParamMap"]))
    return instance._set(**{**_own(instance, metadata["paramMap"]), **held})


def _own(instance: Any, params: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in params.items() if instance.hasParam(name)}


def _pipeline(cls: Any, metadata: dict[str, Any], part: Callable[..., Any]) -> Any:
    uids = metadata["paramMap"]["stageUids"]
    digits = len(str(len(uids)))
    return cls(stages=[part("stages", f"{at:0{digits}}_{uid}") for at, uid in enumerate(uids)])


def _one_vs_rest(
    cls: Any, metadata: dict[str, Any], part: Callable[..., Any]
) -> tuple[Any, dict[str, Any]]:
    held = {"classifier": part("classifier")}
    if issubclass(cls, OneVsRest):
        return cls(), held
    return cls([part(f"model_{at}") for at in range(metadata["numClasses"])]), held


def _validator(
    cls: Any, metadata: dict[str, Any], part: Callable[..., Any]
) -> tuple[Any, dict[str, Any]]:
    held = {name: part(name) for name in ("estimator", "evaluator")}
    owners = {each.uid: each for top in held.values() for each in _with_parts(top)}
    grid = held["estimatorParamMaps"] = [
        {
            param: value
            for entry in point
            for param, value in _params(owners[entry["parent"]], entry, metadata, part)
        }
        for point in metadata["paramMap"]["estimatorParamMaps"]
    ]
    if not issubclass(cls, _TUNED):
        return cls(), held
    model, points = cls(part("bestModel")), range(len(grid))
    for name in ("avgMetrics", "stdMetrics", "validationMetrics"):
        if name in metadata:
            setattr(model, name, metadata[name])
    if metadata.get("persistSubModels") and issubclass(cls, CrossValidatorModel):
        folds = range({**metadata["defaultParamMap"], **metadata["paramMap"]}["numFolds"])
        model.subModels = [[part("subModels", f"fold{f}", at) for at in points] for f in folds]
    elif metadata.get("persistSubModels"):
        model.subModels = [part("subModels", at) for at in points]
    return model, held


def _with_parts(instance: Any) -> Iterator[Any]:
    yield instance
    parts: list[Any] = instance.stages if isinstance(instance, PipelineModel) else []
    if isinstance(instance, Pipeline):
        parts = instance.getStages()
    elif isinstance(instance, (OneVsRest, OneVsRestModel)):
        parts = [instance.getClassifier()]
    elif isinstance(instance, _VALIDATORS):
        parts = [instance.getEstimator(), instance.getEvaluator()]
    for each in parts:
        yield from _with_parts(each)


def _params(
    owner: Any, entry: dict[str, Any], metadata: dict[str, Any], part: Callable[..., Any]
) -> list[tuple[Param, Any]]:
    """One value of a grid, under our names where it belonged to another library's estimator."""
    name, value = entry["name"], entry["value"]
    by_scala = metadata["class"].startswith("org.apache.")
    # Scala writes this flag and each value as JSON text, and so does pyspark the value from 4.1 on.
    if entry.get("isJson") in (False, "false"):
        value = part(json.loads(value) if by_scala else value)
    elif by_scala or saves_grids_as_json(metadata["sparkVersion"]):
        value = json.loads(value)
    if not isinstance(owner, XGBoostParams):
        return [(owner.getParam(name), value)]
    try:
        values = keywords(type(owner))[name].assign(value)
    except (KeyError, ValueError):
        _log.warning("The grid of %s is loaded without %s=%r.", metadata["uid"], name, value)
        return []
    return [(owner.getParam(name), value) for name, value in values.items()]
