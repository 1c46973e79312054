"""`sparkxgb doctor`."""

from __future__ import annotations

import ctypes
import platform
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyspark
from pyspark.sql import SparkSession

import sparkxgb
from sparkxgb._version import __version__
from sparkxgb.resolver import LiveJar, configure, ensure_jar, installation
from sparkxgb.resolver.identify import read_jar
from sparkxgb.versions import dotted

_HOMEBREW_OPENMP = [
    f"{root}/opt/libomp/lib/libomp.dylib" for root in ("/opt/homebrew", "/usr/local")
]


def doctor(
    *, master: str | None, jars: str | None, conf: list[tuple[str, str]] | None, **jar_options: Any
) -> int:
    """Check this installation, train a tiny model, and say how to fix what is wrong."""
    gpu = jar_options["gpu"]
    builder = SparkSession.builder.appName("sparkxgb doctor")
    quiet = [("spark.ui.showConsoleProgress", "false")]
    for key, value in [*quiet, ("spark.master", master), ("spark.jars", jars), *(conf or [])]:
        if value is not None:
            builder.config(key, value)

    def session() -> SparkSession:
        return builder.getOrCreate()

    def jar() -> LiveJar:
        return ensure_jar(session(), gpu)

    def start() -> str:
        configure(builder, **jar_options)
        return f"{jar()}{'' if jar().tried else ', untried'}"

    _report("Python", _python)
    can_start = [_report("Java", _java), _report("Spark", _spark)]
    can_train = [_report("OpenMP", _openmp), _report("GPU", _gpus)]
    if not (all(can_start) and _report("Jar", start)):
        return 1
    alone = _report("Duplicates", lambda: _duplicates(jar()))
    trained = all(can_train) and _report("Training", lambda: _train(session(), gpu))
    return 0 if alone and trained else 1


def _report(subject: str, check: Callable[[], str]) -> bool:
    try:
        passed, text = True, check()
    except Exception as error:
        passed, text = False, str(error)
    print(f"{'ok' if passed else 'FAIL':<5}{subject:<12}{text}", flush=True)
    return passed


def _python() -> str:
    return f"{platform.python_version()} ({sys.executable}), sparkxgb {__version__}"


def _java() -> str:
    java = installation.java()
    banner = subprocess.run([java, "-version"], capture_output=True, text=True).stderr
    versions = [line for line in banner.splitlines() if ' version "' in line]
    if not versions:
        raise RuntimeError(f"{java} does not run. Set JAVA_HOME to a Java 17. It said: {banner}")
    return f"{versions[0]} ({java})"


def _spark() -> str:
    spark = installation.installed_spark()
    return (
        f"{dotted(spark.version)}, Scala {spark.scala} ({installation.spark_home()}), "
        f"pyspark {pyspark.__version__}"
    )


def _openmp() -> str:
    if platform.system() == "Windows":
        raise RuntimeError("The XGBoost jar cannot train on Windows. Use WSL, or a Linux cluster.")
    on_mac = platform.system() == "Darwin"
    for library in [*_HOMEBREW_OPENMP, "libomp.dylib"] if on_mac else ["libgomp.so.1"]:
        try:
            ctypes.CDLL(library)
        except OSError:
            continue
        return library
    fix = "brew install libomp" if on_mac else "apt install libgomp1, or dnf install libgomp"
    raise RuntimeError(f"XGBoost needs OpenMP here and on every executor. Run: {fix}")


def _gpus() -> str:
    tool = shutil.which("nvidia-smi")
    listing = subprocess.run([tool, "-L"], capture_output=True, text=True).stdout if tool else ""
    gpus = [line.partition(" (UUID")[0] for line in listing.splitlines() if line.startswith("GPU")]
    return "; ".join(gpus) or "none on this machine"


def _duplicates(jar: LiveJar) -> str:
    def differs(path: Path) -> bool:
        other = read_jar(path)
        return (other.version, other.scala, other.gpu) != (jar.version, jar.scala, jar.gpu)

    if clashing := [str(path) for path in jar.hidden if differs(path)]:
        raise RuntimeError(
            f"The jar in use hides another XGBoost: {', '.join(clashing)}. Keep only one in "
            "--jars, spark.jars, spark.driver.extraClassPath and Spark's jars folder."
        )
    return f"harmless copies: {', '.join(map(str, jar.hidden))}" if jar.hidden else "none"


def _train(spark: SparkSession, gpu: bool) -> str:
    device = "cuda" if gpu else "cpu"
    rows = spark.range(100, numPartitions=1).selectExpr("id AS x", "int(id >= 50) AS label")
    estimator = sparkxgb.XGBoostClassifier(
        featuresCol=["x"], n_estimators=3, num_workers=1, device=device
    )
    wrong = estimator.fit(rows).transform(rows).where("prediction != label").count()
    if wrong:
        raise RuntimeError(
            f"A model of 100 separable rows got {wrong} wrong. Run again without --jars and with "
            "no other XGBoost jar on the classpath, so that a tried jar is used."
        )
    return f"fitted and scored 100 rows on {device}, master {spark.sparkContext.master}"
