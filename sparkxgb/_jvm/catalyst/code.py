"""What the 3.x jar's Spark API cannot take: sparse rows, extra matrix fields and streams.

The jar's DMatrix and Booster can do all this, but only code on an executor can call them, and this
package ships no JVM code. So the calls are written as Catalyst's Invoke, StaticInvoke and
NewInstance expressions, which Spark compiles on the executors, and `function` wraps an expression
as a Scala function for RDD.map or Dataset.mapPartitions. These classes are internal to Spark and
vendors change them, so nothing else builds on them and an ordinary dense batch never comes here.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Union

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import DataType

from sparkxgb._jvm import frames
from sparkxgb._jvm.adapter import PACKAGE, PREDICTIONS, Job, Scoring
from sparkxgb._jvm.gateway import (
    FLOATS,
    INTS,
    STRINGS,
    Py4JError,
    array,
    items,
    java,
    scala_object,
    scala_seq,
    session_of,
)

_CATALYST = "org.apache.spark.sql.catalyst"
_EXPRESSIONS, _INTERNAL_ROW = f"{_CATALYST}.expressions", f"{_CATALYST}.InternalRow"
_ARRAY, _ARRAY_DATA = f"{_EXPRESSIONS}.UnsafeArrayData", f"{_CATALYST}.util.ArrayData"
_MATRIX, _BOOSTER = "ml.dmlc.xgboost4j.scala.DMatrix", "ml.dmlc.xgboost4j.scala.Booster"
_JNI, _POINT = "ml.dmlc.xgboost4j.java.XGBoostJNI", "ml.dmlc.xgboost4j.LabeledPoint"
_OBJECT, _TEXT, _PAIR = "java.lang.Object", "java.lang.String", "scala.Tuple2"
_ITERATOR, _SEQ = "scala.collection.Iterator", "scala.collection.Seq"
_PRIMITIVES = {"int": "IntegerType", "long": "LongType", "float": "FloatType"}
_PREDICTS = {
    "leaves": ("predictLeaf", 0),
    "contributions": ("predictContrib", 0),
    "margins": ("predict", True, 0),
}
_SCORING_ADVICE = 'Use configure(xgboost="2.1.4") for sparse rows, or foreachBatch for a stream.'
Expression = Any
# A class by its name, or a SQL type.
Kind = Union[str, DataType]


class _Code:
    """Builds JVM calls as expressions."""

    def __init__(self, spark: SparkSession) -> None:
        self.spark = spark
        self._literal = scala_object(spark, f"{_EXPRESSIONS}.Literal")
        self.any_tag = scala_object(spark, "scala.reflect.ClassTag").AnyRef()

    def function(self, takes: str, body: Callable[[Expression], Expression]) -> Any:
        """A serialisable Scala function of one argument."""
        argument = java(self.spark, f"{_EXPRESSIONS}.BoundReference")(0, self.type(takes), False)
        operator = scala_object(self.spark, "org.apache.spark.sql.execution.ObjectOperator")
        evaluate = java(
            self.spark, "org.apache.spark.sql.catalyst.encoders.ExpressionEncoder$Deserializer"
        )(scala_seq(self.spark, [body(argument)]))
        return operator.wrapObjectToRow(self.type(takes)).andThen(evaluate)

    def call(self, target: Expression, method: str, returns: Kind, *args: Any) -> Expression:
        return self._node("Invoke", target, method, self.type(returns), self._arguments(args))

    def static(self, owner: str, method: str, returns: Kind, *args: Any) -> Expression:
        kind, arguments = self.type(returns), self._arguments(args)
        return self._node("StaticInvoke", self.named(owner), kind, method, arguments)

    def new(self, name: str, *args: Any) -> Expression:
        factory = scala_object(self.spark, f"{_EXPRESSIONS}.objects.NewInstance")
        return factory.apply(self.named(name), self._arguments(args), self.type(name), False)

    def constant(self, value: Any, name: str) -> Expression:
        return self._literal.apply(value, self.type(name))

    def text(self, value: str) -> Expression:
        return self.constant(value, _TEXT)

    def real(self, value: float) -> Expression:
        return self.static("java.lang.Float", "parseFloat", "float", self.text(_java_float(value)))

    def scala(self, function: Any) -> Expression:
        return self.constant(function, "scala.Function1")

    def plan(self, name: str, *args: Any) -> Any:
        return java(self.spark, f"{_CATALYST}.plans.logical.{name}")(*args)

    def object_column(self, name: str) -> Expression:
        """The one column of a plan whose rows are objects. The encoder only lends its class."""
        encoder = java(self.spark, "org.apache.spark.sql.Encoders").kryo(self.named(name))
        serde = scala_object(self.spark, f"{_CATALYST}.plans.logical.CatalystSerde")
        return serde.generateObjAttr(encoder)

    def type(self, name: Kind) -> Any:
        if isinstance(name, DataType):
            return frames.java_type(self.spark, name)
        if name in _PRIMITIVES:
            return getattr(
                java(self.spark, "org.apache.spark.sql.types.DataTypes"), _PRIMITIVES[name]
            )
        return java(self.spark, "org.apache.spark.sql.types.ObjectType")(self.named(name))

    def named(self, name: str) -> Any:
        return scala_object(self.spark, "org.apache.spark.util.Utils").classForName(
            name, True, False
        )

    def _arguments(self, args: tuple[Any, ...]) -> Any:
        lifted = [self._literal.apply(a) if isinstance(a, int) else a for a in args]
        return scala_seq(self.spark, lifted)

    def _node(self, name: str, *args: Any) -> Expression:
        """Spark versions add parameters to these constructors, so the rest take their defaults."""
        name = f"{_EXPRESSIONS}.objects.{name}"
        count = self.named(name).getConstructors()[0].getParameterCount()
        factory = scala_object(self.spark, name)
        rest = [getattr(factory, f"apply$default${n + 1}")() for n in range(len(args), count)]
        return factory.apply(*args, *rest)


def _java_float(value: float) -> str:
    return repr(value).replace("nan", "NaN").replace("inf", "Infinity")


@contextmanager
def _building(spark: SparkSession, alternative: str) -> Iterator[_Code]:
    try:
        yield _Code(spark)
    except Py4JError as error:
        raise RuntimeError(
            f"This build of Spark {spark.version} has other Catalyst constructors than Apache "
            f"Spark's, which this feature calls. {alternative}"
        ) from error


def _point(
    code: _Code, label: Expression, width: int, indices: Expression, values: Expression
) -> Expression:
    """A dense row's null indices stay null."""
    numbers = code.call(indices, "toIntArray", INTS), code.call(values, "toFloatArray", FLOATS)
    return code.new(_POINT, label, width, *numbers)


