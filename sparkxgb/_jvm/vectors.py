"""pyspark.ml.functions' vector_to_array, because that module needs pandas in Spark 3.4 and 3.5."""

from __future__ import annotations

from pyspark import SparkContext
from pyspark.sql import Column


def vector_to_array(column: Column) -> Column:
    functions = getattr(SparkContext._jvm, "org.apache.spark.ml.functions")
    return type(column)(functions.vector_to_array(column._jc, "float64"))
