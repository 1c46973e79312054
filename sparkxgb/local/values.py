"""Turns one column of Python, numpy or pandas values into the numbers that `transform` makes."""

from __future__ import annotations

import math
from collections.abc import Mapping
from datetime import date, datetime, timezone
from decimal import Decimal
from numbers import Real
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from sparkxgb.booster.model import SECONDS_PER_DAY, Time

# The time zone of this process, in which pyspark gives a Row's timestamps.
SYSTEM_ZONE = "local"
_NUMBERS = (Real, Decimal, np.bool_)
_EPOCH = date(1970, 1, 1)


def is_null(value: Any) -> bool:
    # pandas' NA has no truth value.
    return value is None or type(value).__name__ == "NAType" or value != value


def is_number(value: Any) -> bool:
    return value is None or isinstance(value, _NUMBERS)


def numbers(values: Any, name: str) -> np.ndarray:
    array = np.asarray(values)
    if array.dtype.kind in "fiub" and array.ndim == 1:
        return array
    if getattr(values, "dtype", array.dtype).kind in "fiub" and array.ndim == 1:
        return values.to_numpy(float, na_value=math.nan)
    return np.array([_number(value, name) for value in values], float)


def days(values: Any, name: str, kind: Time, zone: str | None) -> np.ndarray:
    """Since 1970. `zone` is that of instants that name none."""
    dtype = getattr(values, "dtype", None)
    if dtype is not None and dtype.kind == "M":
        is_aware = getattr(dtype, "tz", None) is not None
        if is_aware == (kind is Time.INSTANT) or (zone == "UTC" and not is_aware):
            seconds = np.asarray(values.dt.tz_convert(None) if is_aware else values, "M8[s]")
            return (seconds - np.datetime64(0, "s")) / np.timedelta64(SECONDS_PER_DAY, "s")
    return np.array([_day(value, name, kind, zone) for value in values], float)


def codes(values: Any, name: str, known: Mapping[Any, int]) -> np.ndarray:
    """NaN for a null or unseen value."""
    positions, distinct = values.factorize() if hasattr(values, "factorize") else (None, values)
    is_text = isinstance(next(iter(known), ""), str)
    found = []
    for value in distinct:
        if not isinstance(value, str if is_text else _NUMBERS) and not is_null(value):
            raise _wrong(name, value, "a string" if is_text else "an integer")
        found.append(known.get(value, math.nan))
    # pandas gives a null the position -1.
    return np.array(found, float) if positions is None else np.array([*found, math.nan])[positions]


def is_sparse(vector: Any) -> bool:
    """A vector is pyspark's, the dict that a pandas UDF gets for one, or a list or array."""
    return vector["type"] == 0 if isinstance(vector, Mapping) else hasattr(vector, "indices")


def entries(vector: Any) -> tuple[int, Any, Any]:
    """Its size, its indices (None if it is dense) and its values."""
    if isinstance(vector, Mapping):
        size, indices, values = vector["size"], vector["indices"], vector["values"]
    elif hasattr(vector, "toArray"):
        size, indices, values = len(vector), getattr(vector, "indices", None), vector.values
    else:
        return len(vector), None, vector
    return (int(size), indices, values) if is_sparse(vector) else (len(values), None, values)


def dense(vector: Any) -> Any:
    size, indices, values = entries(vector)
    if indices is None:
        return values
    filled = np.zeros(size)
    filled[np.asarray(indices, int)] = values
    return filled


def is_vector(value: Any) -> bool:
    return isinstance(value, (list, tuple, np.ndarray, Mapping)) or hasattr(value, "toArray")


def _number(value: Any, name: str) -> float:
    if isinstance(value, _NUMBERS):
        return float(value)
    if is_vector(value) or not is_null(value):
        raise _wrong(name, value, "a number")
    return math.nan


def _day(value: Any, name: str, kind: Time, zone: str | None) -> float:
    if is_null(value):
        return math.nan
    if isinstance(value, np.datetime64):
        value = value.astype("M8[us]").item()
    elif isinstance(value, str):
        try:
            value = datetime.fromisoformat(value.replace("Z", "+00:00"))
        except ValueError:
            raise _wrong(name, value, "a date or time, or its ISO 8601 text") from None
    if not isinstance(value, datetime):
        if not isinstance(value, date) or kind is Time.INSTANT:
            raise _wrong(name, value, kind.value)
        return (value - _EPOCH).days
    if kind is Time.CALENDAR:
        if value.tzinfo:
            raise _wrong(name, value, kind.value)
        zone = "UTC"
    if not value.tzinfo:
        if zone is None:
            raise ValueError(
                f"{name!r} holds {value}, which names no time zone, and the model was trained on "
                "instants. Give it one, or pass time_zone to to_local, load_local or log_model."
            )
        # pandas' own `timestamp` would take a time with no zone for UTC.
        value = datetime(*value.timetuple()[:6])
        if zone != SYSTEM_ZONE:
            value = value.replace(tzinfo=timezone.utc if zone == "UTC" else ZoneInfo(zone))
    return math.floor(value.timestamp()) / SECONDS_PER_DAY


def _wrong(name: str, value: Any, wanted: str) -> ValueError:
    return ValueError(f"{name!r} holds {value!r}; it must be {wanted}, as it was in training.")
