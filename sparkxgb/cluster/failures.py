"""Stops a failed training stage at once, and raises its true cause.

Left alone, Spark reruns the stage against a tracker that is gone, and reports only that.
"""

from __future__ import annotations

import re
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from pyspark.sql import SparkSession

from sparkxgb._jvm import scheduler
from sparkxgb._jvm.gateway import JVM_ERRORS, Py4JJavaError, java_message, root_cause

# Spark reruns a failed barrier stage after 0.2 s.
_POLL_SECONDS = 0.05
_LOOK_SECONDS = _CAUSE_SECONDS = 2.0
_LOST = re.compile("ExecutorLostFailure|Checkpoint block|CHECKPOINT_RDD_BLOCK|FetchFailed")
# What a worker says when another one has failed.
_CUT_OFF = re.compile("src/collective/|rabit|Allreduce")
_ECHO = re.compile(f"TaskKilled|from barrier stage|cancelled|{_CUT_OFF.pattern}")
_TRACKER = re.compile("connect to the tracker|Failed to bind|tracker", re.IGNORECASE)
_ADVICE = {
    'For input string: "inf"': "The metric is infinite on these rows: choose another eval_metric.",
    "OutOfMemoryError|bad_alloc": "Raise num_workers, or the executors' memory.",
    "libgomp|libomp|UnsatisfiedLinkError": "Install OpenMP (libgomp or libomp) on every node.",
    "NCCL|nccl": "Set spark.executorEnv.NCCL_SOCKET_IFNAME to the workers' network interface.",
}


class WorkerLost(RuntimeError):
    """The rows and settings are not at fault, so another attempt may succeed."""


def is_loss(error: Exception) -> bool:
    return isinstance(error, WorkerLost) or bool(_LOST.search(java_message(error)))


@contextmanager
def reading_rows(spark: SparkSession) -> Iterator[None]:
    """Spark puts the cause of a failed query under pages of Java frames."""
    try:
        yield
    except Py4JJavaError as error:
        if is_loss(error):
            raise
        raise RuntimeError(
            f"The query for the training rows failed: {_headline(root_cause(error, spark))}"
        ) from error


@contextmanager
def training(spark: SparkSession, job_prefix: str) -> Iterator[None]:
    """Watches the jobs whose description starts with `job_prefix`."""
    finished = threading.Event()
    with ThreadPoolExecutor(1, "sparkxgb-watch") as pool:
        watcher = pool.submit(_cancel_on_failure, spark, job_prefix, finished)
        try:
            yield
        except JVM_ERRORS as error:
            finished.set()
            raise _explained(_causes(spark, watcher.result()) or [java_message(error)]) from error
        finally:
            finished.set()


def _cancel_on_failure(spark: SparkSession, prefix: str, finished: threading.Event) -> int | None:
    """The job that failed, if any."""
    awaits_rerun, next_look = scheduler.rerun_probe(spark), time.monotonic() + _LOOK_SECONDS
    while not finished.wait(_POLL_SECONDS):
        # Looking through the jobs at every turn would take a core from the workers.
        if not awaits_rerun() and time.monotonic() < next_look:
            continue
        next_look = time.monotonic() + _LOOK_SECONDS
        for job in scheduler.jobs_named(spark, prefix):
            if scheduler.has_failed(spark, job):
                scheduler.cancel(spark, job)
                return job
    return None


def _causes(spark: SparkSession, job: int | None) -> list[str]:
    """The worker at fault may report after those that only lost their connection to it."""
    deadline = time.monotonic() + _CAUSE_SECONDS
    while job is not None:
        errors = scheduler.task_errors(spark, job)
        causes = [error for error in errors if not _ECHO.search(_headline(error))]
        if causes or time.monotonic() > deadline:
            return causes or sorted(errors, key=lambda error: not _CUT_OFF.search(error))
        time.sleep(_POLL_SECONDS)
    return []


def _headline(error: str) -> str:
    return re.split(r"\n\s*(?:Stack trace:|at )", error, maxsplit=1)[0].strip()


def _explained(causes: list[str]) -> Exception:
    cause = _headline(causes[0])
    cause = re.sub(r"^ml\.dmlc\S+XGBoostError: (\[[\d:]+\] )?", "", cause)
    for pattern, advice in _ADVICE.items():
        if re.search(pattern, causes[0]):
            return RuntimeError(f"XGBoost failed: {cause}\n{advice}")
    if _LOST.search(causes[0]):
        return WorkerLost(cause)
    if _TRACKER.search(cause):
        return RuntimeError(
            "XGBoost's tracker could not start or be reached. Set tracker_host to an address of "
            f"the driver that executors reach, and tracker_port to a free, open port. {cause}"
        )
    if _CUT_OFF.search(cause):
        return WorkerLost(cause)
    return RuntimeError(
        f"{'The fit was stopped' if _ECHO.search(cause) else 'XGBoost failed'}: {cause}"
    )
