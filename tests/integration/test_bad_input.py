"""Awkward input works, and bad input is refused with its column, its value and the fix."""

import random
import re
import socket
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from pyspark.ml.linalg import DenseVector, SparseVector
from pyspark.sql import functions
from samples import COLUMNS, WORKERS, booster_in, close, outputs, run_python, settings, vectors

from sparkxgb import XGBoostClassifier, XGBoostRanker, XGBoostRegressor
from sparkxgb.engine import Engine

pytestmark = pytest.mark.usefixtures("clean")


@pytest.fixture
def rows(spark):
    return spark.range(0, 90, 1, 3).selectExpr(
        "id", "id % 7 as x", "id % 5 as z", "id % 2 as label"
    )


def estimator(cls=XGBoostClassifier, **params):
    return cls(**{"features_col": ["x", "z"], "n_estimators": 2, **WORKERS[3], **params})


def spoiled(df, column, value, otherwise=None):
    return df.withColumn(column, functions.expr(f"if(id = 50, {value}, {otherwise or column})"))


UPSTREAM = {
    "coalesce": lambda df: df.repartition(6).coalesce(3),
    "union": lambda df: df.where("id < 40").coalesce(1).union(df.where("id >= 40").coalesce(2)),
    "limit": lambda df: df.limit(70),
    "join": lambda df: df.join(df.groupBy("z").count(), "z"),
    "empty partitions": lambda df: df.where("id < 30"),
    "skew": lambda df: df.where("id < 31 or id = 89"),
    "two rows": lambda df: df.where("id < 2"),
    "one row": lambda df: df.where("id = 1"),
    "one class": lambda df: df.where("label = 0"),
}


@pytest.mark.parametrize("case", UPSTREAM)
@pytest.mark.contract
def test_any_upstream_plan_trains_on_all_its_rows(rows, case):
    df = UPSTREAM[case](rows)
    model = estimator(base_score=None if case == "one class" else 0.5).fit(df)
    # At a probability of a half, each row adds a quarter to the root's cover.
    assert model._booster.trees[0]["sum_hessian"][0] == df.count() / 4


@pytest.mark.parametrize("feature", ["heads", "side"])
def test_input_is_evaluated_once_even_when_it_is_random(spark, rows, needs, feature):
    needs(3, 0)
    calls = spark.sparkContext.accumulator(0)

    @functions.udf("string")
    def coin(_):
        calls.add(1)
        return random.choice(["heads", "tails"])

    df = rows.withColumn("side", coin.asNondeterministic()("id")).repartition(2)
    df = df.selectExpr(
        "*", "int(side = 'heads') as heads", "side = 'heads' as won", "rand() < 0.3 as held"
    )
    model = estimator(
        features_col=[feature],
        label_col="won",
        validation_indicator_col="held",
        eval_metric="error",
    ).fit(df)
    assert calls.value == 90
    assert model.training_summary.validation_objective_history == {"error": [0, 0]}


@pytest.mark.parametrize(
    ("cls", "params"),
    [
        (XGBoostClassifier, {"validation_indicator_col": "one"}),
        (XGBoostRanker, {"qid_col": "label"}),
        (XGBoostRanker, {"qid_col": "z", "validation_indicator_col": "one"}),
    ],
)
@pytest.mark.contract
def test_too_few_groups_or_validation_rows_use_fewer_workers(rows, caplog, cls, params):
    model = estimator(cls, **params).fit(rows.selectExpr("*", "id = 7 as one"))
    assert model._booster.rounds == 2
    assert "Too few rows or groups for 3 workers" in caplog.text


def test_many_classes_and_an_empty_frame(spark, native):
    df = spark.range(0, 600, 1, 3).selectExpr("id", "id % 150 as x", "0 as z", "id % 150 as label")
    model = estimator(min_child_weight=0).fit(df)
    expected = booster_in(native, model).predict(
        native.DMatrix(outputs(df.selectExpr("id", "array(x, z) a"), "a"))
    )
    close(outputs(model.transform(df), "probability"), expected)
    for nothing in (df.where("id < 0"), df.limit(0)):
        assert model.transform(nothing).collect() == []
        assert model.transform(nothing).columns == model.transform(df).columns


