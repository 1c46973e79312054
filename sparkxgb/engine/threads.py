"""Chooses the way in which one worker gets the cores of several task slots."""

from collections.abc import Mapping
from enum import Enum, auto

from sparkxgb.engine.capabilities import Capabilities


class Threads(Enum):
    # Each worker is one slot.
    NONE = auto()
    # On a local master, it takes the cores that are idle.
    IDLE_CORES = auto()
    # Sleeping tasks hold the other slots of its executor.
    PLACEHOLDERS = auto()
    # Stage-level scheduling gives its task more cores.
    PROFILE = auto()


def choose(can: Capabilities, settings: Mapping[str, str], local: bool, elastic: bool) -> Threads:
    is_standalone = settings["spark.master"].startswith(("spark://", "local-cluster"))
    has_profiles = can.has_task_profiles or (is_standalone and can.has_standalone_profiles)
    routes = [
        # Old jars cannot lift OMP_NUM_THREADS.
        (Threads.NONE, not can.has_new_api),
        (Threads.IDLE_CORES, local),
        # Such as GPUs, which then decide an executor's slots.
        (Threads.NONE, any(key.startswith("spark.task.resource.") for key in settings)),
        # Under dynamic allocation a profile gets executors of its own. Those that hold the rows
        # would keep their place, and on a full cluster no others could come.
        (Threads.PLACEHOLDERS, elastic and can.waits_for_barrier_locality),
        (Threads.PROFILE, not elastic and has_profiles),
        (Threads.NONE, True),
    ]
    return next(route for route, fits in routes if fits)
