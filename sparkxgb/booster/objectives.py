"""What the rest of the package must know of each XGBoost objective."""

from __future__ import annotations

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Objective:
    # How a margin becomes a prediction: identity, logit, log, step, softmax or expectile.
    link: str
    # XGBoost's default metric, which is named outright so that the history has its name.
    metric: str
    classifies: bool = False
    # The closed range of labels that XGBoost accepts.
    labels: tuple[float, float] = (-math.inf, math.inf)
    since: tuple[int, ...] = (1, 7)

    def margin(self, base_score: float) -> float:
        """XGBoost stores an intercept as a prediction, and adds it as this margin."""
        if self.link == "logit":
            return math.log(base_score / (1 - base_score))
        if self.link == "log":
            # Counts that are all 0 give an intercept of 0.
            return math.log(base_score) if base_score else -math.inf
        return base_score


_UNIT, _FROM_ZERO = (0.0, 1.0), (0.0, math.inf)

OBJECTIVES = {
    "reg:squarederror": Objective("identity", "rmse"),
    "reg:squaredlogerror": Objective("identity", "rmsle", labels=(-1.0, math.inf)),
    "reg:pseudohubererror": Objective("identity", "mphe"),
    "reg:absoluteerror": Objective("identity", "mae"),
    "reg:quantileerror": Objective("identity", "quantile", since=(2, 0)),
    "reg:expectileerror": Objective("expectile", "expectile", since=(3, 3)),
    "reg:logistic": Objective("logit", "rmse", True, _UNIT),
    "reg:gamma": Objective("log", "gamma-deviance", labels=_FROM_ZERO),
    "reg:tweedie": Objective("log", "tweedie-nloglik", labels=_FROM_ZERO),
    "count:poisson": Objective("log", "poisson-nloglik", labels=_FROM_ZERO),
    "survival:cox": Objective("log", "cox-nloglik"),
    "survival:aft": Objective("log", "aft-nloglik"),
    "binary:logistic": Objective("logit", "logloss", True, _UNIT),
    "binary:logitraw": Objective("identity", "logloss", True, _UNIT),
    "binary:hinge": Objective("step", "error", True, _UNIT),
    "multi:softprob": Objective("softmax", "mlogloss", True),
    "multi:softmax": Objective("softmax", "mlogloss", True),
    "rank:ndcg": Objective("identity", "ndcg", labels=_FROM_ZERO),
    "rank:pairwise": Objective("identity", "ndcg"),
    "rank:map": Objective("identity", "map", labels=_UNIT),
}

# XGBoost renamed this one in 0.90 and still takes the old name.
RENAMED = {"reg:linear": "reg:squarederror"}