def test_eight_fits_at_once(sample):
    def fit(at):
        workers = [{"num_workers": 2, "nthread": 1}, {"num_workers": 2}][at % 2]
        model = XGBoostRegressor(
            features_col=COLUMNS, label_col="real", n_estimators=3, **workers
        ).fit(sample.df)
        return outputs(model.transform(sample.df), "prediction")

    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(fit, range(8)))
    for at, result in enumerate(results):
        np.testing.assert_array_equal(result, results[at % 2])


@pytest.mark.parametrize(
    ("params", "column", "value", "message"),
    [
        ({}, "label", "null", "label_col 'label' holds null; a label must be a finite number"),
        ({}, "label", "double('nan')", "label_col 'label' holds NaN"),
        ({}, "label", "-1", "label_col 'label' holds -1; .*StringIndexer"),
        ({}, "label", "0.5", r"label_col 'label' holds 0\.5; .*XGBoostRegressor"),
        ({}, "label", "1e9", r"holds 1e\+09; .* from 0 to 9999"),
        (
            {"objective": "binary:logistic"},
            "label",
            "2",
            "holds 2; .*binary:logistic.* from 0 to 1",
        ),
        ({"num_class": 3}, "label", "3", "holds 3; .*3 classes"),
        ({"weight_col": "z"}, "z", "-2", r"weight_col 'z' holds -2\.0; a weight must be"),
        ({"weight_col": "z"}, "z", "null", "weight_col 'z' holds null"),
        ({"base_margin_col": "z"}, "z", "null", "base_margin_col 'z' holds .*finite number"),
        ({}, "z", "double('-inf')", "features_col 'z' has a value that is infinite"),
        ({}, "x", "1e39", "features_col 'x' has a value that is infinite, or beyond"),
        (
            {"cls": XGBoostRegressor, "objective": "count:poisson"},
            "label",
            "-3",
            "holds -3; .*count:poisson",
        ),
        ({"cls": XGBoostRanker, "qid_col": "z"}, "z", "null", "qid_col 'z' holds null"),
        (
            {"cls": XGBoostRanker, "qid_col": "z", "weight_col": "x"},
            "z",
            "z",
            "weight_col 'x' varies within query",
        ),
    ],
)
def test_a_bad_value_is_named(rows, params, column, value, message):
    with pytest.raises(ValueError, match=message):
        estimator(**params).fit(spoiled(rows, column, value))


@pytest.mark.parametrize(
    ("params", "change", "message"),
    [
        ({}, "string(label) as label", "label_col 'label' is of type string; .*StringIndexer"),
        (
            {"label_col": "lable"},
            "label",
            "label_col 'lable' is not a column.*Did you mean 'label'",
        ),
        ({"features_col": "x"}, "label", "features_col 'x' is of type bigint; .*in a list"),
        ({"features_col": ["label"]}, "current_date() as label", "of type date"),
        ({}, "label, 1 as x", "features_col 'x' matches 2 columns"),
        ({"weight_col": "w"}, "label, 0 as w", "weight_col 'w' is 0 in every training row"),
        ({"validation_indicator_col": "v"}, "label, false as v", "'v' is false in all 90 rows"),
        ({"validation_indicator_col": "v"}, "label, true as v", "'v' is true in all 90 rows"),
        ({"validation_indicator_col": "v"}, "label, boolean(null) as v", "'v' holds null"),
        ({"early_stopping_rounds": 2}, "label", "needs validation_indicator_col"),
        ({"feature_names": ["a"]}, "label", "feature_names has 1 values for 2 features"),
        ({"monotone_constraints": {"xx": 1}}, "label", "names 'xx', .*Did you mean 'x'"),
        ({"objective": "reg:gamma"}, "label", "is not for a classifier. Use XGBoostRegressor"),
        (
            {"cls": XGBoostRegressor, "objective": "survival:cox"},
            "label",
            "survival:cox .*num_workers=1",
        ),
        ({"booster": "gblinear"}, "label", "gblinear.*num_workers=1"),
        ({"cls": XGBoostRanker}, "label", "Ranking needs qid_col"),
        ({"cls": XGBoostRanker, "qid_col": "q"}, "label, 0.5 as q", "an integer or a string"),
        ({"enable_sparse_data_optim": True}, "label", r"needs missing=0\.0"),
        ({"checkpoint_interval": 5}, "label", "checkpoint_path and a checkpoint_interval"),
    ],
)
def test_a_bad_column_or_setting_is_named(rows, params, change, message):
    with pytest.raises(ValueError, match=message):
        estimator(**params).fit(rows.selectExpr("x", "z", *change.split(", ")))


