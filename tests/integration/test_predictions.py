"""The contract with native XGBoost. `make test-matrix` runs it on every Spark and jar."""

import itertools
import random

import numpy as np
import pytest
from oracle import versions, xgboost_of
from pyspark.ml.feature import VectorAssembler
from pyspark.ml.linalg import DenseVector
from samples import COLUMNS, FORMS, WORKERS, close, frame, outputs, sparse, train

import sparkxgb
from sparkxgb import XGBoostClassifier, XGBoostRegressionModel, XGBoostRegressor
from sparkxgb.booster import OBJECTIVES

pytestmark = [pytest.mark.contract, pytest.mark.usefixtures("clean")]
# The estimator, the label and the native parameters, by case.
CASES = {
    "binary": (XGBoostClassifier, "binary", {"objective": "binary:logistic"}),
    "logitraw": (XGBoostClassifier, "binary", {"objective": "binary:logitraw"}),
    "hinge": (XGBoostClassifier, "binary", {"objective": "binary:hinge"}),
    "two-class softprob": (
        XGBoostClassifier,
        "binary",
        {"objective": "multi:softprob", "num_class": 2},
    ),
    "softprob": (XGBoostClassifier, "multi", {"objective": "multi:softprob", "num_class": 3}),
    "softmax": (XGBoostClassifier, "multi", {"objective": "multi:softmax", "num_class": 3}),
    "squared": (XGBoostRegressor, "real", {"objective": "reg:squarederror"}),
    "logistic": (XGBoostRegressor, "binary", {"objective": "reg:logistic"}),
    "poisson": (XGBoostRegressor, "count", {"objective": "count:poisson"}),
    "gamma": (XGBoostRegressor, "positive", {"objective": "reg:gamma"}),
    "tweedie": (XGBoostRegressor, "count", {"objective": "reg:tweedie"}),
    "huber": (XGBoostRegressor, "real", {"objective": "reg:pseudohubererror"}),
}
MISSING = [np.nan, 0.0, -999.0]


def combinations():
    """Each objective thrice, and each form with each missing rule at each worker count."""
    rest = list(itertools.product(FORMS, MISSING, WORKERS))
    random.Random(3).shuffle(rest)
    return [(case, *other) for case, other in zip(list(CASES) * 3, itertools.cycle(rest))]


def assert_scores_like(booster, matrix, scored, objective):
    margin, value = booster.predict(matrix, output_margin=True), booster.predict(matrix)
    if "probability" not in scored.columns:
        return close(outputs(scored, "prediction"), value)
    raw, probability, prediction = outputs(scored, "rawPrediction", "probability", "prediction")
    if margin.ndim == 1:
        positive = 1 / (1 + np.exp(-margin)) if objective == "binary:logitraw" else value
        margin, value = np.c_[-margin, margin], np.c_[1 - positive, positive]
    elif objective == "multi:softmax":
        np.testing.assert_array_equal(prediction, value)
        value = np.exp(margin) / np.exp(margin).sum(axis=1, keepdims=True)
    close(raw, margin)
    close(probability, value)
    np.testing.assert_array_equal(prediction, margin.argmax(axis=1))


@pytest.mark.parametrize(("case", "form", "missing", "workers"), combinations())
def test_outputs_equal_native(sample, native, case, form, missing, workers):
    cls, label, params = CASES[case]
    given = {"label_col": label, "weight_col": "weight", "missing": missing, "max_depth": 3}
    model = cls(
        features_col=FORMS[form], n_estimators=4, **given, **params, **WORKERS[workers]
    ).fit(sample.df)
    matrix = sample.matrix(native, label, missing=missing, weight=sample.y["weight"])
    # No feature has more values than bins, so any number of workers grows the same trees.
    oracle = train(native, {**params, "max_depth": 3}, matrix, 4)
    assert_scores_like(oracle, matrix, model.transform(sample.df), params["objective"])


@pytest.mark.parametrize("missing", MISSING)
def test_every_form_of_a_row_trains_and_scores_alike(sample, missing):
    estimator = XGBoostRegressor(label_col="real", n_estimators=3, missing=missing, **WORKERS[3])
    models = [estimator.setFeaturesCol(form).fit(sample.df) for form in FORMS.values()]
    assert all(model._booster.trees == models[0]._booster.trees for model in models)
    scored = sample.df
    for name, form in FORMS.items():
        scored = models[0].setFeaturesCol(form).setPredictionCol(f"by_{name}").transform(scored)
    first, *others = outputs(scored, *(f"by_{name}" for name in FORMS))
    for other in others:
        np.testing.assert_array_equal(other, first)


