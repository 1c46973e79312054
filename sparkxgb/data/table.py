"""Finds users' columns, and keeps their names and other text out of our SQL."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import reduce

from pyspark.sql import Column as Expression
from pyspark.sql import DataFrame, functions
from pyspark.sql.types import BooleanType, DataType, NullType, NumericType, StructField, StructType

from sparkxgb._jvm import frames
from sparkxgb._jvm.gateway import session_of
from sparkxgb.conf import is_on
from sparkxgb.spelling import did_you_mean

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

    def __str__(self) -> str:
        return f"{self.param} {self.name!r}"

    def wrong_type(self, wanted: str, error: Callable[[str], Exception] = ValueError) -> Exception:
        return error(f"{self} is of type {self.type.simpleString()}; it must be {wanted}.")

    def as_double(self, wanted: str = "numeric: cast it") -> str:
        if not isinstance(self.type, NUMBERS):
            raise self.wrong_type(wanted)
        return f"double({self.sql})"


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
        self.fold = str if is_on(self.spark.conf, "spark.sql.caseSensitive") else str.lower

    def frame_with(self, columns: Iterable[Column]) -> DataFrame:
        derived = {c.sql: c.derived.alias(c.sql) for c in columns if c.derived is not None}
        return self._df.select("*", *derived.values()) if derived else self._df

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
        exact = [at for at, field in enumerate(fields) if field.name == name]
        if exact:
            return exact
        if len(name) > 2 and name[0] == name[-1] == "`":
            name = name[1:-1].replace("``", "`")
        return [at for at, field in enumerate(fields) if self.fold(field.name) == self.fold(name)]
