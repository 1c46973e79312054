"""Models from native XGBoost, xgboost.spark, the Scala jar and sparkdl.xgboost."""

import json

import numpy as np
import pytest
import xgboost
from oracle import versions, xgboost_of
from pyspark.ml import PipelineModel
from pyspark.ml.feature import VectorAssembler
from pyspark.ml.param import Param, Params
from pyspark.ml.wrapper import JavaTransformer
from samples import COLUMNS, close, outputs, sparse, train

import sparkxgb
from sparkxgb import XGBoostClassificationModel, XGBoostClassifier, XGBoostRegressionModel

pytestmark = pytest.mark.usefixtures("clean")


@pytest.mark.contract
@pytest.mark.parametrize("version", versions())
def test_a_file_of_any_version_scores_on_this_jar_with_its_best_round(sample, tmp_path, version):
    native, held = xgboost_of(version), sample.y["held"]
    rows, validation = (sample.matrix(native, "multi", r, missing=0.0) for r in (~held, held))
    params = {"objective": "multi:softprob", "num_class": 3, "eta": 0.6}
    booster = train(native, params, rows, 50, evals=[(validation, "v")], early_stopping_rounds=3)
    best = booster.best_iteration
    expected = booster.predict(sample.matrix(native, missing=0.0), iteration_range=(0, best + 1))
    file = tmp_path / ("model.json" if version < "3" else "model.ubj")
    booster.save_model(file)
    model = XGBoostClassificationModel.from_booster(file, features_col="sparse", missing=0.0)
    assert model.best_iteration == best < booster.num_boosted_rounds() - 1
    close(outputs(model.transform(sample.df), "probability"), expected)


def test_a_foreign_booster_must_be_told_what_is_missing_in_sparse_rows(sample, native, tmp_path):
    booster = train(native, {}, sample.matrix(native, "real"), 3)
    XGBoostRegressionModel.from_booster(booster, features_col="dense").save(tmp_path / "model")
    model, expected = sparkxgb.load(tmp_path / "model"), booster.predict(sample.matrix(native))
    close(outputs(model.transform(sample.df), "prediction"), expected)
    with pytest.raises(Exception, match=r"'sparse' has sparse rows.*Set missing=0\.0"):
        model.setFeaturesCol("sparse").transform(sample.df).collect()
    with pytest.raises(ValueError, match=r"Set missing=0\.0"):
        model.predict(sparse(sample.x[0]))
    close(outputs(model.setMissing(np.nan).transform(sample.df), "prediction"), expected)


def test_a_scikit_learn_model_brings_its_missing(sample):
    theirs = xgboost.XGBClassifier(n_estimators=3, missing=-999.0, n_jobs=1).fit(
        sample.x, sample.y["multi"]
    )
    model = XGBoostClassificationModel.from_booster(theirs, features_col="sparse")
    close(outputs(model.transform(sample.df), "probability"), theirs.predict_proba(sample.x))
    with pytest.raises(ValueError, match=r"Use XGBoostClassificationModel\.from_booster"):
        XGBoostRegressionModel.from_booster(theirs)
    with pytest.raises(TypeError, match="use from_booster"):
        sparkxgb.convert(theirs.get_booster())


@pytest.fixture(scope="module")
def peer():
    import xgboost.spark

    return xgboost.spark


@pytest.mark.parametrize(
    ("kind", "params"),
    [
        ("Classifier", {"label_col": "multi", "features_col": "sparse", "missing": 0.0}),
        (
            "Regressor",
            {
                "label_col": "count",
                "features_col": COLUMNS,
                "objective": "count:poisson",
                "base_margin_col": "offset",
            },
        ),
        ("Ranker", {"label_col": "multi", "features_col": "array", "qid_col": "query"}),
    ],
)
def test_a_program_for_xgboost_spark_runs_unchanged(
    sample, peer, tmp_path, monkeypatch, kind, params
):
    params = {
        **params,
        "pred_contrib_col": "shap",
        "max_depth": 3,
        "n_estimators": 30,
        "learning_rate": 0.9,
    }
    params.update(validation_indicator_col="test", early_stopping_rounds=2)
    df = sample.df.selectExpr("*", "query % 3 = 0 as test")
    theirs, ours = (
        getattr(library, f"SparkXGB{kind}")(**params).fit(df) for library in (peer, sparkxgb)
    )
    their_rows = theirs.transform(df)
    assert ours.transform(df).dtypes == their_rows.dtypes
    assert ours.get_booster().feature_names == theirs.get_booster().feature_names
    for name, their_history in vars(theirs.training_summary).items():
        assert getattr(ours.training_summary, name).keys() == their_history.keys()
    assert '"max_depth":"3"' in ours.get_booster().save_config()

    # A small limit cuts this booster into lines, as 4 Mi characters do a large one.
    monkeypatch.setattr(peer.core, "_MODEL_CHUNK_SIZE", 1000)
    PipelineModel([theirs]).save(str(tmp_path / "pipeline"))
    added = [name for name in their_rows.columns if name not in (*df.columns, "shap")]
    expected = [outputs(their_rows, name) for name in added]
    for moved in (sparkxgb.load(tmp_path / "pipeline"), sparkxgb.convert(PipelineModel([theirs]))):
        model = moved.stages[0]
        assert type(model) is type(ours)
        assert (model.uid, model.best_iteration) == (
            theirs.uid,
            theirs.get_booster().best_iteration,
        )
        scored = moved.transform(df)
        for name, values in zip(added, expected):
            close(outputs(scored, name), values)
    (stage,) = (tmp_path / "pipeline/stages").iterdir()
    assert type(ours).load(stage).uid == theirs.uid
    with pytest.raises(TypeError, match=r"Load it with sparkxgb\.load"):
        XGBoostClassifier.load(stage)


