import pytest

from sparkxgb.cluster import gpus
from sparkxgb.engine.capabilities import Capabilities
from sparkxgb.versions import parse_version

EXECUTOR, TASK = "spark.executor.resource.gpu.amount", "spark.task.resource.gpu.amount"
STANDALONE = {
    "spark.master": "spark://example.com:7077",
    "spark.executor.cores": "8",
    EXECUTOR: "1",
}


def on(spark):
    return Capabilities((3, 4), parse_version(spark))


@pytest.mark.parametrize(
    ("conf", "version", "message"),
    [
        ({"spark.master": "yarn"}, "3.5.1", "executors have no GPU"),
        ({"spark.master": "yarn", EXECUTOR: "1"}, "3.5.1", "whole GPU.*amount=None"),
        ({**STANDALONE, "spark.master": "yarn", TASK: "0.25"}, "3.5.1", r"amount=0\.25"),
        ({**STANDALONE, TASK: "0.25"}, "3.3.2", "whole GPU"),
        ({**STANDALONE, TASK: "0.25", EXECUTOR: "2"}, "3.5.1", "whole GPU"),
        ({**STANDALONE, TASK: "0.5", "spark.executor.cores": "1"}, "3.5.1", "whole GPU"),
    ],
)
def test_workers_that_would_share_a_gpu_or_have_none_are_refused(conf, version, message):
    with pytest.raises(RuntimeError, match=message):
        gpus.check_resources(conf, on(version))


@pytest.mark.parametrize(
    ("conf", "displaced"),
    [
        ({"spark.master": "yarn", EXECUTOR: "2", TASK: "1"}, 1),
        ({**STANDALONE, TASK: "0.25"}, 4),
        (STANDALONE, 8),
    ],
)
def test_a_worker_with_a_whole_gpu_displaces_its_executors_tasks(conf, displaced):
    gpus.check_resources(conf, on("3.5.1"))
    assert gpus.tasks_per_worker(conf, on("3.5.1")) == displaced
