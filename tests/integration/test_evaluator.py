"""The evaluator, `evaluate` and a fit's final metrics equal native XGBoost's on one machine."""

import numpy as np
import pytest
from oracle import versions, xgboost_of
from pyspark.ml.linalg import DenseVector
from pyspark.ml.tuning import CrossValidator, CrossValidatorModel
from pyspark.sql import functions
from samples import WORKERS, close, frame, outputs, train

import sparkxgb
from sparkxgb import XGBoostClassifier, XGBoostEvaluator, XGBoostRanker, XGBoostRegressor
from sparkxgb.booster.metrics import METRICS, kind_of

pytestmark = pytest.mark.usefixtures("clean")
NEWEST = xgboost_of(versions()[-1])
QUANTILES = {"objective": "reg:quantileerror", "quantile_alpha": [0.2, 0.9]}
EXPECTILES = {"objective": "reg:expectileerror", "expectile_alpha": [0.2, 0.9]}
RANK = {"objective": "rank:pairwise"}
# The label, the native parameters and the metrics.
CASES = [
    (
        "binary",
        {"objective": "binary:logistic"},
        ["logloss", "error", "error@0.7", "auc", "aucpr", "rmse"],
    ),
    (
        "multi",
        {"objective": "multi:softprob", "num_class": 3},
        ["mlogloss", "merror", "auc", "aucpr"],
    ),
    ("positive", {"huber_slope": 2.0}, ["rmse", "rmsle", "mae", "mape", "mphe"]),
    ("count", {"objective": "count:poisson"}, ["poisson-nloglik", "tweedie-nloglik@1.3"]),
    ("positive", {"objective": "reg:gamma"}, ["gamma-nloglik", "gamma-deviance"]),
    ("real", QUANTILES, ["quantile"]),
    ("real", EXPECTILES, ["expectile"]),
    ("count", RANK, ["ndcg", "ndcg@5", "auc"]),
    ("count", {**RANK, "ndcg_exp_gain": False}, ["ndcg@3-"]),
    ("rare", RANK, ["map", "map@3", "map@3-", "pre@3", "pre", "ndcg@2", "ndcg-", "aucpr"]),
]


def test_every_metric_is_tested():
    tested = {kind_of(name) for *_, names in CASES for name in names}
    assert set(METRICS) - tested == {"aft-nloglik", "interval-regression-accuracy"}


def native_values(booster, matrix, names, params=()):
    booster.set_param([*params, *(("eval_metric", name) for name in names)])
    pairs = [pair.removeprefix("eval-").split(":") for pair in booster.eval(matrix).split("\t")[1:]]
    return {name: pytest.approx(float(value), abs=1e-5) for name, value in pairs if name in names}


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("label", "params", "names"), CASES, ids=[",".join(case[2]) for case in CASES]
)
def test_metrics_equal_native_in_any_partitions(spark, sample, label, params, names, weighted):
    y, ranks = (
        {**sample.y, "rare": (sample.y["real"] > 1.7) * 1}[label],
        "rank" in params.get("objective", ""),
    )
    # Queries have from 1 to 99 rows, and shallow trees give many ties.
    query = np.searchsorted(
        [1, 3, 6, 105, 150, 160, 172, 200, 290, 300], np.arange(len(y)), "right"
    )
    weight = query % 3 + 1.5 if ranks else sample.y["weight"]
    matrix = NEWEST.DMatrix(sample.x, y, **({"qid": query} if ranks else {}))
    booster = train(NEWEST, {**params, "max_depth": 2}, matrix, 3)
    if weighted:
        matrix.set_weight(weight[np.unique(query, return_index=True)[1]] if ranks else weight)
    scores = booster.predict(matrix).astype(float)
    scores = np.c_[1 - scores, scores] if label == "binary" else scores
    column = "probability" if label in ("binary", "multi") else "prediction"
    columns = {column: scores if scores.ndim == 1 else list(map(DenseVector, scores))}
    labels = y.astype(bool) if label == "binary" else y
    df = frame(spark, {**columns, "y": labels, "w": weight, "q": query}, 7 if weighted else 1)
    evaluator = XGBoostEvaluator(
        label_col="y",
        weight_col="w" if weighted else None,
        qid_col="q" if ranks else None,
        prediction_col=column if "rmse" in names else None,
        **{k: v for k, v in params.items() if k not in ("objective", "num_class")},
    )
    found = {name: evaluator.setMetric(name).evaluate(df) for name in names}
    settings = [(k, v) for k, v in params.items() if k in ("huber_slope", "ndcg_exp_gain")]
    assert found == native_values(booster, matrix, names, settings)


