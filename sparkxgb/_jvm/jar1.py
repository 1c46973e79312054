"""The adapter for jars 1.7 to 2.1."""

import sys
from typing import Any

from sparkxgb._jvm import partitions, scheduler
from sparkxgb._jvm.adapter import PACKAGE, Adapter
from sparkxgb._jvm.gateway import java, scala_map, scala_object
from sparkxgb._jvm.requests import JarRows, ScoreRequest, StageRequest, StageResult


class Jar1(Adapter):
    _booster_field = "_booster"

    def train(self, rows: JarRows, stage: StageRequest) -> StageResult:
        """Calls the steps of the jar's `fit`, which would send its own defaults with our values."""
        spark, context = self.spark, self.spark.sparkContext._jsc.sc()
        estimator, (training, *validation) = self._estimator("Regressor", rows, stage)
        if validation:
            estimator.setEvalSets(scala_map(spark, {rows.part_names[1]: validation[0]}))
        params = self._params(estimator, stage)
        build = scala_object(spark, f"{PACKAGE}.PreXGBoost").buildDatasetToRDD(
            estimator, training, params
        )
        factory = java(spark, f"{PACKAGE}.XGBoostExecutionParamsFactory")(params, context)
        built = build.apply(factory.buildXGBRuntimeParams())
        # The jar caches this RDD of open iterators and never frees it.
        built._1().unpersist(True)
        if self.version < (2, 1):
            built = java(spark, "scala.Tuple2")(self._on_reset_threads(built._1()), built._2())
        # An empty map with a default is a Scala function that returns that default.
        constant = scala_map(spark, {}).withDefaultValue(built)
        trainer = scala_object(spark, f"{PACKAGE}.XGBoost")
        scheduler.tag_next_job(spark)
        stage.on_start()
        return self._result(trainer.trainDistributed(context, constant, params), rows)

    def _on_reset_threads(self, rdd: Any) -> Any:
        """The RDD, with each task first closing any communicator that its thread still has.

        The jar's model leaves one open if it stops part-way, as for `show` or an error. A worker on
        that thread would never call the tracker, and the fit would wait for ever.
        """
        spark, count = self.spark, rdd.getNumPartitions()
        close = "reflect('ml.dmlc.xgboost4j.java.Communicator', 'shutdown')"
        closing = spark.range(0, count, 1, count).selectExpr(close)._jdf.rdd()
        return partitions.beside(spark, rdd, closing)

    def _params(self, estimator: Any, stage: StageRequest) -> Any:
        spark, host, timeout = self.spark, stage.tracker_host, stage.tracker_timeout
        conf = java(spark, f"{PACKAGE}.TrackerConf")
        # `missing` must be a java.lang.Float, which py4j cannot send, so the estimator boxes it.
        boxed = java(spark, "scala.collection.JavaConverters").mapAsJavaMap(
            estimator.MLlib2XGBoostParams()
        )
        params = java(spark, "java.util.HashMap")(boxed)
        for key in [key for key in params if key != "missing"]:
            del params[key]
        params.update(
            stage.params,
            num_workers=stage.workers,
            num_round=stage.rounds,
            num_early_stopping_rounds=stage.patience,
            maximize_evaluation_metrics=stage.params["maximize_evaluation_metrics"] == "true",
            tracker_conf=conf(timeout, host, stage.tracker_port)
            if self.version >= (2, 1)
            else conf(timeout * 1000, "python", host, sys.executable),
        )
        return scala_map(spark, params)

    def _scorer(self, booster: Any) -> Any:
        scorer = java(self.spark, f"{PACKAGE}.XGBoostClassificationModel")("sparkxgb", 1, booster)
        scorer.set(scorer.objective(), "multi:softprob")
        return scorer

    def model_columns(self, request: ScoreRequest) -> list[str]:
        *others, margins = request.names
        return [margins, "probabilities", *others]
