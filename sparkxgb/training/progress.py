"""Runs a fit beside the caller's thread, which reports on it and stops it on Ctrl-C."""

from __future__ import annotations

import itertools
import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, wait
from typing import TypeVar

from pyspark.sql import SparkSession

from sparkxgb._jvm import scheduler

T = TypeVar("T")
REPORT_SECONDS = _STOP_SECONDS = 10.0
_log = logging.getLogger("sparkxgb")
_numbers = itertools.count(1)


class Progress:
    def __init__(self, spark: SparkSession, uid: str, verbose: bool) -> None:
        self.spark, self._verbose = spark, verbose
        # Starts every job's description, which is how this fit finds its own jobs. The job
        # group stays the caller's, whose cancel then still works.
        self.name = f"{uid} fit {next(_numbers)}: "
        self._start, self._phase = time.monotonic(), "starting"
        self._cancelled = threading.Event()

    def phase(self, phase: str) -> None:
        self.pause(0)
        self._phase = phase
        self.spark.sparkContext.setJobDescription(self.report())

    def report(self) -> str:
        line = f"{self.name}{self._phase} ({time.monotonic() - self._start:.1f} s)"
        if self._verbose:
            _log.info("%s", line)
        return line

    def pause(self, seconds: float) -> None:
        if self._cancelled.wait(seconds):
            raise CancelledError

    def run(self, work: Callable[[], T]) -> T:
        """py4j cannot be interrupted in a call, so the caller's thread must not be in one."""
        if self._verbose:
            _show_by_default()
        properties = scheduler.job_properties(self.spark)

        future: Future[T] = Future()

        def as_caller() -> None:
            try:
                with scheduler.acting_with(self.spark, properties):
                    self.spark.sparkContext.setLocalProperty("spark.job.interruptOnCancel", "true")
                    result = work()
                future.set_result(result)
            except BaseException as error:
                future.set_exception(error)

        try:
            # A daemon, unlike a pool's thread, cannot keep the process alive if the jar is stuck.
            threading.Thread(target=as_caller, name="sparkxgb-fit", daemon=True).start()
            while not wait([future], REPORT_SECONDS).done:
                self.report()
        except BaseException:
            self._cancelled.set()
            deadline = time.monotonic() + _STOP_SECONDS
            while not wait([future], 0.05).done and time.monotonic() < deadline:
                for job in scheduler.jobs_named(self.spark, self.name):
                    scheduler.cancel(self.spark, job)
            raise
        result = future.result()
        self._phase = "done"
        self.report()
        return result


def _show_by_default() -> None:
    """Print progress in a program that has not set up logging, and defer to one that has."""
    if _log.level == logging.NOTSET:
        _log.setLevel(logging.INFO)
    if not _log.hasHandlers():
        handler = logging.StreamHandler()
        handler.addFilter(lambda _: not logging.root.handlers)
        _log.addHandler(handler)
