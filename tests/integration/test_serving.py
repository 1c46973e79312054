"""MLflow, Spark Connect and a notebook, each in a process of its own."""

import json
import subprocess
import sys
import textwrap
import venv

import pyspark
import pytest
from pyspark.ml import Pipeline
from pyspark.ml.feature import VectorAssembler
from samples import ROOT, close, outputs, run_python

import sparkxgb
from sparkxgb import XGBoostClassifier


@pytest.fixture
def mlflow(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/mlflow.db")
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setenv("MLFLOW_DFS_TMP", str(tmp_path / "dfs"))
    monkeypatch.chdir(tmp_path)
    # As if this package were installed, which is when MLflow would infer it as a requirement.
    installed = tmp_path / "site" / "sparkxgb_jvm-0.1.0.dist-info"
    installed.mkdir(parents=True)
    (installed / "METADATA").write_text("Name: sparkxgb-jvm\nVersion: 0.1.0\n")
    (installed / "top_level.txt").write_text("sparkxgb\n")
    monkeypatch.syspath_prepend(installed.parent)
    import mlflow

    mlflow.set_tracking_uri(f"sqlite:///{tmp_path}/mlflow.db")
    return mlflow


@pytest.fixture
def worded(sample, needs):
    needs(3, 0)
    return sample.df.selectExpr(
        "id", "a", "count", "held", "multi", "if(id % 7 = 0, null, string(multi + id % 2)) as word"
    )


@pytest.fixture
def model(worded):
    estimator = XGBoostClassifier(
        features_col=["a", "count", "word"], label_col="multi", n_estimators=4
    )
    return estimator.setParams(
        validation_indicator_col="held", eval_metric=["merror", "mlogloss"], huber_slope=2
    ).fit(worded)


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_a_logged_model_serves_from_its_requirements_alone(mlflow, model, worded, tmp_path):
    info = sparkxgb.mlflow.log_model(model, "model", input_example=worded)
    client, summary = mlflow.MlflowClient(), model.training_summary
    run = client.get_run(info.run_id).data
    assert (
        run.params.items()
        >= {"objective": "multi:softprob", "max_depth": "6", "n_estimators": "4"}.items()
    )
    assert "huber_slope" not in run.params
    history = client.get_metric_history(info.run_id, "validation_mlogloss")
    assert [(m.step, m.value) for m in history] == list(
        enumerate(summary.validation_objective_history["mlogloss"])
    )
    assert run.metrics["train_merror"] == summary.train_metrics["merror"]
    assert info.signature.inputs.input_names() == ["a", "count", "word"]
    assert info.signature.outputs.input_names() == ["prediction", "probability"]

    folder = mlflow.artifacts.download_artifacts(info.model_uri, dst_path=str(tmp_path / "logged"))
    venv.create(tmp_path / "env", with_pip=True)
    python, requirements = tmp_path / "env/bin/python", f"{folder}/requirements.txt"
    subprocess.run(
        [python, "-m", "pip", "install", "-q", "--no-compile", "-r", requirements], check=True
    )
    program = """
        import importlib.util, json, sys, mlflow, pandas
        from mlflow.pyfunc.scoring_server import invocations
        assert not any(map(importlib.util.find_spec, ["pyspark", "sparkxgb"]))
        model, rows = mlflow.pyfunc.load_model(sys.argv[1]), json.loads(sys.argv[2])
        def served(rows):
            request = json.dumps({"dataframe_records": rows})
            schema = model.metadata.get_input_schema()
            answer = invocations(request, "application/json", model, schema)
            return json.loads(answer.response)["predictions"]
        as_nan = pandas.DataFrame(rows[:1]).astype({"word": float})
        frames = [pandas.DataFrame(rows), as_nan]
        direct = [model.predict(frame).to_dict("records") for frame in frames]
        print(json.dumps([served(rows), served(rows[:1]), *direct]))
    """
    rows = [row.asDict() for row in worded.select("a", "count", "word").head(20)]
    assert rows[0]["word"] is None
    command = [python, "-I", "-c", textwrap.dedent(program), folder, json.dumps(rows)]
    answers = json.loads(
        subprocess.check_output(
            command, env={"PATH": "", "MLFLOW_DISABLE_TELEMETRY": "true"}
        ).splitlines()[-1]
    )
    expected = outputs(model.transform(worded), "prediction", "probability")
    for answer, count in zip(answers, [20, 1, 20, 1]):
        for name, values in zip(["prediction", "probability"], expected):
            close([row[name] for row in answer], values[:count])


@pytest.mark.slow
def test_a_whole_pipeline_is_logged_as_the_docs_say(mlflow, sample, tmp_path):
    df = sample.df.select("id", "weight", "offset", "real", "multi")
    assembler = VectorAssembler(inputCols=["weight", "offset", "real"], outputCol="features")
    model = Pipeline(stages=[assembler, XGBoostClassifier(label_col="multi", numRound=3)]).fit(df)
    with pytest.raises(TypeError, match="A Pipeline needs Spark"):
        sparkxgb.mlflow.log_model(model)
    documented = (
        (ROOT / "docs/serving.md").read_text().partition("### A whole Pipeline")[2].split("```")[1]
    )
    names = {"mlflow": mlflow, "sparkxgb": sparkxgb, "pyspark": pyspark, "pipeline_model": model}
    with mlflow.start_run():
        exec(documented.partition("\n")[2], names)
    (requirements,) = tmp_path.rglob("requirements.txt")
    assert "pyspark" in requirements.read_text()
    assert "sparkxgb" not in requirements.read_text()
    df.toPandas().to_csv(tmp_path / "rows.csv")
    expected = outputs(model.transform(df), "prediction").tolist()
    start = "import json, sys, mlflow, pandas; rows = pandas.read_csv('rows.csv'); "
    pyfunc = "print(json.dumps(list(mlflow.pyfunc.load_model(sys.argv[1]).predict(rows))))"
    # MLflow's load_model needs a running JVM for any Spark model. This one has no XGBoost jar.
    loaded = (
        "from pyspark.sql import SparkSession; "
        "df = SparkSession.builder.getOrCreate().createDataFrame(rows); "
        "model = mlflow.spark.load_model(sys.argv[1]); "
        "print(json.dumps([row.prediction for row in model.transform(df).collect()]))"
    )
    uri = names["info"].model_uri
    assert [run_python(start + end, uri) for end in (pyfunc, loaded)] == [expected] * 2


@pytest.mark.skipif(pyspark.__version__ < "4", reason="pyspark ships a Connect server from 4.0 on")
def test_the_documented_udf_scores_on_spark_connect(model, worded, tmp_path):
    model.save(tmp_path / "model")
    worded.write.parquet(str(tmp_path / "rows"))
    documented = (
        (ROOT / "docs/serving.md").read_text().partition("## Spark Connect")[2].split("```")[1]
    )
    program = """
        import json, sys, sparkxgb
        from pyspark.sql import SparkSession
        builder = SparkSession.builder.remote("local[1]").config("spark.ui.enabled", "false")
        spark = builder.config("spark.connect.grpc.binding.address", "127.0.0.1").getOrCreate()
        path, df = sys.argv[1] + "/model", spark.read.parquet(sys.argv[1] + "/rows")
        try:
            sparkxgb.XGBoostClassifier(features_col=["a"], label_col="multi").fit(df)
        except RuntimeError as error:
            refusal = str(error)
        exec(sys.argv[2])
        scores = [row.probability for row in scored.orderBy("id").collect()]
        print(json.dumps([type(df).__module__, refusal, scores]))
    """
    module, refusal, scores = run_python(program, tmp_path, documented.partition("\n")[2])
    assert ".connect." in module
    assert "sparkxgb.load_local" in refusal
    close(scores, outputs(model.transform(worded), "probability"))


def test_a_fit_prints_few_lines():
    program = """
        import sys, sparkxgb
        from pyspark.ml import Pipeline
        from pyspark.ml.tuning import CrossValidator
        from pyspark.sql import SparkSession
        builder = SparkSession.builder.master("local[2]")
        builder.config("spark.ui.showConsoleProgress", "false")
        builder.config("spark.driver.extraJavaOptions", "-XX:TieredStopAtLevel=1")
        spark = sparkxgb.configure(builder).getOrCreate()
        df = spark.range(500).selectExpr("id % 7 as x", "id % 2 as label")
        estimator = sparkxgb.XGBoostClassifier(features_col=["x"])
        grid = [{estimator.max_depth: depth} for depth in (1, 2, 3)]
        pipeline = Pipeline(stages=[estimator])
        tuning = CrossValidator(estimator=pipeline, estimatorParamMaps=grid, numFolds=2)
        for fit in (
            lambda: estimator.fit(df),
            lambda: estimator.fit(df, grid),
            lambda: tuning.setEvaluator(sparkxgb.XGBoostEvaluator(metric="logloss")).fit(df),
            lambda: estimator.setVerbose(1).fit(df),
        ):
            print("=====", flush=True)
            fit()
    """
    command = [sys.executable, "-c", textwrap.dedent(program)]
    printed = subprocess.check_output(command, stderr=subprocess.STDOUT, text=True, cwd=ROOT)
    alone, grid, tuned, every_round = (part.splitlines() for part in printed.split("=====\n")[1:])
    assert 5 < len(alone) <= 25
    assert 3 <= len(grid) <= 3 * 3
    assert len(tuned) <= 6 * 3 + len(alone)
    assert sum("train-logloss" in line for line in every_round) == 100
