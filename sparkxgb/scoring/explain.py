"""Reduces a row's SHAP values to its main reasons, and a frame's to each feature's importance."""

from __future__ import annotations

import json
from dataclasses import dataclass
from numbers import Integral

from pyspark.sql import DataFrame, functions

from sparkxgb.booster import Booster
from sparkxgb.data.rows import SHOWN
from sparkxgb.data.table import Table, text
from sparkxgb.engine.scorers import Score, passed_sql, score_sql
from sparkxgb.params.views import Outputs
from sparkxgb.scoring.outputs import OutputColumn, predicted_class


@dataclass(frozen=True)
class Reasons:
    name: str
    top_k: int
    # Which of several outputs to explain. None is the predicted class, or the only output.
    output: int | None

    def column(self, booster: Booster, params: Outputs) -> OutputColumn:
        if not isinstance(self.top_k, Integral) or self.top_k < 1:
            raise ValueError(f"top_k must be an integer >= 1; got {self.top_k!r}.")
        if self.output is None and booster.is_multi_class:
            output = predicted_class(booster, params)
        elif self.output in range(booster.outputs) or (
            self.output is None and booster.outputs == 1
        ):
            output = str(int(self.output or 0))
        else:
            raise ValueError(
                f"The model has {booster.outputs} outputs. Say which to explain, by an `output` "
                f"from 0 to {booster.outputs - 1}; got {self.output!r}."
            )
        top_k = min(int(self.top_k), booster.num_features)
        return OutputColumn("reasons_col", self.name, _reasons_sql(booster, output, top_k))


def _reasons_sql(booster: Booster, output: str, top_k: int) -> str:
    width = booster.num_features
    shap = f"slice({score_sql(Score.CONTRIBUTIONS)}, int({output}) * {width + 1} + 1, {width})"
    sized = f"transform({shap}, (c, i) -> named_struct('size', -abs(c), 'at', i, 'shap', c))"
    name = "concat('f', r.at)"
    if booster.names:
        name = f"from_json({text(json.dumps(booster.names))}, 'array<string>')[r.at]"
    reason = (
        f"'feature', {name}, 'value', {passed_sql(SHOWN)}[r.at], 'contribution', double(r.shap)"
    )
    return f"transform(slice(sort_array({sized}), 1, {top_k}), r -> named_struct({reason}))"


def mean_sizes(scored: DataFrame, booster: Booster) -> dict[str, float]:
    """By name, the largest first, for a frame whose one column has flat SHAP values."""
    table, width = Table(scored), booster.num_features
    column, values = table.as_array(table.find(scored.columns[0], "contrib_prediction_col"))
    cells = table.frame_with([column]).selectExpr(f"posexplode({values}) as (at, shap)")
    # The first output's bias counts the rows.
    used = cells.where(f"shap != 0 or at = {width}")
    totals = used.groupBy(functions.expr(f"at % {width + 1}")).agg(
        functions.expr("sum(abs(shap))"), functions.expr(f"sum(int(at = {width}))")
    )
    found = {feature: (total, count) for feature, total, count in totals.collect()}
    if not found:
        raise ValueError("shap_importance needs a row. Check the filters and joins before it.")
    sizes = [found.get(at, (0.0, 0))[0] / found[width][1] for at in range(width)]
    return dict(sorted(zip(booster.shown_names, sizes), key=lambda item: -item[1]))
