"""The fits of `fitMultiple`, which share their rows and, where they can, their rounds."""

from __future__ import annotations

import threading
import weakref
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

from pyspark.sql import DataFrame

from sparkxgb.cluster.failures import is_loss
from sparkxgb.training.fit import check, train
from sparkxgb.training.plan import FitPlan
from sparkxgb.training.prepare import PreparedRows, prepare
from sparkxgb.training.rounds import Fitted
from sparkxgb.training.supervise import supervise


class Grid:
    """Thread-safe. Plans that differ only in n_estimators are cut from one run of the longest."""

    def __init__(self, dataset: DataFrame, plans: list[FitPlan]) -> None:
        self._plans, self._keys = plans, [_run_key(plan) for plan in plans]
        by_length = sorted(zip(self._keys, plans), key=lambda pair: pair[1].rounds.n_estimators)
        self._longest = dict(by_length)
        self._checked = {key: check(dataset, plan) for key, plan in self._longest.items()}
        self._locks = {key: threading.Lock() for key in self._longest}
        self._runs: dict[str, Fitted] = {}
        # A repr, unlike the value, equals itself when `missing` is NaN.
        self._rows: defaultdict[str, _SharedRows] = defaultdict(_SharedRows)
        for plan in self._longest.values():
            self._rows[repr(plan.inputs)].expected += 1
        # A caller may drop the grid before it has asked for every model.
        weakref.finalize(self, _abandon, self._rows).atexit = False

    def order(self) -> list[int]:
        """One plan of each run first, so that parallel callers all find work."""
        keys = self._keys
        return sorted(range(len(keys)), key=lambda at: keys[:at].count(keys[at]))

    def result(self, index: int) -> Fitted:
        plan, key = self._plans[index], self._keys[index]
        with self._locks[key]:
            if key not in self._runs:
                self._runs[key] = self._run(key)
                # Checkpoints stay until the last run ends, so that a repeated grid skips runs.
                if len(self._runs) == len(self._longest):
                    for fitted in self._runs.values():
                        fitted.delete_checkpoints()
        return self._runs[key].ended(plan.rounds) if plan.learning.is_additive else self._runs[key]

    def _run(self, key: str) -> Fitted:
        plan, (engine, columns) = self._longest[key], self._checked[key]
        shared = self._rows[repr(plan.inputs)]
        shared.count(expected=-1, running=1)
        try:
            return supervise(train, engine, replace(plan, is_in_grid=True), columns, shared.prepare)
        except BaseException:
            _abandon(self._rows)
            raise
        finally:
            shared.count(running=-1)


class _SharedRows:
    """Prepared by the first run that needs them, and freed after the last."""

    def __init__(self) -> None:
        # Runs that have yet to start, and runs under way.
        self.expected = self._running = 0
        self._rows: PreparedRows | None = None
        self._cleanup, self._lock = ExitStack(), threading.RLock()

    @contextmanager
    def prepare(self, *args: Any) -> Iterator[PreparedRows]:
        with self._lock:
            rows = self._rows = self._rows or self._cleanup.enter_context(prepare(*args))
        try:
            yield rows
        except Exception as error:
            # A lost executor held some of the rows.
            if is_loss(error):
                self._free(rows)
            raise

    def count(self, expected: int = 0, running: int = 0) -> None:
        with self._lock:
            self.expected += expected
            self._running += running
            if self.expected <= 0 and not self._running:
                self._free(self._rows)

    def _free(self, rows: PreparedRows | None) -> None:
        with self._lock:
            if rows is self._rows:
                self._rows = None
                self._cleanup.close()


def _abandon(rows: dict[str, _SharedRows]) -> None:
    """Expect no more runs. One that comes after all prepares the rows again."""
    for shared in rows.values():
        shared.count(expected=-shared.expected)


def _run_key(plan: FitPlan) -> str:
    # The final values of further metrics belong to one number of rounds.
    if plan.learning.is_additive and len(plan.learning.metrics) < 2:
        plan = replace(plan, rounds=replace(plan.rounds, n_estimators=0))
    return repr(plan)
