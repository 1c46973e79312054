"""The Spark and Java that pyspark would start, read from disk with no JVM."""

import argparse
import os
import re
import shlex
import shutil
from pathlib import Path

import pyspark

from sparkxgb.resolver.table import Spark
from sparkxgb.versions import parse_version


def spark_home() -> Path:
    return Path(os.environ.get("SPARK_HOME") or Path(pyspark.__file__).parent)


def jars(pattern: str) -> list[Path]:
    """The files in Spark's own jars folder that match a glob."""
    return sorted((spark_home() / "jars").glob(pattern))


def installed_spark() -> Spark:
    for jar in jars("spark-core_*.jar"):
        scala, _, version = jar.stem[len("spark-core_") :].partition("-")
        return Spark(parse_version(version), scala)
    raise RuntimeError(
        f"Found no Spark in {spark_home()}: it has no jars/spark-core_*.jar. Point SPARK_HOME at "
        "a Spark installation, or unset it and run: pip install pyspark"
    )


def check_pyspark(spark: Spark) -> None:
    """Refuse a pyspark from another Spark release, which calls JVM classes that are not there."""
    if parse_version(pyspark.__version__)[:2] != spark.version[:2]:
        major, minor, _ = spark.version
        raise RuntimeError(
            f"Found pyspark {pyspark.__version__}, but {spark} in {spark_home()}; they must be "
            f"the same release. Unset SPARK_HOME, or run: pip install 'pyspark=={major}.{minor}.*'"
        )


def java() -> str:
    """The Java that Spark's launch scripts pick: JAVA_HOME's, else the one on PATH."""
    exported = re.findall(
        r"^\s*(?:export\s+)?JAVA_HOME=[\"']?(/[^\"'\s$`]+)[\"']?\s*$",
        _read(_conf_dir() / "spark-env.sh"),
        re.MULTILINE,
    )
    home = exported[-1] if exported else os.environ.get("JAVA_HOME")
    found = shutil.which("java", path=os.path.join(home, "bin") if home else None)
    if found is None:
        where = f"in JAVA_HOME ({home})" if home else "on PATH, and JAVA_HOME is not set"
        raise RuntimeError(
            f"Found no Java {where}. Java 17 fits Spark 3.3 and newer, Java 11 an older Spark. "
            "Install it (apt install openjdk-17-jre-headless, or brew install openjdk@17) and "
            "set JAVA_HOME to its folder."
        )
    return found


def launch_settings() -> dict[str, str]:
    """The settings that a new JVM gets from spark-defaults.conf and PYSPARK_SUBMIT_ARGS."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--jars", dest="spark.jars")
    parser.add_argument("--packages", dest="spark.jars.packages")
    parser.add_argument("--driver-class-path", dest="spark.driver.extraClassPath")
    parser.add_argument("--conf", "-c", action="append", default=[])
    parser.add_argument("--properties-file", default=_conf_dir() / "spark-defaults.conf")
    flags = vars(parser.parse_known_args(shlex.split(os.getenv("PYSPARK_SUBMIT_ARGS", "")))[0])
    lines = [_read(Path(flags.pop("properties_file"))), *flags.pop("conf")]
    pairs = re.findall(r"^[ \t]*(spark\.[^\s=:]+)[ \t=:]+(.*\S)", "\n".join(lines), re.MULTILINE)
    return {**dict(pairs), **{key: value for key, value in flags.items() if value}}


def _conf_dir() -> Path:
    return Path(os.environ.get("SPARK_CONF_DIR") or spark_home() / "conf")


def _read(path: Path) -> str:
    return path.read_text(errors="replace") if path.is_file() else ""