def test_no_rows_are_refused(rows):
    for nothing in (rows.where("id < 0"), rows.limit(0)):
        with pytest.raises(ValueError, match="has no rows"):
            estimator().fit(nothing)


BAD_VECTORS = [
    (None, "'features' has null in place of a row's features", None),
    (
        DenseVector([1.0]),
        "has rows of 1 and of 2 features",
        "has a row of 1 features, but the model was trained on 2",
    ),
    (SparseVector(3, {0: 1.0}), "has rows of 2 and of 3", "has a row of 3 features"),
]


@pytest.mark.parametrize(("vector", "in_fit", "in_transform"), BAD_VECTORS)
@pytest.mark.contract
def test_a_bad_vector_is_refused_in_fit_and_in_transform(
    spark, route, vector, in_fit, in_transform
):
    good = [(0.0, DenseVector([0.0, 1.0])), (1.0, DenseVector([1.0, 0.0]))]
    df, regressor = vectors(spark, [*good, (1.0, vector)]), XGBoostRegressor(n_estimators=1)
    with pytest.raises(ValueError, match=in_fit):
        regressor.fit(df)
    model = regressor.fit(vectors(spark, good))
    with pytest.raises(Exception, match=in_transform or in_fit):
        model.transform(df).select("prediction").collect()


def test_a_fit_names_the_index_of_an_infinite_entry(spark):
    with pytest.raises(ValueError, match="'features', at index '1' has a value that is infinite"):
        XGBoostRegressor().fit(vectors(spark, [(1.0, SparseVector(2, {1: np.inf}))]))


@pytest.mark.contract
def test_a_fit_after_a_transform_that_stopped_part_way(spark, rows, route):
    model = estimator().fit(rows)
    many = spark.range(0, 30_000, 1, 3).selectExpr("id as x", "id as z")
    for _ in range(3):
        assert len(model.transform(many).limit(1).repartition(2).collect()) == 1
        assert estimator().fit(rows)._booster.trees == model._booster.trees


