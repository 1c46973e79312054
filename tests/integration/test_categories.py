"""A category keeps its meaning: in native XGBoost, in a warm start, and under another indexer."""

import json

import numpy as np
import pandas as pd
import pytest
import xgboost
from oracle import versions, xgboost_of
from pyspark.ml.feature import StringIndexer, StringIndexerModel, VectorAssembler
from samples import booster_in, close, frame, outputs, train

import sparkxgb
from sparkxgb import XGBoostRegressionModel, XGBoostRegressor
from sparkxgb.booster import read, write
from sparkxgb.booster.recoding import recoded

pytestmark = pytest.mark.usefixtures("clean")
NEWEST = xgboost_of(versions()[-1])
EXACT = {"n_estimators": 4, "learning_rate": 1.0, "reg_lambda": 0.0}


def towns(spark, values):
    """Ten rows for each name, with its value as the label and an `x` that is 0 or 1."""
    names = list(values) * 10
    x = [float(at // len(values) % 2) for at in range(len(names))]
    return frame(spark, {"town": names, "x": x, "label": [float(values[n]) for n in names]}, 1)


@pytest.fixture(scope="module")
def rows(spark):
    return towns(spark, {"A": 10, "B": 20, "C": 30, None: 50})


@pytest.fixture
def fitted(rows, needs):
    needs(3, 0)
    return XGBoostRegressor(features_col=["town", "x"], **EXACT).fit(rows)


def by_town(model, df):
    return {row.town: round(row.prediction, 3) for row in model.transform(df).collect()}


def table(names, dtype=None):
    return pd.DataFrame({"town": pd.Categorical(pd.Series(names, dtype=dtype)), "x": 1.0})


def pandas_booster(native, names, dtype=None, **fields):
    rows = table(names * 10, dtype)
    label = np.arange(len(rows)) % len(names) * 10
    matrix = native.DMatrix(rows, label, enable_categorical=True, **fields)
    return train(native, {"eta": 1, "lambda": 0}, matrix, 4), matrix


@pytest.mark.parametrize("missing", [np.nan, 1.0])
def test_native_xgboost_recodes_a_frame_and_still_takes_codes(rows, needs, tmp_path, missing):
    needs(3, 0)
    model = XGBoostRegressor(features_col=["town", "x"], missing=missing, **EXACT).fit(rows)
    model.save(tmp_path / "model")
    saved = bytearray((tmp_path / "model/model/part-00000").read_bytes())
    for booster in (model.get_booster(), NEWEST.Booster(model_file=saved)):
        close(booster.inplace_predict(table(["C"])), [30])
        close(booster.inplace_predict(table(["C", "B"])), [30, 20])
        close(booster.inplace_predict(np.array([[model.categories["town"]["C"], 0]])), [30])


@pytest.mark.parametrize(
    ("names", "dtype"), [(["zu", "Köln", "é", "Aa", "東京"], None), ([7, -3, 50], "int32")]
)
def test_a_given_encoder_is_kept(names, dtype):
    theirs, _ = pandas_booster(NEWEST, names, dtype)
    text = write(XGBoostRegressionModel.from_booster(theirs)._booster)
    ours = NEWEST.Booster(model_file=bytearray(text))
    for name in names:
        close(*(booster.inplace_predict(table([name], dtype)) for booster in (ours, theirs)))


def test_categories_that_xgboost_garbled_are_asked_for(spark, needs):
    needs(2, 1)
    names = ["Köln", "Mainz", "Paris", "Rome"]
    assert "3.1" <= xgboost.__version__ < "3.4"
    booster, matrix = pandas_booster(xgboost, names)
    with pytest.raises(ValueError, match=r"not ASCII, as 'town' has.*categories=\{'town'"):
        XGBoostRegressionModel.from_booster(booster)
    with pytest.raises(ValueError, match="must list the 4 different"):
        XGBoostRegressionModel.from_booster(booster, categories={"town": names[:3]})
    given = {"town": table(names).town.cat.categories}
    model = XGBoostRegressionModel.from_booster(booster, categories=given)
    scored = model.transform(towns(spark, dict.fromkeys(names, 0)))
    close(outputs(scored, "prediction"), booster.predict(matrix))


def test_a_warm_start_learns_new_values(spark, fitted):
    new = towns(spark, {"A": 10, "D": 70, "Z": -40, None: 50})
    estimator = XGBoostRegressor(features_col=["town", "x"], xgb_model=fitted, n_estimators=4)
    longer = estimator.fit(new)
    assert longer.categories == {"town": {"A": 0, "B": 1, "C": 2, "D": 3, "Z": 4}}
    assert by_town(longer, new) == {"A": 10, "D": 70, "Z": -40, None: 50}
    assert by_town(longer.setTreeLimit(4), new) == by_town(fitted, new)


def test_recoded_trees_score_as_before():
    native, rng = NEWEST, np.random.default_rng(0)
    for _ in range(10):
        old = [f"v{at}" for at in range(rng.integers(2, 9))]
        names = rng.choice([*old, None], 200).tolist() + old
        matrix = native.DMatrix(table(names), rng.normal(size=len(names)), enable_categorical=True)
        booster = train(native, {}, matrix, 3)
        values = rng.permutation(np.array([*old, "new", "newer", None], object)).tolist()
        ours = read(write(recoded(read(bytes(booster.save_raw("json"))), {0: values})))
        moved = native.Booster(model_file=bytearray(write(ours)))
        asked = [*old, "new", "newer"]
        codes = np.array([[values.index(name), 1.0] for name in asked])
        expected = booster.inplace_predict(table([*old, None, None]))
        np.testing.assert_array_equal(moved.inplace_predict(codes), expected)


def test_setting_missing_leaves_categories_alone(spark, needs, route, tmp_path):
    needs(3, 0)
    df = towns(spark, {"A": 10, "B": 20, None: 50}).selectExpr("id", "town", "x", "label + x as y")
    model = XGBoostRegressor(features_col=["town", "x"], label_col="y", **EXACT).fit(df)
    expected = outputs(model.transform(df.selectExpr("id", "town", "nullif(x, 0) x")), "prediction")
    assert round(expected[0]) in (10, 11)
    model.setMissing(0.0).save(tmp_path / "model")
    for each in (model, sparkxgb.load(tmp_path / "model")):
        close(outputs(each.transform(df), "prediction"), expected)
        assert each.predict([0, 0]) == expected[0]
    estimator = XGBoostRegressor(features_col=["town", "x"], label_col="y", xgb_model=model)
    longer = estimator.setNumRound(1).fit(df)
    close(outputs(longer.setTreeLimit(4).transform(df), "prediction"), expected)


def test_a_category_that_was_missing_in_native_training_stays_so(spark, needs):
    needs(2, 1)
    names = ["A", "B", "C", "D"]
    booster, matrix = pandas_booster(NEWEST, names, missing=0.0)
    model = XGBoostRegressionModel.from_booster(booster, missing=0.0)
    # 0.1.0 saved such a model with its trees as they were, and no encoder.
    document = json.loads(booster.save_raw("json"))
    document["learner"]["attributes"]["missing"] = "0.0"
    released = XGBoostRegressionModel.from_booster(json.dumps(document).encode())
    df = towns(spark, dict.fromkeys(names, 0))
    for each in (model, released):
        close(outputs(each.transform(df), "prediction"), booster.predict(matrix))


@pytest.mark.parametrize(
    ("features", "params"),
    [
        (["code", "x"], {"enable_categorical": True}),
        ("vector", {"enable_categorical": True, "missing": 0.0}),
        ("vector", {}),
    ],
)
def test_an_indexer_that_was_fitted_again_is_recoded(spark, needs, tmp_path, features, params):
    needs(3, 0)
    df = towns(spark, {"A": 10, "B": 20, "C": 30})
    assembler = VectorAssembler(inputCols=["code", "x"], outputCol="vector")
    first = assembler.transform(
        StringIndexer(inputCol="town", outputCol="code").fit(df).transform(df)
    )
    estimator = XGBoostRegressor(features_col=features, **params, **EXACT)
    estimator.fit(first).save(tmp_path / "model")
    model = sparkxgb.load(tmp_path / "model")
    again = StringIndexerModel.from_labels(["C", "new", "A", "B"], "town", "code")
    later = assembler.transform(again.transform(towns(spark, dict.fromkeys(again.labels, 0))))
    unseen = round(model.predict([np.nan, 1]), 3)
    assert by_town(model, later) == {"A": 10, "B": 20, "C": 30, "new": unseen}
    with pytest.raises(ValueError, match="'code' has other codes than xgb_model knows"):
        estimator.setXgbModel(model).fit(later)


def test_a_category_has_no_direction_and_no_fraction(rows, native, needs):
    needs(3, 0)
    with pytest.raises(ValueError, match="constrains 'town', whose categories have no order"):
        XGBoostRegressor(features_col=["town", "x"], monotone_constraints={"town": 1}).fit(rows)
    estimator = XGBoostRegressor(feature_types=["q"] * 5 + ["c"], n_estimators=1)
    assembler = VectorAssembler(inputCols=["x", "a", "b", "c", "d", "code"], outputCol="features")

    def coded(code):
        zeros = (f"0 as {name}" for name in "abcd")
        return assembler.transform(rows.selectExpr("*", *zeros, f"{code} as code"))

    for code, shown in (("if(id = 3, 1.5, id % 3)", "1.5"), ("id % 3 - 1", "-1.0")):
        with pytest.raises(ValueError, match=f"feature 'code' holds {shown}; a category's code"):
            estimator.fit(coded(code))
    model = estimator.setMissing(-1).fit(coded("id % 3 - 1"))
    assert booster_in(native, model).feature_types[-1] == "c"


def test_a_collated_string_is_refused_with_a_way_that_works(spark, rows):
    if spark.version < "4":
        pytest.skip("needs Spark 4")
    estimator = XGBoostRegressor(features_col=["town"], **EXACT)
    collated = rows.selectExpr("collate(town, 'UTF8_LCASE') as town", "label")
    with pytest.raises(ValueError, match=r"'town' is of type .*UTF8_LCASE.*collate\(x, 'UTF8_BIN"):
        estimator.fit(collated)
    plain = collated.selectExpr("collate(lower(town), 'UTF8_BINARY') as town", "label")
    assert by_town(estimator.fit(plain), plain) == {"a": 10, "b": 20, "c": 30, None: 50}
