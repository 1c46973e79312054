"""What the driver's JVM has on its classpath, and how to add to it."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from urllib.parse import urlparse
from urllib.request import url2pathname

import pyspark
from py4j.protocol import Py4JError
from pyspark.sql import SparkSession

# spark-submit and YARN's application master run the program under one of these, and every py4j
# thread inherits it. Spark SQL's subclass sits below it and is set for one thread only.
_APPLICATION_LOADERS = (
    "org.apache.spark.util.MutableURLClassLoader",
    "org.apache.spark.util.ChildFirstURLClassLoader",
)


def jvm_is_running() -> bool:
    """Whether the JVM has started already, as it has under spark-submit."""
    return pyspark.SparkContext._gateway is not None or "PYSPARK_GATEWAY_PORT" in os.environ


def running_session() -> SparkSession | None:
    """The process's session, whichever thread asks."""
    session = SparkSession._instantiatedSession
    return None if session is None or is_stopped(session) else session


def is_stopped(spark: SparkSession) -> bool:
    return spark.sparkContext._jsc is None


def versions() -> tuple[str, str]:
    """The full versions of Spark and Scala. PermissionError if the platform screens py4j calls."""
    jvm = _jvm()
    try:
        spark = jvm.org.apache.spark.package.SPARK_VERSION()
        return spark, jvm.scala.util.Properties.versionNumberString()
    except Py4JError as error:
        if "Py4JSecurityException" in str(error):
            raise PermissionError("This cluster does not let Python call the JVM.") from error
        raise


def system_property(name: str) -> str:
    return _jvm().java.lang.System.getProperty(name)


def submitted_settings() -> dict[str, str]:
    """The settings that spark-submit gave the JVM, which every new SparkContext starts from."""
    return dict(pyspark.SparkConf(_jvm=_jvm()).getAll())


def jars_holding(resource: str) -> list[Path]:
    """The jars on the driver's classpath that hold a resource, the one that wins first."""
    found = _jvm().java.util.Collections.list(_context_loader().getResources(resource))
    urls = [url.toString() for url in found]
    files = [url[len("jar:") :].partition("!/")[0] for url in urls if url.startswith("jar:file:")]
    return [Path(url2pathname(urlparse(file).path)) for file in files]


def add_to_driver(jars: Iterable[Path]) -> None:
    """Make the jars' classes visible to every py4j thread, for the life of the JVM."""
    loader = _context_loader()
    while loader is not None and loader.getClass().getName() not in _APPLICATION_LOADERS:
        loader = loader.getParent()
    if loader is None:
        raise RuntimeError(
            "This JVM has no XGBoost jar, and takes none while it runs because spark-submit did "
            "not start it. Start it with the jars from `sparkxgb bundle DIR` on its classpath."
        )
    for jar in jars:
        loader.addURL(_jvm().java.io.File(str(jar)).toURI().toURL())


def add_to_executors(spark: SparkSession, jars: Iterable[Path]) -> None:
    """Ship the jars that this SparkContext does not ship yet."""
    context = spark.sparkContext._jsc.sc()
    shipped = context.listJars().mkString("\n").splitlines()
    for jar in jars:
        if not any(url.endswith(f"/{jar.name}") for url in shipped):
            context.addJar(str(jar))


def _jvm() -> Any:
    # Under spark-submit this attaches to the waiting JVM; it creates no SparkContext.
    pyspark.SparkContext._ensure_initialized()
    return pyspark.SparkContext._jvm


def _context_loader() -> Any:
    return _jvm().java.lang.Thread.currentThread().getContextClassLoader()