@pytest.mark.contract
def test_evaluate_scores_once_and_the_summary_has_every_final_value(spark, sample, native):
    names, y, held = ["auc", "error@0.7", "aucpr", "logloss"], sample.y, sample.y["held"]
    model = XGBoostClassifier(
        features_col="dense",
        label_col="binary",
        weight_col="weight",
        validation_indicator_col="held",
        eval_metric=names,
        early_stopping_rounds=2,
        **WORKERS[3],
    ).fit(sample.df)
    matrices = [sample.matrix(native, "binary", r, weight=y["weight"]) for r in (~held, held)]
    booster = train(native, {"objective": "binary:logistic"}, matrices[0], model.best_iteration + 1)
    on_training, on_validation = (native_values(booster.copy(), m, names) for m in matrices)
    assert model.training_summary.train_metrics == on_training
    assert model.training_summary.validation_metrics == on_validation

    calls = spark.sparkContext.accumulator(0)
    counted = functions.udf(lambda w: calls.add(1) or w, "double")
    scored = model.transform(sample.df.where("held").withColumn("weight", counted("weight")))
    assert model.evaluate(scored) == on_validation
    assert calls.value == held.sum()


@pytest.mark.parametrize(
    ("cls", "label", "params", "names"),
    [
        (XGBoostClassifier, "multi", {}, ["merror", "auc", "mlogloss"]),
        (XGBoostRanker, "multi", {"qid_col": "query"}, ["ndcg@3", "ndcg@5"]),
        (XGBoostRegressor, "count", {"objective": "count:poisson"}, ["mae", "poisson-nloglik"]),
    ],
)
def test_each_metric_of_a_grids_models_is_the_one_that_the_jar_records(
    sample, needs, cls, label, params, names
):
    needs(3, 0)
    estimator = cls(features_col="dense", label_col=label, **params)
    grid = [{estimator.n_estimators: rounds} for rounds in (2, 5)]
    together = estimator.setEvalMetric(names).fit(sample.df, grid)
    for name in names:
        for model, alone in zip(together, estimator.setEvalMetric(name).fit(sample.df, grid)):
            recorded = alone.training_summary.train_objective_history[name][-1]
            close(
                [model.training_summary.train_metrics[name], model.evaluate(sample.df, name)[name]],
                recorded,
            )


def test_an_imported_quantile_model_knows_its_quantiles(sample):
    matrix = sample.matrix(NEWEST, "real")
    booster = train(NEWEST, QUANTILES, matrix, 2)
    model = sparkxgb.XGBoostRegressionModel.from_booster(
        booster, features_col="dense", label_col="real"
    )
    assert model.evaluate(sample.df) == native_values(booster, matrix, ["quantile"])


def test_it_tunes_a_ranker_and_is_saved_with_its_validator(sample, tmp_path):
    ranker = XGBoostRanker(features_col="dense", label_col="multi", qid_col="query", n_estimators=9)
    evaluator = XGBoostEvaluator(metric="ndcg@5", label_col="multi", qid_col="query")
    tuned = CrossValidator(
        estimator=ranker,
        estimatorParamMaps=[{ranker.learning_rate: rate} for rate in (0, 0.3)],
        evaluator=evaluator,
        foldCol="fold",
        numFolds=2,
    ).fit(sample.df.selectExpr("*", "int(query % 2) as fold"))
    assert tuned.bestModel.getLearningRate() == 0.3
    assert not XGBoostEvaluator(metric="rmse").isLargerBetter()
    tuned.save(str(tmp_path / "tuned"))
    for load in (CrossValidatorModel.load, sparkxgb.load):
        loaded = load(str(tmp_path / "tuned"))
        assert repr(loaded.getEvaluator()) == repr(evaluator)
        close(*(outputs(model.transform(sample.df), "prediction") for model in (loaded, tuned)))


@pytest.mark.parametrize(
    ("params", "label", "message"),
    [
        ({}, "1", "needs a metric"),
        ({"metric": "roc_auc"}, "1", "Did you mean 'auc'"),
        ({"metric": "rmse"}, "if(id = 3, null, 1)", "label_col holds null"),
        ({"metric": "mape"}, "id", "'mape' has no value for the label and prediction 0.0 and"),
        ({"metric": "auc"}, "id", "'auc' needs labels of 0 and 1"),
        ({"metric": "ndcg"}, "1", "needs qid_col"),
        ({"metric": "ndcg", "qid_col": "q", "weight_col": "id"}, "1", "varies within query"),
        ({"metric": "mlogloss"}, "1", "needs a vector"),
        ({"metric": "quantile"}, "1", "needs quantile_alpha"),
        ({"metric": "logloss", "prediction_col": "three"}, "1", "has 3 predictions"),
        ({"metric": "merror", "prediction_col": "three"}, "id", "one of the model's classes"),
        ({"metric": "rmse", "weight_col": "q"}, "1", "nothing to evaluate"),
    ],
)
def test_what_has_no_value_is_refused(spark, params, label, message):
    df = spark.range(9).selectExpr(
        "id", f"{label} label", "id / 9 prediction", "0 q", "array(.2, .3, .5) three"
    )
    with pytest.raises(ValueError, match=message):
        XGBoostEvaluator(**params).evaluate(df)
