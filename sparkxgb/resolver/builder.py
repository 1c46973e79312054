"""`configure`: choosing the jar before the session exists."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Union
from urllib.parse import urlparse
from urllib.request import url2pathname

from pyspark.sql import SparkSession

from sparkxgb._jvm import classpath
from sparkxgb.conf import task_threads
from sparkxgb.resolver import databricks, driver, installation
from sparkxgb.resolver.cache import fetch_for
from sparkxgb.resolver.identify import check_request, identify
from sparkxgb.resolver.table import Spark, check_spark, choose, requested_version

AnyPath = Union[str, os.PathLike[str]]

# Names the files that `configure` chose, for first use to add where spark.jars could not.
CHOSEN_JARS = "spark.sparkxgb.jars"
_THREADS = "spark.executorEnv.OMP_NUM_THREADS"
_LOCAL_SCHEMES = ("", "file", "local")


def configure(
    builder: SparkSession.Builder,
    *,
    gpu: bool = False,
    xgboost: str | None = None,
    jars: AnyPath | Iterable[AnyPath] | None = None,
    mirror: AnyPath | None = None,
    offline: bool | None = None,
) -> SparkSession.Builder:
    """Check the versions, give the session the XGBoost jar that fits, and return the builder.

    A jar that Spark has already, from --jars or preinstalled, is checked and nothing is fetched.

    >>> spark = configure(SparkSession.builder).getOrCreate()

    Parameters
    ----------
    gpu
        Use the GPU jar, which also trains on CPU.
    xgboost
        The jar's version, such as "2.1.4". Default: SPARKXGB_XGBOOST, else the newest that fits.
    jars
        Local XGBoost jars to use in place of a download.
    mirror
        A Maven repository's URL or folder, or an Ivy settings file. Default: SPARKXGB_MIRROR.
    offline
        Use the cache only. Default: SPARKXGB_OFFLINE.
    """
    if not hasattr(builder, "getOrCreate"):
        raise TypeError(
            "configure takes a builder, as in sparkxgb.configure(SparkSession.builder)"
            f".getOrCreate(); got {type(builder).__name__}."
        )
    options = {key: str(value) for key, value in getattr(builder, "_options", {}).items()}
    driver.refuse_connect(builder, options)
    started = classpath.jvm_is_running()
    spark = driver.running_spark() if started else installation.installed_spark()
    check_spark(spark)
    inherited = classpath.submitted_settings() if started else installation.launch_settings()
    settings = {**inherited, **options}
    if started:
        present = driver.loaded_jars()
    else:
        installation.check_pyspark(spark)
        installation.java()
        extra = settings.get("spark.driver.extraClassPath", "").split(os.pathsep)
        present = _local_jars(extra) + installation.jars("*xgboost4j*.jar")

    # A booster that an executor deserialises would otherwise score with every core.
    if _THREADS not in settings:
        builder.config(_THREADS, task_threads(settings))

    listed = (options if started else settings).get("spark.jars", "").split(",")
    named, chosen = _local_jars(listed), _given_jars(jars, spark)
    if started:
        # A running JVM does not load the builder's spark.jars, so first use has to.
        chosen = named + chosen
    elif not chosen and _spark_downloads_one(listed, settings):
        return builder  # First use checks it.
    xgboost = requested_version(xgboost)
    jar = identify(present + named + chosen, spark)
    if jar is None:
        databricks.refuse_download(spark)
        chosen = fetch_for(spark, gpu, xgboost, mirror=os.fspath(mirror or ""), offline=offline)
    else:
        check_request(jar, spark, gpu=gpu, xgboost=xgboost)
    if chosen:
        builder.config(CHOSEN_JARS, ",".join(map(str, chosen)))
        # The builder's spark.jars replaces the list that spark-submit makes from its own settings
        # and from packages, so it is left alone when there are any.
        if not (started or "spark.jars" in inherited or "spark.jars.packages" in settings):
            merged = [*options.get("spark.jars", "").split(","), *map(str, chosen)]
            builder.config("spark.jars", ",".join(dict.fromkeys(filter(None, merged))))
    return builder


def _given_jars(jars: AnyPath | Iterable[AnyPath] | None, spark: Spark) -> list[Path]:
    listed = [jars] if isinstance(jars, (str, os.PathLike)) else jars or []
    paths = [Path(jar).expanduser().resolve() for jar in listed]
    for path in paths:
        if not path.is_file():
            raise FileNotFoundError(f"jars must name local jar files; {path} is not one.")
    if paths and identify(paths, spark) is None:
        raise ValueError(
            f"jars must hold XGBoost's classes, as {choose(spark)} does; "
            f"got {', '.join(map(str, paths))}."
        )
    return paths


def _local_jars(entries: Iterable[str]) -> list[Path]:
    """The jars on this machine among paths, URLs and globs."""
    urls = [urlparse(entry.strip()) for entry in entries]
    patterns = [url2pathname(url.path) for url in urls if url.scheme in _LOCAL_SCHEMES]
    files = [file for pattern in patterns for file in sorted(glob.glob(pattern))]
    return [Path(file) for file in files if file.endswith(".jar")]


def _spark_downloads_one(listed: Iterable[str], settings: Mapping[str, str]) -> bool:
    remote = [entry for entry in listed if urlparse(entry.strip()).scheme not in _LOCAL_SCHEMES]
    return any("xgboost4j" in name for name in [*remote, settings.get("spark.jars.packages", "")])
