"""Scores rows in batches inside a query's plan, which a stream allows too."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql.types import DataType

from sparkxgb._jvm import frames
from sparkxgb._jvm.adapter import PREDICTIONS, Scoring
from sparkxgb._jvm.catalyst.code import (
    CATALYST,
    EXPRESSIONS,
    INTERNAL_ROW,
    ITERATOR,
    MATRIX,
    PAIR,
    POINT,
    Code,
    Expression,
    building,
)
from sparkxgb._jvm.gateway import FLOATS, array, items, java, session_of

_ARRAY, _BOOSTER = f"{EXPRESSIONS}.UnsafeArrayData", "ml.dmlc.xgboost4j.scala.Booster"
_OBJECT, _SEQ = "java.lang.Object", "scala.collection.Seq"
_PREDICTS = {
    "leaves": ("predictLeaf", 0),
    "contributions": ("predictContrib", 0),
    "margins": ("predict", True, 0),
}
_ADVICE = 'Use configure(xgboost="2.1.4") for sparse rows, or foreachBatch for a stream.'


def score(df: DataFrame, width: int, scoring: Scoring) -> DataFrame:
    """Score (`carry`, `indices`, `values`) in batches, giving `carry` and the outputs."""
    with building(session_of(df), _ADVICE) as code:
        plan = df._jdf.queryExecution().analyzed()
        carry, indices, values = items(plan.output())
        # Spark reuses a row's bytes for the next one.
        copied = code.call(carry, "copy", INTERNAL_ROW)
        row = code.new(PAIR, copied, code.point(code.real(0.0), width, indices, values))
        rows = code.plan("DeserializeToObject", row, code.object_column(PAIR), plan)
        result = code.object_column(PAIR)
        scored = code.plan("MapPartitions", _scorer(code, scoring), result, rows)
        columns = []
        for _ in scoring.outputs:
            floats = code.call(result, "_2", FLOATS)
            columns.append(code.static(_ARRAY, "fromPrimitiveArray", PREDICTIONS, floats))
            result = code.call(result, "_1", PAIR)
        columns.append(code.call(result, "_1", scoring.carry))
        # Not SerializeFromObject, whose pruning of struct fields assumes an encoder's expressions.
        return _selected(code, df, scored, columns[::-1], ["carry", *scoring.outputs])


def _scorer(code: Code, scoring: Scoring) -> Any:
    """A function over a partition's (carry, point) pairs. Each output nests them deeper."""
    spark = code.spark
    shared = code.constant(
        spark.sparkContext._jsc.broadcast(scoring.booster), "org.apache.spark.broadcast.Broadcast"
    )
    second = code.scala(code.function(PAIR, lambda pair: code.call(pair, "_2", POINT)))

    def load(batch: Expression) -> Expression:
        points = code.call(code.call(batch, "iterator", ITERATOR), "map", ITERATOR, second)
        return code.new(PAIR, batch, code.matrix(points, scoring.missing))

    def predict(loaded: Expression) -> Expression:
        booster, matrix = code.call(shared, "value", _BOOSTER), code.call(loaded, "_2", MATRIX)
        rows = code.call(code.call(loaded, "_1", _SEQ), "iterator", ITERATOR)
        for method, *args in (_PREDICTS[output] for output in scoring.outputs):
            arrays = code.call(booster, str(method), f"[{FLOATS}", matrix, *args)
            each = code.static("scala.Predef", "genericWrapArray", _SEQ, arrays)
            rows = code.call(rows, "zip", ITERATOR, code.call(each, "iterator", ITERATOR))
        # Generated code cannot call a void method, but java.beans can.
        no_arguments = code.constant(array(spark, [], f"[L{_OBJECT};"), f"[L{_OBJECT};")
        delete = code.new("java.beans.Expression", matrix, code.text("delete"), no_arguments)
        return code.call(
            code.new(PAIR, rows, code.call(delete, "getValue", _OBJECT)), "_1", ITERATOR
        )

    one_batch = code.scala(code.function(_SEQ, load).andThen(code.function(PAIR, predict)))
    return code.function(
        ITERATOR,
        lambda rows: code.call(
            code.call(rows, "grouped", ITERATOR, scoring.batch), "flatMap", ITERATOR, one_batch
        ),
    )


def retyped(df: DataFrame, types: Mapping[str, DataType]) -> DataFrame:
    """frames.retyped for a stream's struct columns: a stream cannot pass through an RDD."""
    with building(session_of(df), _ADVICE) as code:
        plan = df._jdf.queryExecution().analyzed()
        columns = [
            code.call(column, "copy", types[name]) if name in types else column
            for name, column in zip(df.columns, items(plan.output()))
        ]
        return _selected(code, df, plan, columns, df.columns)


def _selected(
    code: Code, like: DataFrame, plan: Any, columns: list[Expression], names: list[str]
) -> DataFrame:
    unnamed = java(code.spark, f"{CATALYST}.analysis.UnresolvedAlias")
    nothing = java(code.spark, "scala.Option").empty()
    listed = code.arguments(unnamed(column, nothing) for column in columns)
    return frames.renamed(frames.of_plan(like, code.plan("Project", listed, plan)), names)
