"""Finds columns by name in a pandas frame, a dict, a Row, or a list of dicts or Rows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from sparkxgb.local.values import is_null
from sparkxgb.spelling import did_you_mean, matches


def is_record(value: Any) -> bool:
    return isinstance(value, Mapping) or hasattr(value, "asDict")


class LocalTable:
    """Names match as in Spark: in any letter case, with or without backticks, and into structs."""

    def __init__(self, columns: Any) -> None:
        """From a pandas frame, a dict of columns, or a list of records."""
        self._columns = columns
        if isinstance(columns, Sequence):
            self._columns = [row.asDict() if hasattr(row, "asDict") else row for row in columns]

    def has(self, name: str) -> bool:
        return self._find(name) is not None

    def column(self, name: str, param: str) -> Any:
        found = self._find(name)
        if found is None:
            known = self._columns[0] if isinstance(self._columns, list) else self._columns
            advice = did_you_mean(
                name,
                map(str, () if known is None else known),
                "Add it, with None where it is missing.",
            )
            raise ValueError(f"{param} {name!r} is not a column of every row. {advice}")
        return found

    def top_name(self, name: str) -> str:
        """Of the column that is, or holds, the one of that name."""
        path = name
        while path and (key := _key(self._columns, path)) is None:
            path = path.rpartition(".")[0]
        return key if path else self.column(name, "features_col")

    def _find(self, name: str) -> Any:
        columns = self._columns
        if isinstance(columns, list):
            try:
                # A null struct has null fields.
                return [None if row is None else row[_key(row, name)] for row in columns]
            except KeyError:
                pass
        elif (key := _key(columns, name)) is not None:
            return columns[key]
        parent, _, child = name.rpartition(".")
        structs = self._find(parent) if parent else None
        if structs is None or not all(is_record(row) or is_null(row) for row in structs):
            return None
        return LocalTable([row if is_record(row) else None for row in structs])._find(child)


def _key(columns: Any, name: str) -> Any:
    if name in columns and getattr(getattr(columns, "columns", None), "is_unique", True):
        return name
    keys = list(columns)
    found = matches([str(key) for key in keys], name)
    if len(found) > 1:
        raise ValueError(f"{name!r} matches {len(found)} columns. Rename or drop one.")
    return keys[found[0]] if found else None
