"""Checks rows against a booster, and makes them the floats that it scores."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from sparkxgb.booster import Booster

# An infinite feature scores as this, the largest 32-bit float.
LARGEST = float(np.finfo("f4").max)


def other_width(booster: Booster) -> str:
    """Ends a message that starts with a row's number of features."""
    return f" features, but the model was trained on {booster.num_features}. Build them as for it."


def check_width(booster: Booster, subject: str, width: int | None) -> None:
    if width not in (None, booster.num_features):
        raise ValueError(f"{subject} has {width}{other_width(booster)}")


def sparse_refusal(booster: Booster, missing: float | None) -> str | None:
    """Why sparse rows cannot be scored, if so."""
    if missing is None:
        return (
            "this booster does not say what was missing in its training data. Set missing=0.0 on "
            "the model if it was trained on sparse matrices, or missing=float('nan') if zeros were "
            "values."
        )
    if booster.absent_is_missing and missing != 0:
        return (
            f"the Scala jar took an absent entry as missing, as it did {missing:g}, where sparkxgb "
            "reads 0.0. Give dense rows, with NaN wherever an entry was absent."
        )
    return None


def as_floats(booster: Booster, vector: Any, missing: float | None) -> np.ndarray:
    """A vector or list of features, with NaN for each missing one."""
    if hasattr(vector, "indices") and (reason := sparse_refusal(booster, missing)):
        raise ValueError(f"The vector is sparse, and {reason}")
    row = _array(vector)
    check_width(booster, "The vector", row.size)
    with np.errstate(over="ignore"):
        row = row.astype("f4")
        is_missing = row == np.float32(math.nan if missing is None else missing)
    is_missing[list(booster.categories)] = False
    return np.where(is_missing, math.nan, row.clip(-LARGEST, LARGEST))


def base_margins(booster: Booster, given: Any) -> np.ndarray:
    margins = _array(given)
    if len(margins) != booster.outputs or not np.isfinite(margins).all():
        raise ValueError(
            f"base_margin must be a finite number for each of the model's {booster.outputs} "
            f"outputs; got {given!r}."
        )
    return margins


def _array(value: Any) -> np.ndarray:
    return np.array(value.toArray() if hasattr(value, "toArray") else value, float).reshape(-1)
