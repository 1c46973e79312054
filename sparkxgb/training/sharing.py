"""Rows that the runs of a grid share: prepared by the first, and freed after the last."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sparkxgb.training.rows import Rows
from sparkxgb.training.store import Store


class SharedRows:
    def __init__(self) -> None:
        # Runs that have yet to start.
        self.expected = 0
        self._running = 0
        self._store = Store()
        self._rows: Rows | None = None
        self._lock = threading.RLock()

    @contextmanager
    def in_use(self) -> Iterator[None]:
        self._count(expected=-1, running=1)
        try:
            yield
        finally:
            self._count(running=-1)

    def abandon(self) -> None:
        """Expect no more runs. One that comes after all prepares the rows again."""
        self._count(expected=-self.expected)

    def get(self, prepare: Callable[[Store], Rows]) -> Rows:
        with self._lock:
            if self._rows is None:
                # An attempt that failed half-way may have left some.
                self._store.free()
                self._rows = prepare(self._store)
            return self._rows

    def discard(self, rows: Rows | None) -> None:
        with self._lock:
            if rows is self._rows:
                self._rows = None
                self._store.free()

    def _count(self, expected: int = 0, running: int = 0) -> None:
        with self._lock:
            self.expected += expected
            self._running += running
            if self.expected <= 0 and not self._running:
                self.discard(self._rows)
