from types import SimpleNamespace

import pytest

from sparkxgb._jvm import scheduler
from sparkxgb.cluster import memory
from sparkxgb.engine.capabilities import Capabilities

GB = 2**30
FACTOR, ON_K8S = "spark.executor.memoryOverheadFactor", "spark.kubernetes.memoryOverheadFactor"


def cluster(monkeypatch, master, version=(3, 5), megabytes=None, **conf):
    """An engine whose executors have one task and a heap of 2 GB."""
    sizes = {f"spark.executor.{key}": size * 2**20 for key, size in (megabytes or {}).items()}
    monkeypatch.setattr(scheduler, "executor_share", lambda _: (2 * GB, 1))
    monkeypatch.setattr(scheduler, "size_setting", lambda _, key: sizes.get(key, 0))
    settings, can = {"spark.master": master, **conf}, Capabilities((3, 4), version)
    return SimpleNamespace(spark=None, is_local=False, settings=settings, can=can)


def check(engine, gigabytes):
    # Each of these rows takes 56 bytes.
    memory.check(engine, memory.WorkerLoad(int(gigabytes * GB / 56), 1, 1, 1), 4)


@pytest.mark.parametrize(
    ("master", "more", "gigabytes"),
    [
        ("yarn", {}, 0.375),
        ("yarn", {FACTOR: 0.5, ON_K8S: 2}, 1),
        ("yarn", {ON_K8S: 2}, 0.375),
        ("yarn", {"megabytes": {"memoryOverhead": 2048, "pyspark.memory": 1024}}, 3),
        ("yarn", {"megabytes": {"minMemoryOverhead": 1024}, "version": (4, 0)}, 1),
        ("yarn", {"megabytes": {"minMemoryOverhead": 1024}}, 0.375),
        ("k8s://cluster", {ON_K8S: 1}, 2),
        ("k8s://cluster", {ON_K8S: 1, FACTOR: 0.5}, 1),
    ],
)
def test_a_containers_overhead(monkeypatch, caplog, master, more, gigabytes):
    engine = cluster(monkeypatch, master, **more)
    check(engine, gigabytes - 0.01)
    assert not caplog.text
    check(engine, gigabytes + 0.01)
    assert "set spark.executor.memoryOverhead=" in caplog.text
    with pytest.raises(MemoryError, match="outside the heap"):
        check(engine, gigabytes + 2.01)
