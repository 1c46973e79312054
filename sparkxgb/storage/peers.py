"""Reads the booster and Params of another library's model, saved or live."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from pyspark.ml.param import Params

from sparkxgb._jvm import scala_models
from sparkxgb._jvm.files import Path
from sparkxgb.booster import Booster, read
from sparkxgb.booster.native import from_native
from sparkxgb.storage import folder

_SCALA, _PYTHON = "ml.dmlc.xgboost4j.scala.spark.", "xgboost.spark."


@dataclass(frozen=True)
class Foreign:
    class_name: str
    uid: str
    booster: Booster
    # By the other library's names; some have no Param here.
    params: dict[str, Any]


def is_saved_model(metadata: Mapping[str, Any]) -> bool:
    name = metadata["class"]
    return name.startswith((_SCALA, _PYTHON)) and name.endswith("Model")


def task_of(class_name: str) -> str:
    if "Classif" in class_name:
        return "classifier"
    return "ranker" if "Ranker" in class_name else "regressor"


def from_folder(source: Path, metadata: Mapping[str, Any]) -> Foreign:
    """xgboost.spark's `serialized_callbacks` is a pickle, and is never opened."""
    name, uid = metadata["class"], metadata["uid"]
    if name.startswith(_PYTHON):
        return _python(name, uid, folder.read_booster(source), metadata["paramMap"])
    files = [
        file for file in (source / "data").names() if file == "model" or file.startswith("XGBoost")
    ]
    if not files:
        raise FileNotFoundError(f"{source} has no booster in data/. Give the whole folder.")
    file = source / "data" / files[0]
    return _scala(name, uid, read(file.read(), str(file)), metadata["paramMap"])


def from_live(model: Any) -> Foreign | None:
    """None for anything that is not another library's XGBoost model."""
    if isinstance(model, Params) and hasattr(model, "get_booster"):
        params = {param.name: value for param, value in model._paramMap.items()}
        return _python(type(model).__name__, model.uid, from_native(model.get_booster()), params)
    found = scala_models.contents(model, _SCALA)
    if found is None:
        return None
    name, uid, data, params = found
    if isinstance(model, Params):
        # A Python wrapper hands its Params to the JVM only at its next transform.
        params.update({param.name: value for param, value in model._paramMap.items()})
    return _scala(name, uid, read(data), params)


def _python(name: str, uid: str, booster: Booster, given: Mapping[str, Any]) -> Foreign:
    params = dict(given)
    for key in ("arbitrary_params_dict", "arbitraryParamsDict"):
        params.update(params.pop(key, None) or {})
    if params.get("missing") is None:
        params["missing"] = float("nan")
    return Foreign(name, uid, booster, _one_features_col(params, "features_cols"))


def _scala(name: str, uid: str, booster: Booster, given: Mapping[str, Any]) -> Foreign:
    params = dict(given)
    # Spark writes NaN and the infinities as text.
    params["missing"] = float(params.get("missing", "nan"))
    if params.get("allowNonZeroForMissing") and math.isnan(params["missing"]):
        # Absent entries were missing but zeros were not. No `missing` says that, so the user must.
        del params["missing"]
    if params.get("treeLimit"):
        params["iteration_range"] = (0, params["treeLimit"])
    if not params.get("numEarlyStoppingRounds"):
        # The jar marks a best round even when it was not asked to stop early.
        booster = replace(booster, best_iteration=None, best_score=None)
    return Foreign(name, uid, booster, _one_features_col(params, "featuresCols"))


def _one_features_col(params: dict[str, Any], list_name: str) -> dict[str, Any]:
    columns = params.pop(list_name, None)
    return {**params, "featuresCol": columns} if columns else params
