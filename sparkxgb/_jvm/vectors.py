"""pyspark.ml.functions' two conversions, because that module needs pandas in Spark 3.4 and 3.5."""

from __future__ import annotations

from pyspark import SparkContext
from pyspark.sql import Column


def vector_to_array(column: Column) -> Column:
    return _call("vector_to_array", column, "float64")


def array_to_vector(column: Column) -> Column:
    return _call("array_to_vector", column)


def _call(name: str, column: Column, *arguments: str) -> Column:
    functions = getattr(SparkContext._jvm, "org.apache.spark.ml.functions")
    return type(column)(getattr(functions, name)(column._jc, *arguments))
