"""Loads each worker's rows into the matrices that the jar trains on."""

from typing import Any

from py4j.protocol import Py4JError
from pyspark.sql import DataFrame

from sparkxgb._jvm.adapter import PACKAGE
from sparkxgb._jvm.catalyst import ARRAY_DATA, ITERATOR, MATRIX, PAIR
from sparkxgb._jvm.catalyst.code import Code, Expression
from sparkxgb._jvm.gateway import CATALYST, FLOATS, INTS, STRINGS, array, java, scala_object
from sparkxgb._jvm.jar3 import Jar3
from sparkxgb._jvm.requests import JarRows, StageRequest, StageResult

_JNI = "ml.dmlc.xgboost4j.java.XGBoostJNI"
_SETTERS = {INTS: "UInt", FLOATS: "Float", STRINGS: "StrFeature"}


def train(adapter: Jar3, rows: JarRows, stage: StageRequest, fields: dict[str, str]) -> StageResult:
    """The rows' features are their indices, which are null in a dense row, and their values.

    `fields` gives, for each further field of the DMatrix, SQL for the array that a row adds to it.
    """
    spark = adapter.spark
    try:
        code = Code.of(spark)
        matrices = [_matrices(code, df, rows, stage, fields) for df in rows.parts()]
        # Each partition holds one matrix, so glom makes the array that Watches takes.
        tag = scala_object(spark, "scala.reflect.ClassTag").apply(code.named(MATRIX))
        if len(matrices) > 1:
            both = code.function(PAIR, lambda pair: code.call(pair, "productIterator", ITERATOR))
            matrices = [matrices[0].zip(matrices[1], code.any_tag).flatMap(both, code.any_tag)]
        typed = matrices[0].map(code.function(MATRIX, lambda matrix: matrix), tag).glom()
        names = code.constant(array(spark, rows.part_names, STRINGS), STRINGS)
        nothing = code.constant(java(spark, "scala.Option").empty(), "scala.Option")
        bundle = code.function(
            f"[L{MATRIX};", lambda all_: code.new(f"{PACKAGE}.Watches", all_, names, nothing)
        )
        watches = typed.map(bundle, code.any_tag)
    except Py4JError as error:
        raise RuntimeError(
            f"This build of Spark {spark.version} has other Catalyst constructors than Apache "
            'Spark, which this feature calls. Use configure(xgboost="2.1.4") for sparse rows, or '
            "xgboost.spark for feature_weights, survival:aft and multi-class margins."
        ) from error
    return adapter.train_on(watches, rows, stage)


def _matrices(
    code: Code, df: DataFrame, rows: JarRows, stage: StageRequest, fields: dict[str, str]
) -> Any:
    """An RDD with one DMatrix in each partition. Rows stream into it, as in the jar's own route."""

    def point(row: Expression) -> Expression:
        indices, values = (code.call(row, "getArray", ARRAY_DATA, at) for at in (1, 2))
        return code.point(code.call(row, "getFloat", "float", 0), rows.width, indices, values)

    def load(points: Expression) -> Expression:
        only = code.new("scala.Some", code.matrix(points, stage.missing))
        return code.call(only, "iterator", ITERATOR)

    internal = df.selectExpr(rows.label, *rows.features)._jdf.queryExecution().toRdd()
    points = internal.map(code.function(f"{CATALYST}.InternalRow", point), code.any_tag)
    matrices = points.mapPartitions(code.function(ITERATOR, load), False, code.any_tag)

    encoders = java(code.spark, "org.apache.spark.sql.Encoders")
    for field, sql in fields.items():
        kind = INTS if field == "qid" else FLOATS
        encoder = encoders.scalaInt() if kind == INTS else encoders.scalaFloat()
        column = getattr(df.selectExpr(f"explode({sql})")._jdf, "as")(encoder).rdd().glom()
        matrices = _with_field(code, matrices.zip(column, code.any_tag), field, kind, [])
    if stage.feature_weights:
        matrices = _with_field(code, matrices, "feature_weights", FLOATS, stage.feature_weights)
    if stage.feature_types:
        matrices = _with_field(code, matrices, "feature_type", STRINGS, stage.feature_types)
    return matrices


def _with_field(code: Code, rdd: Any, field: str, kind: str, fixed: list[Any]) -> Any:
    """Sets a field of each matrix to `fixed`, or else to the array that it is paired with."""

    def body(item: Expression) -> Expression:
        if fixed:
            matrix, values = item, code.constant(array(code.spark, fixed, kind), kind)
        else:
            matrix, values = code.call(item, "_1", MATRIX), code.call(item, "_2", kind)
        handle, method = code.call(matrix, "getHandle", "long"), f"XGDMatrixSet{_SETTERS[kind]}Info"
        status = code.static(_JNI, method, "int", handle, code.text(field), values)
        # The status is 0 or -1, so this returns the matrix, or throws if the call failed.
        only = code.static("java.util.Collections", "singletonList", "java.util.List", matrix)
        return code.call(only, "get", MATRIX, status)

    return rdd.map(code.function(MATRIX if fixed else PAIR, body), code.any_tag)
