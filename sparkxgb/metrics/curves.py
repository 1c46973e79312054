"""The areas under the ROC and precision-recall curves. No task holds all the scores."""

from __future__ import annotations

import math

from pyspark.sql import DataFrame, functions

from sparkxgb.metrics.cells import P, W, Y

# It rises with the score. A bucket holds about 65,000 different floats at most.
_BUCKET = f"if({P} = 0, 0, floor(signum({P}) * (log2(abs({P})) + 150) * 128))"
# From XGBoost's interpolation of precision between two thresholds (Keilwagen and others, 2014).
_SLOPE = "(1 + neg / pos)"
_OFFSET = "(fp - neg / pos * tp)"
_AREAS = {
    "auc": "neg * (tp + pos / 2)",
    "aucpr": (
        f"if(pos = 0, 0, (pos - if(tp + fp = 0, 0, {_OFFSET} / {_SLOPE} * "
        f"ln(1 + (pos + neg) / (tp + fp)))) / {_SLOPE})"
    ),
}


def areas(cells: DataFrame, kind: str, curve: str) -> DataFrame:
    """For each value of the column `curve`: `pos`, and `area`, which is null with one class."""
    scores = cells.groupBy(functions.col(curve).alias("curve"), P).agg(
        functions.expr(f"sum({W} * {Y}) as pos"), functions.expr(f"sum({W} * (1 - {Y})) as neg")
    )
    scores = scores.selectExpr("*", f"{_BUCKET} as bucket")

    def before(column: str, within: str, order: str) -> str:
        frame = "rows between unbounded preceding and 1 preceding"
        return (
            f"coalesce(sum({column}) over (partition by {within} order by {order} desc {frame}), 0)"
        )

    buckets = scores.groupBy("curve", "bucket").agg(
        *(functions.sum(c).alias(c) for c in ("pos", "neg"))
    )
    starts = buckets.selectExpr(
        "curve", "bucket", *(f"{before(c, 'curve', 'bucket')} as {c}_start" for c in ("pos", "neg"))
    )
    # The weights of the positive and the negative rows that score higher.
    points = scores.join(starts, ["curve", "bucket"]).selectExpr(
        *("curve", "pos", "neg"),
        f"pos_start + {before('pos', 'curve, bucket', P)} as tp",
        f"neg_start + {before('neg', 'curve, bucket', P)} as fp",
    )
    whole = "sum(pos) * sum(neg)" if kind == "auc" else "sum(pos)"
    area = (
        f"if(sum(pos) > 0 and sum(neg) > 0, sum({_AREAS[kind]}) / nullif({whole}, 0), null) as area"
    )
    return points.groupBy("curve").agg(functions.expr("sum(pos) as pos"), functions.expr(area))


def mean_area(cells: DataFrame, kind: str, curve: str, by_positives: bool) -> float:
    """NaN if a curve has one class. `by_positives` weighs each curve by its positive rows."""
    found = areas(cells, kind, curve).collect()
    if any(row.area is None for row in found):
        return math.nan
    weights = [row.pos if by_positives else 1 for row in found]
    return sum(row.area * weight for row, weight in zip(found, weights)) / sum(weights)
