"""Scores a frame of one struct column, which starts with a row's values and their indices.

The values are floats, or doubles for `by_model`. The indices are null in a dense row.
"""

from __future__ import annotations

from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql.types import StructType

from sparkxgb._jvm.adapter import MODEL_INPUT, Adapter, score_fields
from sparkxgb._jvm.catalyst import ARRAY_DATA, EXPRESSIONS, ITERATOR, MATRIX, PAIR, SEQ, columns
from sparkxgb._jvm.catalyst.batches import ROW, in_batches
from sparkxgb._jvm.catalyst.code import FLOAT_TOOLS, Code, Expression
from sparkxgb._jvm.gateway import FLOATS, INTS, array, java, scala_object
from sparkxgb._jvm.requests import Score, ScoreRequest
from sparkxgb.conf import task_threads

_BOOSTER, _JAVA_BOOSTER = "ml.dmlc.xgboost4j.scala.Booster", "ml.dmlc.xgboost4j.java.Booster"
_PREDICTION_TYPE = f"{_JAVA_BOOSTER}$PredictionType"
_POOL, _FLOAT_ROWS = "java.util.concurrent.ConcurrentLinkedQueue", f"[{FLOATS}"
_SQL_ROW = "org.apache.spark.sql.Row"
_METHODS = {
    Score.LEAVES: ("predictLeaf", 0),
    Score.CONTRIBUTIONS: ("predictContrib", 0),
    Score.MARGINS: ("predict", True, 0),
}


def scored(df: DataFrame, name: str, jar: Adapter, request: ScoreRequest, *by: Any) -> DataFrame:
    """The column `name` gets the row and its scores. `by` is a function below, and its options."""
    function = jar.shared_function(request, *by)
    return columns.mapped(df, function, name, StructType(score_fields(request.names)))


def by_model(adapter: Adapter, request: ScoreRequest) -> Any:
    """By the function inside the `transform` of the jar's model. Dense rows only."""
    code = Code.of(adapter.spark)
    function = code.scala(adapter.model_function(request))
    schema = code.constant(code.type(MODEL_INPUT), "org.apache.spark.sql.types.StructType")
    names = [*MODEL_INPUT.names, *adapter.model_columns(request)]

    def given(row: Expression) -> Expression:
        values = code.call(_values(code, row), "toDoubleArray", "[D")
        vector = code.new("org.apache.spark.ml.linalg.DenseVector", values)
        return code.new(f"{EXPRESSIONS}.GenericRowWithSchema", code.objects(row, vector), schema)

    def result(row: Expression) -> Expression:
        scores = [code.call(row, "get", FLOATS, names.index(name)) for name in request.names]
        return _result(code, code.call(row, "get", ROW, 0), scores)

    def score(batch: Expression) -> Expression:
        rows = code.each(code.call(batch, "iterator", ITERATOR), "map", ROW, given)
        return code.each(code.call(function, "apply", ITERATOR, rows), "map", _SQL_ROW, result)

    return in_batches(code, request.batch_rows, score)


def in_place(adapter: Adapter, request: ScoreRequest) -> Any:
    """By the booster's `inplace_predict`, which takes no lock. Margins of dense rows only."""
    spark, code = adapter.spark, Code.of(adapter.spark)
    booster = code.call(
        _shared(code, adapter.jvm_booster(request.booster), _BOOSTER), "booster", _JAVA_BOOSTER
    )
    row_arrays = scala_object(spark, "scala.reflect.ClassTag").apply(code.named(FLOATS))

    def as_floats(row: Expression) -> Expression:
        return code.call(_values(code, row), "toFloatArray", FLOATS)

    def score(batch: Expression) -> Expression:
        rows = code.each(code.call(batch, "iterator", ITERATOR), "map", ROW, as_floats)
        tag = code.constant(row_arrays, "scala.reflect.ClassTag")
        arrays = code.call(rows, "toArray", _FLOAT_ROWS, tag)
        joined = code.static(FLOAT_TOOLS, "concat", FLOATS, arrays)
        margins = code.call(
            booster,
            "inplace_predict",
            _FLOAT_ROWS,
            joined,
            code.call(batch, "length", "int"),
            request.booster.num_features,
            code.real(request.missing),
            code.constant(array(spark, [0, 0], INTS), INTS),
            code.constant(java(spark, _PREDICTION_TYPE).kMargin, _PREDICTION_TYPE),
            # No base margins. Spark would skip a call that it knows to have a null argument.
            code.operator("KnownNotNull", code.constant(None, FLOATS)),
        )
        return _results(code, batch, [margins])

    return in_batches(code, request.batch_rows, score)


