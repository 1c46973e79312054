"""Builds JVM calls as expressions, and expressions into Scala functions."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from ctypes import c_float
from functools import cache, lru_cache, partial
from typing import Any, Union

from pyspark.sql import SparkSession
from pyspark.sql.types import DataType

from sparkxgb._jvm import frames, gateway
from sparkxgb._jvm.catalyst import EXPRESSIONS, FUNCTION, ITERATOR, MATRIX, OBJECT, OBJECTS, SEQ
from sparkxgb._jvm.gateway import CATALYST, FLOATS, INTS, LOGICAL, array, java, scala_object

_POINT, _TEXT = "ml.dmlc.xgboost4j.LabeledPoint", "java.lang.String"
FLOAT_TOOLS = "com.google.common.primitives.Floats"
_PRIMITIVES = {"boolean": "Boolean", "int": "Integer", "long": "Long", "float": "Float"}
Expression = Any
# A class by its name, or a SQL type.
Kind = Union[str, DataType]


class Code:
    def __init__(self, spark: SparkSession) -> None:
        self.spark = spark
        # Each of these takes several round trips, and is asked for the same few things many times.
        self._class_type, self.named = cache(self._type_named), cache(self._named)
        self._object, self._defaults = cache(partial(scala_object, spark)), cache(self._defaults_of)
        self._class = cache(partial(java, spark))
        self._literal = self._object(f"{EXPRESSIONS}.Literal")
        self.any_tag = scala_object(spark, "scala.reflect.ClassTag").AnyRef()
        self.parser = self._object(f"{CATALYST}.parser.CatalystSqlParser")

    @staticmethod
    @lru_cache(1)
    def of(spark: SparkSession) -> Code:
        return Code(spark)

    def function(self, takes: str, body: Callable[[Expression], Expression]) -> Any:
        """A serialisable Scala function of one argument, for one thread at a time.

        Its body must not pull rows from upstream: it would wrap their errors in its own.
        """
        argument = self.operator("BoundReference", 0, self.type(takes), False)
        operator = self._object("org.apache.spark.sql.execution.ObjectOperator")
        evaluate = self._class(f"{CATALYST}.encoders.ExpressionEncoder$Deserializer")(
            self.arguments([self._unshared(body(argument))])
        )
        return operator.wrapObjectToRow(self.type(takes)).andThen(evaluate)

    def _unshared(self, body: Expression) -> Expression:
        """Spark's interpreter would make equal calls only once, and so share an iterator.

        It does not look for them inside a branch.
        """
        nothing = self._literal.apply(None, body.dataType())
        return self.operator("If", self._literal.TrueLiteral(), body, nothing)

    def each(
        self, items: Expression, method: str, takes: str, body: Callable[[Expression], Expression]
    ) -> Expression:
        """An iterator's `map`, `filter` or `flatMap`."""
        return self.call(items, method, ITERATOR, self.scala(self.function(takes, body)))

    def let(
        self, value: Expression, kind: str, returns: str, body: Callable[[Expression], Expression]
    ) -> Expression:
        """Evaluate `value` once, however often `body` uses it."""
        return self.call(self.scala(self.function(kind, body)), "apply", returns, value)

    def first(self, returns: str, value: Expression, *afterwards: Expression) -> Expression:
        """Evaluate all in order, and give the first."""
        values = self.new(f"scala.Tuple{len(afterwards) + 1}", value, *afterwards)
        return self.call(values, "_1", returns)

    def cast(self, value: Expression, kind: Kind) -> Expression:
        """A Java cast. Null stays null."""
        return self.call(self.new("scala.Some", value), "get", kind)

    def run(self, target: Expression, method: str, *args: str) -> Expression:
        """Call a void method. Generated code cannot, but java.beans can."""
        arguments = self.constant(array(self.spark, list(args), OBJECTS), OBJECTS)
        statement = self.new("java.beans.Expression", target, self.text(method), arguments)
        return self.call(statement, "getValue", OBJECT)

    def copy(self, value: Expression, kind: str) -> Expression:
        """A deep copy, by serialisation."""
        tools = "org.apache.commons.lang3.SerializationUtils"
        clone = self.static(tools, "clone", OBJECT, self.cast(value, "java.io.Serializable"))
        return self.cast(clone, kind)

    def objects(self, *values: Expression) -> Expression:
        """A Java array."""
        lists = "com.google.common.collect.ImmutableList"
        return self.call(self.static(lists, "of", lists, *values), "toArray", OBJECTS)

    def seq(self, objects: Expression) -> Expression:
        """A Java array as a Scala Seq."""
        return self.static("scala.Predef", "genericWrapArray", SEQ, objects)

    def operator(self, name: str, *args: Any) -> Expression:
        return self._class(f"{EXPRESSIONS}.{name}")(*args)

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

    def instance(self, name: str, *args: Any) -> Expression:
        """A new object of a class, which every use of the expression shares."""
        return self.constant(self._class(name)(*args), name)

    def text(self, value: str) -> Expression:
        return self.constant(value, _TEXT)

    def real(self, value: float) -> Expression:
        return self.static("java.lang.Float", "parseFloat", "float", self.text(_java_float(value)))

    def scala(self, function: Any) -> Expression:
        return self.constant(function, FUNCTION)

    def point(
        self, label: Expression, width: int, indices: Expression, values: Expression
    ) -> Expression:
        """A row as the jar takes it, from SQL arrays. A dense row's null indices stay null."""
        numbers = self.call(indices, "toIntArray", INTS), self.call(values, "toFloatArray", FLOATS)
        return self.new(_POINT, label, width, *numbers)

    def matrix(self, points: Expression, missing: float | None) -> Expression:
        given = [] if missing is None else [self.real(missing)]
        return self.new(MATRIX, points, self.constant(None, _TEXT), *given)

    def plan(self, name: str, *args: Any) -> Any:
        return self._class(f"{LOGICAL}.{name}")(*args)

    def type(self, kind: Kind) -> Any:
        if isinstance(kind, DataType):
            return frames.java_type(self.spark, kind)
        return self._class_type(kind)

    def _type_named(self, name: str) -> Any:
        if name in _PRIMITIVES:
            return self._object(f"org.apache.spark.sql.types.{_PRIMITIVES[name]}Type")
        return self._class("org.apache.spark.sql.types.ObjectType")(self.named(name))

    def _named(self, name: str) -> Any:
        return self._object("org.apache.spark.util.Utils").classForName(name, True, False)

    def arguments(self, args: Iterable[Any]) -> Any:
        lifted = [self._literal.apply(a) if isinstance(a, int) else a for a in args]
        return gateway.scala_seq(self.spark, lifted)

    def _node(self, name: str, *args: Any) -> Expression:
        name = f"{EXPRESSIONS}.objects.{name}"
        return self._object(name).apply(*args, *self._defaults(name, len(args)))

    def _defaults_of(self, name: str, given: int) -> list[Any]:
        """Spark versions add parameters to these constructors, so the rest take their defaults."""
        count = self.named(name).getConstructors()[0].getParameterCount()
        factory = self._object(name)
        return [getattr(factory, f"apply$default${n + 1}")() for n in range(given, count)]


def _java_float(value: float) -> str:
    # Java would round the digits, and may then miss the float that the double rounds to.
    return repr(c_float(value).value).replace("nan", "NaN").replace("inf", "Infinity")
