"""What DataFrames can do in the JVM but not, or only slowly, from Python."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import DataType, StructField, StructType

from sparkxgb._jvm.gateway import INTS, STRINGS, array, java, session_of, wrap


def renamed(df: DataFrame, names: list[str]) -> DataFrame:
    return wrap(df, df._jdf.toDF(array(session_of(df), names, STRINGS)))


def retyped(df: DataFrame, types: Mapping[str, DataType]) -> DataFrame:
    """Declare some columns to be of other types that Spark stores in the same bytes.

    A vector is stored as its struct, and a struct as a binary. No cast converts between them, and
    a UDF would cost more than scoring does.
    """
    fields = [
        StructField(f.name, types[f.name]) if f.name in types else f for f in df.schema.fields
    ]
    return declared(df, StructType(fields))


def declared(df: DataFrame, schema: StructType) -> DataFrame:
    return over_rdd(df, df._jdf.queryExecution().toRdd(), schema)


def over_rdd(like: DataFrame, rows: Any, schema: StructType) -> DataFrame:
    spark = session_of(like)
    jdf = spark._jsparkSession.internalCreateDataFrame(rows, java_type(spark, schema), False)
    return wrap(like, jdf)


def of_plan(like: DataFrame, plan: Any) -> DataFrame:
    spark = session_of(like)
    dataset = java(spark, like._jdf.getClass().getName())
    return wrap(like, dataset.ofRows(spark._jsparkSession, plan))


def java_type(spark: SparkSession, kind: DataType) -> Any:
    return spark._jsparkSession.parseDataType(kind.json())


def leaf(jdf: Any) -> Any:
    return jdf.queryExecution().analyzed().collectLeaves().head()


def with_identity_of(df: DataFrame, source: DataFrame, kept: list[int]) -> DataFrame:
    """Make the first columns of a frame from `over_rdd` the very columns `kept` of `source`.

    Spark resolves `source.column` by a hidden id, which a pass through an RDD replaces.
    """
    spark, plan = session_of(df), df._jdf.queryExecution().analyzed()
    collections = java(spark, "scala.collection.JavaConverters")
    columns = java(spark, "java.util.ArrayList")()
    originals = collections.seqAsJavaList(source._jdf.queryExecution().analyzed().output())
    everything = kept == list(range(len(originals)))
    columns.addAll(originals if everything else [originals.get(at) for at in kept])
    columns.addAll(collections.seqAsJavaList(plan.output().drop(len(kept))))
    arguments = spark.sparkContext._gateway.new_array(  # type: ignore[union-attr]
        java(spark, "java.lang.Object"), plan.productArity()
    )
    arguments[0] = collections.asScalaBuffer(columns).toList()
    for at in range(1, len(arguments)):
        arguments[at] = plan.productElement(at)
    return of_plan(df, plan.makeCopy(arguments))


class Kept:
    """A frame's rows, computed once and cut off from their lineage until `free`.

    A cache would not do: Spark would recompute an evicted block inside the training stage, and
    would refuse a barrier stage over a `coalesce` or `union`.
    """

    def __init__(self, df: DataFrame) -> None:
        self.df = df.localCheckpoint(eager=False)
        self._rdd = leaf(self.df._jdf).rdd()
        # The jar needs the heap while it loads, and reading from the page cache is as fast.
        self._rdd.persist(java(session_of(df), "org.apache.spark.storage.StorageLevel").DISK_ONLY())
        self.partitions: int = self._rdd.getNumPartitions()

    def compute(self) -> None:
        """Compute whatever partitions no earlier job has."""
        self._rdd.doCheckpoint()

    def free(self) -> None:
        # RDD.unpersist would log a warning about a checkpoint, at every fit.
        self._rdd.sparkContext().unpersistRDD(self._rdd.id(), True)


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
