"""Which jar fits which Spark, by version numbers and jars.json alone."""

from __future__ import annotations

import json
import os
import pkgutil
from dataclasses import dataclass
from functools import cache

from sparkxgb.versions import Version, dotted, parse_version

GROUP = "ml.dmlc"


def scala_suffix(version: str) -> str:
    """The part of a Scala version that jar names carry: "2.12" of "2.12.18"."""
    return dotted(parse_version(version)[:2])


def requested_version(xgboost: str | None = None) -> str | None:
    """The XGBoost version that an argument asks for, else the environment, else None."""
    return str(xgboost or os.getenv("SPARKXGB_XGBOOST", "")) or None


@dataclass(frozen=True)
class Spark:
    """A build of Spark, with the Scala suffix that its jars carry."""

    version: Version
    scala: str
    databricks: bool = False

    def __str__(self) -> str:
        return f"Spark {dotted(self.version)} (Scala {self.scala})"


def usual_build(version: str) -> Spark:
    return Spark(parse_version(version), "2.13" if parse_version(version) >= (4,) else "2.12")


@dataclass(frozen=True)
class Release:
    """A row of jars.json. `artifacts` maps each Maven artifact to its jar's SHA-256."""

    xgboost: str
    scala: str
    gpu: bool
    default: bool
    artifacts: dict[str, str]

    def file_name(self, artifact: str) -> str:
        return f"{artifact}-{self.xgboost}.jar"

    def __str__(self) -> str:
        return " and ".join(map(self.file_name, self.artifacts))


@cache
def releases() -> tuple[Release, ...]:
    """The exact jars that were tried."""
    # pkgutil reads from a zip on --py-files as it does from a folder.
    table = json.loads(pkgutil.get_data(__name__, "jars.json") or b"")
    return tuple(Release(**row) for row in table["jars"])


def check_spark(spark: Spark) -> None:
    """Refuse a Spark that no XGBoost jar runs on."""
    if spark.version < (3, 0, 0):
        raise RuntimeError(
            f"Found {spark}; sparkxgb needs Spark 3.0 or newer. Point SPARK_HOME at a newer "
            "Spark, or unset it and run: pip install 'pyspark>=3.5'"
        )
    # Databricks runtime 17 reports 4.0.0 too, but its Spark carries later patches.
    if spark.version == (4, 0, 0) and not spark.databricks:
        raise RuntimeError(
            f"Found {spark}, which lacks a constructor that every XGBoost jar calls "
            "(SPARK-52259). Spark 3.0 to 3.5, and 4.0.1 or newer, fit. Upgrade Spark; with pip: "
            "pip install 'pyspark>=4.0.1'"
        )


def choose(spark: Spark, *, gpu: bool = False, xgboost: str | None = None) -> Release:
    """The release to use on this Spark: the default one, or that of a stated XGBoost version.

    >>> str(choose(Spark((3, 5, 1), "2.12")))
    'xgboost4j-spark_2.12-3.4.0.jar'
    """
    check_spark(spark)
    fitting = [row for row in releases() if (row.scala, row.gpu) == (spark.scala, gpu)]
    for row in fitting:
        if row.xgboost == xgboost or (xgboost is None and row.default):
            return row
    kind = "GPU jar" if gpu else "jar"
    own = "pass your own with sparkxgb.configure(builder, jars=[...]) or --jars"
    if fitting:
        raise ValueError(
            f"sparkxgb knows no {kind} of XGBoost {xgboost} for {spark}. Ask for one of "
            f"{', '.join(row.xgboost for row in fitting)}, or {own}."
        )
    scalas = " or ".join(sorted({row.scala for row in releases() if row.gpu == gpu}))
    raise RuntimeError(
        f"sparkxgb knows no {kind} for {spark}. Use a Spark built for Scala {scalas}, or {own}."
    )
