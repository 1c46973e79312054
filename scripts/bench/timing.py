"""How often a case runs, and which of its runs count as warm."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable
from typing import Any

_WARM_RUNS = 3
# The JVM is still compiling during short runs, so those repeat for a while.
_WARM_SECONDS = 8
# No run starts later than this.
_LATE_SECONDS = 35


def repeat(timed: Callable[[], Any], runs: int) -> tuple[list[float], Any]:
    """The seconds of each run, and the last one's result."""
    seconds: list[float] = []
    while True:
        began = time.perf_counter()
        result = timed()
        seconds.append(time.perf_counter() - began)
        enough = len(seconds) > _WARM_RUNS and sum(seconds[1:]) > _WARM_SECONDS
        if enough or len(seconds) == runs or sum(seconds) > _LATE_SECONDS:
            return seconds, result


def warm(result: dict[str, Any]) -> float:
    """A median, because a barrier in xgboost.spark waits for a second or not, by chance."""
    seconds = result["seconds"]
    return statistics.median(seconds[1:][-_WARM_RUNS:] or seconds)
