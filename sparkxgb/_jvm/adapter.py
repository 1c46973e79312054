"""The two things that are asked of a jar: to train, and to give margins."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import ArrayType, DataType, FloatType, StructField, StructType

from sparkxgb._jvm import frames
from sparkxgb._jvm.gateway import FLOATS, array, floats, java

PACKAGE = "ml.dmlc.xgboost4j.scala.spark"
# The type of a row's margins, leaves or contributions.
PREDICTIONS = ArrayType(FloatType(), False)


@dataclass(frozen=True)
class Tracker:
    host: str
    port: int
    timeout: int


@dataclass(frozen=True)
class Job:
    """One run of the training stage.

    Each frame has a partition for each worker, and float columns `label` and optionally `weight`
    and `margin`, an int `query` that rises within a partition, and a vector `features`. They
    stand in that order, because the jar reads validation rows by the training rows' positions.
    """

    rows: DataFrame
    validation: DataFrame | None
    params: dict[str, str]
    rounds: int
    workers: int
    patience: int
    missing: float
    feature_types: list[str]
    gpu: bool
    tracker: Tracker


@dataclass(frozen=True)
class Trained:
    booster: bytes
    # The metric after each round on the training rows, then on the validation rows; zeros follow
    # an early stop.
    histories: list[list[float]]


@dataclass(frozen=True)
class Scoring:
    booster: Any
    missing: float
    batch: int
    # Some of "leaves", "contributions" and "margins", in that order.
    outputs: list[str]
    # The true type of the first column, `carry`, which may go in as a binary.
    carry: DataType


class Adapter(ABC):
    def __init__(self, spark: SparkSession, version: tuple[int, ...]) -> None:
        self.spark, self.version = spark, version

    @abstractmethod
    def train(self, job: Job) -> Trained: ...

    @abstractmethod
    def _scorer(self, booster: Any) -> Any:
        """The jar's classification model over a booster: it alone gives raw margins."""

    @abstractmethod
    def _added_columns(self, outputs: list[str]) -> list[str]:
        """The columns that the jar's RDD appends, in its order."""

    def least_groups(self, workers: int) -> int:
        """How many query groups each partition must hold for every worker to get one."""
        return 1

    def load(self, booster_json: bytes, threads: int) -> Any:
        stream = java(self.spark, "java.io.ByteArrayInputStream")(booster_json)
        booster = java(self.spark, "ml.dmlc.xgboost4j.scala.XGBoost").loadModel(stream)
        booster.setParam("nthread", str(threads))
        return booster

    def score(self, df: DataFrame, scoring: Scoring) -> DataFrame:
        """Append float arrays to a frame with a dense vector `features`."""
        scorer = self._scorer(scoring.booster)
        scorer.setPredictionCol("").setProbabilityCol("").setRawPredictionCol("margins")
        scorer.setMissing(scoring.missing).setInferBatchSize(scoring.batch)
        if "leaves" in scoring.outputs:
            scorer.setLeafPredictionCol("leaves")
        if "contributions" in scoring.outputs:
            scorer.setContribPredictionCol("contributions")
        return self._transform(scorer, df, scoring)

    def _transform(self, scorer: Any, df: DataFrame, scoring: Scoring) -> DataFrame:
        # The plan's leaf holds the plain arrays. Above it are UDFs that are slow and often wrong.
        rows = frames.leaf(scorer.transform(df._jdf)).rdd()
        added = [StructField(n, PREDICTIONS) for n in self._added_columns(scoring.outputs)]
        fields = [StructField("carry", scoring.carry), *df.schema.fields[1:], *added]
        return frames.over_rdd(df, rows, StructType(fields))

    def predict(self, booster: Any, row: list[float], missing: float, margins: bool) -> list[float]:
        matrix = java(self.spark, "ml.dmlc.xgboost4j.scala.DMatrix")(
            array(self.spark, row, FLOATS), 1, len(row), missing
        )
        try:
            return floats(self.spark, booster.predict(matrix, margins, 0)[0])
        finally:
            matrix.delete()

    def _estimator(self, kind: str, job: Job) -> Any:
        estimator = java(self.spark, f"{PACKAGE}.XGBoost{kind}")("sparkxgb")
        estimator.setNumWorkers(job.workers).setMissing(job.missing)
        for column, setter in [("weight", "Weight"), ("margin", "BaseMargin"), ("query", "Group")]:
            if column in job.rows.columns:
                getattr(estimator, f"set{setter}Col")(column)
        return estimator

    def _trained(self, result: Any, job: Job) -> Trained:
        booster, metrics = result._1(), result._2()
        text = java(self.spark, "java.io.ByteArrayOutputStream")()
        booster.saveModel(text, "json")
        # The garbage collector does not see native memory, so it is in no hurry to free it.
        booster.dispose()
        names = ["train"] if job.validation is None else ["train", "eval"]
        histories = [floats(self.spark, metrics.apply(name)) for name in names]
        return Trained(text.toString("UTF-8").encode(), histories)
