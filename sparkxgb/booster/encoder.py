"""XGBoost's own record of category values. From 3.1 on, it recodes a data frame by it."""

from itertools import accumulate
from typing import Any

import numpy as np

from sparkxgb.booster.model import Booster

# XGBoost's number for categories that are 64-bit integers.
_INT64 = 15
# No data frame can hold this text as a category: XGBoost refuses it.
_UNUSED_TEXT = "\0"


def encoder_of(booster: Booster) -> dict[str, Any]:
    columns, order, sizes = [], [], []
    for feature in range(booster.num_features):
        values = booster.categories.get(feature, [])
        keys: list[Any]
        if any(isinstance(value, int) for value in values):
            unused = min(set(range(len(values))) - set(values), default=0)
            keys = [unused if value is None else value for value in values]
            columns.append({"type": booster.category_types.get(feature, _INT64), "values": keys})
        else:
            texts = [_UNUSED_TEXT if value is None else value for value in values]
            # XGBoost compares text as signed bytes.
            keys = [np.frombuffer(text.encode(), "i1").tolist() for text in texts]
            offsets = list(accumulate(map(len, keys), initial=0)) if keys else []
            columns.append({"offsets": offsets, "values": [byte for key in keys for byte in key]})
        order += sorted(range(len(keys)), key=keys.__getitem__)
        sizes.append(len(keys))
    segments = list(accumulate(sizes, initial=0))
    return {"enc": columns, "feature_segments": segments, "sorted_idx": order}


def categories_in(model: dict[str, Any], version: tuple[int, ...]) -> dict[int, list[Any]]:
    """By feature, each code's value. All are None where they cannot be read.

    Before 3.4, XGBoost measures pandas' text in characters and then cuts its bytes at those
    lengths. That shifts and truncates all but ASCII text.
    """
    found = {}
    for feature, column in _columns(model):
        values, offsets = column["values"], column.get("offsets")
        if offsets:
            raw = np.array(values).astype("u1").tobytes()
            pieces = [raw[start:end] for start, end in zip(offsets, offsets[1:])]
            whole = version >= (3, 4) or raw.isascii()
            values = [piece.decode() if whole else None for piece in pieces]
        if values:
            found[feature] = values
    return found


def types_in(model: dict[str, Any]) -> dict[int, int]:
    return {feature: int(column["type"]) for feature, column in _columns(model) if "type" in column}


def _columns(model: dict[str, Any]) -> list[tuple[int, dict[str, Any]]]:
    return list(enumerate(model.get("cats", {}).get("enc", [])))
