"""Converts between ML vectors and the struct that Spark stores them as."""

from __future__ import annotations

from typing import Any

from pyspark.ml.linalg import VectorUDT
from pyspark.sql import Column, SparkSession, functions
from pyspark.sql.types import DataType, StructType

from sparkxgb._jvm.catalyst import columns
from sparkxgb._jvm.gateway import java, spark_version


def parts_of(spark: SparkSession, vector: str) -> Column:
    """The struct of `type` (0 if sparse), `size`, `indices` and `values`."""
    if spark_version(spark) >= (3, 4):
        return functions.unwrap_udt(functions.expr(vector))
    return _converted(spark, vector, VectorUDT.sqlType())


def vector_of(spark: SparkSession, values: str, sparse: tuple[str, str] | None = None) -> Column:
    """A vector from SQL. `sparse` gives its size, and its indices, which are null if dense."""
    values = f"cast({values} as array<double>)"
    if not sparse and not columns.is_usable(spark) and spark_version(spark) >= (3, 1):
        return Column(_ml_functions(spark).array_to_vector(functions.expr(values)._jc))
    size, indices = sparse or ("null", "null")
    parts = (
        f"named_struct('type', tinyint(if({indices} is null, 1, 0)), 'size', int({size}), "
        f"'indices', cast({indices} as array<int>), 'values', {values})"
    )
    return _converted(spark, parts, VectorUDT())


def dense_values(spark: SparkSession, vector: Column, element: str = "float64") -> Column:
    """By a UDF, which is slow and fails on null."""
    return Column(_ml_functions(spark).vector_to_array(vector._jc, element))


def _converted(spark: SparkSession, sql: str, kind: DataType) -> Column:
    if columns.is_usable(spark):
        return columns.relabelled(spark, sql, kind)
    # Of Spark's public functions, only those for JSON see a vector as its struct.
    text = functions.expr(f"to_json(named_struct('value', {sql}))")
    return functions.from_json(text, StructType().add("value", kind))["value"]


def _ml_functions(spark: SparkSession) -> Any:
    # pyspark.ml.functions needs pandas in Spark 3.4 and 3.5.
    return java(spark, "org.apache.spark.ml.functions")
