"""Finds a user's features, in any form, and says what and where each one is."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate
from typing import Any

from pyspark.ml.linalg import VectorUDT
from pyspark.sql.types import NullType, StringType

from sparkxgb.booster.model import Booster, Time
from sparkxgb.data import attributes
from sparkxgb.data.table import NUMBERS, Column, Table

_PARAM = "features_col"
_EXACT_TEXT = "UTF8_BINARY"


@dataclass(frozen=True)
class Features:
    columns: list[Column]
    # A list of columns, and not all the features in one vector or array.
    listed: bool
    # By position in the list: the width of each vector or array, as far as it is known,
    widths: Mapping[int, int] = field(default_factory=dict)
    # and the columns that categorical_cols names.
    marked: frozenset[int] = frozenset()

    @staticmethod
    def find(
        table: Table, names: str | list[str], categorical: list[str] | None = None
    ) -> Features:
        columns = [
            table.find(name, _PARAM) for name in ([names] if isinstance(names, str) else names)
        ]
        listed = len(columns) > 1 or not (isinstance(names, str) or columns[0].holds_several)
        if not (listed or columns[0].holds_several):
            wanted = "a pyspark.ml vector or a numeric array; put plain columns in a list"
            raise columns[0].wrong_type(wanted)
        for column in columns:
            _check_type(column)
        plain = {c.sql: at for at, c in enumerate(columns) if not c.holds_several}
        marked = [table.find(name, "categorical_cols") for name in categorical or []]
        for column in marked:
            if column.sql not in plain:
                raise ValueError(
                    f"{column} is not a plain column in the list features_col. List it there. For "
                    "codes inside a vector, set feature_types."
                )
        widths = {at: width for at, c in enumerate(columns) if (width := attributes.width_of(c))}
        if listed:
            columns = [table.as_array(c)[0] if c.holds_several else c for c in columns]
        return Features(columns, listed, widths, frozenset(plain[c.sql] for c in marked))

    @property
    def is_vector(self) -> bool:
        return not self.listed and isinstance(self.columns[0].type, VectorUDT)

    @property
    def vectors(self) -> dict[int, Column]:
        """The vectors and arrays in a list, by their position in it."""
        return {at: c for at, c in enumerate(self.columns) if self.listed and c.holds_several}

    @property
    def unsized(self) -> dict[int, Column]:
        return {at: column for at, column in self.vectors.items() if at not in self.widths}

    def sized(self, widths: Mapping[int, int]) -> Features:
        return replace(self, widths={**{at: widths[at] for at in self.unsized}, **self.widths})

    def sized_for(self, booster: Booster) -> Features:
        """With the widths that the booster was trained on, or that it leaves over."""
        widths = {at: booster.vector_widths.get(at, 0) for at in self.unsized}
        unknown = [at for at, width in widths.items() if not width]
        if len(unknown) > 1:
            raise self.columns[unknown[0]].wrong_type(
                "numeric, as it was when the model was trained"
            )
        for at in unknown:
            others = self.sized(widths).width or 0
            widths[at] = max(booster.num_features - others, 1)
        return self.sized(widths)

    @property
    def width(self) -> int | None:
        """Known without reading a row."""
        if not self.listed:
            return self.widths.get(0)
        return None if self.unsized else self._starts[-1]

    @cached_property
    def plain(self) -> dict[int, Column]:
        """By feature, the columns that are one feature each."""
        return {at: c for at, c in zip(self._starts, self.columns) if not c.holds_several}

    @property
    def categorical(self) -> dict[int, Column]:
        """By feature, the columns whose values are categories."""
        marked = {self._starts[at] for at in self.marked}
        return {
            at: c for at, c in self.plain.items() if at in marked or isinstance(c.type, StringType)
        }

    @property
    def times(self) -> dict[int, Time]:
        return {at: column.time for at, column in self.plain.items() if column.time}

    @property
    def names(self) -> list[str]:
        named = {at: each["name"] for at, each in self._attributes.items() if "name" in each}
        if not self.listed:
            return [named.get(at, f"f{at}") for at in range(self.width or 0)] if named else []
        names: list[str] = []
        for column, start, end in zip(self.columns, self._starts, self._starts[1:]):
            parts = (f"{column.name}_{named.get(at, at - start)}" for at in range(start, end))
            names += parts if column.holds_several else [column.name]
        return names

    @property
    def indexed(self) -> set[int]:
        """The features that StringIndexer's metadata marks as categories."""
        return {at for at, each in self._attributes.items() if each.get("type") == "nominal"}

    @property
    def indexer_labels(self) -> dict[int, list[str]]:
        """By feature, the label of each code. Bucketizer's ordered ranges are numbers instead."""
        nominal = {at: self._attributes[at] for at in sorted(self.indexed - set(self.categorical))}
        return {
            at: each["vals"]
            for at, each in nominal.items()
            if "vals" in each and not each.get("ord")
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

    def check_kinds(self, booster: Booster) -> None:
        """That each listed column has the kind of type that it had in training."""
        for at in {*booster.categories, *booster.times} - set(self.plain) if self.listed else []:
            raise ValueError(f"features_col must have {booster.name(at)!r} as a plain column.")
        for at, column in self.plain.items():
            values, time = booster.categories.get(at), booster.times.get(at)
            if isinstance(column.type, NullType):
                continue
            if time:
                fits, wanted = column.time is time, time.value
            elif values is None or any(isinstance(value, int) for value in values):
                fits, wanted = (
                    isinstance(column.type, NUMBERS),
                    "an integer" if values else "numeric",
                )
            else:
                fits, wanted = isinstance(column.type, StringType) or not values, "a string"
            if not fits:
                raise column.wrong_type(f"{wanted}, as it was when the model was trained")

    @cached_property
    def _starts(self) -> list[int]:
        """The first feature of each column, and the end of the last."""
        widths = (self.widths.get(at, 1) for at in range(len(self.columns)))
        return list(accumulate(widths, initial=0))

    @cached_property
    def _attributes(self) -> dict[int, dict[str, Any]]:
        each = zip(self._starts, map(attributes.of_features, self.columns))
        return {start + at: found for start, column in each for at, found in column.items()}


def _check_type(column: Column) -> None:
    if not (column.holds_several or column.time or isinstance(column.type, (*NUMBERS, StringType))):
        raise column.wrong_type("numeric, boolean or string, a date, a vector or a numeric array")
    if getattr(column.type, "collation", _EXACT_TEXT) != _EXACT_TEXT:
        raise column.wrong_type(
            f"a plain string, since categories match exactly. Use collate(x, '{_EXACT_TEXT}'), "
            "after lower(x) if letter case must not count"
        )
