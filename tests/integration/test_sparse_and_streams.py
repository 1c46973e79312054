"""What goes past the jar's API: wide sparse rows and Structured Streaming."""

import numpy as np
import pytest
from pyspark.ml import Pipeline
from pyspark.ml.feature import CountVectorizer, HashingTF, StringIndexer, Tokenizer
from pyspark.ml.linalg import SparseVector
from pyspark.sql import functions
from samples import (
    COLUMNS,
    WORKERS,
    booster_in,
    close,
    frame,
    outputs,
    settings,
    streamed,
    train,
    vectors,
)
from scipy.sparse import csr_matrix

from sparkxgb import (
    XGBoostClassificationModel,
    XGBoostClassifier,
    XGBoostRanker,
    XGBoostRegressionModel,
    XGBoostRegressor,
)
from sparkxgb._jvm.catalyst import code

pytestmark = pytest.mark.usefixtures("clean")


def csr(df):
    rows = [row.features for row in df.orderBy("id").select("features").collect()]
    starts = np.cumsum([0] + [len(row.indices) for row in rows])
    entries = [
        np.concatenate([getattr(row, part) for row in rows]) for part in ("values", "indices")
    ]
    return csr_matrix((*entries, starts), shape=(len(rows), rows[0].size))


@pytest.fixture(scope="module")
def lines(spark):
    """Seeded text in which a few of the common words make the label likelier."""
    rng = np.random.default_rng(0)
    drawn = [rng.zipf(1.3, rng.integers(12)) % 200 for _ in range(700)]
    text = [" ".join(f"w{word}" for word in words) for words in drawn]
    label = [int(np.isin(words, [2, 5, 9]).sum() + rng.normal() / 2 > 0.6) for words in drawn]
    order = np.arange(len(text))
    columns = {"text": text, "label": label, "held": order % 5 == 0, "weight": order % 3 + 1.0}
    return Tokenizer(inputCol="text", outputCol="words").transform(frame(spark, columns))


@pytest.mark.contract
@pytest.mark.parametrize("workers", WORKERS)
@pytest.mark.parametrize("how", ["hashed", "counted"])
def test_text_stays_sparse_and_equals_native(lines, native, explains, workers, how):
    if how == "hashed":
        df = HashingTF(inputCol="words", outputCol="features", numFeatures=2**18).transform(lines)
    else:
        df = CountVectorizer(inputCol="words", outputCol="features").fit(lines).transform(lines)
    params = {"max_depth": 3, "min_child_weight": 0.1}
    model = XGBoostClassifier(
        missing=0.0,
        weight_col="weight",
        validation_indicator_col="held",
        n_estimators=3,
        leaf_prediction_col="leaf" if explains else "",
        enable_sparse_data_optim=how == "counted",
        **params,
        **WORKERS[workers],
    ).fit(df)
    x, (label, held, weight) = csr(df), outputs(df, "label", "held", "weight")
    recorded, params = {}, {**params, "objective": "binary:logistic"}
    rows, others = (native.DMatrix(x[r], label[r], weight=weight[r]) for r in (~held, held))
    oracle = train(native, params, rows, 3, evals=[(others, "v")], evals_result=recorded)
    close(model.training_summary.validation_objective_history["logloss"], recorded["v"]["logloss"])
    probability = outputs(model.transform(df), "probability")
    close(probability[:, 1], oracle.predict(native.DMatrix(x)))
    if explains:
        leaf = outputs(model.transform(df), "leaf")
        np.testing.assert_array_equal(leaf, oracle.predict(native.DMatrix(x), pred_leaf=True))
    assert len(np.unique(probability[:, 1])) > 3
    close(model.predictProbability(df.first().features), probability[0])


@pytest.mark.parametrize("workers", WORKERS)
@pytest.mark.parametrize("weight", ["w", ""])
def test_the_sparse_route_gives_the_dense_routes_ranker(sample, needs, workers, weight):
    needs(3, 0)
    df = sample.df.selectExpr("*", "query % 4 + 1 as w", "query % 5 = 0 as test")
    ranker = XGBoostRanker(
        features_col="sparse",
        label_col="multi",
        qid_col="query",
        weight_col=weight,
        validation_indicator_col="test",
        missing=0.0,
        n_estimators=3,
        pred_contrib_col="shap",
        **WORKERS[workers],
    )
    dense, kept = ranker.fit(df), ranker.fit(df, {ranker.enable_sparse_data_optim: True})
    assert kept._booster.trees == dense._booster.trees
    assert kept.training_summary == dense.training_summary
    for ours, theirs in zip(
        *(outputs(m.transform(df), "prediction", "shap") for m in (kept, dense))
    ):
        np.testing.assert_array_equal(ours, theirs)


