"""GPU requests. The tests with the real GPU jar run one way with a GPU, and another without."""

import shutil

import pyspark
import pytest
from samples import run_python

from sparkxgb import XGBoostRegressor

HAS_GPU = shutil.which("nvidia-smi") is not None
gpu_jar = pytest.mark.skipif(pyspark.__version__ >= "4", reason="no GPU jar is tried with Spark 4")


@pytest.mark.parametrize(
    "params",
    [{"device": "cuda"}, {"device": "gpu"}, {"use_gpu": True}, {"tree_method": "gpu_hist"}],
)
def test_a_gpu_request_on_the_cpu_jar_is_refused(sample, params):
    with pytest.raises(RuntimeError, match="GPU"):
        XGBoostRegressor(features_col="dense", label_col="real", **params).fit(sample.df)


START = """
    import json, sys, sparkxgb
    from pyspark.sql import SparkSession
    spark = sparkxgb.configure(SparkSession.builder.master("local[2]"), gpu=True).getOrCreate()
    df = spark.range(0, 3000, 1, 2).selectExpr("id", "sin(id) a", "id % 3 b", "id % 3 label")
    estimator = sparkxgb.XGBoostClassifier(features_col=["a", "b"], n_estimators=5)
    def refusal(**params):
        try:
            estimator.copy().setParams(**params).fit(df)
        except RuntimeError as error:
            return str(error)
"""


@gpu_jar
@pytest.mark.slow
@pytest.mark.skipif(HAS_GPU, reason="this machine has a GPU")
def test_without_a_gpu_the_gpu_jar_refuses_and_still_trains_on_the_cpu():
    program = """
    message = refusal(device="cuda")
    right = estimator.fit(df).transform(df).where("prediction = label").count()
    print(json.dumps([message, right]))
    """
    message, right = run_python(START + program)
    assert "XGBoost finds none on this machine" in message
    assert right == 3000


@gpu_jar
@pytest.mark.slow
@pytest.mark.skipif(not HAS_GPU, reason="needs an NVIDIA GPU")
def test_a_model_trained_on_a_gpu_scores_with_the_cpu_jar(tmp_path):
    program = """
    # Only a GPU has this updater, so the fit cannot have fallen back to the CPU.
    model = estimator.setParams(device="cuda", updater="grow_gpu_hist").fit(df)
    model.save(sys.argv[1])
    print(json.dumps([row.probability[0] for row in model.transform(df).collect()]))
    """
    on_cpu = """
    model = sparkxgb.load(sys.argv[1])
    print(json.dumps([row.probability[0] for row in model.transform(df).collect()]))
    """
    expected = run_python(START + program, tmp_path / "model")
    assert min(expected[::3]) > 0.8
    assert run_python(
        START.replace("gpu=True", "gpu=False") + on_cpu, tmp_path / "model"
    ) == pytest.approx(expected)
