"""Each library's way to do a case. A method sets up, and returns the call to be timed."""

from __future__ import annotations

import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xgboost
from pyspark.ml import Pipeline
from pyspark.ml.evaluation import BinaryClassificationEvaluator, MulticlassClassificationEvaluator
from pyspark.ml.feature import StringIndexer, VectorAssembler
from pyspark.ml.tuning import CrossValidator, ParamGridBuilder
from pyspark.sql import DataFrame, SparkSession

from scripts.bench import data
from scripts.bench.cases import Case

Timed = Callable[[], Any]
SINGLE_ROWS = 2_000
# Models to score with, by table and parameters; training one is not what those cases time.
_models: dict[str, Any] = {}


def drain(df: DataFrame) -> None:
    df.write.format("noop").mode("overwrite").save()


class OnSpark:
    """sparkxgb or xgboost.spark: one program, with `library` as its import."""

    def __init__(
        self, library: Any, spark: SparkSession, workers: int, case: Case, folder: Path
    ) -> None:
        self.library, self.spark, self.workers, self.case = library, spark, workers, case
        self.folder, self.ours = folder / case.table, library.__name__ == "sparkxgb"
        self.df = spark.read.parquet(str(self.folder / case.form))
        # For a model that is only scored with.
        self._training_rows = 10_000 if data.is_plain(case.table) else 50_000

    def estimator(self, **more: Any) -> Any:
        features = data.names(self.case.table) if self.case.form == "columns" else "features"
        params = {"features_col": features, "num_workers": self.workers, "verbose": False}
        if self.case.defaults:
            del params["num_workers"], params["verbose"]
        return getattr(self.library, f"SparkXGB{self.case.kind}")(
            **{**params, **self.case.params, **more}
        )

    @cached_property
    def model(self) -> Any:
        key = repr((self.case.table, self.case.params, self.case.form == "columns"))
        if key not in _models:
            _models[key] = self.estimator().fit(self.df.limit(self._training_rows))
        return _models[key]

    def fit(self) -> Timed:
        return lambda: self.estimator().fit(self.df).get_booster

    def fit_assembled(self) -> Timed:
        stages = [self._assembler(), self.estimator(features_col="features")]
        return lambda: Pipeline(stages=stages).fit(self.df).stages[-1].get_booster

    def separate_fits(self) -> Timed:
        df = self._assembler().transform(self.df).cache()
        df.count()
        trials = [{"max_depth": 3 + at % 4, "learning_rate": 0.05 + at / 100} for at in range(20)]
        return lambda: [
            self.estimator(features_col="features", **trial).fit(df) for trial in trials
        ]

    def evaluate(self) -> Timed:
        model = self.model
        if self.ours:
            return lambda: model.evaluate(self.df, ["auc", "logloss"])
        evaluators = [
            BinaryClassificationEvaluator(),
            MulticlassClassificationEvaluator(metricName="logLoss"),
        ]

        def run() -> None:
            scored = model.transform(self.df).drop("features").cache()
            for evaluator in evaluators:
                evaluator.evaluate(scored)
            scored.unpersist()

        return run

    def explain(self) -> Timed:
        if self.ours:
            return self._scoring(lambda model: model.explain(self.df))
        return self._scoring(lambda m: m.transform(self.df, {m.pred_contrib_col: "shap"}))

    def local_rows(self) -> Timed:
        local, rows = self.model.to_local(), self._pandas()[:SINGLE_ROWS].to_dict("records")
        return lambda: [local.predict_proba(row) for row in rows]

    def local_array(self) -> Timed:
        local, rows = self.model.to_local(), np.ascontiguousarray(self._pandas())
        return lambda: local.predict_proba(rows)

    def local_frame(self) -> Timed:
        local, rows = self.model.to_local(), self._pandas()
        return lambda: local.predict_proba(rows)

    def warm_start(self) -> Timed:
        booster = self.estimator().fit(self.df).get_booster()
        return lambda: self.estimator(xgb_model=booster).fit(self.df).get_booster

    def categories(self) -> Timed:
        df, numbers = (
            self.df.selectExpr("*", "concat('w', code) as word"),
            data.names(self.case.table),
        )
        if self.ours:
            return lambda: self.estimator(features_col=[*numbers, "word"]).fit(df)
        estimator = self.estimator(
            features_col=[*numbers, "index"], feature_types=["q"] * len(numbers) + ["c"]
        )
        return lambda: Pipeline(
            stages=[StringIndexer(inputCol="word", outputCol="index"), estimator]
        ).fit(df)

    def transform(self) -> Timed:
        return self._scoring(lambda model: model.transform(self.df))

    def pipeline(self) -> Timed:
        stages = [self._assembler(), self.estimator(features_col="features")]
        model = Pipeline(stages=stages).fit(self.df.limit(self._training_rows))
        return lambda: drain(model.transform(self.df))

    def many_classes(self) -> Timed:
        rows = self.df.limit(2_000).selectExpr("features", "id % 500 as label")
        model = self.estimator(n_estimators=3, max_depth=3).fit(rows)
        return lambda: drain(model.transform(self.df))

    def select(self) -> Timed:
        return self._scoring(lambda model: model.transform(self.df).select("id", "probability"))

    def keep(self) -> Timed:
        if not self.ours:
            return self.select()
        return self._scoring(
            lambda m: m.transform(self.df, {m.keep_cols: ["id"]}).select("id", "probability")
        )

    def filter_after(self) -> Timed:
        return self._scoring(lambda model: model.transform(self.df).where("day = 3"))

    def filter_before(self) -> Timed:
        return self._scoring(lambda model: model.transform(self.df.where("day = 3")))

    def few_rows(self) -> Timed:
        rows = self.df.limit(100).localCheckpoint()
        return self._scoring(lambda model: model.transform(rows))

    def stream(self) -> Timed:
        model = self.model
        return self._streaming(lambda stream: model.transform(stream).writeStream.format("noop"))

    def foreach_batch(self) -> Timed:
        model = self.model
        return self._streaming(
            lambda s: s.writeStream.foreachBatch(lambda df, _: drain(model.transform(df)))
        )

    def tune_rounds(self) -> Timed:
        return self._tuning("n_estimators", [25, 50, 100])

    def tune_evaluator(self) -> Timed:
        self.df = self._assembler().transform(self.df)
        self.case = replace(self.case, params={"features_col": "features"})
        evaluator = self.library.XGBoostEvaluator(metric="auc") if self.ours else None
        return self._tuning("n_estimators", [25, 50, 100], evaluator=evaluator)

    def tune(self) -> Timed:
        return self._tuning("learning_rate", [0.1, 0.2, 0.3])

    def tune_pipeline(self) -> Timed:
        return self._tuning(
            "learning_rate", [0.1, 0.2, 0.3], lambda stage: Pipeline(stages=[stage])
        )

    def save(self) -> Timed:
        model = self.model
        return lambda: model.write().overwrite().save(str(self.folder / "model"))

    def load(self) -> Timed:
        self.save()()
        return lambda: type(self.model).load(str(self.folder / "model"))

    def importances(self) -> Timed:
        model = self.model
        return lambda: model.get_feature_importances("gain")

    def _assembler(self) -> VectorAssembler:
        return VectorAssembler(inputCols=data.names(self.case.table), outputCol="features")

    def _pandas(self) -> pd.DataFrame:
        return pd.read_parquet(self.folder / self.case.form, columns=data.names(self.case.table))

    def _scoring(self, query: Callable[[Any], DataFrame]) -> Timed:
        model = self.model
        return lambda: drain(query(model))

    def _streaming(self, writer: Callable[[DataFrame], Any]) -> Timed:
        stream = self.spark.readStream.schema(self.df.schema).parquet(
            str(self.folder / self.case.form)
        )

        def run() -> None:
            with tempfile.TemporaryDirectory() as state:
                query = (
                    writer(stream).option("checkpointLocation", state).trigger(availableNow=True)
                )
                query.start().awaitTermination()

        return run

    def _tuning(
        self,
        name: str,
        values: list[Any],
        around: Callable[[Any], Any] = lambda e: e,
        evaluator: Any = None,
    ) -> Timed:
        estimator = self.estimator()
        grid = (
            ParamGridBuilder()
            .addGrid(estimator.max_depth, [4, 6])
            .addGrid(estimator.getParam(name), values)
        )
        validator = CrossValidator(
            estimator=around(estimator),
            estimatorParamMaps=grid.build(),
            evaluator=evaluator or BinaryClassificationEvaluator(),
            seed=1,
        )

        def run() -> Any:
            best = validator.fit(self.df).bestModel
            return getattr(best, "stages", [best])[0].get_booster

        return run


class BareJar:
    """The jar's own fit and transform, called over py4j."""

    def __init__(self, spark: SparkSession, workers: int, case: Case, folder: Path) -> None:
        self.df = spark.read.parquet(str(folder / case.table / case.form))
        classifier = spark._jvm.ml.dmlc.xgboost4j.scala.spark.XGBoostClassifier()
        self.estimator = classifier.setObjective("binary:logistic").setNumWorkers(workers)

    def fit(self) -> Timed:
        def run() -> Any:
            booster = self.estimator.fit(self.df._jdf).nativeBooster()
            return lambda: xgboost.Booster(model_file=bytearray(booster.toByteArray("json")))

        return run

    def transform(self) -> Timed:
        model = self.estimator.fit(self.df.limit(50_000)._jdf)
        return lambda: model.transform(self.df._jdf).write().format("noop").mode("overwrite").save()
