"""Made-up jars, and running programs as a user would: in a new process, outside the checkout."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import sparkxgb
from sparkxgb.resolver import installation
from sparkxgb.resolver.cache import fetch
from sparkxgb.resolver.identify import CORE_CLASS, SPARK_CLASS
from sparkxgb.resolver.table import choose

CHECKOUT = Path(sparkxgb.__file__).resolve().parent.parent
SPARK = installation.installed_spark()
OTHER_SCALA = {"2.12": "2.13", "2.13": "2.12"}[SPARK.scala]

# Source text for the programs that tests run. `fit` is true if every prediction is right.
FIT = """
def fit(spark):
    from sparkxgb import XGBoostClassifier
    rows = spark.range(100, numPartitions=1).selectExpr("id AS x", "int(id >= 50) AS label")
    model = XGBoostClassifier(featuresCol=["x"], numRound=2).fit(rows)
    return model.transform(rows).where("prediction = label").count() == 100

def refusal(call):
    try:
        call()
    except RuntimeError as error:
        return str(error)
    raise AssertionError("not refused")
"""


def real_jars(**options):
    return fetch(choose(SPARK, **options))


def fake_jar(folder, version, scala, *, core=True, spark=True, gpu=False, name=None):
    """A jar with the entries that identify XGBoost, and no code."""
    artifact = "xgboost4j" + "-spark" * spark + "-gpu" * gpu + (f"_{scala}" if scala else "")
    path = folder / (name or f"{artifact}-{version}.jar")
    with zipfile.ZipFile(path, "w") as jar:
        jar.writestr(f"META-INF/maven/ml.dmlc/{artifact}/pom.properties", f"version={version}\n")
        if core:
            jar.writestr(CORE_CLASS, "")
            jar.writestr("xgboost4j-version.properties", f"version={version}")
        if spark:
            jar.writestr(SPARK_CLASS, "")
        if gpu:
            jar.writestr("ml/dmlc/xgboost4j/scala/spark/GpuXGBoostPlugin.class", "")
    return path


def environment(**changes):
    """This process's environment with the default jar. A value of None unsets a variable."""
    merged = {
        **os.environ,
        "PYTHONPATH": CHECKOUT,
        "PYSPARK_PYTHON": sys.executable,
        "PYSPARK_DRIVER_PYTHON": sys.executable,
        "PYSPARK_SUBMIT_ARGS": "--master local[1] --conf spark.ui.enabled=false pyspark-shell",
        "SPARK_LOCAL_IP": "127.0.0.1",
        # These JVMs live for seconds, too short for the optimising compiler to pay.
        "SPARK_SUBMIT_OPTS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        "SPARKXGB_XGBOOST": None,
        **changes,
    }
    return {name: str(value) for name, value in merged.items() if value is not None}


def run(command, cwd, status=0, **variables):
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=environment(**variables),
        capture_output=True,
        text=True,
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done


def cli(arguments, cwd, status=0, **variables):
    return run([sys.executable, "-m", "sparkxgb", *arguments], cwd, status, **variables)


def python(program, cwd, **variables):
    return run([sys.executable, _write(program, cwd)], cwd, **variables)


def spark_submit(flags, program, cwd, status=0, **variables):
    home = installation.spark_home()
    command = [home / "bin" / "spark-submit", "--master=local[1]", "--conf=spark.ui.enabled=false"]
    return run([*command, *flags, _write(program, cwd)], cwd, status, SPARK_HOME=home, **variables)


def _write(program, folder):
    path = folder / "job.py"
    path.write_text(FIT + program)
    return path
