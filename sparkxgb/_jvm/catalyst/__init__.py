"""Calls to the jar's classes that run on executors.

This package ships no JVM code. So the calls are written as Catalyst's Invoke, StaticInvoke and
NewInstance expressions, which Spark compiles on the executors. These classes are internal to Spark
and vendors change them, so `is_usable` tries them first, and scoring has a way without them.
"""

from sparkxgb._jvm.gateway import CATALYST

EXPRESSIONS, ARRAY_DATA = f"{CATALYST}.expressions", f"{CATALYST}.util.ArrayData"
MATRIX, PAIR, FUNCTION = "ml.dmlc.xgboost4j.scala.DMatrix", "scala.Tuple2", "scala.Function1"
OBJECT, OBJECTS = "java.lang.Object", "[Ljava.lang.Object;"
SEQ, ITERATOR = "scala.collection.Seq", "scala.collection.Iterator"
