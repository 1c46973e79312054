"""Evaluates a user's scored frame, by the names of its columns."""

from __future__ import annotations

from pyspark.sql import DataFrame

from sparkxgb.booster.metrics import kind_of, metric_named
from sparkxgb.data.inputs import find_labels, find_qid
from sparkxgb.data.table import Table
from sparkxgb.metrics.cells import ScoredRows
from sparkxgb.metrics.compute import compute
from sparkxgb.params.views import Evaluation

_OF_CLASSES = ("logloss", "error", "mlogloss", "merror")


def evaluate_columns(
    dataset: DataFrame, names: list[str], params: Evaluation, has_classes: bool | None = None
) -> dict[str, float]:
    """`has_classes` says whether the scores are probabilities of classes, if known."""
    if dataset.isStreaming:
        raise ValueError("A stream cannot be evaluated. Evaluate each batch, in foreachBatch.")
    table = Table(dataset)
    labels = find_labels(table, params.label_col)
    scores = table.find(params.prediction_col or _default_scores(table, names), "prediction_col")
    weight = table.find(params.weight_col, "weight_col") if params.weight_col else None
    qid = find_qid(table, params.qid_col) if params.qid_col else None
    has_levels = any(kind_of(name) in ("quantile", "expectile") for name in names)
    scores, predictions = table.as_array(scores)
    is_by_class = scores.holds_several and len(labels) == 1 and not has_levels
    rows = ScoredRows(
        table.frame_with(filter(None, [*labels, scores, weight, qid])),
        f"array({', '.join(label.as_double() for label in labels)})",
        predictions,
        weight.as_double() if weight else None,
        qid.sql if qid else None,
        is_by_class if has_classes is None else has_classes,
    )
    return compute(rows, names, params)


def _default_scores(table: Table, names: list[str]) -> str:
    if not table.has("probability"):
        return "prediction"
    for name in names:
        if not (kind_of(name) in _OF_CLASSES or metric_named(name).compares_rows):
            raise ValueError(
                f"The frame has `probability`, which the metric {name!r} may or may not mean. Set "
                "prediction_col to 'probability' or 'prediction'."
            )
    return "probability"


def columns_read(dataset: DataFrame, params: Evaluation) -> list[str]:
    """The top-level names of the label, weight and query columns."""
    table, named = Table(dataset), {"weight_col": params.weight_col, "qid_col": params.qid_col}
    columns = find_labels(table, params.label_col)
    columns += [table.find(name, param) for param, name in named.items() if name]
    return [table.fields[column.position].name for column in columns]
