"""Each scoring route gives native XGBoost's values at a fitting cost."""

import re
from weakref import WeakKeyDictionary

import numpy as np
import pytest
from pyspark.ml.feature import VectorAssembler
from pyspark.sql import DataFrame, functions
from samples import close, outputs, settings, train

from sparkxgb import XGBoostClassificationModel, XGBoostRegressionModel, XGBoostRegressor, models
from sparkxgb._jvm import frames
from sparkxgb._jvm.adapter import PREDICTIONS
from sparkxgb._jvm.catalyst import code, columns
from sparkxgb._jvm.jar3 import Rapids
from sparkxgb.engine import Engine
from sparkxgb.engine.capabilities import Capabilities


@pytest.mark.contract
@pytest.mark.parametrize("missing", [0.0, np.nan, -999.0])
def test_every_output_equals_native_in_batches_of_any_size(sample, native, explains, missing):
    matrix = sample.matrix(native, "multi", missing=missing)
    booster = train(native, {"objective": "multi:softprob", "num_class": 3}, matrix, 3)
    model = XGBoostClassificationModel.from_booster(booster, features_col="sparse", missing=missing)
    # A partition has 120 rows, so the last batch is full, and then is not.
    scored = model.setInferBatchSize(60).transform(sample.df)
    close(outputs(scored, "probability"), booster.predict(matrix))
    model.setParams(infer_batch_size=7, pred_contrib_col="shap", leaf_prediction_col="leaf")
    if not explains:
        with pytest.raises(ValueError, match=r"no leaves or SHAP values on Spark 3\.0"):
            model.transform(sample.df)
        return
    shap, leaf = outputs(model.transform(sample.df), "shap", "leaf")
    close(shap, booster.predict(matrix, pred_contribs=True))
    np.testing.assert_array_equal(leaf, booster.predict(matrix, pred_leaf=True))


@pytest.mark.contract
def test_interpreted_expressions_score_alike(spark, sample, native):
    booster = train(native, {}, sample.matrix(native, "real"), 2)
    model = XGBoostRegressionModel.from_booster(booster, features_col="dense")
    with settings(spark, {"spark.sql.codegen.factoryMode": "NO_CODEGEN"}):
        for shap in ("", "shap"):
            scored = model.setPredContribCol(shap).transform(sample.df)
            close(outputs(scored, "prediction"), booster.predict(sample.matrix(native)))


def test_the_rapids_route_on_the_cpu(spark, sample, native, needs, monkeypatch):
    needs(3, 0)
    scored_rdd = Rapids._scored_rdd

    def plugin(self, scorer, jdf, scoring):
        """Like the plugin, appends the scores of the named feature columns."""
        df = DataFrame(jdf, spark)
        both = df.withColumn("array", functions.array(*scorer.getFeaturesCols()))
        scorer.clear(scorer.featuresCols()).setFeaturesCol("array")
        rows = scored_rdd(self, scorer, both._jdf, scoring)
        kind = frames.java_type(spark, both.schema.add("margins", PREDICTIONS))
        scored = spark._jsparkSession.internalCreateDataFrame(rows, kind, False)
        return scored.drop("array").queryExecution().toRdd()

    monkeypatch.setattr(Rapids, "_scored_rdd", plugin)
    engine = Engine(spark)
    engine.can.rapids = True
    monkeypatch.setattr(models, "Engine", lambda _: engine)
    booster = train(native, {}, sample.matrix(native, "real"), 2)
    model = XGBoostRegressionModel.from_booster(booster, features_col="dense")
    scored = model.transform(sample.df)
    prediction, dense = outputs(scored.where(sample.df.id >= 0), "prediction", "dense")
    close(prediction, booster.predict(sample.matrix(native)))
    np.testing.assert_array_equal(dense, sample.x)


