"""Ranking, validation, base margins, warm starts and categories, against native XGBoost."""

import logging

import numpy as np
import pandas as pd
import pytest
from oracle import versions, xgboost_of
from pyspark.ml import Pipeline
from pyspark.ml.feature import StringIndexer, VectorAssembler
from pyspark.ml.functions import vector_to_array
from pyspark.sql import functions
from samples import COLUMNS, WORKERS, booster_in, close, frame, outputs, train

import sparkxgb
from sparkxgb import XGBoostClassifier, XGBoostRanker, XGBoostRegressor
from sparkxgb._jvm import scheduler
from sparkxgb.cluster import sizing
from sparkxgb.data import categories
from sparkxgb.training import supervise

pytestmark = pytest.mark.usefixtures("clean")
each_size = pytest.mark.parametrize("workers", WORKERS)


@pytest.fixture
def reloaded(tmp_path):
    def save_and_load(model):
        model.write().overwrite().save(tmp_path / "model")
        return sparkxgb.load(tmp_path / "model")

    return save_and_load


def ndcg(labels, scores, groups, k):
    def gain(ordered):
        return ((2.0 ** ordered[:k] - 1) / np.log2(np.arange(len(ordered[:k])) + 2)).sum()

    each = [(labels[groups == g], scores[groups == g]) for g in np.unique(groups)]
    return np.mean(
        [gain(y[np.argsort(-s, kind="stable")]) / gain(np.sort(y)[::-1]) for y, s in each]
    )


@each_size
@pytest.mark.parametrize("qid", ["shiftleft(query, 40)", "concat('запрос ', query)"])
@pytest.mark.contract
def test_groups_stay_whole_in_any_row_order(sample, native, reloaded, workers, qid):
    df = sample.df.selectExpr("*", f"{qid} as q", "query % 3 = 0 as test").repartition(3, "weight")
    # A feature that differs in every row leaves no ties for the two counts to break differently.
    ranker = XGBoostRanker(
        features_col=["real", "offset", "weight"],
        label_col="count",
        qid_col="q",
        eval_metric="ndcg@5",
        validation_indicator_col="test",
        n_estimators=25,
        min_child_weight=0,
        **WORKERS[workers],
    )
    model = reloaded(ranker.fit(df))
    scores, y = outputs(model.transform(df), "prediction"), sample.y
    x = np.c_[y["real"], y["offset"], y["weight"]]
    close(scores, booster_in(native, model).predict(native.DMatrix(x)))
    test, summary = y["query"] % 3 == 0, model.training_summary
    for rows, history in (
        (~test, summary.train_objective_history),
        (test, summary.validation_objective_history),
    ):
        close(
            history["ndcg@5"][-1], ndcg(y["count"][rows], scores[rows], y["query"][rows], 5), 2e-3
        )


@pytest.mark.parametrize("cls", [XGBoostRanker, XGBoostRegressor])
def test_ranking_with_group_weights_equals_native(sample, native, needs, cls):
    needs(3, 0)
    df = sample.df.selectExpr("*", "query % 4 + 1 as w")
    estimator = cls(featuresCol="dense", labelCol="multi", groupCol="query", weightCol="w")
    if cls is XGBoostRegressor:
        estimator.setObjective("rank:ndcg")
    model = estimator.setNumRound(4).fit(df)
    matrix = sample.matrix(native, "multi", qid=sample.y["query"])
    matrix.set_weight(np.arange(30) % 4 + 1)
    history = {}
    oracle = train(
        native, {"objective": "rank:ndcg"}, matrix, 4, evals=[(matrix, "t")], evals_result=history
    )
    close(outputs(model.transform(df), "prediction"), oracle.predict(matrix))
    assert model.training_summary.train_objective_history == {
        k: pytest.approx(v) for k, v in history["t"].items()
    }


