"""The metrics that are a weighted mean of each cell's loss."""

from __future__ import annotations

import math

from sparkxgb.booster.metrics import kind_of, suffix_of
from sparkxgb.booster.objectives import EPSILON
from sparkxgb.data.table import real
from sparkxgb.metrics.cells import BEST, OUTPUT, P, Y
from sparkxgb.params.views import Evaluation

# XGBoost takes no logarithm of less.
_LEAST = "1e-16d"
_ROOTS = ("rmse", "rmsle")


def loss(name: str, params: Evaluation) -> str:
    """SQL for a cell's loss. It is null where the metric has no value, as for ln(-1)."""
    kind, number = kind_of(name), suffix_of(name)
    slope, power = real(params.huber_slope or 1.0), real(number or 1.5)
    # Like XGBoost, this loses the digits of a probability near 1.
    other = f"double(float(1 - {P}))"
    ratio = f"(({P} + {EPSILON}d) / nullif({Y} + {EPSILON}d, 0))"
    mean = f"greatest({P}, {_LEAST})"
    if kind in ("quantile", "expectile"):
        levels = params.levels(kind)
        level = f"array({', '.join(map(real, levels))})[least({OUTPUT}, {len(levels) - 1})]"
        size = f"abs({Y} - {P})" if kind == "quantile" else f"pow({Y} - {P}, 2)"
        return f"if({Y} > {P}, {level}, 1 - {level}) * {size}"
    return {
        "rmse": f"pow({Y} - {P}, 2)",
        "rmsle": f"pow(log1p({Y}) - log1p({P}), 2)",
        "mae": f"abs({Y} - {P})",
        "mape": f"abs(({Y} - {P}) / nullif({Y}, 0))",
        "mphe": f"pow({slope}, 2) * (sqrt(1 + pow(({Y} - {P}) / {slope}, 2)) - 1)",
        "logloss": f"-{Y} * ln({mean}) - (1 - {Y}) * ln(greatest({other}, {_LEAST}))",
        "error": f"if({P} > float({real(0.5 if number is None else number)}), 1 - {Y}, {Y})",
        "mlogloss": f"-{Y} * ln({mean})",
        "merror": f"{Y} * double({BEST} != {OUTPUT})",
        "poisson-nloglik": f"{_log_factorial(Y)} + {mean} - ln({mean}) * {Y}",
        "gamma-nloglik": f"{Y} / greatest({P}, {EPSILON}d) + ln(greatest({P}, {EPSILON}d))",
        "gamma-deviance": f"2 * (ln({ratio}) + 1 / nullif({ratio}, 0) - 1)",
        "tweedie-nloglik": (
            f"pow({P}, 2 - {power}) / (2 - {power}) - {Y} * pow({P}, 1 - {power}) / (1 - {power})"
        ),
    }[kind]


def finished(name: str, mean: float) -> float:
    return math.sqrt(mean) if kind_of(name) in _ROOTS else mean


def _log_factorial(x: str) -> str:
    """SQL has no gamma function. Stirling's series is within 1e-7 of it from 8 on."""
    z, product = f"({x} + 8)", " * ".join(f"({x} + {step})" for step in range(1, 8))
    series = f"1 / nullif(12 * {z}, 0) - 1 / nullif(360 * pow({z}, 3), 0)"
    half_log_tau = real(math.log(math.tau) / 2)
    return f"(({z} - 0.5d) * ln({z}) - {z} + {half_log_tau} + {series} - ln({product}))"
