"""What is known of Databricks runtimes, and what to say when one is the obstacle."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass

from sparkxgb.resolver.table import Spark
from sparkxgb.versions import Version

# By major version of the runtime: its Spark and its usual Scala.
_RUNTIMES: dict[int, tuple[Version, str]] = {
    12: ((3, 3, 2), "2.12"),
    13: ((3, 4, 1), "2.12"),
    14: ((3, 5, 0), "2.12"),
    15: ((3, 5, 0), "2.12"),
    16: ((3, 5, 2), "2.12"),
    17: ((4, 0, 0), "2.13"),
    18: ((4, 1, 0), "2.13"),
    19: ((4, 2, 0), "2.13"),
}
_LAST_ML_WITH_A_JAR = 16
SCORE_LOCALLY = (
    "To score here, call sparkxgb.load_local(path) in a pandas UDF: see docs/serving.md."
)


@dataclass(frozen=True)
class Runtime:
    """A runtime's Spark, the XGBoost jar that it comes with, and a place for its libraries."""

    spark: Spark
    preinstalled: str | None
    library_folder: str


def on_databricks() -> bool:
    """Whether this process runs on Databricks."""
    return "DATABRICKS_RUNTIME_VERSION" in os.environ


def parse_runtime(name: str) -> Runtime:
    """Read a runtime as the UI shows it ("15.4 LTS ML") or the API names it.

    >>> parse_runtime("15.4.x-cpu-ml-scala2.12").preinstalled
    '1.7.3'
    """
    number = re.match(r"(\d+)(?:\.(\d+))?", name)
    if number is None or int(number[1]) < min(_RUNTIMES) or number[0] in ("12.0", "12.1"):
        raise ValueError(
            "The Databricks runtime must be 12.2 or later, written like "
            f"16.4, '15.4 LTS ML' or 15.4.x-cpu-ml-scala2.12; got {name!r}."
        )
    major = int(number[1])
    # A later runtime is taken for the last known one. Its jar is checked on the cluster.
    version, scala = _RUNTIMES[min(major, max(_RUNTIMES))]
    stated = re.search(r"scala ?(2\.\d+)", name.lower())
    spark = Spark(version, stated[1] if stated else scala, databricks=True)
    # XGBoost 1.7.3 was built for Scala 2.12 alone.
    has_jar = "ml" in name.lower() and major <= _LAST_ML_WITH_A_JAR and spark.scala == "2.12"
    # Libraries install from volumes since runtime 13.3.
    folder = "dbfs:/FileStore/sparkxgb" if major < 13 else "/Volumes/main/default/sparkxgb"
    return Runtime(spark, "1.7.3" if has_jar else None, folder)


def no_jvm_error() -> RuntimeError:
    return RuntimeError(
        "This Databricks compute does not let Python reach the JVM, where sparkxgb trains and "
        "scores: it is serverless, or in standard (shared) access mode. Attach to a cluster in "
        f"dedicated (single user) access mode. {SCORE_LOCALLY}"
    )


def refuse_download(spark: Spark) -> None:
    if not spark.databricks:
        return
    runtime = f"{os.environ['DATABRICKS_RUNTIME_VERSION']}.x-scala{spark.scala}"
    raise RuntimeError(
        f"This Databricks cluster, with {spark}, has no XGBoost jar, and it takes jars as cluster "
        f"libraries. Install those that `sparkxgb databricks {runtime}` lists (add --gpu for the "
        "GPU jar), then restart the cluster."
    )
