"""Takes the functions out of an RDD, and runs them inside a query by Spark's public API."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import StructType

from sparkxgb._jvm import frames
from sparkxgb._jvm.gateway import java, private_field, scala_object, session_of, spark_version, wrap

_SIDE_SETTINGS = {
    # Rows then hold java.time's dates. Those of java.sql lack some, such as ten days of 1582.
    "spark.sql.datetime.java8API.enabled": "true",
    # With RAPIDS on, the jar's model would return its plugin's RDD.
    "spark.rapids.sql.enabled": "false",
}


def function_of(rdd: Any) -> Any:
    """The function from iterator to iterator that made a MapPartitionsRDD.

    It is given no task context, and takes every partition for the first.
    """
    return private_field(rdd, "f").get(rdd).curried().apply(None).apply(0)


def parent_of(rdd: Any) -> Any:
    return rdd.dependencies().last().rdd()


def beside(spark: SparkSession, rdd: Any, other: Any) -> Any:
    """The items of `rdd`, from tasks that also compute `other` and prefer its locations."""
    tag = scala_object(spark, "scala.reflect.ClassTag").AnyRef()
    pairs = java(spark, "org.apache.spark.api.java.JavaPairRDD")(rdd.zip(other, tag), tag, tag)
    return pairs.keys().rdd()


def mapped(df: DataFrame, function: Any, schema: StructType) -> DataFrame:
    """Pass each partition's Row objects through a function."""
    spark = session_of(df)
    rows = getattr(df._jdf, "as")(encoder(spark, df.schema))
    return wrap(df, rows.mapPartitions(function, encoder(spark, schema)))


def encoder(spark: SparkSession, schema: StructType) -> Any:
    """Converts rows to Row objects and back."""
    kind = frames.java_type(spark, schema)
    with side_session(spark):
        if spark_version(spark) >= (3, 5):
            return java(spark, "org.apache.spark.sql.Encoders").row(kind)
        return java(spark, "org.apache.spark.sql.catalyst.encoders.RowEncoder").apply(kind)


@contextmanager
def side_session(spark: SparkSession) -> Iterator[Any]:
    """Makes a JVM session with _SIDE_SETTINGS this thread's own, and leaves the user's alone."""
    sessions = java(spark, spark._jsparkSession.getClass().getName())
    before, side = sessions.getActiveSession(), _side_session_of(spark)
    sessions.setActiveSession(side)
    try:
        yield side
    finally:
        sessions.setActiveSession(before.get() if before.isDefined() else spark._jsparkSession)


@lru_cache(1)
def _side_session_of(spark: SparkSession) -> Any:
    side = spark._jsparkSession.newSession()
    for key, value in _SIDE_SETTINGS.items():
        side.conf().set(key, value)
    return side