def test_a_libsvm_file(spark, native, tmp_path):
    rng = np.random.default_rng(1)
    with open(tmp_path / "rows.txt", "w") as file:
        for _ in range(300):
            present = np.unique(rng.choice([1, 2, 3, 500, 40_000], 3))
            print(
                int(500 in present) + int(2 in present),
                *(f"{at}:{rng.random():.3f}" for at in present),
                file=file,
            )
    df = spark.read.format("libsvm").load(str(tmp_path / "rows.txt"))
    df = df.withColumn("id", functions.monotonically_increasing_id())
    with pytest.raises(ValueError, match=r"40,000 features.*stops at 16,384.*Set missing=0\.0"):
        XGBoostRegressor().fit(df)
    matrix = native.DMatrix(csr(df), outputs(df, "label"))
    model = XGBoostRegressor(missing=0.0, n_estimators=3).fit(df)
    close(outputs(model.transform(df), "prediction"), train(native, {}, matrix, 3).predict(matrix))

    # Scoring has no limit on width, whatever is missing.
    dense = native.DMatrix(csr(df).toarray())
    close(
        outputs(model.setMissing(np.nan).transform(df), "prediction"),
        booster_in(native, model).predict(dense),
    )
    narrow = vectors(spark, [(0.0, SparseVector(9, {1: 1.0}))])
    with pytest.raises(
        Exception, match="has a row of 9 features, but the model was trained on 40000"
    ):
        model.transform(narrow).collect()


def test_other_catalyst_constructors_name_the_alternative(sample, needs, monkeypatch):
    needs(3, 0)
    node = code.Code._node
    monkeypatch.setattr(code.Code, "_node", lambda self, name, *args: node(self, name, *args[1:]))
    estimator = XGBoostRegressor(
        features_col="sparse", label_col="real", missing=0, enable_sparse_data_optim=True
    )
    with pytest.raises(RuntimeError, match=r'other Catalyst constructors.*xgboost="2\.1\.4"'):
        estimator.fit(sample.df)


@pytest.mark.parametrize("case", ["pipeline", "sparse"])
@pytest.mark.contract
def test_a_stream_gets_the_batch_answers(spark, sample, jar, explains, tmp_path, case):
    df = sample.df.selectExpr("*", "string(multi) as kind", "string(query % 4) as word")
    more = {"pred_contrib_col": "shap", "leaf_prediction_col": "leaf"} if explains else {}
    estimator = XGBoostClassifier(label_col="index", n_estimators=3, **more)
    if case == "pipeline":
        estimator.setParams(
            features_col=[*COLUMNS, "word"] if jar >= (3,) else COLUMNS, missing=-999.0
        )
    else:
        estimator.setParams(features_col="sparse", missing=0.0, enable_sparse_data_optim=True)
    model = Pipeline(stages=[StringIndexer(inputCol="kind", outputCol="index"), estimator]).fit(df)
    batch, stream = model.transform(df), streamed(spark, df, tmp_path, model.transform)
    assert stream.dtypes == batch.dtypes
    names = ("rawPrediction", "prediction", "probability", "sparse", *more.values())
    for ours, theirs in zip(outputs(stream, *names), outputs(batch, *names)):
        np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("compiled", ["true", "false"])
def test_queries_over_a_scored_stream_equal_the_batchs(spark, sample, native, tmp_path, compiled):
    booster = train(native, {"objective": "binary:logistic"}, sample.matrix(native, "binary"), 2)
    model = XGBoostClassificationModel.from_booster(booster, features_col="dense")
    df = sample.df.selectExpr(
        "dense", "struct(string(id) as name, id, array(struct(real, multi)) as list) as nested"
    )
    names = spark.range(200).selectExpr("id", "concat('n', id) as joined")

    def query(rows):
        scored = model.transform(rows).where("prediction = 1 and nested.id % 3 > 0")
        picked = scored.selectExpr("nested.id", "nested.list.multi", "probability")
        return picked.join(names, "id")

    with settings(spark, {"spark.sql.codegen.wholeStage": compiled}):
        found = sorted(streamed(spark, df, tmp_path, query).collect())
    assert found == sorted(query(df).collect())
    assert len(found) > 10


@pytest.mark.contract
def test_a_watermark_survives_scoring(spark, sample, native, route, tmp_path):
    booster = train(native, {}, sample.matrix(native, "real"), 2)
    model = XGBoostRegressionModel.from_booster(booster, features_col="array")

    def counted(stream):
        scored = model.transform(stream.withWatermark("at", "0 seconds"))
        return scored.groupBy(functions.window("at", "100 seconds")).agg(
            functions.count("prediction").alias("n")
        )

    df = sample.df.selectExpr("array", "to_timestamp(from_unixtime(id)) as at").coalesce(1)
    # In append mode a window comes out only once the watermark has passed it.
    assert [row.n for row in streamed(spark, df, tmp_path, counted).collect()] == [100] * 3


@pytest.mark.contract
def test_a_scored_stream_joins_its_source(spark, sample, native, route, tmp_path):
    booster = train(native, {}, sample.matrix(native, "real"), 2)
    model = XGBoostRegressionModel.from_booster(booster, features_col="array")

    def joined(rows):
        scored = model.transform(rows)
        return scored.where(rows.id < 50).select(rows.id, "prediction").join(rows, "id")

    found = streamed(spark, sample.df.select("id", "array", "real"), tmp_path, joined)
    prediction, real = outputs(found, "prediction", "real")
    close(prediction, booster.predict(sample.matrix(native))[:50])
    close(real, sample.y["real"][:50])
