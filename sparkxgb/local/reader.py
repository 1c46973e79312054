"""Reads Python rows into the matrix that a booster scores, by the rules of `transform`."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from sparkxgb.booster import Booster
from sparkxgb.local import rows as rules
from sparkxgb.local import values as convert
from sparkxgb.local.table import LocalTable, is_record


@dataclass(frozen=True)
class Matrix:
    # A 2-D array or a CSR matrix, in which NaN is missing, and `missing` too.
    features: Any
    missing: float
    base_margins: np.ndarray | None


@dataclass(frozen=True)
class RowReader:
    booster: Booster
    features_col: str | list[str]
    base_margin_col: str | None
    time_zone: str | None

    def read(self, rows: Any, base_margin: Any = None, keep_sparse: bool = True) -> Matrix:
        """`base_margin` stands in for the column `base_margin_col`."""
        booster = self.booster
        if (table := self._table(rows)) is None:
            features = self._by_position(rows, keep_sparse)
        else:
            names = rules.feature_columns(table.has, booster, self.features_col)
            listed = [names] if isinstance(names, str) else names
            columns = [table.column(name, "features_col") for name in listed]
            features = self._joined(listed, columns, keep_sparse, isinstance(names, list))
            if self.base_margin_col and base_margin is None:
                base_margin = table.column(self.base_margin_col, "base_margin_col")
        return self.matrix(features, base_margin)

    def column_names(self, known: list[str] | None = None) -> list[str]:
        """The columns that it reads, among `known` and as those spell them, if they are given."""
        table = LocalTable(dict.fromkeys(known or [], ()))
        names = rules.feature_columns(table.has, self.booster, self.features_col)
        wanted = [
            *([names] if isinstance(names, str) else names),
            *filter(None, [self.base_margin_col]),
        ]
        return list(dict.fromkeys(map(table.top_name, wanted) if known else wanted))

    def read_vector(self, vector: Any, base_margin: Any) -> Matrix:
        """One row whose categories are codes."""
        return self.matrix(self._stacked("The vector", [vector], None, False), base_margin)

    def matrix(self, features: Any, base_margin: Any) -> Matrix:
        booster = self.booster
        missing = math.nan if booster.missing is None else booster.missing
        if rules.hides_a_category(booster, missing):
            with np.errstate(over="ignore"):
                features = features.astype("f4")
            is_missing = features == np.float32(missing)
            is_missing[:, list(booster.categories)] = False
            features[is_missing], missing = math.nan, math.nan
        if base_margin is not None:
            return Matrix(features, missing, self._margins(base_margin, features.shape[0]))
        if self.base_margin_col:
            raise ValueError(
                "This model needs each row's base margin. Pass the row's value of "
                f"{self.base_margin_col!r}, as in predict(features, base_margin=...)."
            )
        return Matrix(features, missing, None)

    def _table(self, rows: Any) -> LocalTable | None:
        """None for rows whose columns have no names."""
        if hasattr(rows, "iloc"):
            return LocalTable(rows if rows.ndim == 2 else [rows.to_dict()])
        if isinstance(rows, Mapping) and self._holds_columns(rows):
            return LocalTable(rows)
        if is_record(rows):
            return LocalTable([rows])
        is_records = isinstance(rows, (list, tuple)) and (not rows or is_record(rows[0]))
        return LocalTable(rows) if is_records else None

    def _holds_columns(self, rows: Mapping[str, Any]) -> bool:
        """Whether a dict has a list of values for each name, and not one row."""
        if not all(
            hasattr(v, "__len__") and not isinstance(v, (str, Mapping)) for v in rows.values()
        ):
            return False
        table = LocalTable(rows)
        names = rules.feature_columns(table.has, self.booster, self.features_col)
        plain = self.booster.num_features - sum(self.booster.vector_widths.values())
        if isinstance(names, list) and plain and (len(names) > 1 or plain == 1):
            return True
        first = table.column(names if isinstance(names, str) else names[0], "features_col")
        return not hasattr(first, "toArray") and any(map(convert.is_vector, first))

    def _by_position(self, rows: Any, keep_sparse: bool) -> Any:
        booster = self.booster
        if hasattr(rows, "tocsr"):
            rules.check_width(booster, "The matrix", rows.shape[1])
            rules.check_sparse(booster)
            return rows.tocsr() if keep_sparse and self._stays_sparse else rows.toarray()
        if hasattr(rows, "toArray") or (isinstance(rows, list) and hasattr(rows[0], "toArray")):
            vectors = rows if isinstance(rows, list) else [rows]
            return self._stacked("The vector", vectors, None, keep_sparse)
        is_plain = not (booster.categories or booster.times)
        array = np.atleast_2d(np.asarray(rows, None if hasattr(rows, "dtype") else object))
        rules.check_width(booster, "A row", array.shape[1])
        if is_plain and array.dtype.kind in "fiub":
            return array
        columns = [self._plain(at, booster.name(at), column) for at, column in enumerate(array.T)]
        return _side_by_side(columns, booster.num_features)

    def _joined(self, names: list[str], columns: list[Any], keep_sparse: bool, listed: bool) -> Any:
        booster = self.booster
        if len({len(column) for column in columns}) > 1:
            raise ValueError(f"The columns {names} must have the same number of rows.")
        if len(names) == 1 and (not listed or booster.num_features > 1):
            return self._stacked(f"features_col {names[0]!r}", columns[0], None, keep_sparse)
        widths = booster.vector_widths
        count = len(names) + sum(width - 1 for at, width in widths.items() if at < len(names))
        rules.check_width(booster, f"features_col {names!r}", count)
        if not widths and names != booster.names:
            rules.check_order(names, booster.names)
        parts, feature = [], 0
        for at, (name, column) in enumerate(zip(names, columns)):
            if at in widths:
                parts.append(self._stacked(f"features_col {name!r}", column, widths[at], False))
            else:
                parts.append(self._plain(feature, name, column))
            feature += widths.get(at, 1)
        return _side_by_side(parts, booster.num_features)

    def _plain(self, feature: int, name: str, column: Any) -> np.ndarray:
        if time := self.booster.times.get(feature):
            column = convert.days(column, name, time, self.time_zone)
        if feature in self._codes:
            return convert.codes(column, name, self._codes[feature])
        return convert.numbers(column, name)

    def _stacked(self, subject: str, vectors: Any, width: int | None, keep_sparse: bool) -> Any:
        """A row for each vector. `width` is that of one among other features, which may be null."""
        booster, parts = self.booster, []
        is_matrix = isinstance(vectors, np.ndarray) and vectors.dtype.kind in "fiub"
        if is_matrix and vectors.shape[1:] == (width or booster.num_features,):
            return vectors
        for vector in vectors:
            if convert.is_vector(vector):
                size, indices, values = convert.entries(vector)
            elif width and convert.is_null(vector):
                size, indices, values = width, None, [math.nan] * width
            else:
                raise ValueError(f"{subject} holds {vector!r} in place of a vector or list.")
            if width is None:
                rules.check_width(booster, subject, size)
            elif size != width:
                raise ValueError(f"{subject} has a row {rules.other_length(width)}")
            parts.append((indices, convert.numbers(values, subject)))
        size = width or booster.num_features
        if any(indices is not None for indices, _ in parts):
            rules.check_sparse(booster)
            if keep_sparse and self._stays_sparse:
                return _csr(parts, size)
        stacked = np.zeros((len(parts), size), "f4")
        with np.errstate(over="ignore"):
            for row, (indices, values) in zip(stacked, parts):
                row[slice(None) if indices is None else np.asarray(indices, int)] = values
        return stacked

    def _margins(self, given: Any, count: int) -> np.ndarray:
        outputs = self.booster.outputs
        rows = given if hasattr(given, "__len__") and not hasattr(given, "toArray") else [given]
        if np.dtype(object) == getattr(rows, "dtype", object):
            rows = [convert.dense(row) if convert.is_vector(row) else [row] for row in rows]
        margins = np.asarray(rows, float)
        if margins.size != count * outputs or not np.isfinite(margins).all():
            raise ValueError(
                f"base_margin must be a finite number for each of the model's {outputs} outputs, "
                f"in each of {count} rows; got {margins.ravel()[:5].tolist()}."
            )
        return margins.reshape(count, outputs)

    @cached_property
    def _codes(self) -> dict[int, dict[Any, int]]:
        return {feature: self.booster.codes(feature) for feature in self.booster.categories}

    @property
    def _stays_sparse(self) -> bool:
        """XGBoost takes an absent entry as missing."""
        return self.booster.missing == 0 and not self.booster.categories


def _side_by_side(parts: list[np.ndarray], width: int) -> np.ndarray:
    """Each part is one feature or several."""
    # A feature's values lie together, as they do in a pandas frame.
    joined, start = np.empty((width, len(parts[0])), "f4"), 0
    with np.errstate(over="ignore"):
        for part in parts:
            count = part.shape[1] if part.ndim == 2 else 1
            joined[start : start + count] = part.T
            start += count
    return joined.T


def _csr(parts: list[tuple[Any, np.ndarray]], width: int) -> Any:
    # xgboost depends on scipy.
    from scipy.sparse import csr_matrix

    indices = [np.arange(width) if each is None else np.asarray(each, int) for each, _ in parts]
    starts = np.cumsum([0, *map(len, indices)])
    values = np.concatenate([each for _, each in parts]).astype("f4")
    return csr_matrix((values, np.concatenate(indices), starts), (len(parts), width))
