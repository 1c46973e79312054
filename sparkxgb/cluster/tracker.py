"""Chooses the address and port of XGBoost's tracker, which runs on the driver."""

from __future__ import annotations

import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from math import inf

from sparkxgb._jvm import allocation, scheduler
from sparkxgb._jvm.gateway import JVM_ERRORS
from sparkxgb.cluster.failures import WorkerLost
from sparkxgb.engine import Engine

# The tracker cannot bind a port while an earlier one's connections are in TIME_WAIT. That lasts a
# minute on Linux, and half of one on macOS.
_CLOSING_SECONDS = 90
_ANY_PORT = 9
_lock = threading.Lock()
# When this process last freed each port; infinity while a fit holds it.
_freed: dict[int, float] = {}


def address(engine: Engine, given: str | None) -> str:
    """The tracker both binds this address and tells it to the workers."""
    if given or engine.is_local:
        return scheduler.address_of(engine.spark, given or "127.0.0.1")
    # Executors already reach the driver there, whereas XGBoost's own guess may be any network.
    with suppress(*JVM_ERRORS):
        advertised = scheduler.address_of(engine.spark, engine.settings["spark.driver.host"])
        if not _bind_error(advertised, 0):
            return advertised
    # That address leads to a service or a NAT in front of the driver, which forwards Spark's
    # ports alone. So take the one from which the driver reaches an executor.
    executors = allocation.executors(engine.spark)
    if not executors:
        raise WorkerLost("The last executor left before the training stage began.")
    family, *_, target = socket.getaddrinfo(executors[0].host.strip("[]"), _ANY_PORT)[0]
    # Connecting a datagram socket only looks up the route, and sends nothing.
    with socket.socket(family, socket.SOCK_DGRAM) as probe:
        probe.connect(target)
        return probe.getsockname()[0]


@contextmanager
def reserved_port(
    allowed: int | list[int], host: str, wait: Callable[[str], None]
) -> Iterator[int]:
    """A port for one training stage. It waits for ports that our own fits use, and no others."""
    if not allowed:
        yield 0
        return
    while (port := _take(allowed if isinstance(allowed, list) else [allowed], host)) is None:
        wait("waiting for another fit's tracker_port to close; a range avoids this")
    try:
        yield port
    finally:
        _freed[port] = time.monotonic()


def _take(ports: list[int], host: str) -> int | None:
    with _lock:
        for port in ports:
            if _freed.get(port) != inf and (error := _bind_error(host, port)) is None:
                _freed[port] = inf
                return port
        if any(time.monotonic() < _freed.get(port, -inf) + _CLOSING_SECONDS for port in ports):
            return None
    raise RuntimeError(
        f"XGBoost's tracker could not start or be reached: no tracker_port of {ports} is free on "
        f"{host} ({error}). A port stays closed for a minute after a fit, so give "
        "several, as in tracker_port=range(9000, 9020)."
    )


def _bind_error(host: str, port: int) -> OSError | None:
    with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
        try:
            probe.bind((host, port))
        except OSError as error:
            return error
    return None
