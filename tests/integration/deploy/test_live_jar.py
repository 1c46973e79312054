"""Sessions started in each way that users start them. Every test here starts its own JVM."""

import os

import pytest
from deploy_support import OTHER_SCALA, SPARK, fake_jar, python, real_jars, spark_submit

from sparkxgb.resolver import installation
from sparkxgb.resolver.identify import identify
from sparkxgb.resolver.table import releases
from sparkxgb.versions import dotted

FIRST_USE = """
from concurrent.futures import ThreadPoolExecutor
from unittest import mock
from pyspark.sql import SparkSession
from sparkxgb.resolver import active_session, ensure_jar

def use(_):
    session = active_session()
    jar = ensure_jar(session)
    assert session._jvm.ml.dmlc.xgboost4j.scala.spark.XGBoostRegressor("uid").uid() == "uid"
    return jar

with ThreadPoolExecutor(4) as pool:
    for attempt in range(2):
        spark = SparkSession.builder.getOrCreate()
        spark.sql("SELECT 1")  # Gives this thread Spark SQL's class loader.
        (jar,) = {use(0)} if attempt else set(pool.map(use, range(4)))
        assert {use(0), *pool.map(use, range(4))} == {jar}
        assert jar.paths[0].name in spark.sparkContext._jsc.sc().listJars().toString()
        client = spark.sparkContext._gateway._gateway_client
        with mock.patch.object(client, "send_command", side_effect=AssertionError):
            assert ensure_jar(active_session()) == jar
        assert "xgboost4j-spark-gpu" in refusal(lambda: ensure_jar(spark, gpu=True))
        assert not attempt or fit(spark)
        spark.stop()
assert "stopped" in refusal(lambda: ensure_jar(spark))
"""


def test_first_use_adds_the_jar_for_every_thread_and_context(tmp_path):
    python(FIRST_USE, tmp_path)


@pytest.mark.slow
def test_jar_added_at_first_use_reaches_separate_executors(tmp_path):
    python(
        FIRST_USE,
        tmp_path,
        PYSPARK_SUBMIT_ARGS="--master local-cluster[1,1,1024] pyspark-shell",
        SPARK_HOME=installation.spark_home(),
        SPARK_SCALA_VERSION=SPARK.scala,
    )


def test_wrong_scala_under_spark_submit(tmp_path):
    program = """
import sparkxgb
from pyspark.sql import SparkSession
print(refusal(lambda: sparkxgb.configure(SparkSession.builder)))
fit(SparkSession.builder.getOrCreate())
"""
    jar = fake_jar(tmp_path, "3.1.1", OTHER_SCALA)
    done = spark_submit(["--jars", jar], program, tmp_path, status=1)
    output = done.stdout + done.stderr
    assert output.count(f"Found {jar}: built for Scala {OTHER_SCALA}, but this is {SPARK}") == 2
    assert "JavaPackage" not in output


def test_databricks_uses_its_preinstalled_jar(tmp_path):
    runtime, old = ("15.4", "1.7.3") if SPARK.scala == "2.12" else ("17.3", "2.1.4")
    program = """
import sparkxgb
from pyspark.sql import SparkSession
from sparkxgb.resolver import ensure_jar

spark = SparkSession.builder.getOrCreate()
assert sparkxgb.configure(SparkSession.builder).getOrCreate().sparkContext is spark.sparkContext
assert "runtime without ML" in refusal(lambda: ensure_jar(spark, gpu=True))
assert fit(spark)
"""
    preinstalled = os.pathsep.join(map(str, real_jars(xgboost=old)))
    (added,) = real_jars()
    done = spark_submit(
        ["--driver-class-path", preinstalled, "--jars", added],
        program,
        tmp_path,
        DATABRICKS_RUNTIME_VERSION=runtime,
        SPARK_SCALA_VERSION=SPARK.scala,
    )
    output = done.stdout + done.stderr
    assert f"Using XGBoost {old}" in output
    assert f"which hides {added}" in output


def test_databricks_without_a_jar_then_an_untried_jar_elsewhere(tmp_path):
    program = f"""
import os
import sparkxgb
from pyspark.sql import SparkSession
from sparkxgb.resolver import ensure_jar

spark = SparkSession.builder.getOrCreate()
assert "sparkxgb databricks 16.4.x-scala{SPARK.scala}" in refusal(lambda: ensure_jar(spark))

del os.environ["DATABRICKS_RUNTIME_VERSION"]
sparkxgb.configure(SparkSession.builder, jars=["own jar.jar"]).getOrCreate()
assert ensure_jar(spark).version == (3, 0, 4)
assert spark._jsc.sc().listJars().size() == 1
"""
    fake_jar(tmp_path, "3.0.4", SPARK.scala, name="own jar.jar")
    done = python(program, tmp_path, DATABRICKS_RUNTIME_VERSION="16.4")
    assert "own jar.jar) is untried with sparkxgb" in done.stderr


@pytest.mark.slow
@pytest.mark.skipif(SPARK.scala != "2.12", reason="the GPU jar is built for Scala 2.12 only")
def test_gpu_jar_is_recognised_and_trains_on_cpu(tmp_path):
    program = """
import sparkxgb
from pyspark.sql import SparkSession
from sparkxgb.resolver import ensure_jar

spark = sparkxgb.configure(SparkSession.builder, gpu=True).getOrCreate()
assert ensure_jar(spark, gpu=True).gpu
assert fit(spark)
"""
    python(program, tmp_path)


@pytest.mark.parametrize(
    "xgboost", [row.xgboost for row in releases() if row.scala == SPARK.scala and not row.gpu]
)
def test_real_jars_are_recognised(xgboost):
    paths = real_jars(xgboost=xgboost)
    jar = identify(paths, SPARK)
    assert (dotted(jar.version), jar.gpu, jar.tried) == (xgboost, False, True)
    assert (jar.paths, jar.hidden) == (tuple(paths), ())
