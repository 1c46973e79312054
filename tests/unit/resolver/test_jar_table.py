"""Choosing a jar, and judging the ones found, with no Java."""

import re

import pytest
from deploy_support import fake_jar

from sparkxgb.resolver.databricks import parse_runtime
from sparkxgb.resolver.identify import check_request, identify
from sparkxgb.resolver.table import Spark, choose, releases
from sparkxgb.versions import parse_version

SPARK_3 = Spark((3, 5, 1), "2.12")


@pytest.mark.parametrize(
    ("spark", "scala", "options", "expected"),
    [
        ("3.0.3", "2.12", {}, "xgboost4j-spark_2.12-3.4.0.jar"),
        ("3.5.1-amzn-0", "2.13", {}, "xgboost4j-spark_2.13-3.1.1.jar"),
        ("4.0.1", "2.13", {}, "xgboost4j-spark_2.13-3.1.1.jar"),
        ("4.10.0", "2.13", {}, "xgboost4j-spark_2.13-3.1.1.jar"),
        ("3.5.1", "2.12", {"gpu": True}, "xgboost4j-spark-gpu_2.12-3.4.0.jar"),
        (
            "3.3.2",
            "2.12",
            {"xgboost": "1.7.3"},
            "xgboost4j_2.12-1.7.3.jar and xgboost4j-spark_2.12-1.7.3.jar",
        ),
    ],
)
def test_choice(spark, scala, options, expected):
    assert str(choose(Spark(parse_version(spark), scala), **options)) == expected


@pytest.mark.parametrize(
    ("spark", "options", "message"),
    [
        (Spark((2, 4, 8), "2.11"), {}, r"Found Spark 2\.4\.8.*3\.0 or newer.*pip install"),
        (Spark((4, 0, 0), "2.13"), {}, r"Found Spark 4\.0\.0.*SPARK-52259.*pyspark>=4\.0\.1"),
        (Spark((4, 1, 0), "2.13"), {"gpu": True}, r"no GPU jar.*Scala 2\.12.*jars="),
        (SPARK_3, {"xgboost": "0.90"}, r"XGBoost 0\.90.*3\.4\.0, 2\.1\.4, 1\.7\.3"),
    ],
)
def test_no_choice(spark, options, message):
    with pytest.raises((RuntimeError, ValueError), match=message):
        choose(spark, **options)


def test_table_has_checksums_and_one_default_of_each_kind():
    kinds = {(row.scala, row.gpu) for row in releases()}
    assert sorted((row.scala, row.gpu) for row in releases() if row.default) == sorted(kinds)
    for row in releases():
        for artifact, checksum in row.artifacts.items():
            assert artifact.endswith(f"_{row.scala}")
            assert re.fullmatch("[0-9a-f]{64}", checksum)


@pytest.mark.parametrize(
    ("jars", "problem"),
    [
        ([("3.1.1", "2.13", {})], r"built for Scala 2\.13, but this is Spark 3\.5\.1"),
        ([("3.1.1", "2.13", {"name": "renamed.jar"})], r"built for Scala 2\.13"),
        ([("0.90", None, {})], r"0\.90\.0 is older than 1\.7"),
        ([("1.6.2", "2.12", {})], r"1\.6\.2 is older than 1\.7"),
        ([("2.1.4", "2.12", {"core": False})], r"the xgboost4j_2\.12 jar .* is missing"),
        ([("2.1.4", "2.12", {"spark": False})], r"the xgboost4j-spark_2\.12 jar .* is missing"),
        (
            [("1.7.3", "2.12", {"spark": False}), ("3.4.0", "2.12", {})],
            r"a mix of XGBoost 1\.7\.3 and 3\.4\.0",
        ),
    ],
)
def test_misfit_says_found_fits_and_fix(tmp_path, jars, problem):
    paths = [fake_jar(tmp_path, version, scala, **more) for version, scala, more in jars]
    fits = r"xgboost4j-spark_2\.12-3\.4\.0\.jar fits"
    with pytest.raises(RuntimeError, match=rf"Found .*{paths[0].name}.*{problem}.*{fits}.*--jars"):
        identify(paths, SPARK_3)


def test_truncated_jar(tmp_path):
    jar = fake_jar(tmp_path, "3.4.0", "2.12")
    jar.write_bytes(jar.read_bytes()[:100])
    with pytest.raises(RuntimeError, match="not a whole jar"):
        identify([jar], SPARK_3)


def test_cpu_jar_in_front_disables_the_gpu_jar(tmp_path):
    cpu, gpu = (fake_jar(tmp_path, "3.4.0", "2.12", gpu=flag) for flag in (False, True))
    assert identify([gpu, cpu], SPARK_3).gpu
    jar = identify([cpu, gpu], SPARK_3)
    assert jar.hidden == (gpu,)
    with pytest.raises(RuntimeError, match=r"for CPU.*xgboost4j-spark-gpu_2\.12.*gpu=True"):
        check_request(jar, SPARK_3, gpu=True)


@pytest.mark.parametrize(
    ("name", "spark", "scala", "preinstalled"),
    [
        ("12.2.x-cpu-ml-scala2.12", (3, 3, 2), "2.12", "1.7.3"),
        ("15.4 LTS ML", (3, 5, 0), "2.12", "1.7.3"),
        ("15.4", (3, 5, 0), "2.12", None),
        ("16.4 ML", (3, 5, 2), "2.12", "1.7.3"),
        ("16.4.x-scala2.13", (3, 5, 2), "2.13", None),
        ("16.4.x-cpu-ml-scala2.13", (3, 5, 2), "2.13", None),
        ("17.3", (4, 0, 0), "2.13", None),
        ("19 ML", (4, 2, 0), "2.13", None),
        ("99.0", (4, 2, 0), "2.13", None),
    ],
)
def test_databricks_runtimes(name, spark, scala, preinstalled):
    runtime = parse_runtime(name)
    assert (runtime.spark.version, runtime.preinstalled) == (spark, preinstalled)
    assert choose(runtime.spark).scala == scala


@pytest.mark.parametrize("name", ["11.3", "12.1", "serverless"])
def test_unknown_databricks_runtime(name):
    with pytest.raises(ValueError, match=rf"12\.2 or later.* got '{name}'"):
        parse_runtime(name)
