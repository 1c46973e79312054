"""The command line, and the package installed away from its checkout."""

import json
import re
import shlex
import shutil
import sys
from importlib import metadata

import pytest
from deploy_support import CHECKOUT, OTHER_SCALA, SPARK, cli, fake_jar, real_jars, run, spark_submit

from sparkxgb.cli import main

PIP = [sys.executable, "-m", "pip", "--quiet"]
WHEEL = "sparkxgb_jvm-*-py3-none-any.whl"


@pytest.fixture(autouse=True)
def default_jar(monkeypatch):
    monkeypatch.delenv("SPARKXGB_XGBOOST", raising=False)


def test_job_runs_from_the_bundle_alone(tmp_path):
    flags = shlex.split(cli(["bundle", "out"], tmp_path).stdout)
    program = """
import os
del os.environ["SPARK_HOME"]  # As in YARN cluster mode.

import sparkxgb
from pyspark.sql import SparkSession
from sparkxgb.commands.archives import write_zip
from pathlib import Path

assert "sparkxgb.zip" in sparkxgb.__file__
assert fit(sparkxgb.configure(SparkSession.builder).getOrCreate())
assert write_zip(Path("again")).read_bytes() == Path("out/sparkxgb.zip").read_bytes()
"""
    cache = tmp_path / "cache"
    spark_submit(
        flags, program, tmp_path, PYTHONPATH=None, SPARKXGB_OFFLINE=1, SPARKXGB_CACHE=cache
    )
    assert not cache.exists()


@pytest.mark.parametrize(
    ("target", "jars"),
    [
        (["--spark", "4.1"], ["xgboost4j-spark_2.13-3.1.1.jar"]),
        (["--spark", "3.5.1", "--scala", "2.13.8"], ["xgboost4j-spark_2.13-3.1.1.jar"]),
        (
            ["--spark", "3.3.2", "--xgboost", "1.7.3"],
            ["xgboost4j_2.12-1.7.3.jar", "xgboost4j-spark_2.12-1.7.3.jar"],
        ),
    ],
)
def test_bundle_for_another_cluster(tmp_path, capsys, target, jars):
    assert main(["bundle", str(tmp_path), *target]) == 0
    assert {path.name for path in tmp_path.iterdir()} == {"sparkxgb.zip", *jars}
    listed = ",".join(str(tmp_path / jar) for jar in jars)
    assert capsys.readouterr().out == f"--py-files {tmp_path}/sparkxgb.zip --jars {listed}\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["bundle", "out", "--spark", "4.0.0"], "SPARK-52259"),
        (["bundle", "out", "--spark", "new"], "A version looks like"),
        (["databricks", "15.4 ML", "--gpu"], "choose a runtime without ML"),
    ],
)
def test_refusal_is_a_message_and_writes_nothing(tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    assert main(arguments) == 1
    printed = capsys.readouterr()
    assert message in printed.err
    assert (printed.out, list(tmp_path.iterdir())) == ("", [])


@pytest.mark.parametrize(
    ("runtime", "folder", "jars"),
    [
        ("12.2 ML", "dbfs:/FileStore/sparkxgb", []),
        ("15.4.x-cpu-ml-scala2.12", "/Volumes/main/default/sparkxgb", []),
        ("16.4", "/Volumes/main/default/sparkxgb", ["xgboost4j-spark_2.12-3.4.0.jar"]),
        ("17.3", "/Volumes/main/default/sparkxgb", ["xgboost4j-spark_2.13-3.1.1.jar"]),
    ],
)
def test_databricks_json_has_the_sdks_types(tmp_path, capsys, runtime, folder, jars):
    compute = pytest.importorskip("databricks.sdk.service.compute")
    assert main(["databricks", runtime, "--out", str(tmp_path), "--cluster-id", "c1"]) == 0
    request = json.loads(capsys.readouterr().out)
    (wheel,) = tmp_path.glob(WHEEL)
    libraries = [compute.Library(whl=f"{folder}/{wheel.name}")]
    libraries += [compute.Library(jar=f"{folder}/{jar}") for jar in jars]
    assert request == {"cluster_id": "c1", "libraries": [each.as_dict() for each in libraries]}
    assert [jar.name for jar in tmp_path.glob("*.jar")] == jars


def test_databricks_wheel_installs_without_pyspark(tmp_path):
    assert main(["databricks", "15.4 ML", "--out", str(tmp_path)]) == 0
    site = install(next(tmp_path.glob(WHEEL)), tmp_path)
    (installed,) = metadata.distributions(path=[str(site)])
    assert (installed.metadata["Name"], installed.requires) == ("sparkxgb-jvm", ["numpy"])
    done = run([site / "bin/sparkxgb", "databricks", "15.4 ML"], tmp_path, PYTHONPATH=site)
    assert len(json.loads(done.stdout)["libraries"]) == 1


def report(done):
    return {name: state for state, name in re.findall(r"(?m)^(ok|FAIL) +(\w+)", done.stdout)}


def test_doctor_on_a_sound_installation(tmp_path):
    done = cli(["doctor"], tmp_path)
    subjects = ["Python", "Java", "Spark", "OpenMP", "GPU", "Jar", "Duplicates", "Training"]
    assert report(done) == dict.fromkeys(subjects, "ok")
    assert f"Scala {SPARK.scala}" in done.stdout
    assert str(real_jars()[0]) in done.stdout


def test_doctor_without_java(tmp_path):
    done = cli(["doctor"], tmp_path, status=1, JAVA_HOME=tmp_path)
    assert report(done)["Java"] == "FAIL"
    assert "set JAVA_HOME" in done.stdout


def test_doctor_with_the_wrong_jar(tmp_path):
    done = cli(["doctor", "--jars", fake_jar(tmp_path, "3.1.1", OTHER_SCALA)], tmp_path, status=1)
    assert report(done)["Jar"] == "FAIL"
    assert f"{real_jars()[0].name} fits" in done.stdout


@pytest.mark.slow
def test_doctor_with_two_xgboosts(tmp_path):
    jars = ",".join(map(str, real_jars() + real_jars(xgboost="2.1.4")))
    done = cli(["doctor", "--jars", jars], tmp_path, status=1)
    assert (report(done)["Duplicates"], report(done)["Training"]) == ("FAIL", "ok")


def install(requirement, folder):
    site = folder / "site"
    run([*PIP, "install", "--no-deps", "--target", site, requirement], folder, PYTHONPATH=None)
    return site


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_outside_the_checkout(tmp_path, source):
    clone = tmp_path / "clone"
    shutil.copytree(CHECKOUT / "sparkxgb", clone / "sparkxgb")
    for name in ("pyproject.toml", "setup.py", "README.md", ".gitignore"):
        shutil.copy(CHECKOUT / name, clone)
    if source == "git":
        author = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        for step in (["init"], ["add", "."], [*author, "commit", "-m", "Copy"]):
            run(["git", *step], clone)
        requirement = f"git+{clone.as_uri()}"
    else:
        run([*PIP, "wheel", "--no-deps", clone], tmp_path, PYTHONPATH=None)
        (requirement,) = tmp_path.glob(WHEEL)
    site = install(requirement, tmp_path)
    shutil.rmtree(clone)

    def installed(*command):
        return run(command, tmp_path, PYTHONPATH=site)

    assert str(site) in installed(sys.executable, "-c", "import sparkxgb; print(sparkxgb)").stdout
    assert report(installed(site / "bin/sparkxgb", "doctor"))["Training"] == "ok"
    assert "sparkxgb.zip" in installed(site / "bin/sparkxgb", "bundle", "out").stdout
