"""A model that scores with the xgboost package alone."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from sparkxgb.booster import Booster, Task, read
from sparkxgb.booster.native import import_xgboost, to_native
from sparkxgb.booster.writing import write_saved
from sparkxgb.local import outputs
from sparkxgb.local.reader import Matrix, RowReader
from sparkxgb.local.rows import clipped


class LocalModel:
    """Gives what `transform` gives, with no Spark or Java. It can be pickled.

    Make one with `model.to_local()` or `sparkxgb.load_local(path)`. Rows are a pandas frame, a dict
    of one row or of columns, a list of dicts, or an array with the features in order. Each result
    is a numpy array with an entry for each row. `base_margin` stands in for `base_margin_col`.
    """

    def __init__(self, reader: RowReader, task: Task, thresholds: list[float] | None) -> None:
        self._reader, self._task, self._thresholds = reader, task, thresholds
        self._booster = reader.booster

    @property
    def feature_names_in_(self) -> list[str]:
        """The name of each feature, in order."""
        return self._booster.shown_names

    def predict(self, rows: Any, base_margin: Any = None) -> np.ndarray:
        """Each row's class or value; a row of values for several quantiles or targets."""
        return self._predictions(self._margins(rows, base_margin))

    def predict_proba(self, rows: Any, base_margin: Any = None) -> np.ndarray:
        """Each row's probability of each class."""
        if self._task is not Task.CLASSIFIER:
            raise TypeError(f"A {self._task.value} has no probabilities. Call predict.")
        return outputs.probabilities(self._booster, self._margins(rows, base_margin))

    def contributions(self, rows: Any, base_margin: Any = None) -> np.ndarray:
        """SHAP values with the bias last, in the shape of `pred_contrib_col`."""
        matrix, booster = self._reader.read(rows, base_margin), self._booster
        found = np.zeros((0, booster.outputs, booster.num_features + 1))
        if count := matrix.features.shape[0]:
            shap = self._by_matrix(matrix, pred_contribs=True)
            found = shap.reshape(count, *found.shape[1:]).astype(float)
        if matrix.base_margins is not None:
            found[:, :, -1] += matrix.base_margins
        return found if self._task is Task.CLASSIFIER or booster.outputs > 1 else found[:, 0]

    def __reduce__(self) -> tuple[Any, ...]:
        # As the saved file, which later versions read too.
        reader, file = self._reader, write_saved(self._booster, takes_base_margin=True)
        columns = (reader.features_col, reader.base_margin_col, reader.time_zone)
        return _unpickled, (file, columns, self._task.value, self._thresholds)

    def _predictions(self, margins: np.ndarray) -> np.ndarray:
        if self._task is Task.CLASSIFIER:
            return outputs.classes(self._booster, margins, self._thresholds).astype(float)
        values = outputs.prediction(self._booster, margins)
        return values if self._booster.outputs > 1 else values[:, 0]

    def _margins(self, rows: Any, base_margin: Any) -> np.ndarray:
        matrix = self._reader.read(rows, base_margin)
        count = matrix.features.shape[0]
        if not count:
            found = np.zeros(0)
        elif self._booster.is_linear:
            found = self._by_matrix(matrix, output_margin=True)
        else:
            found = self._native(matrix).inplace_predict(
                matrix.features,
                predict_type="margin",
                missing=matrix.missing,
                validate_features=False,
            )
        margins = found.reshape(count, self._booster.outputs).astype(float)
        return margins if matrix.base_margins is None else margins + matrix.base_margins

    def _by_matrix(self, matrix: Matrix, **kind: bool) -> np.ndarray:
        features = matrix.features
        if hasattr(features, "tocsr"):
            features = features.astype("f4")
            features.data = clipped(features.data, matrix.missing)
        else:
            features = clipped(features, matrix.missing)
        types = self._booster.feature_types or None
        loaded = import_xgboost().DMatrix(
            features, missing=math.nan, feature_types=types, enable_categorical=True
        )
        return self._native(matrix).predict(loaded, validate_features=False, **kind)

    def _native(self, matrix: Matrix) -> Any:
        return self._with_intercept if matrix.base_margins is None else self._without_intercept

    @cached_property
    def _with_intercept(self) -> Any:
        return _for_codes(self._booster)

    @cached_property
    def _without_intercept(self) -> Any:
        return _for_codes(self._booster.without_intercept)


def _for_codes(booster: Booster) -> Any:
    """A native booster that takes plain arrays."""
    return to_native(replace(booster, feature_names=[], categories={}))


def _unpickled(file: bytes, columns: tuple[Any, ...], task: str, thresholds: Any) -> LocalModel:
    return LocalModel(RowReader(read(file), *columns), Task(task), thresholds)
