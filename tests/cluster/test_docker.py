"""The Hive examples on the official Spark image, where a Docker engine runs."""

import shlex

import docker
import pytest
from native_scores import assert_native_scores
from testcontainers.core.container import DockerContainer

from scripts.cluster.config import REPOSITORY

SPARK = "3.5.10"
IMAGE = f"apache/spark:{SPARK}-scala2.12-java17-python3-ubuntu"


@pytest.fixture(autouse=True)
def docker_engine():
    try:
        docker.from_env().ping()
    except docker.errors.DockerException as error:
        pytest.skip(f"no Docker engine answers: {error}")


@pytest.mark.timeout(900)  # The first run pulls the image.
def test_the_examples_run_on_the_official_image(make_bundle, tmp_path):
    flags = shlex.join(make_bundle(tmp_path, "--spark", SPARK))
    submit = f"/opt/spark/bin/spark-submit --master 'local[2]' {flags}"
    script = f"""
        set -e
        cd {tmp_path}
        # The test's user must be able to delete what root writes here.
        trap 'chmod -R a+rwX .' EXIT
        apt-get update && apt-get install -y libgomp1 python3-numpy
        {submit} /examples/hive_fill.py
        {submit} /examples/hive_train.py model
        {submit} /examples/hive_score.py model scores
    """
    container = (
        DockerContainer(IMAGE, command="sleep infinity", user="root")
        .with_volume_mapping(str(tmp_path), str(tmp_path), "rw")
        .with_volume_mapping(str(REPOSITORY / "examples"), "/examples")
    )
    with container:
        status, output = container.exec(["bash", "-c", script])
    assert status == 0, output.decode()[-5000:]

    warehouse = tmp_path / "spark-warehouse"
    assert_native_scores(tmp_path / "model", warehouse / "flights", warehouse / "scores")
