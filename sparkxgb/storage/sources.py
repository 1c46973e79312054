"""Takes the booster out of a file, a folder of ours or an object of native XGBoost."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from sparkxgb.booster import Booster, read
from sparkxgb.booster.native import from_native
from sparkxgb.booster.recoding import trained_with
from sparkxgb.storage import contents
from sparkxgb.storage.persistence import path_in


def booster_in(source: Any, categories: Mapping[str, Iterable[Any]]) -> Booster:
    """`categories` has values by feature name, for a booster that does not hold them."""
    if isinstance(source, (bytes, bytearray)):
        return with_categories(read(bytes(source)), categories)
    if isinstance(source, (str, os.PathLike)):
        return with_categories(from_path(os.fspath(source))[0], categories)
    if hasattr(source, "save_raw"):
        return with_categories(from_native(source), categories)
    if not hasattr(source, "get_booster"):
        raise TypeError(f"Give an xgboost.Booster, a model or a path; got {type(source).__name__}.")
    booster = with_categories(from_native(source.get_booster()), categories)
    # A scikit-learn model holds `missing` as a number, a Spark model as a Param.
    missing = source.getOrDefault("missing") if hasattr(source, "getOrDefault") else source.missing
    return booster if missing is None else trained_with(booster, float(missing))


def from_path(location: str) -> tuple[Booster, dict[str, Any]]:
    """The booster, and the set Params of a model's folder. A booster's own file has none."""
    # XGBoost saves to the driver's disk, whatever Spark's default file system is.
    if os.path.isfile(location):
        with open(location, "rb") as file:
            return read(file.read(), location), {}
    path = path_in(None, location)
    if path.is_file():
        return read(path.read(), location), {}
    return contents.read_booster(path), contents.read_metadata(path)["paramMap"]


def with_categories(booster: Booster, given: Mapping[str, Iterable[Any]]) -> Booster:
    coded = {booster.name(at): at for at, kind in enumerate(booster.feature_types) if kind == "c"}
    categories = dict(booster.categories)
    for name, items in given.items():
        if name not in coded:
            raise ValueError(f"categories names {name!r}; the categorical features are {[*coded]}.")
        values = np.array(list(items)).tolist()
        count = len(categories.get(coded[name], values))
        if len(set(values)) != count or {type(value) for value in values} not in ({str}, {int}):
            raise ValueError(
                f"categories must list the {count} different strings or integers that {name!r} "
                "had in training."
            )
        categories[coded[name]] = values
    for feature, values in categories.items():
        if values and values.count(None) == len(values):
            name = booster.name(feature)
            raise ValueError(
                f"XGBoost before 3.4 garbles categories that are not ASCII, as {name!r} has. Give "
                f"them in their order in training: from_booster(booster, categories={{{name!r}: "
                f"frame[{name!r}].cat.categories}})."
            )
    return replace(booster, categories=categories) if given else booster
