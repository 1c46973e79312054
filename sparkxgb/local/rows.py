"""The rules for the rows that a booster scores, on Spark or without it."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from sparkxgb.booster import Booster
from sparkxgb.booster.model import code_equal_to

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


def check_sparse(booster: Booster) -> None:
    if reason := sparse_refusal(booster, booster.missing):
        raise ValueError(f"The vector is sparse, and {reason}")


def other_length(width: int) -> str:
    """Ends a message about a vector in a list of features."""
    return f"whose length is not {width}. Give every row that many values, or null for none."


def feature_columns(
    has: Callable[[str], bool], booster: Booster, names: str | list[str]
) -> str | list[str]:
    """Those of features_col or, where a table lacks them, the same features in their other form."""
    is_absent = isinstance(names, list) and not any(map(has, names))
    if is_absent and has("features") and not booster.categories:
        # As in xgboost.spark, a model trained on columns also scores their assembled vector.
        return "features"
    is_unassembled = names == "features" and not has("features") and booster.names
    return booster.names if is_unassembled and all(map(has, booster.names)) else names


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


def hides_a_category(booster: Booster, missing: float) -> bool:
    """As a `missing` that was set after the fit may. XGBoost must then be told NaN instead."""
    return any(code_equal_to(missing, each) is not None for each in booster.categories.values())


def clipped(values: np.ndarray, missing: float) -> np.ndarray:
    """As floats, with NaN for `missing` and the largest float for an infinite value."""
    with np.errstate(over="ignore"):
        floats = values.astype("f4")
        return np.where(floats == np.float32(missing), np.nan, floats.clip(-LARGEST, LARGEST))
