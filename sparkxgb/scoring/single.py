"""Scores one row in the driver's JVM, with no Spark job and no xgboost package."""

from typing import Any

import numpy as np

from sparkxgb.booster import Booster
from sparkxgb.engine import Engine
from sparkxgb.local.reader import RowReader
from sparkxgb.local.rows import clipped
from sparkxgb.local.table import is_record
from sparkxgb.local.values import is_number
from sparkxgb.resolver import active_session


def margins(
    booster: Booster, reader: RowReader, row: Any, base_margin: Any, by_value: bool
) -> np.ndarray:
    """A list of numbers holds categories as codes, unless `by_value` says otherwise."""
    is_list = isinstance(row, (list, tuple))
    if is_record(row) or (is_list and (by_value or not all(map(is_number, row)))):
        matrix = reader.read([row], base_margin, keep_sparse=False)
    else:
        matrix = reader.read_vector(row, base_margin)
    engine, features = Engine(active_session()), clipped(matrix.features[0], matrix.missing)
    if matrix.base_margins is None:
        return engine.margins(booster, features)
    return matrix.base_margins[0] + engine.margins(booster.without_intercept, features)
