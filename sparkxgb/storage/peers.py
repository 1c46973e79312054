"""Reads the booster and Params of another library's model, saved or live."""

from __future__ import annotations

import logging
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from pyspark.ml.param import Params

from sparkxgb._jvm import scala_models
from sparkxgb._jvm.files import Path
from sparkxgb.booster import Booster, read
from sparkxgb.booster.native import from_native
from sparkxgb.engine.capabilities import ignores_absent_entries
from sparkxgb.storage import contents

_log = logging.getLogger("sparkxgb")
_SCALA, _PYTHON = "ml.dmlc.xgboost4j.scala.spark.", "xgboost.spark."


@dataclass(frozen=True)
class PeerContents:
    class_name: str
    uid: str
    # For an estimator, the booster that it starts from.
    booster: Booster | None
    # By the other library's names; some have no Param here.
    params: dict[str, Any]


def is_saved(metadata: Mapping[str, Any]) -> bool:
    return metadata["class"].startswith((_SCALA, _PYTHON))


def is_saved_model(metadata: Mapping[str, Any]) -> bool:
    return is_saved(metadata) and metadata["class"].endswith("Model")


def set_params(target: Any, params: Mapping[str, Any]) -> dict[str, Exception]:
    """Set what has a place among our Params, and give the error for each of the others."""
    refused: dict[str, Exception] = {}
    for name, value in params.items():
        try:
            if name != "xgb_model" and value is not None:
                target.setParams(**{name: value})
        except (TypeError, ValueError) as error:
            refused[name] = error
    return refused


def from_folder(source: Path, metadata: Mapping[str, Any]) -> PeerContents:
    """xgboost.spark's `serialized_callbacks` is a pickle, and is never opened."""
    name, uid = metadata["class"], metadata["uid"]
    params, is_model = dict(metadata["paramMap"]), is_saved_model(metadata)
    if name.startswith(_SCALA):
        return _scala(name, uid, _scala_booster(source) if is_model else None, params)
    if is_model:
        return _python(name, uid, contents.read_booster(source), params)
    if "serialized_callbacks" in metadata:
        params["callbacks"] = "a pickle"
    return _python(name, uid, _initial_booster(source, metadata), params)


def _initial_booster(source: Path, metadata: Mapping[str, Any]) -> Booster | None:
    if "init_booster" not in metadata:
        return None
    table = source / "init_booster.json"
    return read(source.spark.read.parquet(table.location).collect()[0][0].encode(), str(table))


def _scala_booster(source: Path) -> Booster:
    files = [
        file for file in (source / "data").names() if file == "model" or file.startswith("XGBoost")
    ]
    if not files:
        raise FileNotFoundError(f"{source} has no booster in data/. Give the whole folder.")
    file = source / "data" / files[0]
    data = file.read()
    # Before 1.7, a classifier's booster follows its number of classes, as a big-endian int.
    counted = files[0] == "XGBoostClassificationModel" and data.startswith(b"\0\0")
    return read(data[4:] if counted else data, str(file))


def from_live(model: Any) -> PeerContents | None:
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


def _python(name: str, uid: str, booster: Booster | None, given: Mapping[str, Any]) -> PeerContents:
    params = dict(given)
    for key in ("arbitrary_params_dict", "arbitraryParamsDict"):
        params.update(params.pop(key, None) or {})
    if params.get("missing") is None:
        params["missing"] = float("nan")
    return PeerContents(name, uid, booster, _one_features_col(params, "features_cols"))


def _scala(name: str, uid: str, booster: Booster | None, given: Mapping[str, Any]) -> PeerContents:
    params = dict(given)
    # Spark writes NaN and the infinities as text.
    params["missing"] = float(params.get("missing", "nan"))
    if booster is None:
        return PeerContents(name, uid, None, _one_features_col(params, "featuresCols"))
    # Such a jar took a sparse row's absent entries as missing, whatever `missing` was.
    if params.get("allowNonZeroForMissing") or ignores_absent_entries(booster.version):
        if math.isnan(params["missing"]):
            # Absent entries were missing but zeros were not. No `missing` says that.
            del params["missing"]
        elif params["missing"]:
            booster = replace(booster, absent_is_missing=True)
    if params.get("baseMarginCol"):
        _log.warning(
            "%s was trained with baseMarginCol=%r. The Scala jar ignores that column in scoring, "
            "and sparkxgb adds it, as native XGBoost does. For the jar's scores, call "
            "setBaseMarginCol(None).",
            uid,
            params["baseMarginCol"],
        )
    if not params.get("numEarlyStoppingRounds"):
        # The jar marks a best round even when it was not asked to stop early.
        booster = replace(booster, best_iteration=None, best_score=None)
    return PeerContents(name, uid, booster, _one_features_col(params, "featuresCols"))


def _one_features_col(params: dict[str, Any], list_name: str) -> dict[str, Any]:
    columns = params.pop(list_name, None)
    return {**params, "featuresCol": columns} if columns else params
