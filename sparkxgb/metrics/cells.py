"""Scored rows in the one form that every metric reads: a cell for each prediction of a row."""

from __future__ import annotations

from dataclasses import dataclass

from pyspark.sql import DataFrame

from sparkxgb.data.rows import Col

# One prediction as XGBoost holds it, a float; and its label, which for a class is 0 or 1.
P, Y, W = map(Col, ["p", "y", "w"])
# The prediction's position among those of its row, and how many those are.
OUTPUT, OUTPUTS = Col("output"), Col("outputs")
# The row's first label, its number of labels, and the position of its highest prediction.
LABEL, LABELS, BEST = map(Col, ["label", "labels", "best"])
QUERY, ORDER = Col("query"), Col("row_order")


@dataclass(frozen=True)
class ScoredRows:
    """A frame, and SQL over it. The labels and predictions are arrays of doubles."""

    df: DataFrame
    labels: str
    predictions: str
    weight: str | None
    qid: str | None
    # The predictions are each class's probability.
    has_classes: bool

    def cells(self) -> DataFrame:
        rows = self.df.selectExpr(
            f"{self.labels} as ys",
            f"cast({self.predictions} as array<float>) as ps",
            f"double(float({self.weight or 1})) as {W}",
            f"{self.qid or 0} as {QUERY}",
            # XGBoost ranks rows with equal scores in the order that it is given them.
            f"{'monotonically_increasing_id()' if self.qid else 0} as {ORDER}",
        )
        best = "array_position(ps, array_max(ps)) - 1" if self.has_classes else "0"
        exploded = rows.selectExpr(
            *("ys", W, QUERY, ORDER, f"size(ps) as {OUTPUTS}", f"{best} as {BEST}"),
            f"posexplode_outer(ps) as ({OUTPUT}, value)",
        )
        own = f"ys[least({OUTPUT}, size(ys) - 1)]"
        label = f"double(ys[0] = {OUTPUT})" if self.has_classes else f"double(float({own}))"
        return exploded.selectExpr(
            *(W, QUERY, ORDER, OUTPUT, OUTPUTS, BEST, f"double(value) as {P}", f"{label} as {Y}"),
            *(f"{own} as {LABEL}", f"size(ys) as {LABELS}"),
        )