def _matrix(code: _Code, points: Expression, missing: float) -> Expression:
    return code.new(_MATRIX, points, code.constant(None, _TEXT), code.real(missing))


def watches(job: Job, width: int, fields: Mapping[str, str], feature_weights: list[float]) -> Any:
    """An RDD of each worker's matrices, for Jar3.train_on.

    The job's frames hold `indices` (null in a dense row) and float `values` in place of `features`.
    `fields` gives, for each further field of the DMatrix, SQL for the array that a row adds to it.
    """
    spark = session_of(job.rows)
    advice = (
        'Use configure(xgboost="2.1.4") for sparse rows, or xgboost.spark for feature_weights, '
        "survival:aft and multi-class margins."
    )
    with _building(spark, advice) as code:
        parts = [job.rows] if job.validation is None else [job.rows, job.validation]
        matrices = [_matrices(code, df, job, width, fields, feature_weights) for df in parts]
        # Each partition holds one matrix, so glom makes the array that Watches takes.
        tag = scala_object(spark, "scala.reflect.ClassTag").apply(code.named(_MATRIX))
        if len(matrices) > 1:
            both = code.function(_PAIR, lambda pair: code.call(pair, "productIterator", _ITERATOR))
            matrices = [matrices[0].zip(matrices[1], code.any_tag).flatMap(both, code.any_tag)]
        typed = matrices[0].map(code.function(_MATRIX, lambda matrix: matrix), tag).glom()
        names = code.constant(array(spark, ["train", "eval"][: len(parts)], STRINGS), STRINGS)
        nothing = code.constant(java(spark, "scala.Option").empty(), "scala.Option")
        bundle = code.function(
            f"[L{_MATRIX};", lambda all_: code.new(f"{PACKAGE}.Watches", all_, names, nothing)
        )
        return typed.map(bundle, code.any_tag)


