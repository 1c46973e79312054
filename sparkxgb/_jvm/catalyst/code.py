"""Builds JVM calls as expressions, and expressions into Scala functions."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any, Union

from pyspark.sql import SparkSession
from pyspark.sql.types import DataType

from sparkxgb._jvm import frames
from sparkxgb._jvm.gateway import FLOATS, INTS, Py4JError, java, scala_object

CATALYST = "org.apache.spark.sql.catalyst"
EXPRESSIONS, INTERNAL_ROW = f"{CATALYST}.expressions", f"{CATALYST}.InternalRow"
MATRIX, POINT = "ml.dmlc.xgboost4j.scala.DMatrix", "ml.dmlc.xgboost4j.LabeledPoint"
TEXT, PAIR, ITERATOR = "java.lang.String", "scala.Tuple2", "scala.collection.Iterator"
_PRIMITIVES = {"int": "IntegerType", "long": "LongType", "float": "FloatType"}
Expression = Any
# A class by its name, or a SQL type.
Kind = Union[str, DataType]


class Code:
    def __init__(self, spark: SparkSession) -> None:
        self.spark = spark
        # Each of these takes several round trips, and is asked for the same few things many times.
        self._class_type, self.named = cache(self._type_named), cache(self._named)
        self._object, self._defaults = cache(partial(scala_object, spark)), cache(self._defaults_of)
        self._seq = java(spark, "PythonUtils").toSeq
        self._literal = self._object(f"{EXPRESSIONS}.Literal")
        self.any_tag = scala_object(spark, "scala.reflect.ClassTag").AnyRef()

    def function(self, takes: str, body: Callable[[Expression], Expression]) -> Any:
        """A serialisable Scala function of one argument."""
        argument = java(self.spark, f"{EXPRESSIONS}.BoundReference")(0, self.type(takes), False)
        operator = self._object("org.apache.spark.sql.execution.ObjectOperator")
        evaluate = java(
            self.spark, "org.apache.spark.sql.catalyst.encoders.ExpressionEncoder$Deserializer"
        )(self.arguments([body(argument)]))
        return operator.wrapObjectToRow(self.type(takes)).andThen(evaluate)

    def call(self, target: Expression, method: str, returns: Kind, *args: Any) -> Expression:
        return self._node("Invoke", target, method, self.type(returns), self.arguments(args))

    def static(self, owner: str, method: str, returns: Kind, *args: Any) -> Expression:
        kind, arguments = self.type(returns), self.arguments(args)
        return self._node("StaticInvoke", self.named(owner), kind, method, arguments)

    def new(self, name: str, *args: Any) -> Expression:
        factory = self._object(f"{EXPRESSIONS}.objects.NewInstance")
        return factory.apply(self.named(name), self.arguments(args), self.type(name), False)

    def constant(self, value: Any, name: str) -> Expression:
        return self._literal.apply(value, self.type(name))

    def text(self, value: str) -> Expression:
        return self.constant(value, TEXT)

    def real(self, value: float) -> Expression:
        return self.static("java.lang.Float", "parseFloat", "float", self.text(_java_float(value)))

    def scala(self, function: Any) -> Expression:
        return self.constant(function, "scala.Function1")

    def point(
        self, label: Expression, width: int, indices: Expression, values: Expression
    ) -> Expression:
        """A row as the jar takes it, from SQL arrays. A dense row's null indices stay null."""
        numbers = self.call(indices, "toIntArray", INTS), self.call(values, "toFloatArray", FLOATS)
        return self.new(POINT, label, width, *numbers)

    def matrix(self, points: Expression, missing: float) -> Expression:
        return self.new(MATRIX, points, self.constant(None, TEXT), self.real(missing))

    def plan(self, name: str, *args: Any) -> Any:
        return java(self.spark, f"{CATALYST}.plans.logical.{name}")(*args)

    def object_column(self, name: str) -> Expression:
        """The one column of a plan whose rows are objects. The encoder only lends its class."""
        encoder = java(self.spark, "org.apache.spark.sql.Encoders").kryo(self.named(name))
        serde = self._object(f"{CATALYST}.plans.logical.CatalystSerde")
        return serde.generateObjAttr(encoder)

    def type(self, kind: Kind) -> Any:
        if isinstance(kind, DataType):
            return frames.java_type(self.spark, kind)
        return self._class_type(kind)

    def _type_named(self, name: str) -> Any:
        if name in _PRIMITIVES:
            return getattr(
                java(self.spark, "org.apache.spark.sql.types.DataTypes"), _PRIMITIVES[name]
            )
        return java(self.spark, "org.apache.spark.sql.types.ObjectType")(self.named(name))

    def _named(self, name: str) -> Any:
        return self._object("org.apache.spark.util.Utils").classForName(name, True, False)

    def arguments(self, args: Iterable[Any]) -> Any:
        lifted = [self._literal.apply(a) if isinstance(a, int) else a for a in args]
        return self._seq(lifted)

    def _node(self, name: str, *args: Any) -> Expression:
        name = f"{EXPRESSIONS}.objects.{name}"
        return self._object(name).apply(*args, *self._defaults(name, len(args)))

    def _defaults_of(self, name: str, given: int) -> list[Any]:
        """Spark versions add parameters to these constructors, so the rest take their defaults."""
        count = self.named(name).getConstructors()[0].getParameterCount()
        factory = self._object(name)
        return [getattr(factory, f"apply$default${n + 1}")() for n in range(given, count)]


def _java_float(value: float) -> str:
    return repr(value).replace("nan", "NaN").replace("inf", "Infinity")


@contextmanager
def building(spark: SparkSession, alternative: str) -> Iterator[Code]:
    try:
        yield Code(spark)
    except Py4JError as error:
        raise RuntimeError(
            f"This build of Spark {spark.version} has other Catalyst constructors than Apache "
            f"Spark's, which this feature calls. {alternative}"
        ) from error
