"""What Spark's scheduler knows: slots, running jobs and why their tasks failed."""

import json
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from pyspark.sql import SparkSession

from sparkxgb._jvm.gateway import items, java, scala_object, spark_version

# More failed tasks than this in one stage only repeat the cause.
_TASKS_READ = 64
_TAGS = "spark.job.tags"


def _context(spark: SparkSession) -> Any:
    return spark.sparkContext._jsc.sc()


def is_local(spark: SparkSession) -> bool:
    return _context(spark).isLocal()


def settings(spark: SparkSession) -> dict[str, str]:
    """In a few round trips, where pyspark's `getAll` makes three for each setting."""
    mapper = java(spark, "com.fasterxml.jackson.databind.ObjectMapper")()
    mapper.registerModule(
        scala_object(spark, "com.fasterxml.jackson.module.scala.DefaultScalaModule")
    )
    return dict(json.loads(mapper.writeValueAsString(_context(spark).conf().getAll())))


def slots(spark: SparkSession) -> int:
    context = _context(spark)
    if spark_version(spark) < (3, 1):
        return context.maxNumConcurrentTasks()
    return context.maxNumConcurrentTasks(context.resourceProfileManager().defaultResourceProfile())


def running_tasks(spark: SparkSession) -> int:
    # The status store lags behind, and would count the tasks of a job that has just ended.
    return sum(items(_context(spark).taskScheduler().runningTasksByExecutors().values().toList()))


def executor_share(spark: SparkSession) -> tuple[int, int]:
    """An executor's heap in bytes, and how many tasks share it."""
    if is_local(spark):
        return java(spark, "java.lang.Runtime").getRuntime().maxMemory(), slots(spark)
    # The list of block managers includes the driver.
    executors = max(_context(spark).getExecutorMemoryStatus().size() - 1, 1)
    return _context(spark).executorMemory() * 2**20, max(slots(spark) // executors, 1)


def machine_memory(spark: SparkSession) -> int:
    """The driver's, in bytes. In a container, the JVM gives the container's limit."""
    system = java(spark, "java.lang.management.ManagementFactory").getOperatingSystemMXBean()
    # py4j would call the method on a class that Java 17 hides, and not on its interface.
    methods = java(spark, "org.apache.commons.lang3.reflect.MethodUtils")
    return methods.invokeExactMethod(system, "getTotalPhysicalMemorySize")


def size_setting(spark: SparkSession, key: str) -> int:
    """A memory setting in bytes, or 0."""
    return _context(spark).conf().getSizeAsMb(key, "0") * 2**20


def address_of(spark: SparkSession, host: str) -> str:
    return java(spark, "java.net.InetAddress").getByName(host).getHostAddress()


def as_this_thread(spark: SparkSession) -> AbstractContextManager[None]:
    """In this context, another thread's jobs have this thread's job group, pool and tags."""
    properties = _context(spark).getLocalProperties().clone()
    if spark_version(spark) >= (4,):
        # Spark adds the tags of `addTag` to SQL's jobs alone, and keeps them for each thread.
        tags = items(spark._jsparkSession.managedJobTags().get().values().toList())
        if tags:
            properties.setProperty(_TAGS, ",".join(filter(None, [*tags, properties.get(_TAGS)])))
    return _acting_with(spark, properties)


def tag_next_job(spark: SparkSession) -> None:
    """Let `interruptAll` find an RDD's job. Spark removes this tag after each SQL query."""
    if spark_version(spark) >= (4,):
        _context(spark).addJobTag(spark._jsparkSession.sessionJobTag())


@contextmanager
def _acting_with(spark: SparkSession, properties: Any) -> Iterator[None]:
    context, session = _context(spark), spark._jsparkSession
    java(spark, session.getClass().getName()).setActiveSession(session)
    before = context.getLocalProperties()
    context.setLocalProperties(properties)
    try:
        yield
    finally:
        # Before Spark 3.2, Python threads share JVM threads.
        context.setLocalProperties(before)


def rerun_probe(spark: SparkSession) -> Callable[[], bool]:
    """A test, of one round trip, for whether any failed stage waits to run again."""
    return _context(spark).dagScheduler().failedStages().nonEmpty


def jobs_named(spark: SparkSession, prefix: str) -> list[int]:
    """The ids of the running jobs whose description starts with `prefix`."""
    running = _context(spark).statusTracker().getActiveJobIds()
    named = {job: _status(spark, job).description() for job in running}
    return [job for job, n in named.items() if n.isDefined() and n.get().startswith(prefix)]


def has_failed(spark: SparkSession, job: int) -> bool:
    status = _status(spark, job)
    return status.numFailedStages() > 0 or status.numFailedTasks() > 0


def cancel(spark: SparkSession, job: int) -> None:
    _context(spark).cancelJob(job)


def task_errors(spark: SparkSession, job: int) -> list[str]:
    """Task errors from each stage's first attempt. Later ones only meet a dead tracker."""
    store, stages = _context(spark).statusStore(), items(_status(spark, job).stageIds())
    tasks = [task for stage in stages for task in items(store.taskList(stage, 0, _TASKS_READ))]
    return [task.errorMessage().get() for task in tasks if task.errorMessage().isDefined()]


def _status(spark: SparkSession, job: int) -> Any:
    return _context(spark).statusStore().job(job)