@pytest.mark.contract
def test_other_catalyst_constructors_lead_to_the_public_api(sample, native, monkeypatch, caplog):
    node = code.Code._node
    monkeypatch.setattr(code.Code, "_node", lambda self, name, *args: node(self, name, *args[1:]))
    monkeypatch.setattr(columns, "_tried", WeakKeyDictionary())
    model = XGBoostRegressor(features_col="sparse", label_col="real", n_estimators=2).fit(sample.df)
    matrix = sample.matrix(native, "real")
    expected = train(native, {}, matrix, 2).predict(matrix)
    close(outputs(model.transform(sample.df), "prediction"), expected)
    assert caplog.text.count("takes a slower route") == 1


def test_the_public_api_refuses_a_fixed_batch_that_would_not_fit(spark, native, jar):
    if not Capabilities(jar, ()).model_batch_rows:
        pytest.skip("this jar takes any batch size")
    booster = train(native, {}, native.DMatrix(np.eye(2, 5000), [0, 1]), 1)
    df = spark.range(1).selectExpr("array_repeat(0d, 5000) as features")
    with (
        settings(spark, {"spark.sparkxgb.catalyst": False}),
        pytest.raises(MemoryError, match="32,768 rows at a time"),
    ):
        XGBoostRegressionModel.from_booster(booster).transform(df)


def lambda_bodies(plan):
    for start in re.finditer(r"lambdafunction\(", plan):
        depth = np.cumsum([(c == "(") - (c == ")") for c in plan[start.end() :]])
        yield plan[start.end() :][: np.argmax(depth < 0)]


def test_many_classes_cost_no_pass_over_all_classes_for_each(spark, sample, native):
    classes, rng = 40, np.random.default_rng(0)
    base = np.outer(sample.y["offset"], np.arange(classes)) / classes
    matrix = native.DMatrix(sample.x, rng.integers(0, classes, len(base)), base_margin=base)
    booster = train(native, {"objective": "multi:softprob", "num_class": classes}, matrix, 1)
    thresholds = rng.uniform(0.1, 1, classes)
    model = XGBoostClassificationModel.from_booster(
        booster,
        features_col="dense",
        base_margin_col="base",
        pred_contrib_col="shap",
        contrib_prediction_col="flat",
        thresholds=thresholds.tolist(),
    )
    margins = ", ".join(f"offset * {at} / {classes}" for at in range(classes))
    scored = model.transform(sample.df.selectExpr("id", "dense", f"array({margins}) as base"))
    probability, prediction, shap, flat = outputs(
        scored, "probability", "prediction", "shap", "flat"
    )
    close(probability, booster.predict(matrix))
    np.testing.assert_array_equal(prediction, (probability / thresholds).argmax(axis=1))
    close(shap, booster.predict(matrix, pred_contribs=True))
    close(flat, shap.reshape(len(shap), -1))
    for query in (scored, scored.select("probability"), scored.where("prediction = 1")):
        bodies = list(lambda_bodies(query._jdf.queryExecution().optimizedPlan().toString()))
        assert bodies
        whole = r"lambdafunction|array_max|cast\([^(]* as array"
        assert [body for body in bodies if re.search(whole, body)] == []


@pytest.mark.parametrize("width", [49, 60, 70])
def test_no_generated_method_is_too_long_for_the_jvm_to_compile(spark, native, tmp_path, width):
    names = [f"c{at}" for at in range(width)]
    spark.range(2).selectExpr(*(f"rand() as {n}" for n in names)).write.parquet(str(tmp_path / "t"))
    df = spark.read.parquet(str(tmp_path / "t"))
    booster = train(
        native, {"objective": "binary:logistic"}, native.DMatrix(np.eye(width), np.eye(width)[0]), 1
    )
    assembled = VectorAssembler(inputCols=names, outputCol="features").transform(df)
    for rows, features in ((df, names), (assembled, "features")):
        scored = XGBoostClassificationModel.from_booster(booster, features_col=features).transform(
            rows
        )
        stages = scored._jdf.queryExecution().debug().codegenToSeq()
        assert (
            0 < max(stages.apply(at)._3().maxMethodCodeSize() for at in range(stages.size())) < 8000
        )
