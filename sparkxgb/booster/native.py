"""Passes boosters to and from the optional xgboost package."""

from typing import Any

from sparkxgb.booster.model import Booster
from sparkxgb.booster.reading import read
from sparkxgb.booster.writing import openable, write
from sparkxgb.versions import parse_version


def import_xgboost() -> Any:
    try:
        import xgboost
    except ImportError as error:
        raise ImportError(
            "get_booster() and local models need the xgboost package: pip install xgboost. "
            "Fit, transform and importances work without it."
        ) from error
    return xgboost


def to_native(booster: Booster) -> Any:
    xgboost = import_xgboost()
    version = parse_version(xgboost.__version__)
    text = write(openable(booster, version, "the installed xgboost package"), version)
    return xgboost.Booster(model_file=bytearray(text))


def from_native(booster: Any) -> Booster:
    return read(bytes(booster.save_raw("json")))
