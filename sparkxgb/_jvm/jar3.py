"""The adapter for jars from 3.0 on."""

from typing import Any

from py4j.protocol import Py4JJavaError
from pyspark.sql import DataFrame, functions
from pyspark.sql.types import BinaryType, DataType, StringType, StructField, StructType

from sparkxgb._jvm import allocation, frames, scheduler
from sparkxgb._jvm.adapter import PACKAGE, PREDICTIONS, Adapter, score_fields
from sparkxgb._jvm.gateway import FLOATS, STRINGS, array, java, scala_map, scala_object, wrap
from sparkxgb._jvm.requests import JarRows, ScoreRequest, StageRequest, StageResult


class Jar3(Adapter):
    _booster_field = "nativeBooster"

    def train(self, rows: JarRows, stage: StageRequest) -> StageResult:
        """Calls the steps of the jar's `fit`, which itself drops or garbles many parameters."""
        estimator, training = self._configured(rows, stage)
        watches = estimator.toRdd(training, estimator.buildColumnIndices(training.schema()))
        return self.train_on(watches, rows, stage)

    def train_on(
        self, watches: Any, rows: JarRows, stage: StageRequest, config: Any = None
    ) -> StageResult:
        """Train on an RDD that holds each worker's matrices."""
        spark, tracker = self.spark, (stage.tracker_timeout, stage.tracker_host, stage.tracker_port)
        nothing = java(spark, "scala.Option").empty()
        arguments = [
            stage.workers,
            stage.rounds,
            java(spark, f"{PACKAGE}.TrackerConf")(*tracker),
            stage.patience,
            "cuda" if stage.gpu else "cpu",
            scheduler.is_local(spark),
            # Only this turns the GPU on: `device` among the parameters alone trains on the CPU.
            stage.gpu,
            nothing,
            nothing,
            # OMP_NUM_THREADS would silently cap the parameter `nthread`. This setting lifts that.
            scala_map(spark, {"nthread": stage.threads}) if config is None else config,
        ]
        runtime = java(spark, f"{PACKAGE}.RuntimeParams")(*arguments)
        trainer = scala_object(spark, f"{PACKAGE}.XGBoost")
        watches = allocation.steered(spark, watches, stage.task_cpus, stage.executors)
        params = scala_map(spark, stage.params)
        scheduler.tag_next_job(spark)
        stage.on_start()
        return self._result(trainer.train(watches, runtime, params), rows)

    def has_gpu(self, ordinal: int) -> bool:
        """Whether this JVM can train on a GPU. The jar's own first CUDA call would abort it."""
        spark = self.spark
        values = array(spark, [0.0, 1.0], FLOATS)
        matrix = java(spark, "ml.dmlc.xgboost4j.java.DMatrix")(values, 2, 1, float("nan"))
        matrix.setLabel(values)
        params = {"device": f"cuda:{ordinal}", "updater": "grow_gpu_hist", "verbosity": "0"}
        params["fail_on_invalid_gpu_id"] = "1"
        try:
            trainer = java(spark, "ml.dmlc.xgboost4j.java.XGBoost")
            trainer.train(matrix, params, 1, {}, None, None).dispose()
        except Py4JJavaError:
            return False
        finally:
            matrix.dispose()
        return True

    def _configured(self, rows: JarRows, stage: StageRequest) -> tuple[Any, Any]:
        """The jar's estimator, and the JVM's frame of the training rows."""
        kind = "Ranker" if rows.group else "Regressor"
        estimator, (training, *validation) = self._estimator(kind, rows, stage)
        if validation:
            estimator.setEvalDataset(validation[0])
        if stage.feature_types:
            estimator.setFeatureTypes(array(self.spark, stage.feature_types, STRINGS))
        return estimator, training

    def _scorer(self, booster: Any) -> Any:
        # With one class, the model leaves the margins as they are, however many there are.
        model = java(self.spark, f"{PACKAGE}.XGBoostClassificationModel")
        return model("sparkxgb", 1, booster, java(self.spark, "scala.Option").empty())

    def model_columns(self, request: ScoreRequest) -> list[str]:
        return request.names


class Rapids(Jar3):
    """The GPU jar with the RAPIDS plugin on. The plugin takes features as named columns only."""

    def is_on(self) -> bool:
        anything = self.spark._jsparkSession.emptyDataFrame()
        return scala_object(self.spark, f"{PACKAGE}.PluginUtils").isPluginEnabled(anything)

    def train(self, rows: JarRows, stage: StageRequest) -> StageResult:
        estimator, training = self._configured(rows, stage)
        # The plugin bins the rows itself, from the JVM estimator's settings.
        estimator.setDevice("cuda").setMaxBins(int(stage.params.get("max_bin", 256)))
        estimator.setNthread(stage.threads)
        plugin = scala_object(self.spark, f"{PACKAGE}.PluginUtils").getPlugin().get()
        built = plugin.buildRddWatches(estimator, training)
        return self.train_on(built._1(), rows, stage, built._2())

    def _select_features(self, estimator: Any, features: list[str]) -> list[str]:
        names = [f"feature{at}" for at in range(len(features))]
        estimator.setFeaturesCol(array(self.spark, names, STRINGS))
        return [f"{sql} as {name}" for sql, name in zip(features, names)]

    def score(
        self, df: DataFrame, row: str, features: list[str], request: ScoreRequest
    ) -> DataFrame:
        """Give the struct column `row` and the scores. `features` has SQL for each one."""
        scorer = self._scorer(self.jvm_booster(request.booster))
        df = df.selectExpr(row, *self._select_features(scorer, features))
        # The plugin cannot move a vector or a binary to the GPU, so the row's bytes go as text.
        as_bytes = self._over_rdd(df._jdf.queryExecution().toRdd(), df, BinaryType(), [])
        as_text = as_bytes.withColumn(row, functions.hex(row))
        added = score_fields(request.names)
        rows = self._scored_rdd(scorer, as_text._jdf, request)
        scored = self._over_rdd(rows, df, StringType(), added)
        rows = scored.withColumn(row, functions.unhex(row))._jdf.queryExecution().toRdd()
        scored = self._over_rdd(rows, df, df.schema[row].dataType, added)
        # Spark refuses to overwrite a table only if the plan reads it, which an RDD hides.
        nulls = [functions.lit(None).cast(PREDICTIONS).alias(field.name) for field in added]
        return df.limit(0).select("*", *nulls).union(scored)

    def _over_rdd(
        self, rows: Any, like: DataFrame, first: DataType, added: list[StructField]
    ) -> DataFrame:
        """Declare internal rows to be those of `like`, with another first type and more columns."""
        row, *others = like.schema.fields
        schema = StructType([StructField(row.name, first, False), *others, *added])
        kind = frames.java_type(self.spark, schema)
        return wrap(like, self.spark._jsparkSession.internalCreateDataFrame(rows, kind, False))
