"""Gives each worker the cores of its task slots, and takes none that Spark gave to another task."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from math import ceil

from sparkxgb._jvm import allocation, scheduler
from sparkxgb._jvm.allocation import Executor
from sparkxgb.cluster.executors import slots_by_executor
from sparkxgb.cluster.failures import WorkerLost
from sparkxgb.cluster.sizing import Workers
from sparkxgb.conf import task_cpus
from sparkxgb.engine import Engine
from sparkxgb.engine.threads import Threads

_POLL_SECONDS = 0.2
# The slots that this process's fits have claimed, by executor. Spark counts a worker as one task.
_claimed: Counter[Executor] = Counter()
_claims = threading.Condition()


@dataclass(frozen=True)
class Cores:
    slots_each: int
    # What the training stage must ask of Spark: cores for each task, or an executor for each.
    task_cpus: int | None = None
    executors: list[Executor] = field(default_factory=list)


@contextmanager
def reserved(
    engine: Engine, workers: Workers, name: str, raise_if_cancelled: Callable[[], None]
) -> Iterator[Cores]:
    """Workers get fewer slots than they ask for where other tasks are running."""
    if workers.slots_each == 1 and not engine.is_local:
        yield Cores(1)
        return
    with _claim(engine, workers, raise_if_cancelled) as (places, slots):
        if engine.is_local or slots == 1:
            yield Cores(slots)
        elif engine.threading is Threads.PROFILE:
            yield Cores(slots, task_cpus=ceil(slots * task_cpus(engine.settings)))
        else:
            # A sleeping task holds each slot of a worker but the one that its own task takes.
            with allocation.placeholders(
                engine.spark, places * (slots - 1), f"holding cores for {name}"
            ):
                yield Cores(slots, executors=places)


@contextmanager
def _claim(
    engine: Engine, workers: Workers, raise_if_cancelled: Callable[[], None]
) -> Iterator[tuple[list[Executor], int]]:
    """An executor for each worker, and the idle slots that each gets there. Fits queue here."""
    with _claims:
        while not (found := _find_room(engine, workers)):
            _claims.wait(_POLL_SECONDS)
            raise_if_cancelled()
        places, slots = found
        _claimed.update(claim := Counter(places * slots))
    try:
        yield places, slots
    finally:
        with _claims:
            _claimed.subtract(claim)
            _claims.notify_all()


def _find_room(engine: Engine, workers: Workers) -> tuple[list[Executor], int] | None:
    spark, wanted = engine.spark, workers.slots_each
    if engine.is_local:
        sizes = {Executor("driver", "localhost", 0): scheduler.slots(spark)}
    else:
        sizes = slots_by_executor(engine)
    if sum(size // wanted for size in sizes.values()) < workers.count:
        raise WorkerLost("An executor was released before the training stage began.")
    running = scheduler.running_tasks(spark)
    unclaimed = {executor: size - _claimed[executor] for executor, size in sizes.items()}
    idle = {e: min(unclaimed[e], size - running.get(e.id, 0)) for e, size in sizes.items()}
    places: Counter[Executor] = Counter()
    for _ in range(workers.count):
        fitting = [e for e in sizes if unclaimed[e] >= wanted * (places[e] + 1)]
        if not fitting:
            return None
        places[max(fitting, key=lambda e: idle[e] - wanted * places[e])] += 1
    slots = min(wanted, *(idle[executor] // count for executor, count in places.items()))
    return list(places.elements()), max(slots, 1)
