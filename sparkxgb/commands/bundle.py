"""`sparkxgb bundle`."""

from __future__ import annotations

import shlex
from dataclasses import replace
from pathlib import Path

from sparkxgb.commands.archives import copy_jars, write_zip
from sparkxgb.resolver.cache import fetch
from sparkxgb.resolver.installation import installed_spark
from sparkxgb.resolver.table import Spark, choose, requested_version, scala_suffix
from sparkxgb.versions import parse_version


def bundle(
    folder: Path,
    *,
    spark: str | None,
    scala: str | None,
    gpu: bool,
    xgboost: str | None,
    mirror: str | None,
    offline: bool | None,
) -> int:
    """Write sparkxgb.zip and the XGBoost jar, and print the spark-submit flags for them."""
    release = choose(_target(spark, scala), gpu=gpu, xgboost=requested_version(xgboost))
    folder = folder.resolve()
    jars = copy_jars(fetch(release, mirror=mirror, offline=offline), folder)
    print(shlex.join(["--py-files", str(write_zip(folder)), "--jars", ",".join(map(str, jars))]))
    return 0


def _target(spark: str | None, scala: str | None) -> Spark:
    if spark is None:
        target = installed_spark()
    else:
        version = parse_version(spark)
        target = Spark(version, "2.13" if version >= (4, 0, 0) else "2.12")
    return replace(target, scala=scala_suffix(scala)) if scala else target
