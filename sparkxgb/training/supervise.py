"""Runs a fit beside the caller's thread, reports on it, repeats it if need be, and stops it."""

import itertools
import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, wait
from typing import Any, TypeVar

from pyspark.sql import SparkSession

from sparkxgb._jvm import scheduler
from sparkxgb._jvm.gateway import java_message
from sparkxgb.cluster import executors
from sparkxgb.cluster.failures import is_loss
from sparkxgb.engine import Engine
from sparkxgb.training.plan import FitPlan

T = TypeVar("T")
ATTEMPTS = 3
REPORT_SECONDS = _STOP_SECONDS = 10.0
_POLL_SECONDS = 0.2
_log = logging.getLogger("sparkxgb")
_numbers = itertools.count(1)
_running: set[object] = set()


class Progress:
    def __init__(self, spark: SparkSession, uid: str, verbose: bool) -> None:
        self.spark, self._verbose = spark, verbose
        # Starts every job's description, which is how this fit finds its own jobs. The job
        # group stays the caller's, whose cancel then still works.
        self.name = f"{uid} fit {next(_numbers)}: "
        self._start, self._phase = time.monotonic(), "starting"
        self.cancelled = threading.Event()

    def phase(self, phase: str) -> None:
        self.raise_if_cancelled()
        self._phase = phase
        self.spark.sparkContext.setJobDescription(self.report())

    def report(self) -> str:
        line = f"{self.name}{self._phase} ({time.monotonic() - self._start:.1f} s)"
        if self._verbose:
            _log.info("%s", line)
        return line

    def wait(self, reason: str) -> None:
        """Sleeps for a moment."""
        if reason != self._phase:
            self.phase(reason)
        self.cancelled.wait(_POLL_SECONDS)
        self.raise_if_cancelled()

    def raise_if_cancelled(self) -> None:
        if self.cancelled.is_set():
            raise CancelledError


def running_fits() -> int:
    return len(_running)


def supervise(attempt: Callable[..., T], engine: Engine, plan: FitPlan, *args: Any) -> T:
    """Gives `attempt(progress, engine, plan, *args)`, which is repeated if a worker is lost.

    py4j cannot be interrupted in a call, so it runs in another thread, and Ctrl-C still works.
    """
    spark, progress = engine.spark, Progress(engine.spark, plan.uid, bool(plan.rounds.verbose))
    if plan.rounds.verbose:
        _show_by_default()
    as_caller = scheduler.as_this_thread(spark)
    future: Future[T] = Future()

    def run() -> None:
        _running.add(progress)
        try:
            with as_caller:
                spark.sparkContext.setLocalProperty("spark.job.interruptOnCancel", "true")
                result = _repeat_on_loss(attempt, progress, engine, plan, *args)
            _running.discard(progress)
            future.set_result(result)
        except BaseException as error:
            _running.discard(progress)
            future.set_exception(error)

    try:
        # A daemon, unlike a pool's thread, cannot keep the process alive if the jar is stuck.
        threading.Thread(target=run, name="sparkxgb-fit", daemon=True).start()
        while not wait([future], REPORT_SECONDS).done:
            progress.report()
    except BaseException:
        progress.cancelled.set()
        deadline = time.monotonic() + _STOP_SECONDS
        while not wait([future], 0.05).done and time.monotonic() < deadline:
            for job, description in scheduler.running_jobs(spark).items():
                if progress.name in description:
                    scheduler.cancel(spark, job)
        raise
    finally:
        executors.release(engine)
    return future.result()


def _repeat_on_loss(attempt: Callable[..., T], progress: Progress, *args: Any) -> T:
    lost = None
    for number in range(1, ATTEMPTS + 1):
        try:
            result = attempt(progress, *args)
        except Exception as error:
            progress.raise_if_cancelled()
            if lost and isinstance(error, executors.TooFewSlots):
                raise RuntimeError(f"{error} Before that, a worker was lost: {lost}") from lost
            if not is_loss(error):
                raise
            lost, cause = error, java_message(error).partition("\n")[0]
            message = "%sa worker was lost in attempt %d of %d: %s"
            _log.warning(message, progress.name, number, ATTEMPTS, cause)
        else:
            progress.phase("done")
            return result
    raise RuntimeError(
        f"A worker was lost in each of {ATTEMPTS} attempts. If executors run out of memory, "
        f"raise num_workers or spark.executor.memoryOverhead. The last cause: {lost}"
    ) from lost


def _show_by_default() -> None:
    """Print progress in a program that has not set up logging, and defer to one that has."""
    if _log.level == logging.NOTSET:
        _log.setLevel(logging.INFO)
    if not _log.hasHandlers():
        handler = logging.StreamHandler()
        handler.addFilter(lambda _: not logging.root.handlers)
        _log.addHandler(handler)
