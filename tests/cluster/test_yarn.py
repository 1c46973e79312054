"""The examples on a real HDFS, YARN and Hive, given only what `sparkxgb bundle` writes."""

import json
import re
import shutil
import subprocess
import venv
from pathlib import Path

import numpy
import pytest
from native_scores import assert_native_scores

from scripts.cluster.config import REPOSITORY
from scripts.cluster.namespace import running

EXAMPLES = REPOSITORY / "examples"
DYNAMIC = ["--conf=spark.dynamicAllocation.enabled=true", "--executor-cores=2"]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with running(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def bundle(make_bundle, tmp_path_factory):
    return make_bundle(tmp_path_factory.mktemp("bundle"))


@pytest.fixture(scope="module")
def bare_python(tmp_path_factory):
    """An environment with numpy and nothing else, as a folder and, beside it, as a .tar.gz."""
    folder = tmp_path_factory.mktemp("python") / "env"
    venv.create(folder, symlinks=True)
    (site_packages,) = folder.glob("lib/*/site-packages")
    for part in Path(numpy.__file__).parents[1].glob("numpy*"):
        (site_packages / part.name).symlink_to(part)
    shutil.make_archive(folder, "gztar", folder)
    return folder


@pytest.fixture(scope="module")
def submit(cluster, bare_python, tmp_path_factory):
    """Run spark-submit. The result gains `printed`, the driver's output in either mode."""

    def submit(mode, *arguments, succeeds=True, dynamic=False):
        python = "./env/bin/python"
        driver_python = bare_python / "bin" / "python" if mode == "client" else python
        result = cluster.run(
            *("spark-submit", "--master=yarn", f"--deploy-mode={mode}"),
            f"--archives={bare_python}.tar.gz#env",
            f"--conf=spark.pyspark.python={python}",
            f"--conf=spark.pyspark.driver.python={driver_python}",
            *(DYNAMIC if dynamic else ["--num-executors=2"]),
            *arguments,
            cwd=tmp_path_factory.mktemp("job"),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        result.printed = result.stdout
        if mode == "cluster":
            (application,) = set(re.findall(r"application_\d+_\d+", result.stdout))
            (log,) = cluster.home.glob(f"*/containers/{application}/*_000001/stdout")
            result.printed = log.read_text()
        assert (result.returncode == 0) == succeeds, result.stdout[-5000:] + result.printed[-5000:]
        return result

    return submit


@pytest.fixture(scope="module")
def download(cluster, tmp_path_factory):
    def download(path):
        copy = tmp_path_factory.mktemp("hdfs") / "copy"
        cluster.run("hadoop", "fs", "-get", path, copy, check=True)
        return copy

    return download


@pytest.fixture(scope="module", autouse=True)
def flights(submit):
    submit("client", "--master=local[2]", EXAMPLES / "hive_fill.py")


@pytest.fixture(scope="module", params=["client", "cluster"])
def mode(request):
    return request.param


@pytest.fixture(scope="module")
def train(submit, bundle, tmp_path_factory):
    """Gives the finished training job, whose `events(kind)` come from Spark's event log."""

    def train(mode, *arguments, **options):
        folder = tmp_path_factory.mktemp("events")
        logged = [
            "--conf=spark.eventLog.enabled=true",
            f"--conf=spark.eventLog.dir={folder.as_uri()}",
        ]
        job = submit(mode, *bundle, *logged, EXAMPLES / "hive_train.py", *arguments, **options)
        (log,) = folder.glob("application_*")
        events = [json.loads(line) for line in log.read_text().splitlines()]
        job.events = lambda kind: [e for e in events if e["Event"] == f"SparkListener{kind}"]
        job.auc = float(re.search(r"^AUC (.+)", job.printed, re.MULTILINE)[1])
        return job

    return train


@pytest.fixture(scope="module")
def training(mode, train):
    return train(mode, f"hdfs:///models/{mode}", "--workers=2")


def test_the_model_ranks_held_out_flights(training):
    assert training.auc > 0.85


def test_default_params_under_dynamic_allocation(mode, train):
    job = train(mode, f"hdfs:///models/dynamic_{mode}", dynamic=True)
    assert job.auc > 0.85
    first_executor = min(event["Timestamp"] for event in job.events("ExecutorAdded"))
    assert job.events("JobStart")[0]["Submission Time"] < first_executor
    (environment, *_) = job.events("EnvironmentUpdate")
    assert environment["Spark Properties"]["spark.dynamicAllocation.enabled"] == "true"


def test_the_workers_run_on_two_nodes(training):
    events = training.events
    (barrier_stage,) = (
        event["Stage Info"]["Stage ID"]
        for event in events("StageCompleted")
        if any(rdd["Barrier"] for rdd in event["Stage Info"]["RDD Info"])
    )
    node_of = {
        event["Executor ID"]: event["Executor Info"]["Attributes"]["NM_PORT"]
        for event in events("ExecutorAdded")
    }
    tasks = [event for event in events("TaskEnd") if event["Stage ID"] == barrier_stage]
    assert len({node_of[task["Task Info"]["Executor ID"]] for task in tasks}) == 2


@pytest.mark.usefixtures("training")
def test_a_second_job_writes_native_scores_to_hive(mode, submit, bundle, download):
    model, table = f"hdfs:///models/{mode}", f"scores_{mode}"
    job = submit(mode, *bundle, EXAMPLES / "hive_score.py", model, table)
    assert f"{table} has 3333 rows" in job.printed
    warehouse = download("/warehouse")
    assert_native_scores(download(model), warehouse / "flights", warehouse / table)


def test_a_wrong_jar_is_explained_to_whoever_submitted(mode, submit, make_bundle, tmp_path):
    for_spark_4 = make_bundle(tmp_path, "--spark", "4.0.1")
    job = submit(mode, *for_spark_4, EXAMPLES / "hive_train.py", "unused", succeeds=False)
    assert re.search(r"Scala 2\.13.*xgboost4j-spark_2\.12", job.stdout)
    assert "scala.Product$class" not in job.stdout


def test_executors_need_no_python(submit, bundle):
    script = Path(__file__).with_name("job_without_python.py")
    flags = ["--conf=spark.pyspark.python=/no/python", "--executor-cores=2"]
    job = submit("client", *bundle, *flags, script)
    # The two slots of one executor have become a worker, by stage-level scheduling.
    assert "workers x threads 1 x 2" in job.printed
    assert float(re.search(r"^accuracy (.+)", job.printed, re.MULTILINE)[1]) > 0.75
    assert re.search(r'A Python task failed: .*Cannot run program "/no/python"', job.printed)
