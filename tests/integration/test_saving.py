"""Whatever saves, loads; and folders of other libraries open with none of their code run."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from oracle import versions, xgboost_of
from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.classification import LogisticRegression, OneVsRest, OneVsRestModel
from pyspark.ml.evaluation import MulticlassClassificationEvaluator
from pyspark.ml.linalg import DenseVector, SparseVector
from pyspark.ml.tuning import (
    CrossValidator,
    CrossValidatorModel,
    TrainValidationSplit,
    TrainValidationSplitModel,
)
from samples import ROOT, close, frame, outputs, run_python, train

import sparkxgb
from sparkxgb import XGBoostRegressionModel, XGBoostRegressor
from sparkxgb._jvm.files import Path
from sparkxgb.booster import OBJECTIVES, read, write

pytestmark = pytest.mark.usefixtures("clean")
SCALA = sorted((ROOT / "tests/saved/scala").glob("[0-9]*"))
PLAIN = [name for name in OBJECTIVES if name.startswith(("reg", "count", "binary"))]
LEVELS = {"quantile_alpha": 0.5, "expectile_alpha": 0.5}


def odd_labels(rng, count):
    return rng.choice([[0, 0], [1, 1], [0, 1], [1e-30, 1e-30], [1e9, 1]])[np.arange(count) % 2]


@pytest.mark.parametrize("version", versions())
def test_whatever_xgboost_trains_is_read_and_written_back(version):
    native, rng, trained = xgboost_of(version), np.random.default_rng(0), 0
    x = np.arange(8.0)[:, None]
    for objective in rng.choice(PLAIN, 60):
        params = {"objective": objective, **LEVELS}
        try:
            booster = train(native, params, native.DMatrix(x, odd_labels(rng, 8)), 2)
        except ValueError:
            continue
        expected = booster.predict(native.DMatrix(x))
        if np.isfinite(expected).all():
            trained += 1
            text = write(read(write(read(bytes(booster.save_raw("json"))))))
            close(native.Booster(model_file=bytearray(text)).predict(native.DMatrix(x)), expected)
    assert trained > 30


def test_whatever_a_fit_saves_loads(spark, jar, tmp_path):
    rng = np.random.default_rng(1)
    known = [name for name in PLAIN if OBJECTIVES[name].since <= jar]
    cases = [("reg:logistic", 0), ("reg:logistic", 1), ("reg:tweedie", 0)]
    cases += [(name, rng.choice([1, 1e-30])) for name in rng.choice(known, 5, replace=False)]
    for at, (objective, label) in enumerate(cases):
        df = spark.range(0, 8, 1, 1).selectExpr("id", f"{label}d as label")
        levels = {name: 0.5 for name in LEVELS if name.removesuffix("_alpha") in objective}
        model = XGBoostRegressor(
            features_col=["id"], objective=objective, numRound=2, **levels
        ).fit(df)
        model.save(tmp_path / str(at))
        assert sparkxgb.load(tmp_path / str(at)).predict([3]) == model.predict([3]) < np.inf


@pytest.fixture
def model(sample, native):
    return XGBoostRegressionModel.from_booster(train(native, {}, sample.matrix(native, "real"), 1))


def test_an_empty_folder_is_filled_and_keeps_its_permissions(model, tmp_path):
    (folder := tmp_path / "private").mkdir(0o700)
    model.save(folder)
    assert sparkxgb.load(folder).uid == model.uid
    assert sorted(path.name for path in folder.iterdir()) == ["metadata", "model"]
    assert folder.stat().st_mode & 0o777 == 0o700
    with pytest.raises(FileExistsError):
        model.save(folder)


@pytest.mark.contract
@pytest.mark.parametrize("exists", [False, True])
def test_of_two_saves_at_once_one_fails(model, tmp_path, monkeypatch, exists):
    target, both = tmp_path / "model", threading.Barrier(2, timeout=30)
    if exists:
        target.mkdir()
    real, waited = Path.write, set()

    def write_together(path, data):
        if threading.get_ident() not in waited:
            waited.add(threading.get_ident())
            both.wait()
        real(path, data)

    monkeypatch.setattr(Path, "write", write_together)
    with ThreadPoolExecutor(2) as pool:
        saves = {n: pool.submit(model.copy().setPredictionCol(n).save, target) for n in "ab"}
    (winner,) = [name for name, save in saves.items() if not save.exception()]
    assert {type(save.exception()) for save in saves.values()} == {type(None), FileExistsError}
    assert sparkxgb.load(target).getPredictionCol() == winner
    assert sorted(p.name for p in tmp_path.rglob("*") if p.is_dir()) == [
        "metadata",
        "model",
        "model",
    ]


@pytest.mark.contract
@pytest.mark.parametrize("folder", SCALA, ids=lambda path: path.name)
def test_folders_of_old_scala_jars_give_their_scores(spark, folder, caplog):
    for name, column in (
        ("binary", "probability"),
        ("multi", "probability"),
        ("counts", "prediction"),
    ):
        expected = json.loads((folder / name / "scores.json").read_text())
        df = frame(spark, {"features": [DenseVector(row) for row in expected["rows"]]}, 1)
        model = sparkxgb.load(folder / name)
        assert ("The Scala jar ignores that column" in caplog.text) == (name == "counts")
        close(outputs(model.setBaseMarginCol(None).transform(df), column), expected["scores"])


def test_sparse_rows_are_refused_where_scala_took_absent_entries_as_missing(spark, tmp_path):
    sparkxgb.load(SCALA[-1] / "binary").save(tmp_path / "ours")
    model, row = sparkxgb.load(tmp_path / "ours"), SparseVector(3, {1: 2.0})
    message = "took an absent entry as missing, as it did -999"
    with pytest.raises(ValueError, match=message):
        model.predict(row)
    with pytest.raises(Exception, match=message):
        model.transform(frame(spark, {"features": [row]}, 1)).collect()


@pytest.mark.slow
def test_validators_and_one_vs_rest_of_xgboost_spark_load_with_no_code_run(spark, sample, tmp_path):
    import xgboost.spark

    df = sample.df.selectExpr("id", "dense as features", "binary as label")
    estimator = xgboost.spark.SparkXGBClassifier(n_estimators=2)
    model = estimator.fit(df)
    estimator.setParams(callbacks=[], xgb_model=model.get_booster())
    rest = OneVsRestModel([model, model])._set(classifier=estimator)
    tuning = {
        "estimator": Pipeline(stages=[OneVsRest(classifier=estimator)]),
        "estimatorParamMaps": [{estimator.max_depth: 2}],
        "evaluator": MulticlassClassificationEvaluator(),
    }
    split = TrainValidationSplitModel(model, [0.5], [model])._set(**tuning)
    folds = CrossValidatorModel(PipelineModel([rest]), [0.25], [[split]] * 2)
    PipelineModel([folds._set(**tuning, numFolds=2)]).save(str(tmp_path / "model"))
    df.write.parquet(str(tmp_path / "rows"))
    program = """
        import json, sys, sparkxgb
        sys.modules["xgboost"] = None
        (folds,) = sparkxgb.load(f"{sys.argv[1]}/model").stages
        split, (rest,) = folds.subModels[1][0], folds.bestModel.stages
        estimator = folds.getEstimator().getStages()[0].getClassifier()
        rows = sparkxgb.resolver.active_session().read.parquet(f"{sys.argv[1]}/rows")
        parts = [*rest.models, *split.subModels, estimator, rest.getClassifier()]
        folds.save(f"{sys.argv[1]}/again")
        print(json.dumps([
            {type(part).__module__.split(".")[0] for part in parts} == {"sparkxgb"},
            [folds.avgMetrics, split.validationMetrics, folds.getNumFolds()],
            estimator.copy(folds.getEstimatorParamMaps()[0]).getMaxDepth(),
            [estimator.getXgbModel().numFeatures, estimator.getNumRound()],
            [row.probability[1] for row in split.transform(rows).orderBy("id").collect()],
        ]))
    """
    *found, probabilities = run_python(program, tmp_path)
    assert found == [True, [[0.25], [0.5], 2], 2, [5, 2]]
    close(probabilities, outputs(model.transform(df), "probability")[:, 1])
    again = sparkxgb.load(tmp_path / "again").subModels[0][0]
    close(outputs(again.transform(df), "probability")[:, 1], probabilities)


@pytest.mark.parametrize("cls", [CrossValidator, TrainValidationSplit])
def test_a_validator_that_the_jvm_saved_loads_as_pyspark_loads_it(tmp_path, cls):
    inner = LogisticRegression()
    rest = OneVsRest(classifier=inner, labelCol="y")
    grid = [
        {inner.regParam: 0.5, inner.family: "binomial"},
        {rest.classifier: LogisticRegression()},
    ]
    evaluator = MulticlassClassificationEvaluator(metricName="accuracy")
    cls(estimator=rest, estimatorParamMaps=grid, evaluator=evaluator, seed=3).save(
        str(tmp_path / "v")
    )

    def described(validator):
        first, second = validator.getEstimatorParamMaps()
        return [
            validator.uid,
            validator.getSeed(),
            validator.getEstimator().getLabelCol(),
            validator.getEvaluator().getMetricName(),
            first,
            [each.uid for each in second.values()],
        ]

    assert described(sparkxgb.load(tmp_path / "v")) == described(cls.load(str(tmp_path / "v")))
