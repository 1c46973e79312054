"""What the rest of the package must know of each XGBoost objective."""

from __future__ import annotations

import math
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

# XGBoost's kRtEps: the least probability, and the least gap between two expectiles.
EPSILON = 1e-6


class Task(Enum):
    CLASSIFIER = "classifier"
    REGRESSOR = "regressor"
    RANKER = "ranker"

    @staticmethod
    def of_class(name: str) -> Task:
        """By the name of an estimator's or a model's class, ours or another library's."""
        if "Classif" in name:
            return Task.CLASSIFIER
        return Task.RANKER if "Ranker" in name else Task.REGRESSOR


class Link(Enum):
    """How margins become predictions."""

    IDENTITY = auto()
    LOGIT = auto()
    LOG = auto()
    STEP = auto()
    SOFTMAX = auto()
    EXPECTILE = auto()

    @np.errstate(over="ignore")
    def apply(self, margins: np.ndarray) -> np.ndarray:
        """The last axis has a row's outputs."""
        if self is Link.SOFTMAX:
            odds = np.exp(margins - margins.max(axis=-1, keepdims=True))
            return odds / odds.sum(axis=-1, keepdims=True)
        if self is Link.EXPECTILE:
            gaps = EPSILON + np.logaddexp(0, margins[..., 1:])
            return np.concatenate([margins[..., :1], gaps], axis=-1).cumsum(axis=-1)
        if self is Link.LOGIT:
            return 1 / (1 + np.exp(-margins))
        if self is Link.STEP:
            return (margins > 0).astype(float)
        return np.exp(margins) if self is Link.LOG else margins


@dataclass(frozen=True)
class Objective:
    link: Link
    # XGBoost's default metric, which is named outright so that the history has its name.
    metric: str
    classifies: bool = False
    # The closed range of labels that XGBoost accepts.
    labels: tuple[float, float] = (-math.inf, math.inf)
    since: tuple[int, ...] = (1, 7)
    excludes_lowest: bool = False

    def accepted(self, base_score: float) -> float:
        """Labels that are all alike give a probability of 0 or 1, which older versions refuse.

        Those that store it add the margin of this value instead.
        """
        if self.link is Link.LOGIT and base_score in (0, 1):
            return abs(base_score - EPSILON)
        return base_score

    def base_score(self, margin: float) -> float:
        is_linked = self.link in (Link.LOGIT, Link.LOG)
        return self.link.apply(np.array(margin)).item() if is_linked else margin

    def margin(self, base_score: float) -> float:
        """XGBoost stores an intercept as a prediction, and adds it as this margin."""
        if self.link is Link.LOGIT:
            probability = self.accepted(base_score)
            return math.log(probability / (1 - probability))
        if self.link is Link.LOG:
            # Counts that are all 0 give an intercept of 0.
            return math.log(base_score) if base_score else -math.inf
        return base_score


_UNIT, _FROM_ZERO = (0.0, 1.0), (0.0, math.inf)

OBJECTIVES = {
    "reg:squarederror": Objective(Link.IDENTITY, "rmse"),
    "reg:squaredlogerror": Objective(
        Link.IDENTITY, "rmsle", labels=(-1.0, math.inf), excludes_lowest=True
    ),
    "reg:pseudohubererror": Objective(Link.IDENTITY, "mphe"),
    "reg:absoluteerror": Objective(Link.IDENTITY, "mae"),
    "reg:quantileerror": Objective(Link.IDENTITY, "quantile", since=(2, 0)),
    "reg:expectileerror": Objective(Link.EXPECTILE, "expectile", since=(3, 3)),
    "reg:logistic": Objective(Link.LOGIT, "rmse", True, _UNIT),
    "reg:gamma": Objective(Link.LOG, "gamma-deviance", labels=_FROM_ZERO, excludes_lowest=True),
    "reg:tweedie": Objective(Link.LOG, "tweedie-nloglik", labels=_FROM_ZERO),
    "count:poisson": Objective(Link.LOG, "poisson-nloglik", labels=_FROM_ZERO),
    "survival:cox": Objective(Link.LOG, "cox-nloglik"),
    "survival:aft": Objective(Link.LOG, "aft-nloglik"),
    "binary:logistic": Objective(Link.LOGIT, "logloss", True, _UNIT),
    "binary:logitraw": Objective(Link.IDENTITY, "logloss", True, _UNIT),
    "binary:hinge": Objective(Link.STEP, "error", True, _UNIT),
    "multi:softprob": Objective(Link.SOFTMAX, "mlogloss", True),
    "multi:softmax": Objective(Link.SOFTMAX, "mlogloss", True),
    "rank:ndcg": Objective(Link.IDENTITY, "ndcg", labels=_FROM_ZERO),
    "rank:pairwise": Objective(Link.IDENTITY, "ndcg"),
    "rank:map": Objective(Link.IDENTITY, "map", labels=_UNIT),
}

# XGBoost renamed this one in 0.90 and still takes the old name.
RENAMED = {"reg:linear": "reg:squarederror"}
