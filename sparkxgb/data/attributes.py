"""Reads what pyspark.ml's metadata says of the features in a column."""

from __future__ import annotations

from typing import Any

from pyspark.ml.linalg import VectorUDT

from sparkxgb.data.table import Column


def width_of(column: Column) -> int | None:
    return _metadata(column).get("num_attrs") if isinstance(column.type, VectorUDT) else None


def of_features(column: Column) -> dict[int, dict[str, Any]]:
    """By position in the column. Each may have a `type`, a `name` and an indexer's `vals`."""
    metadata = _metadata(column)
    if not column.holds_several:
        return {0: metadata}
    groups = metadata.get("attrs", {}) if isinstance(column.type, VectorUDT) else {}
    return {a["idx"]: {**a, "type": kind} for kind, group in groups.items() for a in group}


def _metadata(column: Column) -> dict[str, Any]:
    return column.field.metadata.get("ml_attr", {})
