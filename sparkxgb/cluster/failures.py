"""Finds the true cause of a failed stage, and says whether another attempt may succeed."""

from __future__ import annotations

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager

from pyspark.sql import SparkSession

from sparkxgb._jvm import scheduler
from sparkxgb._jvm.gateway import Py4JJavaError, java_message, root_cause

_POLL_SECONDS = 0.05
_CAUSE_SECONDS = 2.0
# The last two are Spark's refusals of a barrier stage whose slots went while it was submitted.
_LOST = re.compile(
    "ExecutorLostFailure|Checkpoint block|CHECKPOINT_RDD_BLOCK|FetchFailed|SPARK-24819|SPARK-24942"
)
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


def explain(spark: SparkSession, job: int | None, error: BaseException) -> Exception:
    """The error to raise for a training stage. `job` is the one that failed, if any did."""
    # The worker at fault may report after those that only lost their connection to it.
    deadline = time.monotonic() + _CAUSE_SECONDS
    while job is not None:
        errors = scheduler.task_errors(spark, job)
        causes = [error for error in errors if not _ECHO.search(_headline(error))]
        if causes or time.monotonic() > deadline:
            by_use = causes or sorted(errors, key=lambda error: not _CUT_OFF.search(error))
            return _explained(by_use[0] if by_use else java_message(error))
        time.sleep(_POLL_SECONDS)
    return _explained(java_message(error))


def _headline(error: str) -> str:
    return re.split(r"\n\s*(?:Stack trace:|at )", error, maxsplit=1)[0].strip()


def _explained(message: str) -> Exception:
    cause = _headline(message)
    cause = re.sub(r"^ml\.dmlc\S+XGBoostError: (\[[\d:]+\] )?", "", cause)
    for pattern, advice in _ADVICE.items():
        if re.search(pattern, message):
            return RuntimeError(f"XGBoost failed: {cause}\n{advice}")
    if _LOST.search(message):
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