@pytest.mark.parametrize(
    "params",
    [
        {"booster": "dart", "rate_drop": 0.4, "seed": 3},
        {"booster": "gblinear", "updater": "coord_descent", "alpha": 0.01},
        {"monotone_constraints": "(1,0,-1,0,0)", "interaction_constraints": "[[0,1],[2,3,4]]"},
        {"subsample": 0.6, "colsample_bynode": 0.5, "num_parallel_tree": 2, "seed": 5},
        {"tree_method": "approx", "grow_policy": "lossguide", "max_leaves": 5, "max_bin": 8},
        {"objective": "survival:cox"},
        {"objective": "reg:absoluteerror"},
        {"objective": "reg:quantileerror", "quantile_alpha": 0.8},
        {"objective": "reg:quantileerror", "quantile_alpha": "[0.45,0.5,0.55]"},
        {"objective": "reg:expectileerror", "expectile_alpha": "[0.2,0.5,0.9]"},
    ],
    ids=str,
)
def test_one_worker_equals_native_training(sample, native, needs, tmp_path, params):
    needs(*OBJECTIVES[params.get("objective", "reg:gamma")].since)
    model = XGBoostRegressor(features_col="dense", label_col="positive", numRound=5, **params).fit(
        sample.df
    )
    # The jar always sets weights, and XGBoost finds a weighted quantile by another rule.
    matrix = sample.matrix(native, "positive", weight=np.ones(len(sample.x)))
    expected = train(native, {**params, "nthread": 1}, matrix, 5).predict(matrix)
    model.save(tmp_path / "model")
    model = sparkxgb.load(tmp_path / "model")
    close(outputs(model.transform(sample.df), "prediction"), expected)
    close(model.predict(DenseVector(sample.x[5])), expected[5])


@pytest.mark.parametrize("label", ["binary", "multi"])
def test_the_classifier_infers_its_objective_and_scores_one_vector(sample, native, label):
    model = XGBoostClassifier(features_col="sparse", label_col=label, n_estimators=4).fit(sample.df)
    classes = sample.y[label].max() + 1
    assert (model.numFeatures, model.numClasses) == (5, classes)
    assert model._booster.objective_name == (
        "binary:logistic" if classes == 2 else "multi:softprob"
    )
    names = ("rawPrediction", "probability", "prediction")
    raw, probability, prediction = outputs(model.transform(sample.df), *names)
    for at in range(0, 40, 8):
        vector = sparse(sample.x[at])
        close(model.predictRaw(vector), raw[at])
        close(model.predictProbability(vector), probability[at])
        assert model.predict(vector) == prediction[at]
    assert model.nativeBooster.getNumFeature() == 5

    thresholds = [0.1, 0.6, 0.3][:classes]
    model.setThresholds(thresholds).setRawPredictionCol("").setProbabilityCol("")
    scored = model.transform(sample.df)
    expected = (probability / thresholds).argmax(axis=1)
    assert scored.columns == [*sample.df.columns, "prediction"]
    assert (expected != prediction).any()
    np.testing.assert_array_equal(outputs(scored, "prediction"), expected)
    assert [model.predict(row) for row in sample.x[:10]] == expected[:10].tolist()


def test_input_columns_come_through_unchanged(spark, sample, route):
    extras = [
        "timestamp'1500-01-01 00:00:01.5' as old",
        "date'1582-10-10' as day",
        "map('k', array(1, null)) as nested",
        "cast(id / 7 as decimal(38, 18)) as money",
        "binary('x') as bytes",
        "null as nothing",
        "'名前' as `a.b c`",
    ]
    df = VectorAssembler(inputCols=["weight", "offset"], outputCol="features").transform(sample.df)
    df = df.selectExpr("*", *extras)
    scored = XGBoostRegressor(label_col="real", n_estimators=2).fit(df).transform(df)
    assert scored.schema.fields[:-1] == df.schema.fields
    assert scored.drop("prediction").toJSON().collect() == df.toJSON().collect()
    # The input's own column objects still resolve.
    assert scored.where(df.id < 5).select(df["weight"], "prediction").count() == 5
    assert scored.join(df, "id").count() == len(sample.x)


