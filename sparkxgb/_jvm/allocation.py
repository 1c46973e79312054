"""An application's executors: listing them, holding their slots, and steering a stage to them."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from pyspark.sql import SparkSession

from sparkxgb._jvm import partitions, scheduler
from sparkxgb._jvm.gateway import java, plain, scala_context, scala_object, scala_seq

_DYNAMIC = "spark.dynamicAllocation.enabled"
_YEAR_MILLISECONDS = 365 * 24 * 3600 * 1000
_STOP_SECONDS = 5
_lock = threading.Lock()
# For each fit that is submitting a barrier stage, the user's own value of _DYNAMIC.
_submitting: list[str] = []


@dataclass(frozen=True)
class Executor:
    id: str
    host: str
    cores: int


def executors(spark: SparkSession) -> list[Executor]:
    """Those of the default resource profile that take tasks. Not for a local master."""
    context = scala_context(spark)
    backend = context.schedulerBackend()
    return [
        Executor(each["id"], each["hostPort"].rpartition(":")[0], each["totalCores"])
        for each in plain(spark, context.statusStore().executorList(True))
        if not each.get("resourceProfileId") and backend.isExecutorActive(each["id"])
    ]


def is_dynamic(spark: SparkSession) -> bool:
    # The setting would not do, since `accepting_barriers` changes it.
    return scala_context(spark).executorAllocationManager().isDefined()


@contextmanager
def accepting_barriers(spark: SparkSession) -> Iterator[None]:
    """Spark refuses a barrier stage under dynamic allocation, but checks only on accepting its job.

    It reads the context's live setting for that. The allocation itself goes on unchanged.
    """
    conf = scala_context(spark).conf()
    with _lock:
        _submitting.append(_submitting[0] if _submitting else conf.get(_DYNAMIC))
        conf.set(_DYNAMIC, "false")
    try:
        yield
    finally:
        with _lock:
            own = _submitting.pop()
            if not _submitting:
                conf.set(_DYNAMIC, own)


@contextmanager
def placeholders(
    spark: SparkSession, where: Sequence[Executor | None], name: str
) -> Iterator[None]:
    """Runs a job of tasks that only sleep, one for each entry. None is any executor."""
    context, strings = scala_context(spark), java(spark, "org.apache.spark.sql.Encoders").STRING()
    rows = spark._jsparkSession.createDataset(_located(spark, where), strings)
    sleep = f"reflect('java.lang.Thread', 'sleep', {_YEAR_MILLISECONDS}L)"
    sleeping = rows.selectExpr(scala_seq(spark, [sleep])).javaRDD()
    before = context.getLocalProperty("spark.job.description")
    context.setJobDescription(name)
    job = sleeping.countAsync()
    context.setJobDescription(before)
    try:
        yield
    finally:
        job.cancel(True)
        deadline, number = time.monotonic() + _STOP_SECONDS, job.jobIds()[0]
        while not scheduler.has_ended(spark, number) and time.monotonic() < deadline:
            time.sleep(0.02)


def steered(spark: SparkSession, rdd: Any, task_cpus: int | None, where: list[Executor]) -> Any:
    """The RDD, whose stage gets that many cores for each task, or prefers those executors."""
    if task_cpus:
        return rdd.withResources(_profile(spark, task_cpus))
    return partitions.beside(spark, rdd, _located(spark, where)) if where else rdd


def replace_executor(spark: SparkSession, executor: str) -> None:
    scala_context(spark).killAndReplaceExecutor(executor)


def collect_garbage(spark: SparkSession) -> None:
    """Spark drops a shuffle's files only once the driver has collected its last reference."""
    java(spark, "java.lang.System").gc()


@lru_cache(32)
def _profile(spark: SparkSession, task_cpus: int) -> Any:
    """Cached, because Spark never forgets a profile."""
    package = "org.apache.spark.resource"
    requests = java(spark, f"{package}.TaskResourceRequests")().cpus(task_cpus)
    return java(spark, f"{package}.ResourceProfileBuilder")().require(requests).build()


def _located(spark: SparkSession, where: Sequence[Executor | None]) -> Any:
    """An RDD with one string in each partition, which prefers its executor."""
    pair, preferences = java(spark, "scala.Tuple2"), {}
    for each in set(where):
        preferred = [f"executor_{each.host}_{each.id}"] if each else []
        preferences[each] = pair("", scala_seq(spark, preferred))
    items = scala_seq(spark, [preferences[each] for each in where])
    return scala_context(spark).makeRDD(
        items, scala_object(spark, "scala.reflect.ClassTag").AnyRef()
    )
