"""Finds the values of categorical columns, gives them codes, and keeps each code's meaning."""

import logging
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql.types import DecimalType, IntegralType, NullType, StringType

from sparkxgb._jvm import frames
from sparkxgb.booster.model import Booster, Categories, code_equal_to
from sparkxgb.booster.soundness import MAX_CODE
from sparkxgb.data.rows import INDICES, VALUES
from sparkxgb.data.table import NAN, Column, Rule, real

MAX_CATEGORIES = 100_000
# approx_count_distinct is within 5% as a rule.
_SURELY_TOO_MANY = 1.3 * MAX_CATEGORIES
_FEWEST_IDS, _DISTINCT_SHARE = 100, 0.9
_log = logging.getLogger("sparkxgb")


def find_categories(
    df: DataFrame, columns: dict[int, Column], known: Categories, missing: float
) -> dict[int, list[Any]]:
    """By feature, the `known` values and then the others, sorted."""
    # An estimate comes first, so that a column of ids is never collected on the driver.
    counts = (f"{f}({c.sql})" for c in columns.values() for f in ("approx_count_distinct", "count"))
    estimates = df.selectExpr(*counts).collect()[0]
    for column, count in zip(columns.values(), estimates[::2]):
        if count > _SURELY_TOO_MANY:
            raise _too_many(column, f"about {count:,}")
    sets = df.selectExpr(*(f"collect_set({_value(column)})" for column in columns.values()))
    found = {}
    for (feature, column), collected, rows in zip(
        columns.items(), sets.collect()[0], estimates[1::2]
    ):
        distinct = collected if _is_exact(column) else _whole(column, collected)
        if rows >= _FEWEST_IDS and len(distinct) > _DISTINCT_SHARE * rows:
            message = "%s has %d distinct values in %d rows, so it looks like an id. Drop it."
            _log.warning(message, column, len(distinct), rows)
        old = known.get(feature, [])
        values = [*old, *sorted(set(distinct) - set(old))]
        if (count := len(values) - values.count(None)) > MAX_CATEGORIES:
            raise _too_many(column, f"{count:,}")
        found[feature] = _clear_of(missing, values, len(old))
    return found


def _is_exact(column: Column) -> bool:
    return isinstance(column.type, (StringType, IntegralType, NullType))


def _value(column: Column) -> str:
    """SQL for a category's value. That of a boolean, date or other number is a whole double."""
    if _is_exact(column):
        return column.sql
    is_whole = isinstance(column.type, DecimalType) and column.type.scale == 0
    return column.sql if is_whole else f"nanvl({column.as_feature()}, null)"


def _key(column: Column) -> str:
    """SQL for the value as text, and null for a fraction."""
    value = _value(column)
    if value == column.sql:
        return f"string({value})"
    return f"if({value} = rint({value}) and abs({value}) < 9e18, string(bigint({value})), null)"


def _whole(column: Column, values: list[Any]) -> list[int]:
    for value in values:
        if not abs(value) < 9e18 or value != int(value):
            raise ValueError(
                f"{column} holds {value}; a category is text, a boolean, a date or a whole number "
                "of 64 bits. Cast the column to a string, or take it out of categorical_cols."
            )
    return [int(value) for value in values]


def _clear_of(missing: float, values: list[Any], known: int) -> list[Any]:
    """No value keeps the code that equals `missing`, which the jar would drop."""
    code = code_equal_to(missing, values)
    if code is not None:
        if code < known:
            values.append(values.pop(code))
        values.insert(code, None)
    return values


def with_codes(
    df: DataFrame, columns: dict[int, Column], categories: Categories
) -> tuple[DataFrame, dict[int, str]]:
    """A frame, and by feature the SQL over it for a code. A null or unseen value gives NaN."""
    codes, labels, keys = {}, {}, []
    for at, values in categories.items():
        known = [str(value) for value in values if value is not None]
        keys.append(f"{_key(columns[at])} as key{at}")
        labels[f"key{at}"], code = known, f"key{at}_code"
        unused = values.index(None) if None in values else len(known)
        codes[at] = (
            f"case when {code} >= {len(known)} then {NAN} "
            f"when {code} >= {unused} then {code} + 1 else {code} end"
        )
    return frames.with_codes(df.selectExpr("*", *keys), labels, "_code") if keys else df, codes


def recoded_values(moves: dict[int, list[float]]) -> str:
    """SQL for the dense VALUES with the codes of training. See Features.moved_codes."""
    cases = []
    for feature, codes in moves.items():
        # One text literal, which Spark folds into an array, is far quicker to plan than numbers.
        listed = ",".join(map(str, codes)).replace("nan", "NaN")
        old = f"cast(split('{listed}', ',') as array<double>)[int(x)]"
        cases.append(f"when i = {feature} then if(x >= 0 and x < {len(codes)}, {old}, {NAN})")
    return f"transform({VALUES}, (x, i) -> case {' '.join(cases)} else x end)" if moves else VALUES


def missing_as_nan(values: str, booster: Booster, missing: float) -> str:
    """SQL for dense values with NaN for `missing`, except where that is a category's code."""
    is_number = f"i not in ({', '.join(map(str, booster.categories))})"
    is_missing = f"{is_number} and float(x) = float({real(missing)})"
    return f"transform({values}, (x, i) -> if({is_missing}, {NAN}, x))"


def code_rule(feature: int, name: str, missing: float) -> Rule:
    """That a row has a category's code for a feature. XGBoost would cut a fraction off."""
    position = f"int(array_position({INDICES}, {feature}))"
    stored = f"if({position} > 0, element_at({VALUES}, {position}), null)"
    code = f"if({INDICES} is null, {VALUES}[{feature}], {stored})"
    is_code = f"{code} between 0 and {MAX_CODE - 1} and {code} = rint({code})"
    return Rule(
        f"not (isnan({code}) or {code} = float({real(missing)}) or {is_code})",
        f"The categorical feature {name!r} holds ",
        code,
        f"; a category's code is a whole number from 0 to {MAX_CODE - 1:,}. Give the column as a "
        "string, or mark it 'q' in feature_types.",
    )


def _too_many(column: Column, count: str) -> ValueError:
    return ValueError(
        f"{column} has {count} distinct values; a categorical feature may have {MAX_CATEGORIES:,}. "
        "Drop the column, group its rare values, or cast it if it holds numbers."
    )
