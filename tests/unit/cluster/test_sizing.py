"""The choice of workers and threads, from a laptop to 500 executors."""

import itertools
import random

import pytest

from sparkxgb.cluster.memory import WorkerLoad
from sparkxgb.cluster.sizing import ClusterSize, Workers, by_default, fair_slots, for_slots

GB = 2**30
LAPTOP = ClusterSize(1, 8)
SMALL = ClusterSize(10, 4, memory=4 * GB)
HUGE = ClusterSize(500, 8, memory=16 * GB)
SLOTS_ONLY = ClusterSize(10, 4, memory=4 * GB, has_threads=False)
GPUS = ClusterSize(4, 8, gpus=2, has_threads=False)


def dense(rows, width=28):
    return WorkerLoad(rows, width, width, 1)


@pytest.mark.parametrize(
    ("load", "cluster", "count", "slots"),
    [
        (dense(1000), LAPTOP, 1, 1),
        (dense(10_000), LAPTOP, 1, 2),
        (dense(10**8), LAPTOP, 1, 8),
        (dense(1000), HUGE, 1, 1),
        (dense(10**6), SMALL, 1, 4),
        (dense(10**6), HUGE, 1, 8),
        (dense(10**7), SMALL, 5, 4),
        (dense(10**9), SMALL, 10, 4),
        (dense(10**8), HUGE, 25, 8),
        (dense(10**10), HUGE, 374, 8),
        (dense(10**10, 100), HUGE, 500, 8),
        # Wide rows need workers for their memory alone, and sparse ones would mostly add traffic.
        (dense(10**6, 3000), SMALL, 9, 4),
        (WorkerLoad(10**7, 2**18, 20, 1), SMALL, 1, 4),
        (dense(10**5), SLOTS_ONLY, 1, 1),
        (dense(5 * 10**6), SLOTS_ONLY, 5, 1),
        (dense(10**6, 1000), SLOTS_ONLY, 12, 1),
        (dense(10**6), GPUS, 1, 1),
        (dense(2 * 10**7), GPUS, 3, 1),
        (dense(10**10), GPUS, 8, 1),
    ],
)
def test_the_default(load, cluster, count, slots):
    assert by_default(load, cluster) == Workers(count, slots)


def test_any_default_fits_its_cluster_holds_its_rows_and_grows_with_them():
    rng = random.Random(0)
    for _ in range(300):
        cluster = ClusterSize(
            rng.randint(1, 500), rng.randint(1, 64), memory=rng.randint(1, 64) * GB
        )
        width = rng.choice([1, 10, 300, 5000])
        loads = [dense(10**power, width) for power in range(11)]
        chosen = [by_default(load, cluster) for load in loads]
        for load, workers in zip(loads, chosen):
            assert 1 <= workers.count <= cluster.executors
            assert 1 <= workers.slots_each <= cluster.slots
            is_held = load.native_bytes <= workers.count * cluster.memory
            assert is_held or workers.count == cluster.executors
        assert all(a.count <= b.count for a, b in zip(chosen, chosen[1:]))


@pytest.mark.parametrize(
    ("asked", "rows", "cluster", "count", "slots"),
    [
        (1, 1000, SMALL, 1, 1),
        (4, 1000, SMALL, 1, 4),
        (6, 1000, SMALL, 2, 3),
        (40, 1000, SMALL, 10, 4),
        (8, 1000, SLOTS_ONLY, 8, 1),
        # Fewer workers would not hold the rows.
        (8, 4 * 10**7, SMALL, 4, 2),
        (8, 10**8, SMALL, 8, 1),
    ],
)
def test_num_workers_counts_slots(asked, rows, cluster, count, slots):
    assert for_slots(asked, dense(rows), cluster) == Workers(count, slots)


def test_workers_never_take_more_slots_than_were_asked_for():
    for asked, slots in itertools.product(range(1, 40), range(1, 17)):
        workers = for_slots(asked, dense(1000), ClusterSize(50, slots))
        assert asked / 2 < workers.count * workers.slots_each <= asked
        assert workers.slots_each <= slots


@pytest.mark.parametrize(("fits", "slots"), [(1, 8), (2, 8), (4, 4), (8, 2), (100, 1)])
def test_parallel_fits_share_the_slots(fits, slots):
    assert fair_slots(Workers(2, 8), 32, fits) == slots