def by_matrix(adapter: Adapter, request: ScoreRequest, locks: bool, missing: float | None) -> Any:
    """By the booster's methods that take a DMatrix.

    Where those hold the booster's lock, each executor keeps a pool of copies. The pool grows to
    one for each task that scores at the same moment. `missing` is None where DMatrix takes none.
    """
    spark, code = adapter.spark, Code.of(adapter.spark)
    shared = _shared(code, adapter.jvm_booster(request.booster), _BOOSTER)
    if locks:
        pool = _shared(code, java(spark, _POOL)(), _POOL)
        threads = str(task_threads(spark.conf))

        def configured(copy: Expression) -> Expression:
            return code.first(_BOOSTER, copy, code.run(copy, "setParam", "nthread", threads))

        fresh = code.let(code.copy(shared, _BOOSTER), _BOOSTER, _BOOSTER, configured)
        idle = code.call(pool, "poll", _BOOSTER)
        shared = code.operator("Coalesce", code.arguments([idle, fresh]))

    def point(row: Expression) -> Expression:
        indices = code.call(row, "getArray", ARRAY_DATA, 1)
        return code.point(code.real(0.0), request.booster.num_features, indices, _values(code, row))

    def predict(loaded: Expression) -> Expression:
        batch, matrix = code.call(loaded, "_1", SEQ), code.call(loaded, "_2", MATRIX)
        booster = code.call(loaded, "_3", _BOOSTER)
        scores = [
            code.call(booster, str(method), _FLOAT_ROWS, matrix, *args)
            for method, *args in map(_METHODS.__getitem__, request.scores)
        ]
        returned = [code.call(pool, "offer", "boolean", booster)] if locks else []
        return code.first(
            ITERATOR, _results(code, batch, scores), code.run(matrix, "delete"), *returned
        )

    def score(batch: Expression) -> Expression:
        points = code.each(code.call(batch, "iterator", ITERATOR), "map", ROW, point)
        loaded = code.new("scala.Tuple3", batch, code.matrix(points, missing), shared)
        return code.let(loaded, "scala.Tuple3", ITERATOR, predict)

    return in_batches(code, request.batch_rows, score)


def _shared(code: Code, value: Any, kind: str) -> Expression:
    """One copy of a value for each executor."""
    broadcast = code.spark.sparkContext._jsc.broadcast(value)
    return code.call(
        code.constant(broadcast, "org.apache.spark.broadcast.Broadcast"), "value", kind
    )


def _values(code: Code, row: Expression) -> Expression:
    return code.call(row, "getArray", ARRAY_DATA, 0)


def _results(code: Code, batch: Expression, scores: list[Expression]) -> Expression:
    """Pair each row with its part of each float[][]."""
    pairs = code.call(batch, "iterator", ITERATOR)
    for score in scores:
        pairs = code.call(pairs, "zip", ITERATOR, code.call(code.seq(score), "iterator", ITERATOR))

    def result(pair: Expression) -> Expression:
        # The pairs nest to the left: ((row, first), second).
        found: list[Expression] = []
        for left in [PAIR] * (len(scores) - 1) + [ROW]:
            found.insert(0, code.call(pair, "_2", FLOATS))
            pair = code.call(pair, "_1", left)
        return _result(code, pair, found)

    return code.each(pairs, "map", PAIR, result)


def _result(code: Code, row: Expression, scores: list[Expression]) -> Expression:
    unsafe = f"{EXPRESSIONS}.UnsafeArrayData"
    arrays = [code.static(unsafe, "fromPrimitiveArray", unsafe, score) for score in scores]
    return code.new(f"{EXPRESSIONS}.GenericInternalRow", code.objects(row, *arrays))
