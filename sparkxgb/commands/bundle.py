"""`sparkxgb bundle`."""

from __future__ import annotations

import shlex
from dataclasses import replace
from pathlib import Path
from typing import Any

from sparkxgb.commands.archives import copy_jars, write_zip
from sparkxgb.resolver.cache import fetch_for
from sparkxgb.resolver.installation import installed_spark
from sparkxgb.resolver.table import Spark, scala_suffix, usual_build


def bundle(folder: Path, *, spark: str | None, scala: str | None, **jar_options: Any) -> int:
    """Write sparkxgb.zip and the XGBoost jar, and print the spark-submit flags for them."""
    folder = folder.resolve()
    jars = copy_jars(fetch_for(_target(spark, scala), **jar_options), folder)
    print(shlex.join(["--py-files", str(write_zip(folder)), "--jars", ",".join(map(str, jars))]))
    return 0


def _target(spark: str | None, scala: str | None) -> Spark:
    target = installed_spark() if spark is None else usual_build(spark)
    return replace(target, scala=scala_suffix(scala)) if scala else target
