"""What Spark's scheduler knows: slots, running jobs and why their tasks failed."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from pyspark.sql import SparkSession

from sparkxgb._jvm.gateway import items, java, plain, scala_context, spark_version

# More failed tasks than this in one stage only repeat the cause.
_TASKS_READ = 64
_TAGS = "spark.job.tags"


def is_local(spark: SparkSession) -> bool:
    return scala_context(spark).isLocal()


def settings(spark: SparkSession) -> dict[str, str]:
    return dict(plain(spark, scala_context(spark).conf().getAll()))


def slots(spark: SparkSession) -> int:
    context = scala_context(spark)
    if spark_version(spark) < (3, 1):
        return context.maxNumConcurrentTasks()
    return context.maxNumConcurrentTasks(context.resourceProfileManager().defaultResourceProfile())


def running_tasks(spark: SparkSession) -> dict[str, int]:
    """By executor. The status store lags, and would count the tasks of a finished job."""
    return plain(spark, scala_context(spark).taskScheduler().runningTasksByExecutors())


def executor_share(spark: SparkSession) -> tuple[int, int]:
    """An executor's heap in bytes, and how many tasks share it."""
    if is_local(spark):
        return java(spark, "java.lang.Runtime").getRuntime().maxMemory(), slots(spark)
    # The list of block managers includes the driver.
    executors = max(scala_context(spark).getExecutorMemoryStatus().size() - 1, 1)
    return scala_context(spark).executorMemory() * 2**20, max(slots(spark) // executors, 1)


def machine_memory(spark: SparkSession) -> int:
    """The driver's, in bytes. In a container, the JVM gives the container's limit."""
    system = java(spark, "java.lang.management.ManagementFactory").getOperatingSystemMXBean()
    # py4j would call the method on a class that Java 17 hides, and not on its interface.
    methods = java(spark, "org.apache.commons.lang3.reflect.MethodUtils")
    return methods.invokeExactMethod(system, "getTotalPhysicalMemorySize")


def size_setting(spark: SparkSession, key: str) -> int:
    """A memory setting in bytes, or 0."""
    return scala_context(spark).conf().getSizeAsMb(key, "0") * 2**20


def address_of(spark: SparkSession, host: str) -> str:
    return java(spark, "java.net.InetAddress").getByName(host).getHostAddress()


def as_this_thread(spark: SparkSession) -> AbstractContextManager[None]:
    """In this context, another thread's jobs have this thread's job group, pool and tags."""
    properties = scala_context(spark).getLocalProperties().clone()
    if spark_version(spark) >= (4,):
        # Spark adds the tags of `addTag` to SQL's jobs alone, and keeps them for each thread.
        tags = items(spark._jsparkSession.managedJobTags().get().values().toList())
        if tags:
            properties.setProperty(_TAGS, ",".join(filter(None, [*tags, properties.get(_TAGS)])))
    return _acting_with(spark, properties)


def tag_next_job(spark: SparkSession) -> None:
    """Let `interruptAll` find an RDD's job. Spark removes this tag after each SQL query."""
    if spark_version(spark) >= (4,):
        scala_context(spark).addJobTag(spark._jsparkSession.sessionJobTag())


@contextmanager
def _acting_with(spark: SparkSession, properties: Any) -> Iterator[None]:
    context, session = scala_context(spark), spark._jsparkSession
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
    return scala_context(spark).dagScheduler().failedStages().nonEmpty


def running_jobs(spark: SparkSession) -> dict[int, str]:
    """Each one's description, by its id."""
    running = scala_context(spark).statusTracker().getActiveJobIds()
    return {job: plain(spark, _status(spark, job).description()) or "" for job in running}


def has_started(spark: SparkSession, job: int) -> bool:
    status = _status(spark, job)
    return status.numActiveTasks() + status.numCompletedTasks() > 0


def has_ended(spark: SparkSession, job: int) -> bool:
    """Whether the job and all its tasks have."""
    info = scala_context(spark).statusTracker().getJobInfo(job)
    is_over = info.isDefined() and info.get().status().name() != "RUNNING"
    return is_over and not executors_running(spark, job)


def has_failed(spark: SparkSession, job: int) -> bool:
    status = _status(spark, job)
    return status.numFailedStages() > 0 or status.numFailedTasks() > 0


def cancel(spark: SparkSession, job: int) -> None:
    scala_context(spark).cancelJob(job)


def task_errors(spark: SparkSession, job: int) -> list[str]:
    """Task errors from each stage's first attempt. Later ones only meet a dead tracker."""
    messages = (task.errorMessage() for task in _tasks(spark, job, _TASKS_READ))
    return [message.get() for message in messages if message.isDefined()]


def executors_running(spark: SparkSession, job: int) -> set[str]:
    """Those that still have a task of the job, which may have been cancelled."""
    tasks = _tasks(spark, job, 2**31 - 1)
    return {task.executorId() for task in tasks if task.status() == "RUNNING"}


def _tasks(spark: SparkSession, job: int, most: int) -> list[Any]:
    store, stages = scala_context(spark).statusStore(), items(_status(spark, job).stageIds())
    return [task for stage in stages for task in items(store.taskList(stage, 0, most))]


def _status(spark: SparkSession, job: int) -> Any:
    return scala_context(spark).statusStore().job(job)