@each_size
@pytest.mark.parametrize("metric", ["logloss", "auc"])
@pytest.mark.contract
def test_early_stopping_scores_with_the_best_round(sample, native, reloaded, workers, metric):
    estimator = XGBoostClassifier(
        features_col="dense",
        label_col="binary",
        validation_indicator_col="held",
        early_stopping_rounds=3,
        eval_metric=["error@0.7", metric],
        n_estimators=200,
        pred_contrib_col="shap",
        **WORKERS[workers],
    )
    model = reloaded(estimator.fit(sample.df))
    assert model.training_summary.validation_metrics.keys() == {"error@0.7", metric}
    summary, best = model.training_summary, model.best_iteration
    history = summary.validation_objective_history[metric]
    assert len(summary.train_objective_history[metric]) == len(history) == best + 4 < 200
    assert history[best] == model.best_score == (max if metric == "auc" else min)(history)

    oracle, held, everything = booster_in(native, model), sample.y["held"], sample.matrix(native)
    assert oracle.num_boosted_rounds() == best + 1
    # Several workers report the mean of their own AUCs.
    if workers == 1 or metric != "auc":
        recorded, params = {}, {"objective": "binary:logistic", "eval_metric": metric}
        oracle = train(
            native,
            params,
            sample.matrix(native, "binary", ~held),
            200,
            early_stopping_rounds=3,
            evals=[(sample.matrix(native, "binary", held), "v")],
            evals_result=recorded,
        )
        close(history, recorded["v"][metric])
        assert best == oracle.best_iteration
        oracle = oracle[: best + 1]
    probability, shap = outputs(model.transform(sample.df), "probability", "shap")
    close(probability[:, 1], oracle.predict(everything))
    close(shap[:, 0], oracle.predict(everything, pred_contribs=True))


@pytest.mark.contract
@pytest.mark.parametrize(
    "params",
    [
        {"booster": "dart", "rate_drop": 0.2, "eta": 0.8},
        {"booster": "gblinear", "updater": "coord_descent"},
    ],
)
def test_dart_and_gblinear_are_trained_again_to_their_best_round(sample, native, params):
    model = XGBoostRegressor(
        features_col="dense",
        label_col="real",
        validation_indicator_col="held",
        early_stopping_rounds=2,
        **params,
    ).fit(sample.df)
    oracle = train(
        native, params, sample.matrix(native, "real", ~sample.y["held"]), model.best_iteration + 1
    )
    predicted = outputs(model.transform(sample.df), "prediction")
    close(predicted, oracle.predict(sample.matrix(native)))
    close(np.sqrt(np.mean((predicted - sample.y["real"])[sample.y["held"]] ** 2)), model.best_score)
    assert len(model.training_summary.validation_objective_history["rmse"]) == (
        model.best_iteration + 3
    )
    assert model.training_summary.validation_metrics == {"rmse": model.best_score}


def test_without_early_stopping_there_is_no_best_round(sample, native):
    estimator = XGBoostRegressor(
        features_col="dense", label_col="real", validation_indicator_col="held", eta=1, numRound=9
    )
    model = estimator.fit(sample.df)
    assert model.best_iteration is None
    assert len(model.training_summary.validation_objective_history["rmse"]) == 9
    expected = booster_in(native, model).predict(sample.matrix(native), iteration_range=(0, 3))
    close(
        outputs(model.transform(sample.df, {model.iteration_range: (0, 3)}), "prediction"), expected
    )
    quiet = estimator.setParams(disable_default_eval_metric=True).fit(sample.df)
    assert quiet.training_summary.train_objective_history == {}


@each_size
@pytest.mark.contract
def test_doubled_exposure_doubles_a_poisson_prediction(sample, native, reloaded, workers):
    params = {"objective": "count:poisson"}
    estimator = XGBoostRegressor(
        features_col="array", label_col="count", base_margin_col="offset", n_estimators=5, **params
    )
    model = reloaded(
        estimator.setParams(pred_contrib_col="shap", **WORKERS[workers]).fit(sample.df)
    )
    matrix = sample.matrix(native, "count", base_margin=sample.y["offset"])
    oracle = train(native, params, matrix, 5)
    predicted, shap = outputs(model.transform(sample.df), "prediction", "shap")
    close(predicted, oracle.predict(matrix))
    close(shap, oracle.predict(matrix, pred_contribs=True))
    doubled = sample.df.withColumn("offset", functions.expr("offset + ln(2)"))
    close(outputs(model.transform(doubled), "prediction"), 2 * predicted)


