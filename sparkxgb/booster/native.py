"""Passes boosters to and from the optional xgboost package."""

from typing import Any

from sparkxgb.booster.model import Booster
from sparkxgb.booster.reading import read
from sparkxgb.booster.writing import openable, write
from sparkxgb.versions import parse_version


def to_native(booster: Booster) -> Any:
    try:
        import xgboost
    except ImportError as error:
        raise ImportError(
            "get_booster() needs the xgboost package on the driver: pip install xgboost. "
            "Fit, transform and importances work without it."
        ) from error
    version = parse_version(xgboost.__version__)
    text = write(openable(booster, version, "the installed xgboost package"), version)
    return xgboost.Booster(model_file=bytearray(text))


def from_native(booster: Any) -> Booster:
    return read(bytes(booster.save_raw("json")))
