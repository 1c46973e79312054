"""Turns margins into a model's outputs. The last axis has a row's values."""

from __future__ import annotations

import numpy as np

from sparkxgb.booster import Booster, Link

# The weight of a class whose threshold is 0.
_OVERRULING = 1e300


def prediction(booster: Booster, margins: np.ndarray) -> np.ndarray:
    """A regressor's value for each output."""
    return np.sort(margins) if booster.sorts_outputs else booster.objective.link.apply(margins)


def class_margins(booster: Booster, margins: np.ndarray) -> np.ndarray:
    return margins if booster.is_multi_class else np.concatenate([-margins, margins], axis=-1)


def class_link(booster: Booster) -> Link:
    """binary:logitraw predicts margins, and a classifier needs probabilities."""
    return Link.LOGIT if booster.objective.link is Link.IDENTITY else booster.objective.link


def probabilities(booster: Booster, margins: np.ndarray) -> np.ndarray:
    values = class_link(booster).apply(margins)
    return values if booster.is_multi_class else np.concatenate([1 - values, values], axis=-1)


def classes(booster: Booster, margins: np.ndarray, thresholds: list[float] | None) -> np.ndarray:
    if not thresholds:
        return class_margins(booster, margins).argmax(axis=-1)
    return (probabilities(booster, margins) * class_weights(booster, thresholds)).argmax(axis=-1)


def class_weights(booster: Booster, thresholds: list[float]) -> list[float]:
    """What each probability is multiplied by. A threshold of 0 wins wherever its class may."""
    count = max(booster.outputs, 2)
    if len(thresholds) != count:
        raise ValueError(
            f"thresholds must have a value for each of the model's {count} classes; "
            f"got {thresholds}."
        )
    return [1 / threshold if threshold else _OVERRULING for threshold in thresholds]
