"""A recorded metric is the true one, and a fit that cannot give one says why."""

import numpy as np
import pytest
from samples import WORKERS, booster_in, close

import sparkxgb
from sparkxgb import XGBoostClassifier, XGBoostRanker, XGBoostRegressor

pytestmark = pytest.mark.usefixtures("clean")


def by_region(spark):
    """Each partition is a region, and the region says more about the label than x does."""
    return spark.range(0, 18_000, 1, 3).selectExpr(
        "id div 6000 as region",
        "sin(id) as x",
        "id % 3 = 0 as held",
        "int(id div 6000 + sin(id) / 4 + sin(id * id) > 1.3) as label",
    )


@pytest.mark.contract
@pytest.mark.parametrize("metric", ["auc", "aucpr"])
@pytest.mark.parametrize("layout", ["regions", "classes"])
def test_auc_on_workers_with_unlike_rows_is_the_true_one(spark, native, metric, layout):
    df = by_region(spark)
    if layout == "classes":
        df = df.where("label = 1").coalesce(1).union(df.where("label = 0").repartition(2))
    model = XGBoostClassifier(
        features_col=["region", "x"],
        validation_indicator_col="held",
        eval_metric=metric,
        early_stopping_rounds=3,
        n_estimators=4,
        **WORKERS[3],
    ).fit(df)
    held = np.array(df.where("held").select("region", "x", "label").collect())
    booster = booster_in(native, model)
    booster.set_param("eval_metric", metric)
    true = float(booster.eval(native.DMatrix(held[:, :2], held[:, 2])).split(":")[-1])
    assert model.best_score == pytest.approx(true, abs=0.01)


def test_every_worker_gets_both_classes(spark, caplog):
    df = spark.range(0, 300, 1, 3).selectExpr("id as x", "id < 2 as label", "id % 2 = 0 as held")
    estimator = XGBoostClassifier(features_col=["x"], validation_indicator_col="held", **WORKERS[3])
    history = estimator.setParams(eval_metric="aucpr", n_estimators=2).fit(df).evals_result()
    assert np.isfinite([history[rows]["aucpr"] for rows in ("training", "validation")]).all()
    assert "using 1" in caplog.text


def test_validation_rows_that_lack_a_class_are_refused(sample):
    estimator = XGBoostClassifier(
        features_col="dense",
        validation_indicator_col="v",
        eval_metric="auc",
        numEarlyStoppingRounds=2,
    )
    with pytest.raises(ValueError, match="'binary' is 1 in every validation row"):
        estimator.setLabelCol("binary").fit(sample.df.selectExpr("*", "held and binary = 1 as v"))
    with pytest.raises(ValueError, match="'auc' is NaN on the validation rows"):
        estimator.setLabelCol("multi").fit(sample.df.selectExpr("*", "held and multi > 0 as v"))


def test_a_fit_never_gives_a_model_that_predicts_nan(sample):
    estimator = XGBoostRegressor(
        features_col="dense", label_col="count", objective="count:poisson", n_estimators=4
    )
    with pytest.raises(ValueError, match=r"'days' holds 360\..*give ln\(exposure\)"):
        estimator.copy().setBaseMarginCol("days").fit(sample.df.selectExpr("*", "id + 1 as days"))
    estimator.setParams(objective=None, learning_rate=1e30, disable_default_eval_metric=True)
    with pytest.raises(ValueError, match=r"would predict NaN\. Try a lower learning_rate"):
        estimator.fit(sample.df)


@pytest.mark.contract
def test_queries_on_both_sides_of_the_validation_flag_are_counted(sample, caplog):
    estimator = XGBoostRanker(
        features_col="dense", label_col="multi", qid_col="query", validation_indicator_col="v"
    ).setNumRound(1)
    estimator.fit(sample.df.selectExpr("*", "query < 5 as v"))
    assert "splits" not in caplog.text
    estimator.fit(sample.df.selectExpr("*", "query < 5 or (query < 12 and held) as v"))
    assert "validation_indicator_col 'v' splits 7 queries" in caplog.text


def test_a_warm_starts_history_counts_the_models_rounds(sample, tmp_path):
    estimator = XGBoostRegressor(features_col="dense", label_col="real", n_estimators=3)
    estimator.setXgbModel(estimator.fit(sample.df))
    estimator.setParams(validation_indicator_col="held", early_stopping_rounds=2, n_estimators=30)
    model = estimator.fit(sample.df)
    model.save(tmp_path / "model")
    for each in (model, sparkxgb.load(tmp_path / "model")):
        history = each.evals_result()["validation"]["rmse"]
        assert history[each.best_iteration] == each.best_score == np.nanmin(history)
        assert np.isnan(history).tolist() == [True] * 3 + [False] * (len(history) - 3)


@pytest.mark.parametrize("power", [1, 2])
def test_tweedie_trains_at_both_ends_of_its_range(sample, native, power):
    params = {"objective": "reg:tweedie", "tweedie_variance_power": power}
    model = XGBoostRegressor(features_col="dense", label_col="count", numRound=3, **params).fit(
        sample.df
    )
    ((metric, history),) = model.training_summary.train_objective_history.items()
    matrix, expected = sample.matrix(native, "count"), {}
    params.update(eval_metric=metric, tree_method="hist")
    native.train(
        params, matrix, 3, evals=[(matrix, "t")], evals_result=expected, verbose_eval=False
    )
    close(history, expected["t"][metric])
