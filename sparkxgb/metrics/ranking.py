"""The metrics that are a mean over queries."""

from __future__ import annotations

import math

from pyspark.sql import DataFrame, functions

from sparkxgb.booster.metrics import kind_of, suffix_of
from sparkxgb.metrics import curves
from sparkxgb.metrics.cells import ORDER, QUERY, P, W, Y

# How many rows of a query XGBoost counts for a metric whose name has no @.
_DEFAULT_TOP = 32


def mean_over_queries(cells: DataFrame, name: str, exp_gain: bool) -> float:
    kind = kind_of(name)
    if kind == "aucpr":
        total = curves.areas(cells, kind, QUERY).selectExpr("avg(area)")
    elif kind == "auc":
        total = _pairs_in_order(cells).selectExpr("avg(share)")
    else:
        queries = _at_top(
            cells, kind, int(suffix_of(name) or _DEFAULT_TOP), name.endswith("-"), exp_gain
        )
        total = queries.selectExpr("least(sum(score) / nullif(sum(weight), 0), 1)")
    found = total.collect()[0][0]
    return math.nan if found is None else found


def _at_top(cells: DataFrame, kind: str, top: int, minus: bool, exp_gain: bool) -> DataFrame:
    """Each query's weighted `score` and its `weight`."""
    by_score = f"over (partition by {QUERY} order by {P} desc, {ORDER})"
    added = [f"row_number() {by_score} as place", f"sum({Y}) {by_score} as hits"]
    if kind == "ndcg":
        added.append(f"row_number() over (partition by {QUERY} order by {Y} desc) as ideal")
    gain, weight = f"(pow(2, {Y}) - 1)" if exp_gain else Y, f"max({W})"
    # What a query with no relevant row scores. XGBoost leaves it unweighted in NDCG.
    empty = 0 if minus else 1

    def discounted(place: str) -> str:
        return f"sum(if({place} <= {top}, {gain} / log2({place} + 1), 0))"

    share = f"{discounted('place')} / nullif({discounted('ideal')}, 0)"
    precisions = f"sum(if(place <= {top}, {Y} * hits / place, 0))"
    score = {
        "ndcg": f"coalesce({weight} * {share}, {empty})",
        "map": f"{weight} * coalesce({precisions} / nullif(least(sum({Y}), {top}), 0), {empty})",
        "pre": f"{weight} * sum(if(place <= {top}, {Y}, 0)) / least(count(*), {top})",
    }[kind]
    queries = cells.selectExpr("*", *added).groupBy(QUERY)
    return queries.agg(functions.expr(f"{score} as score"), functions.expr(f"{weight} as weight"))


def _pairs_in_order(cells: DataFrame) -> DataFrame:
    """For each query of three rows or more, the `share` of its pairs that the scores order."""
    ideal = f"row_number() over (partition by {QUERY} order by {Y} desc, {ORDER})"
    ranked = cells.selectExpr(QUERY, W, f"{P} as own_score", f"{ideal} as place")
    later = ranked.selectExpr(QUERY, "own_score as later_score", "place as later_place")
    pairs = ranked.join(later, QUERY).where("place < later_place").groupBy(QUERY)
    share = f"avg(if({W} = 0, 0, (signum(own_score - later_score) + 1) / 2)) as share"
    return pairs.agg(functions.expr(share), functions.expr("count(*) as pairs")).where("pairs > 1")
