"""What a model's Params really were in its training, where XGBoost or the data decided."""

from __future__ import annotations

from typing import Any

from pyspark.ml.param import Params

from sparkxgb.booster import Booster
from sparkxgb.params import native
from sparkxgb.params.base import options
from sparkxgb.params.groups import native_options
from sparkxgb.params.option import Option, snake


def defaults_of(booster: Booster, history: dict[str, list[float]] | None) -> dict[str, Any]:
    """By Param name. `history` is None for a booster from elsewhere, whose settings are unknown."""
    objective, kind = booster.objective_name, "gblinear" if booster.is_linear else "gbtree"
    known: dict[str, Any] = {"objective": objective, "booster": kind}
    if booster.is_multi_class:
        known["num_class"] = booster.outputs
    if history is None:
        return known
    return {
        **{o.name: o.native_default for o in native_options() if _is_read(o, known)},
        **native.OWN_DEFAULTS[kind],
        **native.OWN_DEFAULTS.get(objective, {}),
        **known,
        "eval_metric": next(iter(history), None),
        "base_score": booster.intercept if booster.outputs > 1 else booster.intercept[0],
    }


def values_of(model: Params, booster: Booster) -> dict[str, Any]:
    """Those that were set, and XGBoost's defaults, if the objective and booster read them."""
    chosen = {key: model.getOrDefault(key) for key in ("objective", "booster")}
    values = {}
    for option in options(type(model)):
        is_set = model.isSet(option.name)
        # From XGBoost 3.3 on, dropout needs no dart booster.
        applies = _is_read(option, chosen) or (is_set and option.group is native.DartParams)
        if applies and (is_set or issubclass(option.group, native.NativeGroup)):
            values[snake(option.name)] = model.getOrDefault(option.name)
    values.update(n_estimators=booster.rounds, best_iteration=booster.best_iteration)
    return {name: value for name, value in values.items() if value is not None}


def _is_read(option: Option, chosen: dict[str, Any]) -> bool:
    return all(chosen[key] in values for key, values in option.needs.items())
