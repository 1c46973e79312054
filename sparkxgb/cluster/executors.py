"""Finds out how large the cluster may be, and gets the executors that a fit needs."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from math import ceil, inf

from sparkxgb._jvm import allocation, scheduler
from sparkxgb._jvm.gateway import JVM_ERRORS
from sparkxgb.cluster import gpus, memory
from sparkxgb.cluster.sizing import ClusterSize, Workers
from sparkxgb.conf import is_on, task_cpus
from sparkxgb.engine import Engine
from sparkxgb.engine.threads import Threads

_MOST = "spark.dynamicAllocation.maxExecutors"
_DATABRICKS_MOST = "spark.databricks.clusterUsageTags.clusterMaxWorkers"
_UNLIMITED = 2**31 - 1
# By then, py4j has released the finished fit's JVM objects.
_RELEASE_SECONDS = 3
_collection: threading.Timer | None = None


class TooFewSlots(RuntimeError):
    """The workers cannot all run at once."""


def size(engine: Engine, uses_gpu: bool) -> ClusterSize:
    """Of a cluster that has an executor."""
    has_threads = engine.threading is not Threads.NONE and not uses_gpu
    if engine.is_local:
        slots = scheduler.slots(engine.spark)
        return ClusterSize(
            1, slots, gpus.count_local(engine, slots) if uses_gpu else 0, inf, has_threads
        )
    present = slots_by_executor(engine).values()
    # Other resources, such as GPUs, may allow fewer tasks than the cores do.
    slots = max(min([*present, scheduler.slots(engine.spark) // len(present)]), 1) if present else 1
    most = _limit(engine)[1] if engine.is_elastic else max(len(present), 1)
    each = min(gpus.per_executor(engine.settings), slots) if uses_gpu else 0
    return ClusterSize(most, slots, each, memory.beside_heap(engine), has_threads)


def check_limit(engine: Engine, num_workers: int) -> None:
    """Refuse what dynamic allocation will never grant."""
    master, (setting, most) = engine.settings["spark.master"], _limit(engine)
    # A standalone executor takes all the cores of a machine, which are not known yet.
    default = "1" if master.startswith(("yarn", "k8s")) else None
    cores = engine.settings.get("spark.executor.cores", default)
    if engine.is_elastic and cores:
        slots = most * int(int(cores) / task_cpus(engine.settings))
        if num_workers > slots:
            raise TooFewSlots(
                f"num_workers={num_workers}, but {setting}={most} allows {slots} tasks at once, "
                "and all workers must run together. Raise it, or unset num_workers."
            )


def room_for(engine: Engine, slots_each: int) -> int:
    """How many workers of that size the present executors can run together."""
    if slots_each == 1 or engine.is_local:
        return scheduler.slots(engine.spark) // slots_each
    return sum(slots // slots_each for slots in slots_by_executor(engine).values())


def slots_by_executor(engine: Engine) -> dict[allocation.Executor, int]:
    """Not for a local master."""
    cpus = task_cpus(engine.settings)
    return {each: int(each.cores / cpus) for each in allocation.executors(engine.spark)}


def gather(
    engine: Engine, workers: Workers, timeout: float, name: str, wait: Callable[[str], None]
) -> int:
    """Waits until there is room for the workers, or for the timeout. Gives how many have room.

    A barrier stage without enough slots would block for ten minutes, and ignore a cancel.
    """
    deadline, room = time.monotonic() + timeout, room_for(engine, workers.slots_each)
    with ExitStack() as stack:
        if room < workers.count and engine.is_elastic:
            # Spark adds executors only for tasks that wait. On a full executor, slots that are too
            # few for a worker must count as taken too.
            cluster = size(engine, uses_gpu=False)
            executors = ceil(workers.count / max(cluster.slots // workers.slots_each, 1))
            slots = executors * cluster.slots if workers.slots_each > 1 else workers.count
            ratio = float(engine.settings.get("spark.dynamicAllocation.executorAllocationRatio", 1))
            anywhere = [None] * ceil(slots / ratio)
            asking = allocation.placeholders(
                engine.spark, anywhere, f"asking for executors for {name}"
            )
            stack.enter_context(asking)
        while room < workers.count and not engine.is_local and time.monotonic() < deadline:
            wait(f"waiting for executors for {workers.count} workers")
            room = room_for(engine, workers.slots_each)
    return min(room, workers.count)


def release(engine: Engine) -> None:
    """With shuffle tracking, an executor would stay for as long as it has a fit's shuffle files."""
    global _collection
    if not engine.is_elastic or is_on(engine.settings, "spark.shuffle.service.enabled"):
        return

    def collect() -> None:
        # The session may have stopped since.
        with suppress(*JVM_ERRORS, OSError):
            allocation.collect_garbage(engine.spark)

    if _collection:
        _collection.cancel()
    _collection = timer = threading.Timer(_RELEASE_SECONDS, collect)
    timer.daemon = True
    timer.start()


def _limit(engine: Engine) -> tuple[str, int]:
    """The setting that bounds an elastic cluster, and its number of executors."""
    setting = _DATABRICKS_MOST if _DATABRICKS_MOST in engine.settings else _MOST
    return setting, int(engine.settings.get(setting, _UNLIMITED))
