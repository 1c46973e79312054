"""Which XGBoost a list of jar files amounts to, and whether it fits a Spark."""

from __future__ import annotations

import re
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from sparkxgb.resolver.table import Spark, choose, releases
from sparkxgb.versions import Version, dotted, parse_version

# Up to XGBoost 2.1 these two classes come in separate jars.
CORE_CLASS = "ml/dmlc/xgboost4j/java/XGBoost.class"
SPARK_CLASS = "ml/dmlc/xgboost4j/scala/spark/XGBoostClassifier.class"
_GPU_CLASS = "ml/dmlc/xgboost4j/scala/spark/GpuXGBoostPlugin.class"
_VERSION_FILE = "xgboost4j-version.properties"
_POM = re.compile(r"META-INF/maven/ml\.dmlc/xgboost4j[a-z-]*(?:_(2\.\d+))?/pom\.properties")
_OLDEST = (1, 7, 0)


@dataclass(frozen=True)
class JarFile:
    """One file with XGBoost's classes. An application's fat jar may have lost its versions."""

    path: Path
    version: Version | None
    scala: str | None
    has_core: bool
    has_spark: bool
    gpu: bool


@dataclass(frozen=True)
class LiveJar:
    """The XGBoost that a JVM runs: the files that win, and those that they hide."""

    version: Version
    gpu: bool
    scala: str
    paths: tuple[Path, ...]
    hidden: tuple[Path, ...] = ()

    @property
    def tried(self) -> bool:
        """Whether the version table lists this jar."""
        key = (dotted(self.version), self.scala, self.gpu)
        return any(key == (row.xgboost, row.scala, row.gpu) for row in releases())

    def __str__(self) -> str:
        kind = "GPU" if self.gpu else "CPU"
        return f"XGBoost {dotted(self.version)} for {kind} ({', '.join(map(str, self.paths))})"


def read_jar(path: Path) -> JarFile:
    """Describe a jar by its contents, because platforms rename the files."""
    try:
        with zipfile.ZipFile(path) as jar:
            names = set(jar.namelist())
            poms = sorted(filter(_POM.fullmatch, names))
            stamps = b"\n".join(jar.read(name) for name in [*names & {_VERSION_FILE}, *poms])
    except zipfile.BadZipFile as error:
        raise RuntimeError(f"{path} is not a whole jar. Copy or download it again.") from error
    version = re.search(r"^version=(\d+\.\d\S*)", stamps.decode("latin-1"), re.MULTILINE)
    scala = re.search(r"xgboost4j[a-z-]*_(2\.\d+)", " ".join([*poms, path.name]))
    return JarFile(
        path=path,
        version=parse_version(version[1]) if version else None,
        scala=scala[1] if scala else None,
        has_core=CORE_CLASS in names,
        has_spark=SPARK_CLASS in names,
        gpu=_GPU_CLASS in names,
    )


def identify(classpath: Iterable[Path], spark: Spark) -> LiveJar | None:
    """The XGBoost that wins on a classpath, or None. Raises if it cannot run on this Spark."""
    files = [read_jar(path) for path in dict.fromkeys(path.resolve() for path in classpath)]
    files = [file for file in files if file.has_core or file.has_spark]
    if not files:
        return None
    core = next((file for file in files if file.has_core), None)
    wrapper = next((file for file in files if file.has_spark), None)
    winners = [file for file in files if file in (core, wrapper)]
    paths = tuple(file.path for file in winners)

    def refuse(problem: str) -> RuntimeError:
        return RuntimeError(f"Found {' and '.join(map(str, paths))}: {problem}. {_fix(spark)}")

    for file in winners:
        if file.version and file.version < _OLDEST:
            raise refuse(f"XGBoost {dotted(file.version)} is older than 1.7, the oldest that works")
        if file.scala not in (None, spark.scala):
            raise refuse(f"built for Scala {file.scala}, but this is {spark}")
    if core is None or wrapper is None:
        missing = "xgboost4j" if core is None else "xgboost4j-spark"
        raise refuse(f"the {missing}_{spark.scala} jar of the same version is missing")
    if core.version is None:
        raise refuse(f"{_VERSION_FILE} was left out, so the XGBoost version is unknown")
    if wrapper.version and wrapper.version != core.version:
        raise refuse(f"a mix of XGBoost {dotted(core.version)} and {dotted(wrapper.version)}")
    hidden = tuple(file.path for file in files if file not in winners)
    # The native library comes from the core's file, so a CPU jar in front disables a GPU jar.
    return LiveJar(core.version, core.gpu, spark.scala, paths, hidden)


def check_request(jar: LiveJar, spark: Spark, *, gpu: bool, xgboost: str | None = None) -> None:
    """Refuse a jar that is not the kind asked for. The JVM would ignore one added behind it."""
    if gpu and not jar.gpu:
        wanted, option = f"the GPU jar, xgboost4j-spark-gpu_{spark.scala},", "gpu=True"
    elif xgboost is not None and parse_version(xgboost) != jar.version:
        wanted, option = f"XGBoost {xgboost}", f'xgboost="{xgboost}"'
    else:
        return
    fix = _ON_DATABRICKS if spark.databricks else _REPLACE.format(options=f", {option}")
    raise RuntimeError(
        f"Found {jar}, but {wanted} was asked for, and a JVM keeps the first XGBoost it has. {fix}"
    )


_REPLACE = (
    "Take the jar that was found out of --jars, spark.jars, jars=[...] or Spark's jars folder, "
    "restart Python, and start with sparkxgb.configure(SparkSession.builder{options}).getOrCreate()"
    "; for spark-submit, `sparkxgb bundle DIR` prints the flags."
)
_ON_DATABRICKS = (
    "Uninstall that cluster library and restart the cluster; if the runtime preinstalls it, "
    "choose a runtime without ML. `sparkxgb databricks RUNTIME` lists the libraries to install."
)


def _fix(spark: Spark) -> str:
    fix = _ON_DATABRICKS if spark.databricks else _REPLACE.format(options="")
    return f"{choose(spark)} fits. {fix}"
