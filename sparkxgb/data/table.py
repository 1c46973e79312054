"""Finds users' columns, and keeps their names and other text out of our SQL."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import reduce

from pyspark.ml.linalg import VectorUDT
from pyspark.sql import Column as Expression
from pyspark.sql import DataFrame, functions
from pyspark.sql.types import (
    ArrayType,
    BooleanType,
    DataType,
    DateType,
    NullType,
    NumericType,
    StructField,
    StructType,
    TimestampType,
)

from sparkxgb._jvm import frames, vectors
from sparkxgb._jvm.gateway import session_of
from sparkxgb.booster.model import SECONDS_PER_DAY, Time
from sparkxgb.conf import is_on
from sparkxgb.spelling import did_you_mean, matches

NAN = "double('NaN')"
NUMBERS = (NumericType, BooleanType, NullType)


def text(value: str) -> str:
    """A string literal in hex. Spark expands ${...} and escapes even inside quotes."""
    return f"cast(X'{value.encode().hex()}' as string)"


def real(value: float) -> str:
    return f"double('{value!r}')"


def not_finite(sql: str) -> str:
    """Whether a double is null, NaN, or too large for the float that XGBoost makes of it."""
    return f"({sql} is null or isnan({sql}) or abs(float({sql})) = float('inf'))"


@dataclass(frozen=True)
class Column:
    # Its name in the table's frame, and its name to the user.
    sql: str
    name: str
    param: str
    field: StructField
    # How Table.frame_with computes it, if it is not one of the user's own columns.
    derived: Expression | None = None

    @property
    def type(self) -> DataType:
        return self.field.dataType

    @property
    def position(self) -> int:
        """Of the user's column that is, or holds, this one."""
        return int(self.sql.split("_")[1])

    @property
    def holds_several(self) -> bool:
        """Whether it is a vector or an array of numbers."""
        kind = self.type
        is_array = isinstance(kind, ArrayType) and isinstance(kind.elementType, NUMBERS)
        return is_array or isinstance(kind, VectorUDT)

    @property
    def time(self) -> Time | None:
        if isinstance(self.type, TimestampType):
            return Time.INSTANT
        # pyspark has a class for the second only from 3.4 on.
        is_calendar = isinstance(self.type, DateType) or self.type.typeName() == "timestamp_ntz"
        return Time.CALENDAR if is_calendar else None

    def __str__(self) -> str:
        return f"{self.param} {self.name!r}"

    def wrong_type(self, wanted: str, error: Callable[[str], Exception] = ValueError) -> Exception:
        return error(f"{self} is of type {self.type.simpleString()}; it must be {wanted}.")

    def as_double(self, wanted: str = "numeric: cast it") -> str:
        if not isinstance(self.type, NUMBERS):
            raise self.wrong_type(wanted)
        return f"double({self.sql})"

    def as_feature(self) -> str:
        """A time becomes days since 1970, to the second, whatever the session's time zone."""
        sql = self.sql
        if not self.time:
            return self.as_double()
        if self.time is Time.INSTANT:
            return f"(unix_timestamp({sql}) / {SECONDS_PER_DAY}d)"
        days = f"double(datediff(date({sql}), date'1970-01-01'))"
        if isinstance(self.type, DateType):
            return days
        seconds = f"hour({sql}) * 3600 + minute({sql}) * 60 + second({sql})"
        return f"(({days} * {SECONDS_PER_DAY} + {seconds}) / {SECONDS_PER_DAY})"


@dataclass(frozen=True)
class Rule:
    """Rows for which `broken` holds are refused, with the row's `value` between two texts."""

    broken: str
    before: str
    value: str
    after: str

    def message(self) -> str:
        shown = f"coalesce(cast({self.value} as string), 'null')"
        return f"concat({text(self.before)}, {shown}, {text(self.after)})"


class Table:
    """A user's frame with its columns renamed by position, so that ours never clash with them."""

    def __init__(self, source: DataFrame) -> None:
        self.fields = list(source.schema.fields)
        self.spark, self._df = session_of(source), frames.numbered(source)
        self.fold: Callable[[str], str] = (
            str if is_on(self.spark.conf, "spark.sql.caseSensitive") else str.lower
        )

    def frame_with(self, columns: Iterable[Column]) -> DataFrame:
        derived = {c.sql: c.derived.alias(c.sql) for c in columns if c.derived is not None}
        return self._df.select("*", *derived.values()) if derived else self._df

    def as_array(self, column: Column) -> tuple[Column, str]:
        """The column to read, and SQL for its numbers as an array of doubles."""
        if isinstance(column.type, VectorUDT):
            vector = functions.col(column.sql) if column.derived is None else column.derived
            values = functions.when(vector.isNotNull(), vectors.dense_values(self.spark, vector))
            return replace(
                column, sql=f"{column.sql}_values", derived=values
            ), f"{column.sql}_values"
        if column.holds_several:
            return column, f"cast({column.sql} as array<double>)"
        return column, f"array({column.as_double('numeric, or an array or vector of numbers')})"

    def has(self, name: str) -> bool:
        return bool(self._paths(name))

    def find(self, name: str, param: str) -> Column:
        """A column by its name, with or without backticks, or a struct's field by its path."""
        found = self._paths(name)
        if len(found) > 1:
            raise ValueError(f"{param} {name!r} matches {len(found)} columns. Rename or drop one.")
        if not found:
            advice = did_you_mean(name, (f.name for f in self.fields), f"Add it, or set {param}.")
            raise ValueError(f"{param} {name!r} is not a column of the data. {advice}")
        positions, fields = zip(*found[0])
        sql = "".join(f"_{at}" for at in positions)
        if len(fields) == 1:
            return Column(sql, fields[0].name, param, fields[0])
        top = functions.col(f"_{positions[0]}")
        member = reduce(lambda struct, field: struct.getField(field.name), fields[1:], top)
        return Column(sql, name, param, fields[-1], member)

    def _paths(self, name: str) -> list[list[tuple[int, StructField]]]:
        """The way to each column of that name, or else to each struct field at that path."""
        found = [[(at, self.fields[at])] for at in self._matches(self.fields, name)]
        parent, _, child = name.rpartition(".")
        if found or not parent:
            return found
        for path in self._paths(parent):
            if isinstance(kind := path[-1][1].dataType, StructType):
                found += [[*path, (at, kind[at])] for at in self._matches(kind.fields, child)]
        return found

    def _matches(self, fields: list[StructField], name: str) -> list[int]:
        return matches([field.name for field in fields], name, self.fold)
