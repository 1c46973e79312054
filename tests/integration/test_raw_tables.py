"""Lists that mix vectors, times and categories, and several targets, against native XGBoost."""

import numpy as np
import pyspark
import pytest
from pyspark.ml.feature import VectorAssembler
from samples import WORKERS, close, outputs, settings, train

import sparkxgb
from sparkxgb import XGBoostClassifier, XGBoostRegressor

pytestmark = pytest.mark.usefixtures("clean")


@pytest.mark.contract
def test_a_list_mixes_vectors_and_arrays_with_plain_columns(sample, native, route, tmp_path):
    df = VectorAssembler(inputCols=["weight", "offset"], outputCol="pair").transform(sample.df)
    df = df.selectExpr("*", "if(id % 9 = 0, null, array) as maybe", "struct(sparse as v) as s")
    features = ["count", "maybe", "pair", "s.v", "multi"]
    model = XGBoostRegressor(features_col=features, label_col="real", n_estimators=3).fit(df)
    y, maybe = sample.y, np.where(np.arange(len(sample.x))[:, None] % 9, sample.x, np.nan)
    matrix = native.DMatrix(
        np.c_[y["count"], maybe, y["weight"], y["offset"], sample.x, y["multi"]], y["real"]
    )
    model.save(tmp_path / "model")
    model = sparkxgb.load(tmp_path / "model")
    close(outputs(model.transform(df), "prediction"), train(native, {}, matrix, 3).predict(matrix))
    names = model.feature_names_in_
    assert [names[at] for at in (0, 1, 5, 6, 8, 13)] == [
        "count",
        "maybe_0",
        "maybe_4",
        "pair_weight",
        "s.v_0",
        "multi",
    ]

    ragged = df.withColumn("maybe", df.array).selectExpr(
        *set(features) - {"maybe", "s.v"},
        "s",
        "real",
        "slice(maybe, 1, if(id = 70, 4, 5)) as maybe",
    )
    with pytest.raises(ValueError, match="'maybe' has a row whose length is not 5"):
        XGBoostRegressor(features_col=features, label_col="real").fit(ragged)
    with pytest.raises(Exception, match="'maybe' has a row whose length is not 5"):
        model.transform(ragged).collect()


@pytest.mark.contract
def test_times_are_days_since_1970_in_any_session_time_zone(spark, native):
    at = np.arange(300)
    # Clocks change in New York in these days.
    seconds, columns = 1710000000 + at * 1000, ["date_add(date'1969-12-01', int(id % 60)) as day"]
    columns.append("cast(1710000000 + id * 1000 as timestamp) as instant")
    df = spark.range(300).selectExpr("id", *columns, "sin(id) as label")
    x, features = np.c_[at % 60 - 31, seconds / 86400], ["day", "instant"]
    if pyspark.__version__ >= "3.4":
        df = df.selectExpr(
            "*", "timestamp_ntz'2024-03-10 00:00:00' + make_dt_interval(0, 0, int(id)) as wall"
        )
        x, features = np.c_[x, (19792 * 86400 + at * 60) / 86400], [*features, "wall"]
    matrix = native.DMatrix(x, np.sin(at))
    expected = train(native, {}, matrix, 5).predict(matrix)
    with settings(spark, {"spark.sql.session.timeZone": "America/New_York"}):
        model = XGBoostRegressor(features_col=features, n_estimators=5).fit(df)
    for zone in ("America/New_York", "Asia/Kathmandu"):
        with settings(spark, {"spark.sql.session.timeZone": zone}):
            close(outputs(model.transform(df), "prediction"), expected)
    for column, sql, wanted in [("day", "id", "a date"), ("instant", "day", "a timestamp")]:
        with pytest.raises(ValueError, match=f"'{column}' is of type .*; it must be {wanted}"):
            model.transform(df.withColumn(column, df[sql]))


