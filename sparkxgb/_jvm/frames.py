"""What DataFrames can do in the JVM but not, or only slowly, from Python."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import DataType

from sparkxgb._jvm import scheduler
from sparkxgb._jvm.gateway import INTS, STRINGS, array, java, session_of, wrap


def numbered(df: DataFrame) -> DataFrame:
    """With the columns named _0, _1 and so on."""
    names = [f"_{at}" for at in range(len(df.schema))]
    return wrap(df, df._jdf.toDF(array(session_of(df), names, STRINGS)))


def plan_of(df: DataFrame) -> Any:
    return df._jdf.queryExecution().analyzed()


def of_plan(like: DataFrame, plan: Any) -> DataFrame:
    spark = session_of(like)
    dataset = java(spark, like._jdf.getClass().getName())
    return wrap(like, dataset.ofRows(spark._jsparkSession, plan))


def java_type(spark: SparkSession, kind: DataType) -> Any:
    return spark._jsparkSession.parseDataType(kind.json())


def leaf(jdf: Any) -> Any:
    return jdf.queryExecution().analyzed().collectLeaves().head()


def is_alias(node: Any, name: str) -> bool:
    return node.nodeName() == "SubqueryAlias" and node.alias() == name


class CheckpointedFrame:
    """A frame's rows, computed once and cut off from their lineage until `free`.

    A cache would not do: Spark would recompute an evicted block inside the training stage, and
    would refuse a barrier stage over a `coalesce` or `union`.
    """

    def __init__(self, df: DataFrame, eager: bool = False) -> None:
        self.df = df.localCheckpoint(eager)
        self._rdd = leaf(self.df._jdf).rdd()
        # Spark has chosen where rows go once it has computed them.
        if not eager:
            # The jar needs the heap while it loads, and reading from the page cache is as fast.
            levels = java(session_of(df), "org.apache.spark.storage.StorageLevel")
            self._rdd.persist(levels.DISK_ONLY())
        self.partitions: int = self._rdd.getNumPartitions()

    def compute(self) -> None:
        """Compute whatever partitions no earlier job has."""
        scheduler.tag_next_job(session_of(self.df))
        self._rdd.doCheckpoint()

    def free(self) -> None:
        # RDD.unpersist would log a warning about a checkpoint, at every fit.
        self._rdd.sparkContext().unpersistRDD(self._rdd.id(), True)


class CheckpointedFrames:
    """The checkpointed frames that one fit must free."""

    def __init__(self) -> None:
        self._frames: list[CheckpointedFrame] = []

    def add(self, df: DataFrame) -> CheckpointedFrame:
        """Runs no job yet, so the rows are ours to free even if computing them fails."""
        # `observe` reports as soon as its frame is checkpointed, so such a frame is read at once.
        if not self._frames and "CollectMetrics" in plan_of(df).treeString():
            self._frames.append(CheckpointedFrame(df, eager=True))
            df = self._frames[-1].df
        self._frames.append(CheckpointedFrame(df))
        return self._frames[-1]

    def free(self, but: CheckpointedFrame | None = None) -> None:
        others, self._frames = [f for f in self._frames if f is not but], [but] if but else []
        for frame in others:
            frame.free()


def with_codes(df: DataFrame, labels: Mapping[str, list[str]], suffix: str) -> DataFrame:
    """Add each string column's position in its labels; their count if null or not among them."""
    spark = session_of(df)
    indexer = java(spark, "org.apache.spark.ml.feature.StringIndexerModel")(
        array(spark, list(labels.values()), f"[{STRINGS}")
    )
    indexer.setHandleInvalid("keep").setInputCols(array(spark, list(labels), STRINGS))
    indexer.setOutputCols(array(spark, [name + suffix for name in labels], STRINGS))
    return wrap(df, indexer.transform(df._jdf))


def with_slice(df: DataFrame, vector: str, indices: list[int], name: str) -> DataFrame:
    spark = session_of(df)
    slicer = java(spark, "org.apache.spark.ml.feature.VectorSlicer")()
    slicer.setInputCol(vector).setOutputCol(name).setIndices(array(spark, indices, INTS))
    return wrap(df, slicer.transform(df._jdf))
