"""Checks scored rows against the metrics that are asked for, and computes them in one scoring."""

from __future__ import annotations

from contextlib import ExitStack

from pyspark.sql import DataFrame, functions

from sparkxgb.booster.metrics import MOST_RELEVANCE, computable, kind_of, metric_named
from sparkxgb.data.stats import refuse_broken
from sparkxgb.data.table import Rule, not_finite
from sparkxgb.metrics import curves, losses, ranking
from sparkxgb.metrics.cells import LABEL, LABELS, OUTPUT, OUTPUTS, QUERY, P, ScoredRows, W, Y
from sparkxgb.params.views import Evaluation

_MULTI_CLASS, _CURVES = ("mlogloss", "merror"), ("auc", "aucpr")


def compute(rows: ScoredRows, names: list[str], params: Evaluation) -> dict[str, float]:
    for name in names:
        _check(computable(name), rows)
    means = [name for name in names if not metric_named(name).compares_rows]
    sums = [sql for name in means for sql in _sums(name, rows, params)]
    rules = [*_row_rules(rows), *(rule for name in names for rule in _rules(name, rows, params))]
    cells = rows.cells()
    with ExitStack() as stack:
        if len(means) < len(names):
            stack.callback(cells.persist().unpersist)
        _, weight, *totals = refuse_broken(cells, rules, f"sum({W})", *sums)
        if not weight:
            raise ValueError("There is nothing to evaluate: no rows, or none with a weight.")
        found = {n: losses.finished(n, a / b) for n, a, b in zip(means, totals[::2], totals[1::2])}
        if rows.qid and rows.weight and len(means) < len(names):
            varies = functions.expr(f"min({W}) != max({W}) as varies")
            advice = ". All rows of a query must have the same weight."
            rule = Rule("varies", "weight_col varies within query ", QUERY, advice)
            refuse_broken(cells.groupBy(QUERY).agg(varies), [rule])
        return {n: found[n] if n in found else _compared(cells, n, rows, params) for n in names}


def _check(name: str, rows: ScoredRows) -> None:
    kind = kind_of(name)
    if kind in _MULTI_CLASS and not rows.has_classes:
        raise ValueError(f"The metric {name!r} needs a vector of each class's probability.")
    if metric_named(name).compares_rows and kind not in _CURVES and not rows.qid:
        raise ValueError(f"The metric {name!r} needs qid_col: the column of each row's query.")


def _counts(rows: ScoredRows) -> str:
    """SQL for whether a cell is a prediction of its own. Of two classes, only the second is."""
    return f"({OUTPUTS} != 2 or {OUTPUT} = 1)" if rows.has_classes else "true"


def _sums(name: str, rows: ScoredRows, params: Evaluation) -> tuple[str, str]:
    """SQL for the weighted loss, and for the weight."""
    loss = losses.loss(name, params)
    if kind_of(name) in _MULTI_CLASS:
        return f"sum({W} * ({loss}))", f"sum({W} * {Y})"
    return f"sum(if({_counts(rows)}, {W} * ({loss}), 0))", f"sum(if({_counts(rows)}, {W}, 0))"


def _compared(cells: DataFrame, name: str, rows: ScoredRows, params: Evaluation) -> float:
    cells = cells.where(_counts(rows))
    if rows.qid:
        return ranking.mean_over_queries(cells, name, params.ndcg_exp_gain is not False)
    # As in XGBoost, only the ROC curves of classes count by their rows.
    return curves.mean_area(cells, name, OUTPUT, by_positives=rows.has_classes and name == "auc")


def _row_rules(rows: ScoredRows) -> list[Rule]:
    def rule(broken: str, subject: str, value: str, wanted: str) -> Rule:
        return Rule(
            broken, f"{subject} holds ", value, f"; it must be {wanted}. Fix or drop such rows."
        )

    rules = [
        rule(not_finite(P), "The prediction", P, "a finite number"),
        rule(not_finite(LABEL), "label_col", LABEL, "a finite number"),
        rule(f"{not_finite(W)} or {W} < 0", "weight_col", W, "a finite number >= 0"),
        rule(f"{QUERY} is null", "qid_col", QUERY, "a query"),
    ]
    if rows.has_classes:
        is_class = f"{LABEL} = rint({LABEL}) and {LABEL} >= 0 and {LABEL} < {OUTPUTS}"
        rules.append(rule(f"not ({is_class})", "label_col", LABEL, "one of the model's classes"))
    return rules


def _rules(name: str, rows: ScoredRows, params: Evaluation) -> list[Rule]:
    kind, compares = kind_of(name), metric_named(name).compares_rows
    outputs = "2" if rows.has_classes else LABELS
    if kind in ("quantile", "expectile"):
        outputs = str(len(params.levels(kind)))
    elif rows.has_classes and (kind in _MULTI_CLASS or (kind in _CURVES and not rows.qid)):
        outputs = OUTPUTS
    shape = (
        f" predictions, which does not fit the metric {name!r}. Several classes need mlogloss, "
        "merror, auc or aucpr; several quantiles, each in quantile_alpha; several "
        "targets, a label each."
    )
    rules = [Rule(f"{OUTPUTS} != {outputs}", "A row has ", OUTPUTS, shape)]
    if not compares:
        undefined = f"{_counts(rows)} and {not_finite(f'({losses.loss(name, params)})')}"
        pair = f"concat({LABEL}, ' and ', {P})"
        start = f"The metric {name!r} has no value for the label and prediction "
        return [*rules, Rule(undefined, start, pair, ". Drop such rows, or choose another metric.")]
    if kind == "ndcg" and params.ndcg_exp_gain is not False:
        fits, wanted = (
            f"{Y} = rint({Y}) and {Y} between 0 and {MOST_RELEVANCE}",
            f"whole numbers from 0 to {MOST_RELEVANCE}, or ndcg_exp_gain=False",
        )
    elif kind == "ndcg" or (kind == "auc" and rows.qid):
        fits, wanted = f"{Y} >= 0", "labels from 0"
    else:
        fits, wanted = f"{Y} between 0 and 1", "labels of 0 and 1"
    return [*rules, Rule(f"not ({fits})", "label_col holds ", LABEL, f"; {name!r} needs {wanted}.")]