def test_data_as_users_hold_it_equals_clean_data(spark):
    rng = np.random.default_rng(0)
    whole, cents, flag = rng.integers(0, 9, 200), rng.integers(0, 999, 200), rng.random(200) < 0.5
    label = (whole > 4) ^ flag
    tidy = frame(spark, {"w": whole * 1.0, "c": cents / 100, "f": flag * 1.0, "label": label * 1.0})
    expected = (
        XGBoostClassifier(features_col=["w", "c", "f"], n_estimators=3).fit(tidy).transform(tidy)
    )
    names = ["a.b", 'it\'s `${x}` "so"', "Größe 列"]
    messy = tidy.selectExpr(
        "id",
        "tinyint(w)",
        "cast(c as decimal(9, 2))",
        "boolean(f)",
        "struct(boolean(label) as Y)",
        "1",
        "2",
        "3",
    )
    messy = messy.toDF("id", *names, "row", "_1", "values", "carry")
    estimator = XGBoostClassifier(
        features_col=["`A.B`", *names[1:]], label_col="row.y", n_estimators=3
    )
    model = estimator.fit(messy)
    scored = model.transform(messy)
    assert scored.columns[:-3] == messy.columns
    np.testing.assert_array_equal(outputs(scored, "probability"), outputs(expected, "probability"))
    assert set(model.get_feature_importances()) <= set(names)

    ints = tidy.selectExpr("id", "array(int(w), int(null), int(f)) as features", "label")
    floats = tidy.selectExpr("id", "array(w, double('nan'), f) as features", "label")
    first, second = (
        XGBoostRegressor(n_estimators=3).fit(df).transform(df) for df in (ints, floats)
    )
    np.testing.assert_array_equal(outputs(first, "prediction"), outputs(second, "prediction"))


def test_a_model_trained_on_columns_scores_their_assembled_vector(sample):
    model = XGBoostRegressor(features_col=COLUMNS, label_col="real", n_estimators=2).fit(sample.df)
    assembled = sample.df.selectExpr("id", "sparse as features")
    close(*(outputs(model.transform(df), "prediction") for df in (assembled, sample.df)))


def test_keep_cols_drops_the_other_input_columns(sample):
    model = XGBoostRegressor(features_col=COLUMNS, label_col="real", n_estimators=2).fit(sample.df)
    everything = outputs(model.transform(sample.df), "prediction")
    few = model.setKeepCols(["query", "ID"]).transform(sample.df)
    assert few.columns == ["query", "id", "prediction"]
    np.testing.assert_array_equal(outputs(few, "prediction"), everything)
    assert model.setKeepCols([]).transform(sample.df).columns == ["prediction"]


@pytest.mark.parametrize("missing", [np.inf, 0.0, np.nan])
def test_an_infinite_feature_scores_as_the_largest_float(spark, sample, native, explains, missing):
    booster = train(native, {}, sample.matrix(native, "real"), 4)
    x = sample.x[:40].copy()
    x[np.arange(40), np.arange(40) % 5] = np.resize([np.inf, -np.inf, 1e39, -1e300], 40)
    with np.errstate(over="ignore"):
        present = np.where(x.astype("f4") == missing, np.nan, x)
    largest = float(np.finfo("f4").max)
    matrix = native.DMatrix(present.clip(-largest, largest))
    df = frame(spark, {"vector": list(map(sparse, x)), **dict(zip(COLUMNS, x.T))})
    model = XGBoostRegressionModel.from_booster(booster, features_col=COLUMNS, missing=missing)
    close(outputs(model.transform(df), "prediction"), booster.predict(matrix))
    close([model.predict(row) for row in x[:8]], booster.predict(matrix)[:8])
    # XGBoost itself refuses an infinity on the way to its leaves, and in a sparse row.
    model.setParams(features_col="vector", enable_sparse_data_optim=True)
    if explains:
        scored = model.setLeafPredictionCol("leaf").transform(df)
        close(outputs(scored, "leaf"), booster.predict(matrix, pred_leaf=True))


def test_the_saved_file_and_get_booster_score_alike_in_every_xgboost(sample, tmp_path):
    estimator = XGBoostClassifier(
        features_col="dense", label_col="multi", booster="dart", rate_drop=0.3, numRound=4
    )
    model = estimator.fit(sample.df)
    expected = outputs(model.transform(sample.df), "probability")
    model.save(tmp_path / "model")
    text = (tmp_path / "model/model/part-00000").read_bytes()
    assert text.count(b"\n") == 1
    for version in versions():
        native = xgboost_of(version)
        close(
            native.Booster(model_file=bytearray(text)).predict(native.DMatrix(sample.x)), expected
        )
    close(model.get_booster().inplace_predict(sample.x), expected)
