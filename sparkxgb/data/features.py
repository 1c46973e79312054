"""Finds a user's features, in any form, and reads them into the one form of data/rows.py."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

from pyspark.ml.linalg import VectorUDT
from pyspark.sql import DataFrame, functions
from pyspark.sql.types import ArrayType, IntegralType, NullType, StringType

from sparkxgb._jvm import vectors
from sparkxgb._jvm.gateway import session_of
from sparkxgb.booster.model import Booster, Categories
from sparkxgb.data import rows
from sparkxgb.data.categories import with_codes
from sparkxgb.data.rows import INDICES, NO_INDICES, SIZE, VALUES
from sparkxgb.data.table import NAN, NUMBERS, Column, Rule, Table, text

# From this width on, sparse rows stay sparse where `missing` allows it.
WIDE = 1_000
# Past this one they must: a fit that would densify them is refused.
MAX_DENSIFIED = 16_384
_EXACT_TEXT = "UTF8_BINARY"


@dataclass(frozen=True)
class Features:
    columns: list[Column]
    # One feature a column, and not all of them in one vector or array.
    listed: bool

    @staticmethod
    def find(table: Table, names: str | list[str]) -> Features:
        param = "features_col"
        if isinstance(names, list):
            columns = [table.find(name, param) for name in names]
            if len(columns) > 1 or not isinstance(columns[0].type, (VectorUDT, ArrayType)):
                for column in columns:
                    if not isinstance(column.type, (*NUMBERS, StringType)):
                        raise column.wrong_type("numeric, boolean or string: cast it")
                    _refuse_collation(column)
                return Features(columns, True)
        column = table.find(names if isinstance(names, str) else names[0], param)
        kind = column.type
        is_array = isinstance(kind, ArrayType) and isinstance(kind.elementType, NUMBERS)
        if is_array or isinstance(kind, VectorUDT):
            return Features([column], False)
        wanted = "a pyspark.ml vector or a numeric array; put plain columns in a list"
        raise column.wrong_type(wanted)

    @property
    def is_vector(self) -> bool:
        return isinstance(self.columns[0].type, VectorUDT)

    @property
    def strings(self) -> dict[int, Column]:
        return {at: c for at, c in enumerate(self.columns) if isinstance(c.type, StringType)}

    @property
    def width(self) -> int | None:
        """Known without reading a row."""
        return len(self.columns) if self.listed else self._group().get("num_attrs")

    @property
    def names(self) -> list[str]:
        if self.listed:
            return [column.name for column in self.columns]
        named = {a["idx"]: a["name"] for a in self._attributes() if "name" in a}
        return [named.get(at, f"f{at}") for at in range(self.width or 0)] if named else []

    @property
    def indexed(self) -> set[int]:
        """The features that StringIndexer's metadata marks as categories."""
        return set(self._nominal())

    @property
    def indexer_labels(self) -> dict[int, list[str]]:
        """By feature, the label of each code. Bucketizer's ordered ranges are numbers instead."""
        return {
            feature: attribute["vals"]
            for feature, attribute in self._nominal().items()
            if "vals" in attribute and not attribute.get("ord")
        }

    def moved_codes(self, booster: Booster) -> dict[int, list[float]]:
        """For each feature whose indexer has other labels now: by new code, the trained one."""
        found = {}
        for feature, labels in self.indexer_labels.items():
            # A vector may hold an indexer's codes for a feature that came as strings in training.
            strings = None if self.listed else booster.categories.get(feature)
            trained = booster.indexer_labels.get(feature) or strings
            if trained and labels != trained:
                codes = {str(label): at for at, label in enumerate(trained) if label is not None}
                found[feature] = [codes.get(label, math.nan) for label in labels]
        return found

    def check_kinds(self, categories: Categories) -> None:
        """That each listed column has the type that it had when those categories were found."""
        for at, column in enumerate(self.columns if self.listed else []):
            if at not in categories:
                column.as_double("numeric, as it was when the model was trained")
                continue
            whole = any(isinstance(value, int) for value in categories[at])
            if not isinstance(column.type, (IntegralType if whole else StringType, NullType)):
                kind = "an integer" if whole else "a string"
                raise column.wrong_type(f"{kind}, as its categories were in training")

    def read(
        self, df: DataFrame, categories: Categories, others: list[str], dense: bool = False
    ) -> DataFrame:
        """The SQL `others`, then the features as doubles. A null row has null VALUES."""
        first = self.columns[0].sql
        if self.is_vector:
            return read_vector(df, first, others, dense)
        if self.listed:
            self.check_kinds(categories)
            df, codes = with_codes(df, self.columns, categories)
            numbers = [
                codes.get(at) or f"coalesce({column.as_double()}, {NAN})"
                for at, column in enumerate(self.columns)
            ]
            values, size = f"array({', '.join(numbers)})", str(len(numbers))
        else:
            values, size = f"cast({first} as array<double>)", f"size({first})"
            # `array_contains` returns NULL when the array holds a NULL and no match, so it is a
            # test for nulls that is far cheaper than `transform`, which Spark interprets.
            values = (
                f"if(not array_contains({values}, double('inf')), {values}, "
                f"transform({values}, x -> coalesce(x, {NAN})))"
            )
        form = {SIZE: size, INDICES: NO_INDICES, VALUES: values}
        return df.selectExpr(*others, *(f"{sql} as {name}" for name, sql in form.items()))

    def present(self) -> list[Rule]:
        """That a row from `read` has features at all."""
        if self.listed:
            return []
        advice = " in place of a row's features. Drop such rows, or fill them with NaN."
        return [Rule(f"{VALUES} is null", f"{self.columns[0]} has ", "null", advice)]

    def finite(self, missing: float) -> Rule:
        """That no feature in a row from `read` is infinite as a float."""
        signs = rows.infinities(missing)
        positions = ", ".join(f"array_position({rows.FLOATS}, {sign})" for sign in signs)
        at = f"int(greatest(0, {positions})) - 1"
        if self.listed:
            where, feature = "features_col '", f"array({', '.join(map(text, self.names))})[{at}]"
        else:
            where, feature = f"{self.columns[0]}, at index '", f"coalesce({INDICES}[{at}], {at})"
        return Rule(
            rows.holds_infinity(missing),
            where,
            feature,
            "' has a value that is infinite, or beyond a 32-bit float's 3.4e38. Replace it with "
            "null or NaN, which are missing, or clip it.",
        )

    def _nominal(self) -> dict[int, dict[str, Any]]:
        if not self.listed:
            return {a["idx"]: a for a in self._group().get("attrs", {}).get("nominal", [])}
        attributes = [column.field.metadata.get("ml_attr", {}) for column in self.columns]
        return {at: a for at, a in enumerate(attributes) if a.get("type") == "nominal"}

    def _group(self) -> dict[str, Any]:
        return self.columns[0].field.metadata.get("ml_attr", {}) if self.is_vector else {}

    def _attributes(self) -> list[dict[str, Any]]:
        return [a for group in self._group().get("attrs", {}).values() for a in group]


def _refuse_collation(column: Column) -> None:
    if getattr(column.type, "collation", _EXACT_TEXT) != _EXACT_TEXT:
        raise column.wrong_type(
            f"a plain string, since categories match exactly. Use collate(x, '{_EXACT_TEXT}'), "
            "after lower(x) if letter case must not count"
        )


def read_vector(df: DataFrame, vector: str, others: list[str], dense: bool) -> DataFrame:
    """Features.read for a vector column. WAS_SPARSE marks the rows that came sparse."""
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


def check_order(names: list[str], trained: list[str]) -> None:
    """Features may be renamed, but none may have the name of one in another place."""
    given, expected = ([name.lower() for name in each] for each in (names, trained))
    places = {name: at for at, name in enumerate(expected)}
    for at, (name, wanted) in enumerate(zip(given, expected)):
        if name != wanted and name in places:
            raise ValueError(
                f"features_col has the model's features in another order: {names[at]!r} is at "
                f"index {at}, and was at {places[name]}. Give them as {trained}."
            )