def test_transform_refuses_what_the_schema_shows(rows):
    model = estimator().fit(rows)
    for params, df, message in [
        ({}, model.transform(rows), "raw_prediction_col 'rawPrediction' already exists"),
        (
            {},
            rows.withColumnRenamed("label", "Prediction"),
            "prediction_col 'prediction' already exists",
        ),
        ({"features_col": ["x"]}, rows, "has 1 features, but the model was trained on 2"),
        ({"features_col": ["z", "x"]}, rows, r"another order.*Give them as \['x', 'z'\]"),
        ({}, rows.selectExpr("x", "string(z) as z"), "'z' is of type string; it must be numeric"),
        ({"thresholds": [0.2, 0.3, 0.5]}, rows, "each of the model's 2 classes"),
        ({"base_margin_col": "exposure"}, rows, "base_margin_col 'exposure' is not a column"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.copy().setParams(**params).transform(df)
    with pytest.raises(ValueError, match="has 3 features, but the model was trained on 2"):
        model.predict([1, 2, 3])


def test_a_failing_udf_shows_its_own_message(rows):
    @functions.udf("double")
    def broken(at):
        raise KeyError(f"no price for item {at}")

    with pytest.raises(Exception, match="no price for item"):
        estimator().fit(rows.withColumn("x", broken("id")))


@pytest.mark.contract
def test_a_native_error_shows_its_own_message(rows, needs, monkeypatch):
    needs(2, 1)
    monkeypatch.setattr("sparkxgb.training.labels.check_labels", lambda *_: None)
    # Only one of the three workers has the bad row.
    with pytest.raises(RuntimeError, match=r"^XGBoost failed: .*label must be positive"):
        estimator(XGBoostRegressor, objective="reg:gamma").fit(spoiled(rows, "label", "0", "1"))
    assert estimator().fit(rows)._booster.rounds == 2


def test_the_checks_agree_with_a_count_made_in_numpy(spark):
    rng = np.random.default_rng(5)
    odd, refused = [np.nan, np.inf, -1.0, 0.5, 1e39, None, 0.0], 0
    for _ in range(16):
        table = np.c_[rng.normal(size=12), np.arange(12) % 3, np.ones(12)].astype(object)
        table[rng.integers(12), rng.integers(3)] = odd[rng.integers(len(odd))]
        x, label, weight = table.astype(float).T
        finite = np.abs(table.astype(float)) < 3.4e38
        faults = {
            "features_col": not (finite[:, 0] | np.isnan(x)).all(),
            "label_col": not np.isin(label, [0, 1, 2]).all(),
            "weight_col": not (finite[:, 2] & (weight >= 0)).all(),
        }
        df = spark.createDataFrame(table.tolist(), "x double, label double, w double").coalesce(1)
        fit = XGBoostClassifier(features_col=["x"], weight_col="w", n_estimators=1).fit
        if any(faults.values()):
            refused += 1
            with pytest.raises(ValueError, match=f"^{max(faults, key=faults.get)} "):
                fit(df)
        else:
            assert fit(df).numClasses == 3
    assert 4 < refused < 14


def test_cluster_checks_come_before_any_job(spark, rows, monkeypatch):
    untouchable = rows.withColumn("x", functions.udf(lambda x: 1 / 0, "double")("x"))
    with pytest.raises(RuntimeError, match=r"num_workers=4, but Spark can run 3 .*local\[4\]"):
        estimator(num_workers=4).fit(untouchable)
    monkeypatch.setattr(Engine, "is_local", False)
    with pytest.raises(RuntimeError, match=r"raise executor_timeout \(0\.3 s\)"):
        estimator(num_workers=4, executor_timeout=0.3).fit(untouchable)
    with pytest.raises(ValueError, match=r"nthread=2 is more than the 1 that spark\.task\.cpus"):
        estimator(nthread=2).fit(untouchable)


@pytest.mark.contract
def test_the_advice_for_ssl_works(spark, rows):
    with settings(spark, {"spark.ssl.enabled": True, "xgboost.spark.ignoreSsl": False}):
        with pytest.raises(RuntimeError, match=r"spark\.ssl\.enabled is true") as caught:
            estimator().fit(rows)
        exec(re.search(r"call (.*) before", str(caught.value))[1])
        assert estimator().fit(rows)._booster.rounds == 2


def test_the_tracker_takes_its_port_and_says_when_it_cannot(rows, needs):
    needs(2, 1)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        tracked = estimator(tracker_host="localhost", tracker_port=port, tracker_timeout=30)
        with pytest.raises(RuntimeError, match=rf"no tracker_port of \[{port}\] is free"):
            tracked.fit(rows)
    assert tracked.fit(rows)._booster.rounds == 2


@pytest.mark.contract
def test_an_old_jar_names_the_one_that_a_feature_needs(rows, jar):
    if jar >= (3,):
        pytest.skip("this jar lacks none of them")
    for params in (
        {"features_col": ["word"]},
        {"feature_weights": [1, 2]},
        {"label_col": "id", "xgb_model": estimator(label_col="id").fit(rows)},
    ):
        with pytest.raises(ValueError, match=r"needs xgboost4j-spark 3\.0 or later"):
            estimator(**params).fit(rows.selectExpr("*", "string(x) as word"))


@pytest.mark.slow
def test_a_small_heap_and_kryo():
    program = """
        import json, sparkxgb
        from pyspark.sql import SparkSession
        builder = (SparkSession.builder.master("local[2]").config("spark.driver.memory", "512m")
            .config("spark.serializer", "org.apache.spark.serializer.KryoSerializer"))
        spark = sparkxgb.configure(builder).getOrCreate()
        def rows(count, width):
            features = f"array_repeat(float(id % 2), {width}) as features"
            return spark.range(0, count, 1, 2).selectExpr(features, "id % 2 as label")
        estimator = sparkxgb.XGBoostClassifier(n_estimators=2, num_workers=2, nthread=1)
        try:
            estimator.fit(rows(40_000, 1_500))
        except MemoryError as error:
            message = str(error)
        fitting = rows(40_000, 300)
        model = estimator.fit(fitting).setLeafPredictionCol("leaves")
        # Batches that were bounded in rows alone, or by their first row's size, would not fit.
        texts = fitting.selectExpr("*", "repeat('x', 16384) as text")
        long = rows(2_000, 300).selectExpr("*", "repeat('x', if(label = 0, 1, 1000000)) as text")
        scored = model.setInferBatchSize(40_000).transform(texts.union(long))
        right = scored.where("prediction = label").count()
        print(json.dumps([message, right, spark._jsc.getPersistentRDDs().size()]))
    """
    message, right, cached = run_python(program)
    assert "20,000 rows of 1,500 features" in message
    assert "Set spark.driver.memory to" in message
    assert (right, cached) == (42_000, 0)
