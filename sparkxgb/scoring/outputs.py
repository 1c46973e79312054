"""SQL for each output column, over a frame from scorers.score.

Spark inlines a column into a lambda that names it, and then computes it again for each element. So
a lambda here names only what the scorer returned, and `_each` hands it any other value.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from sparkxgb.booster import Booster, Link, Task
from sparkxgb.booster.objectives import EPSILON
from sparkxgb.data.rows import BASE_MARGIN
from sparkxgb.data.table import real
from sparkxgb.engine.scorers import Score, passed_sql, score_sql
from sparkxgb.local.outputs import class_link, class_weights
from sparkxgb.params.views import Outputs

# Spark compiles a written-out array but interprets `transform`. Past this length the first is
# the slower to plan.
_WRITTEN_OUT = 32
_LINKS = {
    Link.IDENTITY: "{}",
    Link.EXPECTILE: "{}",
    Link.LOGIT: "1 / (1 + exp(-{}))",
    Link.LOG: "exp({})",
    Link.STEP: "double({} > 0)",
}
_MARGINS, _CONTRIBUTIONS = score_sql(Score.MARGINS), score_sql(Score.CONTRIBUTIONS)


@dataclass(frozen=True)
class OutputColumn:
    param: str
    name: str
    sql: str
    # `sql` gives an array that becomes a vector.
    vector: bool = False


def _each(values: str, length: int, change: Callable[[str, str], str], other: str) -> str:
    """An array of change(element, other), where `other` is the same for all elements."""
    if length > _WRITTEN_OUT:
        repeated = f"array_repeat({other}, {length})"
        return f"zip_with({values}, {repeated}, (x, y) -> {change('x', 'y')})"
    return _array(length, lambda i: change(f"{values}[{i}]", other))


def _array(length: int, element: Callable[[str], str]) -> str:
    """An array of element(position)."""
    if length > _WRITTEN_OUT:
        return f"transform(sequence(0, {length - 1}), i -> {element('i')})"
    return f"array({', '.join(element(str(i)) for i in range(length))})"


def margin_sql(booster: Booster, base: str | None) -> str:
    """The margins as doubles, plus the array `base` if the booster gave them without intercept."""
    if booster.outputs > _WRITTEN_OUT and not base:
        return f"cast({_MARGINS} as array<double>)"
    return _array(booster.outputs, lambda i: _margin(i, base))


def _margin(position: str, base: str | None) -> str:
    return f"(double({_MARGINS}[{position}]){f' + {base}[{position}]' if base else ''})"


def _base(params: Outputs) -> str | None:
    return passed_sql(BASE_MARGIN) if params.base_margin_col else None


def steps(booster: Booster, params: Outputs) -> list[str]:
    """The columns, in order, that `outputs` reads. Each costs a copy of the row."""
    k = booster.outputs
    if not booster.is_multi_class:
        return []
    total = "aggregate(odds, 0d, (a, b) -> a + b)"
    if k <= _WRITTEN_OUT:
        total = " + ".join(f"odds[{i}]" for i in range(k))
    return [
        f"{margin_sql(booster, _base(params))} as margin",
        "array_max(margin) as top",
        f"{_each('margin', k, lambda x, top: f'exp({x} - {top})', 'top')} as odds",
        f"{total} as total",
    ]


def outputs(booster: Booster, params: Outputs, task: Task) -> list[OutputColumn]:
    """The columns to add, in xgboost.spark's order."""
    k, width, base = booster.outputs, booster.num_features, _base(params)

    def shap(i: str) -> str:
        values = f"cast(slice({_CONTRIBUTIONS}, {i} * {width + 1} + 1, {width}) as array<double>)"
        bias = f"double({_CONTRIBUTIONS}[{i} * {width + 1} + {width}])"
        return f"concat({values}, array({bias}{f' + {base}[{i}]' if base else ''}))"

    nested = _array(k, shap)
    flat = f"flatten({nested})" if base else _CONTRIBUTIONS
    classifies = task is Task.CLASSIFIER
    is_nested = classifies or k > 1
    found = [
        *(_class_outputs(booster, params) if classifies else [_prediction(booster, params)]),
        _named(params, "pred_contrib_col", nested if is_nested else flat, vector=not is_nested),
        _named(params, "contrib_prediction_col", flat, vector=True),
        _named(params, "leaf_prediction_col", score_sql(Score.LEAVES), vector=True),
    ]
    return [output for output in found if output.name]


def _named(params: Outputs, param: str, sql: str, vector: bool = False) -> OutputColumn:
    return OutputColumn(param, getattr(params, param), sql, vector)


def predictions_sql(booster: Booster, margins: str) -> str:
    """What XGBoost's metrics read, as an array, for a column that holds the margins."""
    if not booster.is_multi_class:
        return _linked(booster, lambda i: f"{margins}[{i}]")
    k = booster.outputs
    odds = _each(margins, k, "exp({} - {})".format, f"array_max({margins})")
    return _each(odds, k, "{} / {}".format, f"aggregate({odds}, 0d, (a, b) -> a + b)")


def _prediction(booster: Booster, params: Outputs) -> OutputColumn:
    margin = partial(_margin, base=_base(params))
    if booster.outputs == 1:
        return _named(params, "prediction_col", _LINKS[booster.objective.link].format(margin("0")))
    return _named(params, "prediction_col", _linked(booster, margin), vector=True)


def _linked(booster: Booster, margin: Callable[[str], str]) -> str:
    """An array of a regressor's values."""
    link, k = booster.objective.link, booster.outputs
    values = _array(k, lambda i: _LINKS[link].format(margin(i)))
    if link is Link.EXPECTILE:
        # Each expectile is the one before it plus a softplus, so that they never cross.
        gap = f"{EPSILON}d + greatest({{0}}, 0d) + log1p(exp(-abs({{0}})))"
        gaps = [margin("0"), *(gap.format(margin(str(i))) for i in range(1, k))]
        values = f"array({', '.join(' + '.join(gaps[: i + 1]) for i in range(k))})"
    return f"sort_array({values})" if booster.sorts_outputs else values


def predicted_class(booster: Booster, params: Outputs) -> str:
    return next(o.sql for o in _class_outputs(booster, params) if o.param == "prediction_col")


def _class_outputs(booster: Booster, params: Outputs) -> list[OutputColumn]:
    k = booster.outputs
    if booster.is_multi_class:
        raw, probability = "margin", _each("odds", k, "{} / {}".format, "total")
        prediction = "double(array_position(margin, top) - 1)"
    else:
        margin = _margin("0", _base(params))
        positive = _LINKS[class_link(booster)].format(margin)
        raw, probability = f"array(-{margin}, {margin})", f"array(1 - {positive}, {positive})"
        prediction = f"double({margin} > 0)"
    if params.thresholds:
        weights = f"array({', '.join(map(real, class_weights(booster, params.thresholds)))})"
        scaled = f"zip_with({probability}, {weights}, (p, w) -> p * w)"
        prediction = f"double(array_position({scaled}, array_max({scaled})) - 1)"
    return [
        _named(params, "raw_prediction_col", raw, vector=True),
        _named(params, "prediction_col", prediction),
        _named(params, "probability_col", probability, vector=True),
    ]
