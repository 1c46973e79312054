"""XGBoost's metrics: which exist, which way is better, and what each needs of a fit."""

from __future__ import annotations

import re
from dataclasses import dataclass

from sparkxgb.booster.objectives import OBJECTIVES
from sparkxgb.spelling import did_you_mean


@dataclass(frozen=True)
class Metric:
    maximize: bool = False
    # What may follow the name, as a pattern and as an example.
    suffix: str = ""
    example: str = ""
    # The start of the objectives' names that it fits. None is all but the multi-class ones.
    objectives: tuple[str, ...] | None = None
    # It compares rows with each other, so XGBoost averages each worker's own value.
    compares_rows: bool = False
    since: tuple[int, ...] = (1, 7)


# XGBoost's limit on a label whose gain is 2^label - 1.
MOST_RELEVANCE = 31
_NUMBER, _TOP = r"@\d*\.?\d+", r"(@[1-9]\d*)?-?"
_ANY = ("",)
_NOT_MULTI_CLASS = tuple(name for name in OBJECTIVES if not name.startswith("multi:"))
METRICS = {
    **dict.fromkeys(["rmse", "rmsle", "mae", "mape", "mphe", "logloss"], Metric()),
    **dict.fromkeys(["poisson-nloglik", "gamma-nloglik", "gamma-deviance"], Metric()),
    **dict.fromkeys(["auc", "aucpr"], Metric(True, objectives=_ANY, compares_rows=True)),
    **dict.fromkeys(["ndcg", "map", "pre"], Metric(True, _TOP, "@5", compares_rows=True)),
    **dict.fromkeys(["merror", "mlogloss"], Metric(objectives=("multi:",))),
    "error": Metric(False, f"({_NUMBER})?", "@0.7"),
    "tweedie-nloglik": Metric(False, r"@1\.\d*[1-9]\d*", "@1.5"),
    "quantile": Metric(since=(2, 0)),
    "expectile": Metric(since=(3, 3)),
    "aft-nloglik": Metric(objectives=("survival:aft",)),
    "interval-regression-accuracy": Metric(True, objectives=("survival:aft",)),
}
# XGBoost refuses to compute these under a tracker.
_LOCAL_ONLY = ("ams", "cox-nloglik")


def kind_of(name: str) -> str:
    return re.sub("(@.*|-)$", "", name)


def suffix_of(name: str) -> float | None:
    """The number after the @."""
    number = name.partition("@")[2].rstrip("-")
    return float(number) if number else None


def computable(name: str) -> str:
    """The name, if sparkxgb can compute that metric itself."""
    if metric_named(name).objectives == ("survival:aft",):
        raise ValueError(f"Only the jar computes {name!r}. Make it the last of eval_metric.")
    return name


def metric_named(name: str) -> Metric:
    kind = kind_of(name)
    if kind in _LOCAL_ONLY:
        raise ValueError(f"XGBoost cannot compute eval_metric={name!r} on Spark. Choose another.")
    if kind not in METRICS:
        guess = kind.lower().removeprefix("roc_")
        advice = did_you_mean(guess, METRICS, f"It has {', '.join(METRICS)}.")
        raise ValueError(f"eval_metric={name!r} is not a metric of XGBoost. {advice}")
    metric = METRICS[kind]
    if not re.fullmatch(metric.suffix, name.removeprefix(kind)):
        raise ValueError(f"eval_metric={name!r} must be written like {kind + metric.example!r}.")
    return metric


def check_fits(name: str, objective: str, several_outputs: bool) -> None:
    several_levels = several_outputs and OBJECTIVES[objective].metric in ("quantile", "expectile")
    if (several_levels and name != OBJECTIVES[objective].metric) or not objective.startswith(
        metric_named(name).objectives or _NOT_MULTI_CLASS
    ):
        raise ValueError(
            f"eval_metric={name!r} does not fit objective={objective!r}. Use "
            f"{OBJECTIVES[objective].metric!r}, or unset eval_metric."
        )