@each_size
@pytest.mark.parametrize("form", ["array", "vector"])
def test_multi_class_base_margins(sample, native, needs, reloaded, workers, form):
    needs(3, 0)
    df = VectorAssembler(inputCols=["offset", "weight", "real"], outputCol="base").transform(
        sample.df
    )
    df = df.withColumn("base", vector_to_array("base")) if form == "array" else df
    estimator = XGBoostClassifier(
        features_col="sparse", label_col="multi", base_margin_col="base", n_estimators=3
    )
    model = reloaded(estimator.setParams(**WORKERS[workers]).fit(df))
    base = np.c_[sample.y["offset"], sample.y["weight"], sample.y["real"]]
    matrix = sample.matrix(native, "multi", base_margin=base)
    params = {"objective": "multi:softprob", "num_class": 3}
    oracle = train(native, params, matrix, 3)
    close(outputs(model.transform(df), "probability"), oracle.predict(matrix))


@each_size
@pytest.mark.parametrize(
    ("label", "given_as"), [("binary", "model"), ("binary", "file"), ("multi", "booster")]
)
@pytest.mark.contract
def test_a_warm_start_equals_one_long_fit(
    sample, needs, reloaded, tmp_path, workers, label, given_as
):
    needs(*((3, 0) if label == "multi" else (1, 7)))
    estimator = XGBoostClassifier(
        features_col="sparse", label_col=label, missing=-999, **WORKERS[workers]
    )
    whole = estimator.setNumRound(10).fit(sample.df)
    first = start = estimator.setNumRound(5).fit(sample.df)
    if given_as != "model":
        start = first.get_booster()
    if given_as == "file":
        start.save_model(tmp_path / "start.ubj")
        start = tmp_path / "start.ubj"
    # The estimator's own save must keep the booster, and the booster its `missing`.
    both = reloaded(reloaded(estimator.setParams(xgb_model=start, missing=None)).fit(sample.df))
    assert both._booster.rounds == 10
    close(*(outputs(m.transform(sample.df), "rawPrediction") for m in (both, whole)), 1e-6)


def test_a_warm_start_keeps_the_base_margin(sample):
    estimator = XGBoostRegressor(
        features_col="dense", label_col="count", objective="count:poisson", base_margin_col="offset"
    )
    whole = estimator.setNumRound(6).fit(sample.df)
    both = estimator.setXgbModel(estimator.setNumRound(3).fit(sample.df)).fit(sample.df)
    close(*(outputs(m.transform(sample.df), "prediction") for m in (both, whole)))


@each_size
def test_feature_weights_and_aft(sample, native, needs, reloaded, workers):
    needs(3, 0)
    df = sample.df.selectExpr("*", "if(held, double('inf'), positive + 1) as upper")
    params = {
        "objective": "survival:aft",
        "aft_loss_distribution": "logistic",
        "colsample_bynode": 0.4,
    }
    weights = [0.0, 0.0, 1.0, 3.0, 2.0]
    model = XGBoostRegressor(
        features_col=COLUMNS,
        label_lower_bound_col="positive",
        label_upper_bound_col="upper",
        feature_weights=weights,
        n_estimators=4,
        **params,
        **WORKERS[workers],
    ).fit(df)
    matrix, y = sample.matrix(native, feature_weights=weights), sample.y
    matrix.set_info(
        label_lower_bound=y["positive"],
        label_upper_bound=np.where(y["held"], np.inf, y["positive"] + 1),
    )
    oracle = train(native, params, matrix, 4)
    close(outputs(reloaded(model).transform(df), "prediction"), oracle.predict(matrix))
    assert set(model.get_feature_importances()) == {"c", "d", "e"}


