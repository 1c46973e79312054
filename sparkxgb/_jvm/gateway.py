"""Reaching JVM classes and building JVM values in few round trips."""

import json
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from py4j.protocol import Py4JError, Py4JJavaError
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.utils import CapturedException

from sparkxgb.versions import Version, parse_version

__all__ = ["Py4JError", "Py4JJavaError"]
# pyspark turns some of the JVM's exceptions into its own.
JVM_ERRORS = (Py4JError, CapturedException)

STRINGS, INTS, FLOATS = "[Ljava.lang.String;", "[I", "[F"
CATALYST = "org.apache.spark.sql.catalyst"
LOGICAL = f"{CATALYST}.plans.logical"


def java(spark: SparkSession, name: str) -> Any:
    """A class by its full name: one round trip, where dotted access makes one for each part."""
    return getattr(spark._jvm, name)


def scala_object(spark: SparkSession, name: str) -> Any:
    return getattr(java(spark, f"{name}$"), "MODULE$")


def scala_context(spark: SparkSession) -> Any:
    return spark.sparkContext._jsc.sc()


def plain(spark: SparkSession, value: Any) -> Any:
    """A Scala value as lists and dicts. py4j would take several round trips for each member."""
    return json.loads(_scala_mapper(spark).writeValueAsString(value))


@lru_cache(1)
def _scala_mapper(spark: SparkSession) -> Any:
    module = scala_object(spark, "com.fasterxml.jackson.module.scala.DefaultScalaModule")
    return java(spark, "com.fasterxml.jackson.databind.ObjectMapper")().registerModule(module)


def scala_map(spark: SparkSession, values: Mapping[str, Any]) -> Any:
    return java(spark, "PythonUtils").toScalaMap(values)


def scala_seq(spark: SparkSession, values: list[Any]) -> Any:
    return java(spark, "PythonUtils").toSeq(values)


def array(spark: SparkSession, values: list[Any], kind: str) -> Any:
    """A Java array of the class named `kind`. py4j would send it an element at a time."""
    # Jackson reads NaN and Infinity as numbers only when they are in quotes.
    text = json.dumps(values)
    text = re.sub("NaN|-?Infinity", r'"\g<0>"', text) if kind == FLOATS else text
    mapper = java(spark, "com.fasterxml.jackson.databind.ObjectMapper")()
    return mapper.readValue(text, java(spark, "java.lang.Class").forName(kind))


def floats(spark: SparkSession, values: Any) -> list[float]:
    return json.loads(java(spark, "java.util.Arrays").toString(values))


def items(seq: Any) -> list[Any]:
    return [seq.apply(at) for at in range(seq.size())]


def private_field(owner: Any, name: str) -> Any:
    """A java.lang.reflect.Field that may be read and written."""
    field = owner.getClass().getDeclaredField(name)
    field.setAccessible(True)
    return field


def spark_version(spark: SparkSession) -> Version:
    return parse_version(spark.version)


def session_of(df: DataFrame) -> SparkSession:
    # DataFrame.sparkSession came with Spark 3.3.
    return df.sparkSession if hasattr(type(df), "sparkSession") else df.sql_ctx.sparkSession


def wrap(like: DataFrame, jdf: Any) -> DataFrame:
    """A JVM Dataset as a DataFrame of the same session as `like`."""
    owner = like.sparkSession if hasattr(type(like), "sparkSession") else like.sql_ctx
    return DataFrame(jdf, owner)


def java_message(error: BaseException) -> str:
    """A JVM error's text without its stack trace."""
    if isinstance(error, Py4JJavaError):
        return error.java_exception.toString()
    return str(error)


def root_cause(error: Py4JJavaError, spark: SparkSession) -> str:
    tools = java(spark, "org.apache.commons.lang3.exception.ExceptionUtils")
    return tools.getRootCauseMessage(error.java_exception)
