"""Pipelines, tuning, and saving and loading."""

import gc
import json
import pickle
import random

import numpy as np
import pytest
from pyspark.ml import Pipeline
from pyspark.ml.classification import OneVsRest
from pyspark.ml.evaluation import BinaryClassificationEvaluator, RegressionEvaluator
from pyspark.ml.feature import VectorAssembler
from pyspark.ml.tuning import CrossValidator, ParamGridBuilder, TrainValidationSplit
from samples import COLUMNS, ROOT, close, outputs, run_python

import sparkxgb
from sparkxgb import (
    XGBoostClassificationModel,
    XGBoostClassifier,
    XGBoostRanker,
    XGBoostRegressionModel,
    XGBoostRegressor,
)
from sparkxgb._jvm.files import Path
from sparkxgb.engine import loaders
from sparkxgb.storage.contents import FORMAT
from sparkxgb.training import grid as grids

pytestmark = pytest.mark.usefixtures("clean")
ESTIMATORS = {
    "classifier": lambda: XGBoostClassifier(label_col="multi"),
    "regressor": lambda: XGBoostRegressor(label_col="real"),
    "ranker": lambda: XGBoostRanker(label_col="multi", qid_col="query"),
}


def values(instance):
    return json.dumps(
        {param.name: value for param, value in instance.extractParamMap().items()}, sort_keys=True
    )


@pytest.fixture(scope="module")
def model(sample):
    return XGBoostRegressor(features_col=COLUMNS, label_col="real", n_estimators=2).fit(sample.df)


@pytest.mark.contract
@pytest.mark.parametrize("kind", ESTIMATORS)
def test_estimators_and_models_save_alone_and_in_a_pipeline(sample, tmp_path, kind):
    estimator = ESTIMATORS[kind]().setParams(
        numRound=2, missing=-999, monotone_constraints={"a": 1}
    )
    assembler = VectorAssembler(inputCols=COLUMNS, outputCol="features", handleInvalid="keep")
    Pipeline(stages=[assembler, estimator]).save(str(tmp_path / "pipeline"))
    pipeline = Pipeline.load(str(tmp_path / "pipeline"))
    again = pipeline.getStages()[1]
    assert (type(again), again.uid, values(again)) == (
        type(estimator),
        estimator.uid,
        values(estimator),
    )

    fitted = pipeline.fit(sample.df)
    fitted.save(str(tmp_path / "fitted"))
    original, expected = fitted.stages[1], outputs(fitted.transform(sample.df), "prediction")
    loaded = sparkxgb.load(tmp_path / "fitted")
    np.testing.assert_array_equal(outputs(loaded.transform(sample.df), "prediction"), expected)
    for twin in (loaded.stages[1], original.copy(), pickle.loads(pickle.dumps(original))):
        assert (twin.uid, values(twin), repr(twin)) == (
            estimator.uid,
            values(original),
            repr(original),
        )
        assert twin.training_summary == original.training_summary
        assert twin.get_feature_importances("gain") == original.get_feature_importances("gain")


@pytest.fixture
def counted(monkeypatch):
    calls = {"prepare": 0, "train": 0}

    def count(module, name):
        real = getattr(module, name)

        def counting(*args):
            calls[name] += 1
            return real(*args)

        monkeypatch.setattr(module, name, counting)

    count(grids, "prepare")
    count(loaders, "train")
    return calls


@pytest.mark.parametrize(
    ("params", "runs"),
    [
        ({"subsample": 0.7}, 2),
        ({"validation_indicator_col": "held", "early_stopping_rounds": 2}, 2),
        ({"booster": "dart", "rate_drop": 0.5}, 4),
    ],
)
def test_a_grid_shares_its_work_and_equals_separate_fits(sample, counted, params, runs):
    estimator = XGBoostRegressor(features_col="dense", label_col="real", **params)
    grid = (
        ParamGridBuilder()
        .addGrid(estimator.numRound, [2, 30])
        .addGrid(estimator.maxDepth, [1, 4])
        .build()
    )
    models = estimator.fit(sample.df, grid)
    assert counted == {"prepare": 1, "train": runs}
    for shared, param_map in zip(models, grid):
        alone = estimator.fit(sample.df, param_map)
        assert shared._booster.trees == alone._booster.trees
        assert (shared.training_summary, shared.best_iteration) == (
            alone.training_summary,
            alone.best_iteration,
        )
        assert values(shared) == values(alone)


