"""How often a case runs, and which of its runs count as warm."""

from __future__ import annotations

import statistics
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import psutil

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


@contextmanager
def watching_cores() -> Iterator[list[float]]:
    """Gives how many of the machine's cores were busy in each tenth of a second."""
    busy: list[float] = []
    done = threading.Event()

    def watch() -> None:
        psutil.cpu_percent(percpu=True)
        while not done.wait(0.1):
            busy.append(sum(psutil.cpu_percent(percpu=True)) / 100)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield busy
    finally:
        done.set()


def serial_share(busy: list[float], seconds: list[float]) -> float | None:
    """Of the last run's time, the part in which no more than about one core worked."""
    last = busy[-max(round(seconds[-1] * 10), 10) :]
    return sum(cores < 1.5 for cores in last) / len(last) if last else None


def warm(result: dict[str, Any]) -> float:
    """A median, because a barrier in xgboost.spark waits for a second or not, by chance."""
    seconds = result["seconds"]
    return statistics.median(seconds[1:][-_WARM_RUNS:] or seconds)
