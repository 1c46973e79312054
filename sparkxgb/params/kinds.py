"""The kinds of value that a parameter takes: how each is described, checked and stored."""

from __future__ import annotations

import ast
import math
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Kind:
    # Completes "x must be ...".
    rule: str
    annotation: str
    # Returns a value that JSON can hold, or raises TypeError or ValueError.
    convert: Callable[[Any], Any]
    # Its ValueError says more than the rule does.
    explains_itself: bool = False


def _expect(value: Any, *types: type) -> Any:
    if not isinstance(value, types):
        raise TypeError
    return value


def _holds(condition: bool) -> None:
    if not condition:
        raise ValueError


def number(low: float = -math.inf, high: float = math.inf, *, above: bool = False) -> Kind:
    def convert(value: Any) -> float:
        _expect(value, Real)
        _holds((value > low if above else value >= low) and value <= high)
        _holds(not isinstance(value, bool) and math.isfinite(value))
        return float(value)

    bounds = [f"{'>' if above else '>='} {low:g}"] if low > -math.inf else []
    if high < math.inf:
        bounds.append(f"<= {high:g}")
    return Kind(f"a number {' and '.join(bounds)}".strip(), "float", convert)


def integer(low: float = -math.inf, high: float = 2**31 - 1) -> Kind:
    def convert(value: Any) -> int:
        # Search libraries hand out whole numbers as floats.
        _holds(number(low, high).convert(value).is_integer())
        return int(value)

    rule = number(low, high if high < 2**31 - 1 else math.inf).rule
    return Kind(rule.replace("a number", "an integer"), "int", convert)


def choice(*names: str, renamed: Mapping[str, str] | None = None) -> Kind:
    def convert(value: Any) -> str:
        _holds(isinstance(value, str))
        value = (renamed or {}).get(value, value)
        _holds(value in names)
        return value

    return Kind("one of " + ", ".join(map(repr, names)), "str", convert)


def list_of(kind: Kind, rule: str, *, length: int | None = None, empty: bool = False) -> Kind:
    def convert(value: Any) -> list[Any]:
        if isinstance(value, (str, bytes, Mapping, set)):
            raise TypeError
        items = [kind.convert(item) for item in value]
        _holds(len(items) == length if length else empty or bool(items))
        return items

    return Kind(rule, f"Sequence[{kind.annotation}]", convert)


def either(*kinds: Kind, rule: str = "") -> Kind:
    def convert(value: Any) -> Any:
        for kind in kinds[:-1]:
            try:
                return kind.convert(value)
            except TypeError:
                continue
        return kinds[-1].convert(value)

    annotation = " | ".join(kind.annotation for kind in kinds)
    return Kind(rule or " or ".join(kind.rule for kind in kinds), annotation, convert)


def or_written_out(kind: Kind) -> Kind:
    """XGBoost also takes lists as text, such as "(1,0,-1)"."""

    def convert(value: Any) -> Any:
        if isinstance(value, str):
            try:
                value = ast.literal_eval(value)
            except SyntaxError:
                raise ValueError from None
            # Python reads "(1)" as a number.
            value = value if isinstance(value, (list, tuple, dict)) else [value]
        return kind.convert(value)

    return Kind(kind.rule, f"{kind.annotation} | str", convert)


def _flag(value: Any) -> bool:
    _holds(_expect(value, int, np.bool_, np.integer) in (0, 1))
    return bool(value)


def _missing(value: Any) -> float:
    _holds(not isinstance(_expect(value, Real), bool))
    return float(value)


def _directions(value: Any) -> dict[str, int]:
    return {TEXT.convert(k): _DIRECTION.convert(v) for k, v in _expect(value, Mapping).items()}


def _thresholds(value: Any) -> list[float]:
    values = list_of(number(0), "").convert(value)
    _holds(values.count(0) <= 1 and len(values) > 1)
    return values


def _model(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    _holds(isinstance(value, str) or hasattr(value, "get_booster") or hasattr(value, "save_raw"))
    return value


TEXT = Kind("a string", "str", lambda value: str(_expect(value, str)))
COLUMN = Kind("a column name", "str", TEXT.convert)
PATH = Kind("a path", "str", os.fspath)
FLAG = Kind("True or False", "bool", _flag)
MISSING = Kind("a number or NaN", "float", _missing)
FRACTION, SHARE = number(0, 1), number(0, 1, above=True)
NAMES = list_of(TEXT, "a list of strings")
COLUMNS = either(COLUMN, list_of(COLUMN, "a list of them"))
LEVELS = either(FRACTION, or_written_out(list_of(FRACTION, "a list of them")))
THRESHOLDS = Kind(
    "a number >= 0 for each class, at most one of them 0", "Sequence[float]", _thresholds
)
MODEL = Kind("a sparkxgb model, an xgboost.Booster or a path", "Any", _model)
_DIRECTION = integer(-1, 1)
MONOTONE = or_written_out(
    either(
        Kind("", "Mapping[str, int]", _directions),
        list_of(_DIRECTION, "", empty=True),
        rule="-1, 0 or 1 for each feature, as a list or as a dict by feature name",
    )
)
INTERACTIONS = or_written_out(
    list_of(list_of(either(TEXT, integer(0)), ""), "lists of feature names or indices", empty=True)
)
VERBOSE = Kind(
    "True, False or an integer >= 0",
    "bool | int",
    lambda value: value if isinstance(value, bool) else integer(0).convert(value),
)
