"""Puts Catalyst expressions and Scala functions into a DataFrame."""

import logging
from typing import Any
from weakref import WeakKeyDictionary

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql.types import DataType, StructType

from sparkxgb._jvm import frames, gateway
from sparkxgb._jvm.catalyst import ITERATOR, OBJECT
from sparkxgb._jvm.catalyst.code import FLOAT_TOOLS, Code
from sparkxgb._jvm.gateway import LOGICAL, items, java, java_message, session_of, spark_version

SETTING = "spark.sparkxgb.catalyst"
_log = logging.getLogger("sparkxgb")
_tried: WeakKeyDictionary[object, bool] = WeakKeyDictionary()


def is_usable(spark: SparkSession) -> bool:
    """Whether the user allows Catalyst's classes, and this Spark has them as Apache's does."""
    setting = str(spark.conf.get(SETTING, "true")).lower()
    if setting not in ("true", "false"):
        raise ValueError(f"{SETTING} must be true or false; got {setting!r}.")
    if setting == "true" and spark.sparkContext not in _tried:
        _tried[spark.sparkContext] = _try(spark)
    return setting == "true" and _tried[spark.sparkContext]


def _try(spark: SparkSession) -> bool:
    """Compile and run each kind of expression on the driver, and plan a query with them."""
    try:
        code = Code.of(spark)
        hashed = code.static(FLOAT_TOOLS, "hashCode", "int", code.real(1.0))
        code.function(OBJECT, lambda _: code.cast(hashed, "int")).apply("")
        kind = StructType().add("id", "long")
        rows = spark.range(1).select(relabelled(spark, "struct(id)", kind))
        mapped(rows, code.function(ITERATOR, lambda rows: rows), "row", kind)
    except Exception as error:
        message = "Spark has other Catalyst constructors here, so transform takes a slower route."
        _log.warning("%s %s", message, java_message(error))
        return False
    return True


def relabelled(spark: SparkSession, sql: str, kind: DataType) -> Column:
    """The value of `sql` as another type that Spark stores alike, as a vector is its struct.

    No cast converts between them, and a UDF would cost more than scoring does.
    """
    code = Code.of(spark)
    value = code.cast(code.parser.parseExpression(sql), kind)
    if spark_version(spark) >= (4,):
        return Column(java(spark, "org.apache.spark.sql.classic.ExpressionUtils").column(value))
    return Column(java(spark, "org.apache.spark.sql.Column")(value))


def mapped(df: DataFrame, function: Any, name: str, added: StructType) -> DataFrame:
    """Pass the one struct column of `df` through a function from iterator to iterator.

    The function takes and gives Spark's internal rows, so no value is converted. Each row that it
    takes is overwritten by the next. Each that it gives has such a row, then the fields `added`.
    """
    spark, code = session_of(df), Code.of(session_of(df))
    fields = [df._jdf.schema().head(), *items(code.type(added))]
    types = java(spark, "org.apache.spark.sql.types.DataTypes")
    column = types.createStructField(name, types.createStructType(fields), False)
    leaves = gateway.scala_object(spark, f"{LOGICAL}.LocalRelation")
    result = leaves.apply(column, code.arguments([])).output().head()
    rows = code.plan("MapPartitions", function, result, frames.plan_of(df))
    # Other operators, such as a Python UDF's, take only packed rows. An Expand packs them, and
    # the optimizer cannot merge it away as it would a select.
    values = code.arguments([code.arguments([result])])
    packed = code.plan("Expand", values, code.arguments([result.newInstance()]), rows)
    return frames.of_plan(df, packed)