WORDS = np.array(["", "Ünï", "a'b", "${x}", "列", "z"])


def worded(spark, sample):
    codes = np.arange(len(sample.x)) * 7 % len(WORDS)
    words = [None if at % 11 == 0 else str(word) for at, word in enumerate(WORDS[codes])]
    label = sample.y["real"] + 3 * np.isin(codes, [0, 3, 4])
    return words, label, frame(spark, {"word": words, "x": sample.x[:, 0], "label": label})


@each_size
@pytest.mark.parametrize("missing", [np.nan, 0.0])
@pytest.mark.contract
def test_a_string_column_is_a_native_category(
    spark, sample, native, needs, reloaded, workers, missing
):
    needs(3, 0)
    words, label, df = worded(spark, sample)
    estimator = XGBoostRegressor(
        features_col=["word", "x"], missing=missing, n_estimators=4, **WORKERS[workers]
    )
    model = reloaded(estimator.fit(df))
    codes = model.categories["word"]
    assert list(codes) == sorted(WORDS)
    assert missing not in codes.values()

    def matrix(words):
        x = np.c_[[codes.get(word, np.nan) for word in words], sample.x[:, 0]]
        return native.DMatrix(
            x, label, missing=missing, feature_types=["c", "q"], enable_categorical=True
        )

    oracle = train(native, {}, matrix(words), 4)
    unseen = df.replace("z", "new", "word")
    expected = oracle.predict(matrix(["new" if word == "z" else word for word in words]))
    close(outputs(model.transform(unseen), "prediction"), expected)
    assert any(tree["categories"] for tree in model._booster.trees)


def test_categories_from_metadata_and_from_feature_types(spark, sample, native, needs):
    needs(3, 0)
    _, label, df = worded(spark, sample)
    stages = [
        StringIndexer(inputCol="word", outputCol="index", handleInvalid="keep"),
        VectorAssembler(inputCols=["x", "index"], outputCol="features", handleInvalid="keep"),
    ]
    df = Pipeline(stages=stages).fit(df).transform(df)
    matrix = native.DMatrix(
        outputs(df, "features"), label, feature_types=["q", "c"], enable_categorical=True
    )
    expected = train(native, {}, matrix, 3).predict(matrix)
    for params in (
        {"enable_categorical": True},
        {"enable_categorical": True, "features_col": ["x", "index"]},
        {"feature_types": ["q", "c"], "feature_names": ["x", "index"]},
    ):
        model = XGBoostRegressor(n_estimators=3, **params).fit(df)
        close(outputs(model.transform(df), "prediction"), expected)
        assert set(model.get_feature_importances()) == {"x", "index"}


@pytest.mark.parametrize("rows", [categories.MAX_CATEGORIES + 1, 3 * categories.MAX_CATEGORIES])
def test_too_many_categories_are_refused(spark, rows):
    df = spark.range(rows).selectExpr("string(id) as user", "1 as label")
    with pytest.raises(ValueError, match=r"'user' has .* distinct values; .* may have 100,000"):
        XGBoostRegressor(features_col=["user"]).fit(df)


@pytest.mark.contract
def test_a_booster_with_pandas_categories_scores_strings(spark, sample, jar):
    native, (words, label, df) = xgboost_of(versions()[-1]), worded(spark, sample)
    table = pd.DataFrame({"word": pd.Categorical(words), "x": sample.x[:, 0]})
    matrix = native.DMatrix(table, label, enable_categorical=True)
    booster = train(native, {}, matrix, 3)
    model = sparkxgb.XGBoostRegressionModel.from_booster(booster)
    if jar < (2, 1):
        with pytest.raises(ValueError, match=r"categorical features needs xgboost4j-spark 2\.1"):
            model.transform(df)
    else:
        close(outputs(model.transform(df), "prediction"), booster.predict(matrix))