def _matrices(
    code: _Code,
    df: DataFrame,
    job: Job,
    width: int,
    fields: Mapping[str, str],
    feature_weights: list[float],
) -> Any:
    """An RDD with one DMatrix in each partition. Rows stream into it, as in the jar's own route."""

    def point(row: Expression) -> Expression:
        indices, values = (code.call(row, "getArray", _ARRAY_DATA, at) for at in (1, 2))
        return _point(code, code.call(row, "getFloat", "float", 0), width, indices, values)

    def load(points: Expression) -> Expression:
        only = code.new("scala.Some", _matrix(code, points, job.missing))
        return code.call(only, "iterator", _ITERATOR)

    rows = df.selectExpr("float(label)", "indices", "values")._jdf.queryExecution().toRdd()
    points = rows.map(code.function(_INTERNAL_ROW, point), code.any_tag)
    matrices = points.mapPartitions(code.function(_ITERATOR, load), False, code.any_tag)

    def set_field(
        rdd: Any, method: str, field: str, values: Callable[[Expression], Any], paired: bool
    ) -> Any:
        def body(item: Expression) -> Expression:
            matrix = code.call(item, "_1", _MATRIX) if paired else item
            handle = code.call(matrix, "getHandle", "long")
            status = code.static(_JNI, method, "int", handle, code.text(field), values(item))
            # The status is 0 or -1, so this returns the matrix, or throws if the call failed.
            only = code.static("java.util.Collections", "singletonList", "java.util.List", matrix)
            return code.call(only, "get", _MATRIX, status)

        return rdd.map(code.function(_PAIR if paired else _MATRIX, body), code.any_tag)

    encoders = java(code.spark, "org.apache.spark.sql.Encoders")
    for field, sql in fields.items():
        whole = field == "qid"
        encoder = encoders.scalaInt() if whole else encoders.scalaFloat()
        column = getattr(df.selectExpr(f"explode({sql})")._jdf, "as")(encoder).rdd().glom()
        matrices = set_field(
            matrices.zip(column, code.any_tag),
            "XGDMatrixSetUIntInfo" if whole else "XGDMatrixSetFloatInfo",
            field,
            lambda pair, whole=whole: code.call(pair, "_2", INTS if whole else FLOATS),  # type: ignore[misc]
            True,
        )
    by_feature: list[tuple[str, str, list[Any], str]] = [
        ("XGDMatrixSetFloatInfo", "feature_weights", feature_weights, FLOATS),
        ("XGDMatrixSetStrFeatureInfo", "feature_type", job.feature_types, STRINGS),
    ]
    for method, field, values, kind in by_feature:
        if values:
            fixed = code.constant(array(code.spark, values, kind), kind)
            matrices = set_field(matrices, method, field, lambda _, fixed=fixed: fixed, False)  # type: ignore[misc]
    return matrices