def test_a_grid_frees_its_rows_when_it_fails_or_is_dropped(spark, sample):
    estimator = XGBoostRegressor(features_col="dense", label_col="real", n_estimators=1)
    grid = (
        ParamGridBuilder()
        .addGrid(estimator.objective, ["reg:squarederror", "reg:gamma", "reg:pseudohubererror"])
        .build()
    )
    before = spark._jsc.getPersistentRDDs().size()
    models = estimator.fitMultiple(sample.df, grid)
    next(models)
    assert spark._jsc.getPersistentRDDs().size() == before + 1
    with pytest.raises(ValueError, match="reg:gamma"):
        next(models)
    assert spark._jsc.getPersistentRDDs().size() == before
    assert next(models)[1].getObjective() == "reg:pseudohubererror"
    next(estimator.fitMultiple(sample.df, grid))
    gc.collect()


@pytest.mark.slow
def test_meta_estimators_load_in_a_fresh_process_with_the_stock_loaders(sample, tmp_path):
    df = sample.df.select("id", "dense", "real", "binary", "multi", "held", "weight")
    common = {"features_col": "dense", "n_estimators": 3}
    classifier = XGBoostClassifier(
        label_col="binary", validation_indicator_col="held", early_stopping_rounds=2, **common
    )
    regressor = XGBoostRegressor(label_col="real", **common)
    estimators = {
        "tuning.CrossValidator": CrossValidator(
            estimator=classifier,
            estimatorParamMaps=ParamGridBuilder()
            .addGrid(classifier.eta, [0.0, 0.3])
            .addGrid(classifier.numRound, [2, 9])
            .build(),
            evaluator=BinaryClassificationEvaluator(labelCol="binary"),
            numFolds=2,
            parallelism=3,
            seed=1,
        ),
        "tuning.TrainValidationSplit": TrainValidationSplit(
            estimator=Pipeline(stages=[regressor]),
            estimatorParamMaps=ParamGridBuilder()
            .addGrid(regressor.learning_rate, [0.0, 0.3])
            .build(),
            evaluator=RegressionEvaluator(labelCol="real"),
            seed=1,
        ),
        "classification.OneVsRest": OneVsRest(
            classifier=XGBoostClassifier(n_estimators=3),
            featuresCol="dense",
            labelCol="multi",
            weightCol="weight",
        ),
    }
    expected = {}
    for name, estimator in estimators.items():
        estimator.save(str(tmp_path / name))
        fitted = estimator.fit(df)
        fitted.save(str(tmp_path / f"{name}Model"))
        expected[name] = outputs(fitted.transform(df), "prediction").tolist()
        best = getattr(fitted, "bestModel", None)
        if best:
            assert getattr(best, "stages", [best])[0].getEta() == 0.3
    assert (np.array(expected["classification.OneVsRest"]) == sample.y["multi"]).mean() > 0.7
    df.write.parquet(str(tmp_path / "rows"))
    program = """
        import json, pydoc, sys
        from pyspark.sql import SparkSession
        folder, *names = sys.argv[1:]
        df = SparkSession.builder.master("local[2]").getOrCreate().read.parquet(f"{folder}/rows")
        found = {}
        for name in names:
            assert pydoc.locate(f"pyspark.ml.{name}").load(f"{folder}/{name}")
            model = pydoc.locate(f"pyspark.ml.{name}Model").load(f"{folder}/{name}Model")
            found[name] = [row.prediction for row in model.transform(df).orderBy("id").collect()]
        print(json.dumps(found))
    """
    assert run_python(program, tmp_path, *estimators) == expected


def test_a_model_of_counts_that_are_all_zero_loads(sample, tmp_path):
    df = sample.df.where("count = 0")
    estimator = XGBoostRegressor(features_col="dense", label_col="count", objective="count:poisson")
    estimator.setNumRound(1).fit(df).save(tmp_path / "model")
    close(outputs(sparkxgb.load(tmp_path / "model").transform(df), "prediction"), 0)


def test_the_wrong_class_names_the_right_one(model, tmp_path):
    model.save(tmp_path / "model")
    for wrong in (XGBoostClassificationModel, XGBoostRegressor):
        with pytest.raises(TypeError, match=r"Load it with XGBoostRegressionModel\.load"):
            wrong.load(tmp_path / "model")


