"""Parses Spark's settings, from a dict or from a session's `conf`."""

import math
from typing import Any


def is_on(conf: Any, key: str) -> bool:
    return str(conf.get(key, "false")).lower() == "true"


def task_cpus(conf: Any) -> float:
    """From Spark 4.3 on, it may be a fraction."""
    return float(conf.get("spark.task.cpus", "1"))


def task_threads(conf: Any) -> int:
    return math.ceil(task_cpus(conf))