def score(df: DataFrame, width: int, scoring: Scoring) -> DataFrame:
    """Score (`carry`, `indices`, `values`) in batches, giving `carry` and the outputs."""
    with _building(session_of(df), _SCORING_ADVICE) as code:
        plan = df._jdf.queryExecution().analyzed()
        carry, indices, values = items(plan.output())
        # Spark reuses a row's bytes for the next one.
        copied = code.call(carry, "copy", _INTERNAL_ROW)
        row = code.new(_PAIR, copied, _point(code, code.real(0.0), width, indices, values))
        rows = code.plan("DeserializeToObject", row, code.object_column(_PAIR), plan)
        result = code.object_column(_PAIR)
        scored = code.plan("MapPartitions", _scorer(code, scoring), result, rows)
        columns = []
        for _ in scoring.outputs:
            floats = code.call(result, "_2", FLOATS)
            columns.append(code.static(_ARRAY, "fromPrimitiveArray", PREDICTIONS, floats))
            result = code.call(result, "_1", _PAIR)
        columns.append(code.call(result, "_1", scoring.carry))
        # Not SerializeFromObject, whose pruning of struct fields assumes an encoder's expressions.
        return _selected(code, df, scored, columns[::-1], ["carry", *scoring.outputs])


def _scorer(code: _Code, scoring: Scoring) -> Any:
    """A function over a partition's (carry, point) pairs. Each output nests them deeper."""
    spark = code.spark
    shared = code.constant(
        spark.sparkContext._jsc.broadcast(scoring.booster), "org.apache.spark.broadcast.Broadcast"
    )
    second = code.scala(code.function(_PAIR, lambda pair: code.call(pair, "_2", _POINT)))

    def load(batch: Expression) -> Expression:
        points = code.call(code.call(batch, "iterator", _ITERATOR), "map", _ITERATOR, second)
        return code.new(_PAIR, batch, _matrix(code, points, scoring.missing))

    def predict(loaded: Expression) -> Expression:
        booster, matrix = code.call(shared, "value", _BOOSTER), code.call(loaded, "_2", _MATRIX)
        rows = code.call(code.call(loaded, "_1", _SEQ), "iterator", _ITERATOR)
        for method, *args in (_PREDICTS[output] for output in scoring.outputs):
            arrays = code.call(booster, str(method), f"[{FLOATS}", matrix, *args)
            each = code.static("scala.Predef", "genericWrapArray", _SEQ, arrays)
            rows = code.call(rows, "zip", _ITERATOR, code.call(each, "iterator", _ITERATOR))
        # Generated code cannot call a void method, but java.beans can.
        no_arguments = code.constant(array(spark, [], f"[L{_OBJECT};"), f"[L{_OBJECT};")
        delete = code.new("java.beans.Expression", matrix, code.text("delete"), no_arguments)
        return code.call(
            code.new(_PAIR, rows, code.call(delete, "getValue", _OBJECT)), "_1", _ITERATOR
        )

    one_batch = code.scala(code.function(_SEQ, load).andThen(code.function(_PAIR, predict)))
    return code.function(
        _ITERATOR,
        lambda rows: code.call(
            code.call(rows, "grouped", _ITERATOR, scoring.batch), "flatMap", _ITERATOR, one_batch
        ),
    )


def retyped(df: DataFrame, types: Mapping[str, DataType]) -> DataFrame:
    """frames.retyped for a stream's struct columns: a stream cannot pass through an RDD."""
    with _building(session_of(df), _SCORING_ADVICE) as code:
        plan = df._jdf.queryExecution().analyzed()
        columns = [
            code.call(column, "copy", types[name]) if name in types else column
            for name, column in zip(df.columns, items(plan.output()))
        ]
        return _selected(code, df, plan, columns, df.columns)


def _selected(
    code: _Code, like: DataFrame, plan: Any, columns: list[Expression], names: list[str]
) -> DataFrame:
    unnamed = java(code.spark, f"{_CATALYST}.analysis.UnresolvedAlias")
    nothing = java(code.spark, "scala.Option").empty()
    listed = scala_seq(code.spark, [unnamed(column, nothing) for column in columns])
    return frames.renamed(frames.of_plan(like, code.plan("Project", listed, plan)), names)
