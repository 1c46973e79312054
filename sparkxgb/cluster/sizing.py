"""Chooses how many workers train, and with how many task slots each. It needs no JVM."""

from __future__ import annotations

from dataclasses import dataclass
from math import ceil, inf, isqrt

from sparkxgb.cluster.memory import WorkerLoad

# A thread with fewer values than this spends more time waiting for the others than it saves.
_VALUES_PER_SLOT = 100_000
# Workers exchange a histogram for each feature at each node. Below this many values of a feature
# for each slot, that costs more than they gain.
FEATURE_VALUES_PER_SLOT = 500_000
# The exchange passes through all workers in turn. Each one adds about the time that a core takes
# for this many values.
_VALUES_PER_EXCHANGE = 250_000
_VALUES_PER_GPU = 250_000_000
# One worker loads all the rows on one core. Up to this many cores, that beats a shuffle.
_FEW_WORKERS = 2


@dataclass(frozen=True)
class ClusterSize:
    # The most that the application may have.
    executors: int
    # Of each executor: its task slots, its GPUs and the bytes that it has for XGBoost.
    slots: int
    gpus: int = 0
    memory: float = inf
    # Whether one worker can have several slots.
    has_threads: bool = True


@dataclass(frozen=True)
class Workers:
    count: int
    slots_each: int = 1


def by_default(load: WorkerLoad, cluster: ClusterSize) -> Workers:
    """As few workers as hold the rows of `load` and pay for their traffic."""
    values = int(load.rows * load.values_per_row)
    if cluster.gpus:
        return Workers(_within(ceil(values / _VALUES_PER_GPU), cluster.executors * cluster.gpus))
    slots = _within(values // _VALUES_PER_SLOT, cluster.slots) if cluster.has_threads else 1
    by_histograms = values // (load.width * FEATURE_VALUES_PER_SLOT * max(slots, 2))
    paying = min(by_histograms, isqrt(values // (slots * _VALUES_PER_EXCHANGE)))
    holding = _executors_to_hold(load, cluster)
    if cluster.has_threads:
        return Workers(_within(max(paying, holding), cluster.executors), slots)
    # Only workers that fill the slots of several executors are sure to be spread over them.
    spread = holding * cluster.slots if holding > 1 else 1
    return Workers(_within(max(paying, spread), cluster.executors * cluster.slots))


def for_slots(asked: int, load: WorkerLoad, cluster: ClusterSize) -> Workers:
    """The slots that num_workers counts, with those of one executor as one worker."""
    if not cluster.has_threads:
        return Workers(asked)
    holding = min(_executors_to_hold(load, cluster), cluster.executors)
    count = min(asked, max(ceil(asked / cluster.slots), holding))
    return Workers(count, asked // count) if asked >= 2 * count else Workers(asked)


def merges_on_one_machine(asked: int, load: WorkerLoad, partitions: int) -> bool:
    """Whether one worker with all the threads beats workers that load their rows side by side."""
    has_few_values = load.rows * load.values_per_row < FEATURE_VALUES_PER_SLOT * load.width
    return has_few_values or (partitions != asked and asked <= _FEW_WORKERS)


def fair_slots(workers: Workers, total_slots: int, running_fits: int) -> int:
    """Slots for each worker, where parallel fits share the cluster."""
    return _within(total_slots // (running_fits * workers.count), workers.slots_each)


def _executors_to_hold(load: WorkerLoad, cluster: ClusterSize) -> int:
    return ceil(load.native_bytes / cluster.memory)


def _within(value: int, most: int) -> int:
    return max(1, min(value, most))
