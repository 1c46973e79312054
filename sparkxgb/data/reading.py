"""Reads a user's features into the one form of data/rows.py, and states what they must meet."""

from __future__ import annotations

from collections.abc import Callable
from itertools import groupby

from pyspark.sql import DataFrame, functions

from sparkxgb._jvm import vectors
from sparkxgb._jvm.gateway import session_of
from sparkxgb.booster.model import Categories
from sparkxgb.data import rows
from sparkxgb.data.categories import with_codes
from sparkxgb.data.features import Features
from sparkxgb.data.rows import INDICES, NO_INDICES, SIZE, VALUES
from sparkxgb.data.table import NAN, Column, Rule, Table, text
from sparkxgb.local.rows import other_length

# From this width on, sparse rows stay sparse where `missing` allows it.
WIDE = 1_000
# Past this one they must: a fit that would densify them is refused.
MAX_DENSIFIED = 16_384


def read(
    df: DataFrame,
    features: Features,
    categories: Categories,
    others: list[str],
    dense: bool = False,
) -> DataFrame:
    """The SQL `others`, then the features as doubles. A null row has null VALUES."""
    first = features.columns[0]
    if features.is_vector:
        return read_vector(df, first.sql, others, dense)
    if features.listed:
        df, codes = with_codes(df, features.plain, categories)
        numbers = [
            codes.get(at) or f"coalesce({c.as_feature()}, {NAN})"
            for at, c in features.plain.items()
        ]
        values = _joined(features, numbers, _without_nulls, NAN)
        # A row with a vector of another length has that column's position, below 0, as its size.
        wrong = (
            f"when {c.sql} is not null and size({c.sql}) != {features.widths[at]} then {-at - 1}"
            for at, c in features.vectors.items()
        )
        size = (
            f"case {' '.join(wrong)} else {features.width} end"
            if features.vectors
            else features.width
        )
    else:
        values, size = _without_nulls(first), f"size({first.sql})"
    form = {SIZE: size, INDICES: NO_INDICES, VALUES: values}
    return df.selectExpr(*others, *(f"{sql} as {name}" for name, sql in form.items()))


def read_vector(df: DataFrame, vector: str, others: list[str], dense: bool) -> DataFrame:
    """`read` for a vector column. WAS_SPARSE marks the rows that came sparse."""
    spark = session_of(df)
    parts = vectors.parts_of(spark, vector)
    sparse, values = parts["type"] == 0, parts["values"]
    size = functions.when(sparse, parts["size"]).otherwise(functions.size(values))
    indices = functions.when(sparse, parts["indices"])
    if dense:
        # The UDF is slow, so only sparse rows go through it.
        filled = vectors.dense_values(spark, functions.expr(vector))
        values = functions.when(sparse, filled).otherwise(values)
        indices = functions.expr(NO_INDICES)
    found = {SIZE: size, INDICES: indices, VALUES: values, rows.WAS_SPARSE: sparse}
    return df.select(*map(functions.expr, others), *(c.alias(name) for name, c in found.items()))


def as_text(table: Table, features: Features) -> tuple[list[Column], str]:
    """The columns to read, and SQL for an array of each feature's value as text."""

    def strings(column: Column) -> str:
        return f"transform({column.sql}, x -> nullif(string(x), 'NaN'))"

    if not features.listed:
        column, _ = table.as_array(features.columns[0])
        return [column], strings(column)
    plain = [f"string({column.sql})" for column in features.plain.values()]
    return features.columns, _joined(features, plain, strings, "string(null)")


def measure_widths(df: DataFrame, features: Features) -> dict[int, int]:
    """Of the vectors and arrays whose metadata has none."""
    widths = {}
    for at, column in features.unsized.items():
        found = df.where(f"size({column.sql}) > 0").selectExpr(f"size({column.sql})").take(1)
        if not found:
            raise ValueError(f"{column} is null or empty in every row. Drop it from the list.")
        widths[at] = found[0][0]
    return widths


def shape_rules(features: Features) -> list[Rule]:
    """That a row from `read` has features at all, and vectors of the right lengths."""
    if features.listed:
        return [
            Rule(
                f"{SIZE} = {-at - 1}",
                f"{column} has a row ",
                "''",
                other_length(features.widths[at]),
            )
            for at, column in features.vectors.items()
        ]
    advice = " in place of a row's features. Drop such rows, or fill them with NaN."
    return [Rule(f"{VALUES} is null", f"{features.columns[0]} has ", "null", advice)]


def finite_rule(features: Features, missing: float) -> Rule:
    """That no feature in a row from `read` is infinite as a float."""
    signs = rows.infinities(missing)
    positions = ", ".join(f"array_position({rows.FLOATS}, {sign})" for sign in signs)
    at = f"int(greatest(0, {positions})) - 1"
    if features.listed:
        where, feature = "features_col '", f"array({', '.join(map(text, features.names))})[{at}]"
    else:
        where, feature = f"{features.columns[0]}, at index '", f"coalesce({INDICES}[{at}], {at})"
    return Rule(
        rows.holds_infinity(missing),
        where,
        feature,
        "' has a value that is infinite, or beyond a 32-bit float's 3.4e38. Replace it with "
        "null or NaN, which are missing, or clip it.",
    )


def _joined(
    features: Features, plain: list[str], array: Callable[[Column], str], absent: str
) -> str:
    """One array, of the SQL `plain` and each vector's `array`. A null vector is all `absent`."""
    parts, values = [], iter(plain)
    for several, run in groupby(enumerate(features.columns), lambda each: each[1].holds_several):
        if several:
            parts += [
                f"coalesce({array(c)}, array_repeat({absent}, {features.widths[at]}))"
                for at, c in run
            ]
        else:
            parts.append(f"array({', '.join(next(values) for _ in run)})")
    return parts[0] if len(parts) == 1 else f"concat({', '.join(parts)})"


def _without_nulls(array: Column) -> str:
    values = f"cast({array.sql} as array<double>)"
    # `array_contains` returns NULL when the array holds a NULL and no match, so it is a test for
    # nulls that is far cheaper than `transform`, which Spark interprets.
    filled = f"transform({values}, x -> coalesce(x, {NAN}))"
    return f"if(not array_contains({values}, double('inf')), {values}, {filled})"