@pytest.mark.parametrize(
    ("method", "failing_call"), [("write", 1), ("write", 3), ("move", 1), ("move", 2)]
)
def test_a_failed_save_leaves_the_old_model(model, tmp_path, monkeypatch, method, failing_call):
    model.save(tmp_path / "model")
    with pytest.raises(FileExistsError, match=r"overwrite\(\)"):
        model.save(tmp_path / "model")
    calls, real = [], getattr(Path, method)

    def failing(*args):
        calls.append(args)
        if len(calls) == failing_call:
            raise OSError("disk full")
        return real(*args)

    monkeypatch.setattr(Path, method, failing)
    newer = model.copy().setPredictionCol("newer")
    with pytest.raises(OSError, match="disk full"):
        newer.write().overwrite().save(tmp_path / "model")
    assert sparkxgb.load(tmp_path / "model").getPredictionCol() == "prediction"
    newer.write().overwrite().save(tmp_path / "model")
    assert sparkxgb.load(tmp_path / "model").getPredictionCol() == "newer"
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


def rewrite(file, data):
    file.write_bytes(data)
    file.with_name(f".{file.name}.crc").unlink(missing_ok=True)


def test_a_damaged_or_foreign_folder_is_refused(model, tmp_path, monkeypatch):
    folder = tmp_path / "model"
    with pytest.raises(FileNotFoundError, match="does not exist"):
        sparkxgb.load(folder)
    with pytest.raises(FileNotFoundError, match="has no metadata/part"):
        XGBoostRegressionModel.load(tmp_path)
    model.save(folder)
    booster, metadata = folder / "model/part-00000", folder / "metadata/part-00000"
    whole, saved = booster.read_bytes(), json.loads(metadata.read_bytes())
    booster.write_bytes(whole[:-200])
    with pytest.raises(OSError, match="copy or save it again"):
        sparkxgb.load(folder)
    rewrite(booster, whole[:-200])
    with pytest.raises(ValueError, match="model is not a whole XGBoost model"):
        sparkxgb.load(folder)
    rewrite(booster, whole)

    (tmp_path / "planted.py").write_text("raise SystemExit('the folder ran code')")
    monkeypatch.syspath_prepend(tmp_path)
    for change, message in [
        ({"class": "planted.Model"}, "planted.Model, which sparkxgb.load cannot open"),
        ({"class": "os.system"}, "cannot open"),
        ({"sparkxgbFormat": 99}, f"is in format 99, and this sparkxgb reads up to {FORMAT}"),
        ({"paramMap": {"max_depth": "deep"}}, "damaged.*max_depth must be"),
        ({"paramMap": {"save": 1}}, "damaged"),
        ({"trainingSummary": [1]}, "damaged"),
    ]:
        rewrite(metadata, json.dumps({**saved, **change}).encode())
        with pytest.raises(ValueError, match=message):
            sparkxgb.load(folder)


def test_damaged_metadata_is_refused_or_loads(sample, model, tmp_path):
    model.save(tmp_path / "model")
    file, rng, refused = tmp_path / "model/metadata/part-00000", random.Random(2), 0
    saved = json.loads(file.read_bytes())
    for _ in range(40):
        changed = json.loads(json.dumps(saved))
        part = rng.choice([changed, changed["paramMap"], changed["defaultParamMap"]])
        part[rng.choice(sorted(part))] = rng.choice(
            [None, -1, "", [], {}, [[]], {"": {}}, 1e400, True]
        )
        rewrite(file, json.dumps(changed).encode()[: rng.choice([None, None, None, 50])])
        try:
            loaded = sparkxgb.load(tmp_path / "model")
        except ValueError:
            refused += 1
        else:
            close(loaded.featureImportances, model.featureImportances)
    assert 20 < refused < 40


@pytest.mark.contract
@pytest.mark.parametrize(
    "folder", sorted((ROOT / "tests/saved").glob("format-*")), ids=lambda path: path.name
)
def test_a_model_of_every_released_format_still_scores(sample, folder):
    model = XGBoostClassificationModel.load(folder)
    expected = json.loads((folder / "probabilities.json").read_text())
    close(outputs(model.transform(sample.df.where("id < 8")), "probability"), expected)
    assert (model.getMissing(), model.getMaxDepth(), model.best_iteration) == (-999, 2, 2)
    assert len(model.training_summary.validation_objective_history["mlogloss"]) == 3
    assert set(model.get_feature_importances()) <= set(COLUMNS)