@pytest.mark.parametrize(
    ("sql", "values"),
    [
        ("id % 5 * 100 - 100", [-100, 0, 100, 200, 300]),
        ("double(id % 5)", [0, 1, 2, 3, 4]),
        ("cast(id % 5 as decimal(9, 0))", [0, 1, 2, 3, 4]),
        ("date_add(date'1970-01-01', int(id % 5))", [0, 1, 2, 3, 4]),
        ("id % 5 = 4", [0, 1]),
    ],
)
def test_categorical_cols_makes_categories_of_any_plain_column(sample, native, needs, sql, values):
    needs(3, 0)
    df = sample.df.selectExpr(
        "id",
        "a",
        f"if(id % 11 = 0, null, {sql}) as shop",
        "real + 3 * int(id % 5 in (1, 4)) as label",
    )
    model = XGBoostRegressor(
        features_col=["a", "shop"], categorical_cols=["SHOP"], n_estimators=3
    ).fit(df)
    assert list(model.categories["shop"]) == values
    at = np.arange(len(sample.x))
    codes = np.where(at % 11, at % 5 if len(values) == 5 else at % 5 == 4, np.nan)
    matrix = native.DMatrix(
        np.c_[sample.x[:, 0], codes],
        outputs(df, "label"),
        feature_types=["q", "c"],
        enable_categorical=True,
    )
    expected = train(native, {}, matrix, 3).predict(matrix)
    close(outputs(model.transform(df), "prediction"), expected)
    close(model.predict(list(df.select("a", "shop").collect()[4])), expected[4])


def test_odd_categories_are_named(sample, needs, caplog):
    needs(3, 0)
    estimator = XGBoostRegressor(
        features_col=["id", "weight", "query"], label_col="real", numRound=1
    )
    estimator.setCategoricalCols(["id", "query"]).fit(sample.df)
    assert "'id' has 360 distinct values in 360 rows, so it looks like an id" in caplog.text
    assert "'query'" not in caplog.text
    for column, message in [
        ("weight", "a category is text, a boolean"),
        ("a", "is not a plain column in the list"),
    ]:
        with pytest.raises(ValueError, match=message):
            estimator.setCategoricalCols([column]).fit(sample.df)


@pytest.mark.parametrize("workers", WORKERS)
@pytest.mark.parametrize("strategy", ["one_output_per_tree", "multi_output_tree"])
def test_several_targets_equal_native(sample, native, needs, tmp_path, workers, strategy):
    needs(3, 0)
    labels, y, held = ["real", "count", "binary"], sample.y, sample.y["held"]
    estimator = XGBoostRegressor(
        features_col="sparse",
        label_col=labels,
        weight_col="weight",
        validation_indicator_col="held",
        multi_strategy=strategy,
        max_depth=3,
        n_estimators=4,
        **WORKERS[workers],
    )
    estimator.fit(sample.df).save(tmp_path / "model")
    model, targets, history = (
        sparkxgb.load(tmp_path / "model"),
        np.stack([y[n] for n in labels], 1),
        {},
    )
    rows, others = (
        native.DMatrix(sample.x[r], targets[r], weight=y["weight"][r]) for r in (~held, held)
    )
    params = {"multi_strategy": strategy, "max_depth": 3}
    oracle = train(native, params, rows, 4, evals=[(others, "v")], evals_result=history)
    close(outputs(model.transform(sample.df), "prediction"), oracle.predict(sample.matrix(native)))
    close(model.training_summary.validation_objective_history["rmse"], history["v"]["rmse"])
    close(model.evaluate(sample.df.where("held"))["rmse"], history["v"]["rmse"][-1])


def test_several_targets_are_checked(sample, needs):
    needs(3, 0)
    with pytest.raises(ValueError, match="label_col 'a' holds null"):
        XGBoostRegressor(features_col=["b"], label_col=["real", "a"]).fit(
            sample.df.where("a is null")
        )
    with pytest.raises(ValueError, match="label_col 'b' is among the features"):
        XGBoostRegressor(features_col=["b"], label_col=["real", "b"]).fit(sample.df)
    with pytest.raises(ValueError, match="list in label_col needs XGBoostRegressor"):
        XGBoostClassifier(features_col=["b"], label_col=["binary", "multi"]).fit(sample.df)
