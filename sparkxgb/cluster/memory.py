"""Refuses a fit that cannot fit in memory. Running out while loading rows segfaults the JVM."""

import logging
import math
from dataclasses import dataclass

from sparkxgb._jvm import scheduler
from sparkxgb.engine import Engine

_log = logging.getLogger("sparkxgb")
_MB = 2**20
# The jar holds this many rows on the heap at once: each value as a float in its row, and as a
# float and an index in the batch. Jars before 3.0 add an index to the row too.
_BATCH_ROWS, _HEAP_PER_VALUE = 32_768, 16
# What Spark itself keeps on the heap.
_SPARK_HEAP = 150 * _MB
# A value is 8 bytes in the DMatrix, and up to 4 more as a bin. An output's gradient and cached
# margin are 12 bytes a row; its label, weight, offset and partition index about 32.
_NATIVE_PER_VALUE, _PER_OUTPUT, _PER_ROW = 12, 12, 32


@dataclass(frozen=True)
class WorkerLoad:
    """The rows that one worker has, or would have alone."""

    rows: int
    width: int
    values_per_row: float
    outputs: int

    @property
    def heap_bytes(self) -> int:
        return int(min(self.rows, _BATCH_ROWS) * self.values_per_row * _HEAP_PER_VALUE)

    @property
    def native_bytes(self) -> int:
        per_row = self.values_per_row * _NATIVE_PER_VALUE + self.outputs * _PER_OUTPUT + _PER_ROW
        return int(self.rows * per_row)


def check(engine: Engine, need: WorkerLoad, workers: int, slots_each: int = 1) -> None:
    spark, local = engine.spark, engine.is_local
    heap, tasks = scheduler.executor_share(spark)
    sharing = min(max(tasks // slots_each, 1), workers)
    shape = f"A worker with {need.rows:,} rows of {need.width:,} features"
    if need.heap_bytes * sharing + _SPARK_HEAP > heap:
        setting = "spark.driver.memory" if local else "spark.executor.memory"
        gigabytes = math.ceil((3 * need.heap_bytes * sharing + _SPARK_HEAP) / 2**30)
        raise MemoryError(
            f"{shape} needs about {need.heap_bytes // _MB:,} MB of heap to load them, and {sharing}"
            f" of them share {heap // _MB:,} MB. Set {setting} to {gigabytes}g, or drop features."
        )
    native = need.native_bytes * sharing
    needs = f"{shape} needs about {need.native_bytes // _MB:,} MB outside the heap"
    if local and native > (machine := scheduler.machine_memory(spark)):
        raise MemoryError(
            f"{needs}, and this machine or container has {machine // _MB:,} MB. Train on a "
            "cluster with a higher num_workers, or on fewer rows."
        )
    if _has_containers(engine):
        overhead = _overhead(engine, heap)
        message = (
            f"{needs}, and {sharing} of them may share an executor's {overhead // _MB:,} MB. "
            f"Raise num_workers, or set spark.executor.memoryOverhead={native // _MB + 384}m."
        )
        # A container is killed for its total, so heap that stays unused may make up the rest.
        if native > overhead + heap:
            raise MemoryError(message)
        if native > overhead:
            _log.warning(message)


def beside_heap(engine: Engine) -> int:
    """An executor's bytes for XGBoost. Where no container limits them, as many as its heap."""
    heap, _ = scheduler.executor_share(engine.spark)
    return _overhead(engine, heap) if _has_containers(engine) else heap


def _has_containers(engine: Engine) -> bool:
    return engine.settings["spark.master"].startswith(("yarn", "k8s"))


def _overhead(engine: Engine, heap: int) -> int:
    """What the container has beside the heap."""
    spark, conf, factor, least = engine.spark, engine.settings, "0.1", 0
    if conf["spark.master"].startswith("k8s"):
        # In cluster mode, spark-submit sets this to 0.4 for a Python job.
        factor = conf.get("spark.kubernetes.memoryOverheadFactor", factor)
    if engine.can.reads_overhead_factor:
        factor = conf.get("spark.executor.memoryOverheadFactor", factor)
    if engine.can.reads_least_overhead:
        least = scheduler.size_setting(spark, "spark.executor.minMemoryOverhead")
    overhead = scheduler.size_setting(spark, "spark.executor.memoryOverhead")
    python = scheduler.size_setting(spark, "spark.executor.pyspark.memory")
    return (overhead or max(int(heap * float(factor)), least or 384 * _MB)) + python