@pytest.fixture
def descriptions(spark):
    """The descriptions of the jobs that have run in the test's job group."""
    context = spark.sparkContext
    context.setJobGroup(group := f"watched{np.random.default_rng().integers(10**9)}", "mine")

    def read():
        context._jsc.sc().listenerBus().waitUntilEmpty()
        store = context._jsc.sc().statusStore()
        return [
            store.job(at).description().get()
            for at in sorted(context.statusTracker().getJobIdsForGroup(group))
        ]

    yield read
    assert context.getLocalProperty("spark.job.description") == "mine"
    for key in ("spark.jobGroup.id", "spark.job.description"):
        context.setLocalProperty(key, None)


def test_progress_shows_in_the_log_and_in_job_descriptions(
    sample, caplog, descriptions, monkeypatch
):
    monkeypatch.setattr(supervise, "REPORT_SECONDS", 0.02)
    estimator = XGBoostRegressor(
        features_col="dense", label_col="real", n_estimators=7, **WORKERS[3]
    )
    with caplog.at_level(logging.INFO, "sparkxgb"):
        estimator.fit(sample.df)
        assert caplog.text.count("training rounds 1 to 7, workers x threads 3 x 1 (") > 1
        caplog.clear()
        estimator.setVerbose(False).fit(sample.df)
        assert caplog.text == ""
    assert "reading and checking the rows" in descriptions()[0]
    assert descriptions()[-1].startswith(estimator.uid)
    assert "training rounds 1 to 7" in descriptions()[-1]


@pytest.mark.parametrize("force", [False, True])
def test_a_partition_for_each_worker_needs_no_shuffle(sample, monkeypatch, force):
    shuffles, repartition = [], type(sample.df).repartition
    monkeypatch.setattr(
        type(sample.df), "repartition", lambda *a: shuffles.append(a) or repartition(*a)
    )
    estimator = XGBoostRegressor(
        features_col="dense", label_col="real", n_estimators=2, subsample=0.5, **WORKERS[3]
    )
    first, second = (estimator.setForceRepartition(force).fit(sample.df) for _ in range(2))
    assert len(shuffles) == 2 * force
    assert first._booster.trees == second._booster.trees


@pytest.mark.contract
def test_local_workers_merge_into_threads_and_leave_busy_cores_alone(
    sample, needs, caplog, monkeypatch
):
    needs(3, 0)
    estimator = XGBoostRegressor(features_col="dense", label_col="real", n_estimators=3)
    alone = estimator.fit(sample.df)
    with caplog.at_level(logging.INFO, "sparkxgb"):
        merged = estimator.setNumWorkers(3).fit(sample.df)
        assert "workers x threads 1 x 3" in caplog.text
        monkeypatch.setattr(scheduler, "running_tasks", lambda _: {"driver": 1})
        estimator.fit(sample.df)
        assert "workers x threads 1 x 2" in caplog.text
    assert merged._booster.trees == alone._booster.trees


@pytest.mark.parametrize("more", [{}, {"feature_weights": [1.0] * len(COLUMNS)}])
def test_merged_workers_give_one_workers_ranker(sample, needs, more):
    needs(3, 0)
    ranker = XGBoostRanker(
        features_col="dense", label_col="multi", qid_col="query", n_estimators=3, subsample=0.5
    ).setParams(**more)
    alone, merged = (ranker.setNumWorkers(workers).fit(sample.df) for workers in (1, 3))
    assert merged._booster.trees == alone._booster.trees


@pytest.mark.parametrize(
    ("workers", "partitions", "layout"), [(2, 2, "2 x 1"), (2, 5, "1 x 2"), (3, 5, "3 x 1")]
)
def test_many_rows_merge_only_to_save_few_workers_a_shuffle(
    sample, needs, caplog, monkeypatch, workers, partitions, layout
):
    needs(3, 0)
    monkeypatch.setattr(sizing, "FEATURE_VALUES_PER_SLOT", len(sample.x))
    estimator = XGBoostRegressor(
        features_col="dense", label_col="real", n_estimators=1, num_workers=workers
    )
    with caplog.at_level(logging.INFO, "sparkxgb"):
        estimator.fit(sample.df.repartition(partitions))
    assert f"workers x threads {layout}" in caplog.text