def test_every_keyword_of_xgboost_spark_is_taken_or_refused_as_there(peer):
    theirs = peer.SparkXGBClassifier()
    for param, value in theirs.extractParamMap().items():
        if param.name not in ("arbitrary_params_dict", "features_cols"):
            XGBoostClassifier(**{param.name: value})
    refused = [
        "eval_set",
        "sample_weight",
        "base_margin",
        "qid",
        "evals",
        "output_margin",
        "n_jobs",
    ]
    for params in [{name: 1} for name in refused] + [{"device": "cuda:0"}]:
        for library in (peer, sparkxgb):
            with pytest.raises(ValueError):
                library.SparkXGBClassifier(**params)


def test_a_saved_pickle_is_never_opened(sample, peer, tmp_path):
    theirs = peer.SparkXGBRegressor(features_col="dense", label_col="real", n_estimators=2).fit(
        sample.df
    )
    theirs.save(str(tmp_path / "model"))
    (file,) = (tmp_path / "model/metadata").glob("part-*")
    # In base 64: a pickle that calls sys.exit.
    metadata = {**json.loads(file.read_text()), "serialized_callbacks": "Y3N5cwpleGl0Cih0Ui4="}
    file.write_text(json.dumps(metadata))
    file.with_name(f".{file.name}.crc").unlink()
    assert sparkxgb.load(tmp_path / "model").numFeatures == 5


@pytest.mark.contract
def test_a_model_of_the_scala_jar_live_and_saved(spark, sample, native, tmp_path):
    assembler = VectorAssembler(inputCols=COLUMNS, outputCol="x", handleInvalid="keep")
    df, jvm = assembler.transform(sample.df), spark._jvm
    estimator = jvm.ml.dmlc.xgboost4j.scala.spark.XGBoostClassifier()
    estimator.setObjective("multi:softprob").setNumClass(3).setNumRound(4).setNumWorkers(1)
    theirs = estimator.setFeaturesCol("x").setLabelCol("multi").setMissing(0.0).fit(df._jdf)
    # The jars before 3.0 leave their rows cached.
    for rdd in spark._jsc.getPersistentRDDs().values():
        if not rdd.isCheckpointed():
            rdd.unpersist()
    booster = native.Booster(model_file=bytearray(theirs.nativeBooster().toByteArray("json")))
    expected = booster.predict(sample.matrix(native, missing=0.0))
    wrapper = JavaTransformer(theirs)
    moved = [
        PipelineModel([assembler, sparkxgb.convert(theirs)]),
        sparkxgb.convert(PipelineModel([assembler, wrapper])),
    ]
    # On Spark 4 the jar's own save fails.
    if spark.version < "4":
        pipeline = jvm.org.apache.spark.ml.PipelineModel("scala", [assembler._to_java(), theirs])
        pipeline.save(str(tmp_path / "pipeline"))
        moved.append(sparkxgb.load(tmp_path / "pipeline"))
    for pipeline in moved:
        assert pipeline.stages[1].best_iteration is None
        close(outputs(pipeline.transform(sample.df), "probability"), expected)


class XgboostClassifierModel(Params):
    """All that is known of sparkdl.xgboost's model, which only Databricks can install."""

    def __init__(self, booster, **params):
        super().__init__()
        self.get_booster = lambda: booster
        self._paramMap = {Param(self, name, ""): value for name, value in params.items()}


def test_a_live_sparkdl_model(sample, native):
    matrix = sample.matrix(native, "binary", missing=0.0)
    booster = train(native, {"objective": "binary:logistic"}, matrix, 3)
    theirs = XgboostClassifierModel(
        booster,
        featuresCol="sparse",
        rawPredictionCol="margin",
        baseMarginCol=None,
        use_gpu=True,
        arbitraryParamsDict={"missing": 0.0, "max_leaves": 9, "predictor": "auto"},
        use_external_storage=True,
        external_storage_precision=5,
    )
    model = sparkxgb.convert(theirs)
    assert (model.getMaxLeaves(), model.getRawPredictionCol()) == (9, "margin")
    close(outputs(model.transform(sample.df), "probability")[:, 1], booster.predict(matrix))
