"""Checks what the rows hold against the objective and the metric."""

from __future__ import annotations

import math

from sparkxgb.booster import OBJECTIVES, Link
from sparkxgb.booster.metrics import MOST_RELEVANCE, kind_of
from sparkxgb.booster.soundness import MAX_OUTPUTS
from sparkxgb.data.stats import RowStats
from sparkxgb.training.plan import FitPlan
from sparkxgb.training.prepare import PreparedRows

# A base margin that starts a row e^20, or 500 million, times above every label is no logarithm.
_ABSURD_MARGIN = 20


def count_classes(plan: FitPlan, prepared: PreparedRows) -> int:
    stats, objective, declared = prepared.stats, plan.objective, plan.classes
    is_binary = objective and not objective.startswith("multi:")
    limit = 2 if is_binary else max(declared, 2) if declared else MAX_OUTPUTS
    if _odd_label(stats) or stats.most_label >= limit:
        because = f"with {limit} classes, " if declared else ""
        if is_binary:
            because = f"with objective={objective!r}, "
        raise ValueError(
            f"{prepared.columns.label} holds {_odd_label(stats) or stats.most_label:g}; {because}a "
            f"class is a whole number from 0 to {limit - 1}. Index the labels with StringIndexer, "
            "or use XGBoostRegressor."
        )
    return max(declared, int(stats.most_label) + 1, 2)


def check_labels(prepared: PreparedRows, objective: str, metric: str | None) -> None:
    stats, columns, known = prepared.stats, prepared.columns, OBJECTIVES[objective]
    low, high = known.labels
    for value in (stats.least_label, stats.most_label):
        if not low <= value <= high or (known.excludes_lowest and value == low):
            raise ValueError(
                f"{columns.label if len(columns.labels) < 2 else 'label_col'} holds {value:g}; "
                f"objective={objective!r} needs labels "
                f"{'above' if known.excludes_lowest else 'from'} {low:g}"
                f"{f' to {high:g}' if high < math.inf else ''}. Drop such rows, or choose another "
                "objective."
            )
    has_one_label = (
        columns.indicator and stats.least_validation_label == stats.most_validation_label
    )
    if has_one_label and kind_of(metric or "") in ("auc", "aucpr"):
        raise ValueError(
            f"{columns.label} is {stats.most_validation_label:g} in every validation row, and "
            f"eval_metric={metric!r} needs both classes. Mark rows of each class in "
            f"{columns.indicator}."
        )
    margin = stats.most_margin if known.link is Link.LOG and objective != "survival:cox" else None
    if margin is not None and margin > math.log1p(stats.most_label) + _ABSURD_MARGIN:
        raise ValueError(
            f"{columns.base_margin} holds {margin:g}. With objective={objective!r} a margin is a "
            f"logarithm, so that row would start from a prediction of e^{margin:g}. For an "
            "exposure, give ln(exposure)."
        )


def check_margins(prepared: PreparedRows, outputs: int) -> None:
    for count in {prepared.stats.fewest_margins, prepared.stats.most_margins} - {None, outputs}:
        raise ValueError(
            f"{prepared.columns.base_margin} has {count} margins in a row; the model has "
            f"{outputs} outputs. Give an array or vector with one for each."
        )


def check_relevance(
    plan: FitPlan, prepared: PreparedRows, objective: str, metric: str | None
) -> None:
    stats, kind = prepared.stats, kind_of(metric or "")
    odd = _odd_label(stats)
    user = f"objective={objective!r}" if objective == "rank:map" else f"eval_metric={metric!r}"
    holds = f"{prepared.columns.label} holds {odd or stats.most_label:g}"
    ranks_by_area = kind == "aucpr" and plan.inputs.qid_col
    is_binary = objective == "rank:map" or kind in ("map", "pre") or ranks_by_area
    if is_binary and (odd or stats.most_label > 1):
        raise ValueError(f"{holds}; {user} needs labels of 0 and 1. Use NDCG for grades.")
    has_gain = (
        objective == "rank:ndcg" or kind == "ndcg"
    ) and plan.learning.ndcg_exp_gain is not False
    if has_gain and (odd or stats.most_label > MOST_RELEVANCE):
        raise ValueError(
            f"{holds}; NDCG's gain of 2^label - 1 needs whole numbers from 0 to {MOST_RELEVANCE}. "
            "Put the labels into such grades, or set ndcg_exp_gain=False."
        )


def _odd_label(stats: RowStats) -> float | None:
    """A label that is negative or not whole, if there is one."""
    return stats.least_label if stats.least_label < 0 else stats.fractional_label
