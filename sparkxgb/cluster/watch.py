"""Watches the training stage, and stops it as soon as it fails or can no longer start.

Left alone, Spark reruns a failed stage against a tracker that is gone, and reports only that.
"""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

from sparkxgb._jvm import allocation, scheduler
from sparkxgb._jvm.gateway import JVM_ERRORS
from sparkxgb.cluster import executors, failures
from sparkxgb.cluster.failures import WorkerLost
from sparkxgb.cluster.sizing import Workers
from sparkxgb.engine import Engine

# Spark reruns a failed barrier stage after 0.2 s.
_POLL_SECONDS = 0.05
_LOOK_SECONDS = 2.0
# A worker that can tell that its stage has ended takes up to 30 seconds to give up.
STUCK_SECONDS = 45
_log = logging.getLogger("sparkxgb")


@contextmanager
def watched(
    engine: Engine, workers: Workers, description: str, wait: Callable[[str], None]
) -> Iterator[Callable[[], None]]:
    """Around one barrier job, which has that description. Call the result just before its start."""
    watcher = _Watcher(engine, workers, description)
    with watcher.submitting, ThreadPoolExecutor(1, "sparkxgb-watch") as pool:
        if engine.is_elastic and allocation.is_dynamic(engine.spark):
            watcher.submitting.enter_context(allocation.accepting_barriers(engine.spark))
        watching = pool.submit(watcher.run)
        try:
            yield watcher.begun.set
        except JVM_ERRORS as error:
            watcher.finished.set()
            if watching.result():
                raise WorkerLost("An executor left before the workers had started.") from error
            explained = failures.explain(engine.spark, watcher.job, error)
            is_loss = isinstance(explained, WorkerLost)
            if is_loss and watcher.job is not None and not engine.is_local:
                _free_slots(engine, watcher.job, wait)
            raise explained from error
        finally:
            watcher.finished.set()


class _Watcher:
    def __init__(self, engine: Engine, workers: Workers, description: str) -> None:
        self._engine, self._workers, self._description = engine, workers, description
        self.job: int | None = None
        self.begun, self.finished = threading.Event(), threading.Event()
        self._awaits_rerun, self._is_eager = scheduler.rerun_probe(engine.spark), engine.is_elastic
        # Closed once Spark has accepted the job.
        self.submitting = ExitStack()

    def run(self) -> bool:
        """Whether the job was cancelled because its executors left."""
        spark, next_look = self._engine.spark, time.monotonic() + _LOOK_SECONDS
        while not self.finished.wait(_POLL_SECONDS):
            # Before Spark 3.2, a call takes any idle JVM thread. One from here could take the
            # fit's, and its job would then start with no description or group.
            if not self.begun.is_set():
                continue
            # Looking at the jobs at every turn would take a core from the workers.
            is_due = time.monotonic() > next_look
            if not (is_due or self._awaits_rerun() or (self._is_eager and self.job is None)):
                continue
            next_look = time.monotonic() + _LOOK_SECONDS if is_due else next_look
            if self.job is None:
                jobs = scheduler.running_jobs(spark).items()
                self.job = next((job for job, text in jobs if text == self._description), None)
            is_stranded = is_due and self._is_stranded()
            # Without its slots, Spark would try to accept the job for ten minutes. With the user's
            # setting back, it refuses at its next try.
            if self.job is not None or is_stranded:
                self.submitting.close()
            if self.job is not None and (is_stranded or scheduler.has_failed(spark, self.job)):
                scheduler.cancel(spark, self.job)
                return is_stranded
        return False

    def _is_stranded(self) -> bool:
        engine, workers = self._engine, self._workers
        if engine.is_local or (
            self.job is not None and scheduler.has_started(engine.spark, self.job)
        ):
            return False
        return executors.room_for(engine, workers.slots_each) < workers.count


def _free_slots(engine: Engine, job: int, wait: Callable[[str], None]) -> None:
    """A worker whose peer has lost its network waits for it in native code, for half an hour."""
    deadline = time.monotonic() + STUCK_SECONDS
    while (stuck := scheduler.executors_running(engine.spark, job)) and time.monotonic() < deadline:
        wait("waiting for the other workers to stop")
    for executor in stuck:
        _log.warning("Replacing executor %s, whose worker does not stop.", executor)
        allocation.replace_executor(engine.spark, executor)
