"""Runs a fit beside the caller's thread, reports on it, repeats it if need be, and stops it."""

import itertools
import logging
import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, wait
from multiprocessing.dummy import DummyProcess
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
_PRINTED_ROUNDS = 4
_log = logging.getLogger("sparkxgb")
_numbers = itertools.count(1)
_running: set[object] = set()


class Progress:
    """Unless `verbose` gives a number, a fit prints 25 lines at most, and 3 in a grid."""

    def __init__(self, spark: SparkSession, plan: FitPlan) -> None:
        verbose, uid = plan.rounds.verbose, plan.uid
        # pyspark's validators and OneVsRest fit in such threads, whatever estimator they are given.
        is_one_of_many = plan.is_in_grid or isinstance(threading.current_thread(), DummyProcess)
        self.spark, self._is_brief = spark, verbose is True and is_one_of_many
        self._verbose = bool(verbose) and not self._is_brief
        by_default = 0 if self._is_brief else math.ceil(plan.rounds.n_estimators / _PRINTED_ROUNDS)
        self.rounds_between_prints = by_default if verbose is True else int(verbose)
        # Starts every job's description, which is how this fit finds its own jobs. The job
        # group stays the caller's, whose cancel then still works.
        self.name = f"{uid} fit {next(_numbers)}: "
        self._start, self._phase = time.monotonic(), "starting"
        self.cancelled = threading.Event()

    def phase(self, phase: str) -> str:
        """Gives the description of the jobs that follow."""
        self.raise_if_cancelled()
        self._phase = phase
        self.spark.sparkContext.setJobDescription(description := self.report())
        return description

    def report(self) -> str:
        line = f"{self.name}{self._phase} ({time.monotonic() - self._start:.1f} s)"
        if self._verbose:
            _log.info("%s", line)
        return line

    def finish(self) -> None:
        self._verbose |= self._is_brief
        self.phase(f"done {self._phase}" if self._is_brief else "done")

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
    spark, progress = engine.spark, Progress(engine.spark, plan)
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
        pause = REPORT_SECONDS
        while not wait([future], pause).done:
            progress.report()
            pause *= 2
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
            progress.finish()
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
