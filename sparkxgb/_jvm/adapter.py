"""The two things that are asked of a jar: to train, and to give margins."""

import math
import tempfile
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

from py4j.protocol import Py4JJavaError
from pyspark.ml.linalg import VectorUDT
from pyspark.sql import Column, DataFrame, SparkSession, functions
from pyspark.sql.types import ArrayType, FloatType, StructField, StructType

from sparkxgb._jvm import frames, partitions
from sparkxgb._jvm.gateway import FLOATS, array, floats, java, java_message, private_field
from sparkxgb._jvm.requests import JarRows, Score, ScoreRequest, StageRequest, StageResult
from sparkxgb.booster import Booster, read
from sparkxgb.booster.writing import openable, write_binary
from sparkxgb.conf import task_threads

PACKAGE = "ml.dmlc.xgboost4j.scala.spark"
# The type of a row's margins, leaves or contributions.
PREDICTIONS = ArrayType(FloatType(), False)
# The rows that `model_function` takes. It passes the first value on, whatever its type.
MODEL_INPUT = StructType().add("row", "binary").add("features", VectorUDT())


# For each booster: a SparkContext, the JVM's booster, and functions that hold broadcasts of it.
_loaded: WeakKeyDictionary[Booster, tuple[object, Any, dict[str, Any]]] = WeakKeyDictionary()
_loading = threading.Lock()


def score_fields(names: list[str]) -> list[StructField]:
    return [StructField(name, PREDICTIONS, False) for name in names]


class Adapter(ABC):
    # The field of the jar's model that holds its booster.
    _booster_field: str

    def __init__(self, spark: SparkSession, version: tuple[int, ...]) -> None:
        self.spark, self.version = spark, version

    @abstractmethod
    def train(self, rows: JarRows, stage: StageRequest) -> StageResult: ...

    @abstractmethod
    def _scorer(self, booster: Any) -> Any:
        """The jar's classification model over a booster: it alone gives raw margins."""

    @abstractmethod
    def model_columns(self, request: ScoreRequest) -> list[str]:
        """The float arrays that the jar's model appends to a row, in its order."""

    def jvm_booster(self, booster: Booster) -> Any:
        """Loaded once, and kept for as long as `booster` lives."""
        context = self.spark.sparkContext
        with _loading:
            owner, loaded, _ = _loaded.get(booster, (None, None, None))
            if owner is not context:
                _loaded[booster] = context, (loaded := self._load(booster)), {}
            return loaded

    def _load(self, booster: Booster) -> Any:
        """Through a file, as pyspark passes large values: py4j would copy them five times over."""
        known = openable(booster, self.version, "this session's jar")
        folder = self.spark.sparkContext._temp_dir
        with tempfile.NamedTemporaryFile(suffix=".ubj", dir=folder) as file:
            file.writelines(write_binary(known, self.version))
            file.flush()
            try:
                loaded = java(self.spark, "ml.dmlc.xgboost4j.scala.XGBoost").loadModel(file.name)
            except Py4JJavaError as error:
                reason = java_message(error).split("Stack trace")[0].strip()
                raise ValueError(f"The jar cannot load this booster: {reason}") from error
        loaded.setParam("nthread", str(task_threads(self.spark.conf)))
        return loaded

    def shared_function(self, request: ScoreRequest, build: Callable[..., Any], *more: Any) -> Any:
        """`build(self, request, *more)`, made once so that transforms share its broadcast."""
        self.jvm_booster(request.booster)
        *_, known = _loaded[request.booster]
        # A repr, unlike the value, equals itself when `missing` is NaN.
        key = repr((build, request, more))
        if key not in known:
            known[key] = build(self, request, *more)
        return known[key]

    def score_rows(
        self, df: DataFrame, passed: list[str], features: Column, request: ScoreRequest
    ) -> DataFrame:
        """The SQL `passed` and the model's columns, by Spark's public API."""
        df = df.select(*map(functions.expr, passed), features.alias(MODEL_INPUT.names[-1]))
        schema = StructType([*df.schema.fields, *score_fields(self.model_columns(request))])
        return partitions.mapped(df, self.shared_function(request, Adapter.model_function), schema)

    def model_function(self, request: ScoreRequest) -> Any:
        """The function from iterator to iterator that the jar's `transform` maps over an RDD."""
        spark = self.spark
        with partitions.side_session(spark) as side:
            nothing = java(spark, "java.util.ArrayList")()
            empty = side.createDataFrame(nothing, frames.java_type(spark, MODEL_INPUT))
            rows = self._scored_rdd(self._scorer(self.jvm_booster(request.booster)), empty, request)
        return partitions.function_of(partitions.parent_of(rows))

    def _scored_rdd(self, scorer: Any, jdf: Any, request: ScoreRequest) -> Any:
        scorer.setPredictionCol("").setProbabilityCol("").setRawPredictionCol(Score.MARGINS.value)
        scorer.setMissing(request.missing).setInferBatchSize(request.batch_rows)
        if Score.LEAVES in request.scores:
            scorer.setLeafPredictionCol(Score.LEAVES.value)
        if Score.CONTRIBUTIONS in request.scores:
            scorer.setContribPredictionCol(Score.CONTRIBUTIONS.value)
        # The plan's leaf holds the plain arrays. Above it are UDFs that are slow and often wrong.
        rows = frames.leaf(scorer.transform(jdf)).rdd()
        # The jar has broadcast the booster, but every task would also bring the model's copy.
        private_field(scorer, self._booster_field).set(scorer, None)
        return rows

    def margins(self, booster: Booster, row: list[float]) -> list[float]:
        """Of one row, in which only NaN is missing."""
        matrix = java(self.spark, "ml.dmlc.xgboost4j.scala.DMatrix")(
            array(self.spark, row, FLOATS), 1, len(row), math.nan
        )
        try:
            return floats(self.spark, self.jvm_booster(booster).predict(matrix, True, 0)[0])
        finally:
            matrix.delete()

    def _estimator(self, kind: str, rows: JarRows, stage: StageRequest) -> tuple[Any, list[Any]]:
        """The jar's estimator, and the JVM's frames of the training and any validation rows."""
        estimator = java(self.spark, f"{PACKAGE}.XGBoost{kind}")("sparkxgb")
        estimator.setNumWorkers(stage.workers).setMissing(stage.missing)
        roles = {"Weight": rows.weight, "BaseMargin": rows.base_margin, "Group": rows.group}
        selected = [f"{rows.label} as label"]
        for role, sql in roles.items():
            if sql:
                getattr(estimator, f"set{role}Col")(role)
                selected.append(f"{sql} as `{role}`")
        selected += self._select_features(estimator, rows.features)
        return estimator, [df.selectExpr(*selected)._jdf for df in rows.parts()]

    def _select_features(self, estimator: Any, features: list[str]) -> list[str]:
        return [f"{features[0]} as features"]

    def _result(self, result: Any, rows: JarRows) -> StageResult:
        trained, metrics = result._1(), result._2()
        text = java(self.spark, "java.io.ByteArrayOutputStream")()
        trained.saveModel(text, "json")
        # The garbage collector does not see native memory, so it is in no hurry to free it.
        trained.dispose()
        booster = read(text.toString("UTF-8").encode(), trusted=True)
        histories = [floats(self.spark, metrics.apply(name)) for name in rows.part_names]
        # Jar 1.7 loses a gblinear model's count of rounds.
        booster = replace(booster, rounds=booster.rounds or len(histories[0]))
        # The jar pads a history with zeros after an early stop.
        return StageResult(booster, [history[: booster.rounds] for history in histories])
