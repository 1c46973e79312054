"""The columns of our own frames. No other code spells their names.

Features take one form: SIZE, INDICES (null in a dense row) and VALUES. Null and NaN are missing,
and so is a value equal to `missing`, which the jar is told. An absent sparse entry is 0.0, so a
sparse row reaches the jar as it is only when `missing` is 0.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from enum import Enum, auto
from typing import ClassVar, NewType

from pyspark.sql import Column, DataFrame, functions

from sparkxgb._jvm import vectors
from sparkxgb._jvm.gateway import session_of
from sparkxgb.local.rows import LARGEST

Col = NewType("Col", str)
SIZE, INDICES, VALUES, WAS_SPARSE = map(Col, ["size", "indices", "values", "was_sparse"])
LABEL, UPPER_BOUND, WEIGHT, QID = map(Col, ["label", "upper_bound", "weight", "qid"])
BASE_MARGIN, IS_VALIDATION = Col("base_margin"), Col("is_validation")
# In scoring: the input columns to return, the row checks, all that passes the scorer, its result.
CARRY, GUARD, ROW, SCORED = map(Col, ["carry", "guard", "row", "scored"])
# All the labels of a fit with several; and each feature as text, for `explain`.
TARGETS, SHOWN = Col("targets"), Col("shown")
_VECTOR = Col("vector")

FLOATS = f"cast({VALUES} as array<float>)"
NO_INDICES = "cast(null as array<int>)"
# A row's position in its partition is the low 33 bits of this id.
POSITION = f"(monotonically_increasing_id() & {2**33 - 1})"


class Layout(Enum):
    DENSE = auto()
    # Some rows are sparse, and XGBoost must get their absent entries as zeros.
    MIXED = auto()
    # Sparse rows go to XGBoost as they are.
    SPARSE = auto()


@dataclass(frozen=True)
class FeatureRows:
    """Gives a frame's features in each form that the jar takes."""

    width: int
    layout: Layout
    names: ClassVar[tuple[Col, ...]] = (SIZE, INDICES, VALUES)

    def with_entries(self, df: DataFrame) -> DataFrame:
        """With INDICES and VALUES as XGBoost must get them. VALUES alone is then a dense array."""
        if self.layout is not Layout.MIXED:
            return df
        spark, is_dense = session_of(df), functions.col(INDICES).isNull()
        filled = vectors.dense_values(spark, self.vector(df), "float32")
        values = functions.when(is_dense, functions.expr(FLOATS)).otherwise(filled)
        return df.withColumn(VALUES, values).withColumn(INDICES, functions.expr(NO_INDICES))

    def with_vector(self, df: DataFrame) -> tuple[DataFrame, Col]:
        entries = FeatureRows(self.width, Layout.DENSE) if self.layout is Layout.MIXED else self
        return self.with_entries(df).withColumn(_VECTOR, entries.vector(df)), _VECTOR

    def vector(self, df: DataFrame) -> Column:
        sparse = None if self.layout is Layout.DENSE else (str(self.width), INDICES)
        return vectors.vector_of(session_of(df), VALUES, sparse)

    def columns(self) -> list[str]:
        """SQL for each feature of a dense row."""
        return [f"float({VALUES}[{at}])" for at in range(self.width)]


@dataclass(frozen=True)
class Groups:
    """The columns that placement adds for ranking."""

    # An int for each query that rises within a partition, and whether a row is its query's first.
    number: Col = Col("group_number")
    is_first: Col = Col("is_first")


@dataclass(frozen=True)
class TrainingRows:
    """Checked rows, with a partition for each worker."""

    df: DataFrame
    features: FeatureRows
    # For survival:aft, the label is the lower bound.
    label: Col
    upper_bound: Col | None
    # An array of doubles, whose first is the label.
    targets: Col | None
    weight: Col | None
    # An array of doubles.
    base_margin: Col | None
    groups: Groups | None
    is_validation: Col | None


def infinities(missing: float) -> list[str]:
    """SQL for those that are not missing."""
    return [f"float('{sign}')" for sign in (math.inf, -math.inf) if sign != missing]


def holds_infinity(missing: float, element: str = "double") -> str:
    """SQL for whether VALUES has one when cast to floats."""
    found = " or ".join(f"array_contains({FLOATS}, {sign})" for sign in infinities(missing))
    if element == "float":
        return f"({found})"
    # This test saves the cast. It passes NaN too, which Spark counts as the greatest.
    return f"(array_max({VALUES}) > 3e38 or array_min({VALUES}) < -3e38) and ({found})"


def clipped(element: str, missing: float) -> str:
    """SQL for VALUES as floats or doubles, with the largest float for an infinite one."""
    signs, values = ", ".join(infinities(missing)), f"cast({VALUES} as array<{element}>)"
    limited = f"if(float(x) in ({signs}), {element}(signum(x) * {LARGEST!r}d), x)"
    return f"if({holds_infinity(missing, element)}, transform({values}, x -> {limited}), {values})"
