"""What the driver's JVM runs, once it has started."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path

import pyspark

from sparkxgb._jvm import classpath, yarn
from sparkxgb.resolver import databricks
from sparkxgb.resolver.identify import CORE_CLASS, SPARK_CLASS
from sparkxgb.resolver.table import Spark, scala_suffix
from sparkxgb.versions import parse_version


def refuse_connect(session_or_builder: object, settings: Mapping[str, str] | None = None) -> None:
    """Refuse a Spark Connect session or, given its settings, a builder that would make one."""
    signs = {
        "a Connect session": ".connect." in type(session_or_builder).__module__,
        "a pyspark with only the Connect client": not hasattr(pyspark, "SparkContext"),
    }
    if settings is not None:
        mode = settings.get("spark.api.mode", os.getenv("SPARK_API_MODE", ""))
        signs["spark.remote is set"] = "spark.remote" in settings
        signs["spark.api.mode is connect"] = mode.lower() == "connect"
        for variable in ("SPARK_REMOTE", "SPARK_CONNECT_MODE_ENABLED"):
            signs[f"{variable} is set"] = variable in os.environ
    found = next((sign for sign, present in signs.items() if present), None)
    if found and databricks.on_databricks():
        raise databricks.no_jvm_error()
    if found:
        raise RuntimeError(
            f"Found Spark Connect ({found}), which gives Python no JVM to call; sparkxgb needs a "
            "classic session of the full pyspark package. Use .master(...) in place of "
            ".remote(...), with SPARK_REMOTE unset and spark.api.mode=classic, or run the job on "
            f"the cluster with spark-submit. {databricks.SCORE_LOCALLY}"
        )


def running_spark() -> Spark:
    try:
        spark, scala = classpath.versions()
    except PermissionError as error:
        raise databricks.no_jvm_error() from error
    yarn.report_uncaught_errors()
    return Spark(parse_version(spark), scala_suffix(scala), databricks.on_databricks())


def loaded_jars() -> list[Path]:
    """The XGBoost jars on the driver's classpath, in the order that the JVM looks at them."""
    cores, wrappers = classpath.jars_holding(CORE_CLASS), classpath.jars_holding(SPARK_CLASS)
    # A jar with only the Spark classes wins them if it precedes every jar that has both.
    return [path for path in wrappers[:1] if path not in cores] + cores + wrappers
