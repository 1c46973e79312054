"""Keeps the plan shallow where many models score one after another, as in OneVsRest.

Spark recurses over a plan and its RDDs, and overflows the stack at a few hundred steps, which can
end the JVM. So a long run of steps that go row by row is planned on its own, and replaced by one
step that applies all their functions in turn. What the run reads stays in the plan.
"""

import re
from functools import reduce
from typing import Any

from pyspark.sql import DataFrame

from sparkxgb._jvm import frames, identity, partitions
from sparkxgb._jvm.gateway import CATALYST, java, scala_object, scala_seq, session_of, wrap

# The models in one run. Each takes about 12 nodes, and the JVM's default stack may hold only 350.
LONGEST_RUN = 10
_FED = ("DeserializeToObject", "MapPartitions")
_ROW_BY_ROW = (*_FED, "SerializeFromObject", "Project", "Filter", "Expand", "SubqueryAlias")
# The alias of a replaced run, which no later run includes: their functions would nest as deep.
_FUSED = "sparkxgb_models"
# Spark fixes these when it plans a query.
_CLOCK = re.compile(r"\b(current_(date|time|timestamp)|now|localtimestamp)\(")
# These RDDs hand on the rows of their last parent. The union's other parent is empty.
_UNCHANGED = ("SQLExecutionRDD", "UnionRDD")


def shortened(df: DataFrame) -> DataFrame:
    """The same rows and column names."""
    run = _run(frames.plan_of(df))
    if not _is_long(run):
        return df
    if not df.isStreaming:
        # A cached step is a leaf in this plan, and must stay where Spark can find it.
        run = run[: len(_run(df._jdf.queryExecution().withCachedData()))]
    run = run[: next((at for at, node in enumerate(run) if not _is_movable(df, node)), None)]
    # It starts at the select that feeds its first model, so that a later cache finds the input.
    names = [node.nodeName() for node in run]
    feeding = [at for at in range(1, len(run)) if names[at] == "Project" and names[at - 1] in _FED]
    run = run[: max(feeding, default=0) + 1]
    return _fused(df, run) if _is_long(run) else df


def _run(plan: Any) -> list[Any]:
    """The steps at the top of a plan that go row by row, the last one first."""
    run = []
    while _goes_row_by_row(plan):
        run.append(plan)
        plan = plan.children().last()
    return run


def _goes_row_by_row(node: Any) -> bool:
    name = node.nodeName()
    if name == "Union":
        return identity.adds_no_rows(node)
    return name in _ROW_BY_ROW and not frames.is_alias(node, _FUSED)


def _is_long(run: list[Any]) -> bool:
    return sum(node.nodeName() == "MapPartitions" for node in run) >= LONGEST_RUN


def _is_movable(df: DataFrame, node: Any) -> bool:
    """Whether a step gives the same rows whenever it is planned, and on whichever partition."""
    spark, package = session_of(df), f"{CATALYST}.expressions"
    tops = node.expressions()
    itself = getattr(scala_object(spark, "scala.Predef"), "$conforms")()
    every = java(spark, f"{package}.Coalesce")(tops).map(itself)
    listed = java(spark, "scala.collection.JavaConverters").seqAsJavaList(every)
    tools = java(spark, "com.google.common.collect.Iterables")
    classes = java(spark, "java.lang.Class")
    # `rand` is of the first class. A UDF that is only declared so, as VectorAssembler's, is not.
    return not _CLOCK.search(tops.mkString(" ")) and all(
        tools.isEmpty(tools.filter(listed, classes.forName(f"{package}.{name}")))
        for name in ("Nondeterministic", "SubqueryExpression")
    )


def _fused(df: DataFrame, run: list[Any]) -> DataFrame:
    """Plan the run over an empty RDD, and apply the functions of its RDDs to the real rows."""
    spark, source = session_of(df), run[-1].child()
    rows = frames.numbered(frames.of_plan(df, source))
    start = spark.sparkContext._jsc.parallelize(java(spark, "java.util.ArrayList")(), 1).rdd()
    stand_in = spark._jsparkSession.createDataset(start, partitions.encoder(spark, rows.schema))
    plan = frames.plan_of(identity.with_columns(wrap(df, stand_in.toDF()), source.output(), source))
    for node in reversed(run):
        children = [node.children().head(), plan] if node.nodeName() == "Union" else [plan]
        plan = node.withNewChildren(scala_seq(spark, children))
    result = frames.numbered(frames.of_plan(df, plan))
    rdd = getattr(result._jdf, "as")(partitions.encoder(spark, result.schema)).rdd()
    functions = []
    while rdd.id() != start.id():
        kind = rdd.getClass().getSimpleName()
        if kind == "MapPartitionsRDD":
            functions.append(partitions.function_of(rdd))
        elif kind not in _UNCHANGED:
            # The optimizer has found that no row passes a filter, or Spark runs steps another way.
            return df
        rdd = partitions.parent_of(rdd)
    function = reduce(lambda later, earlier: earlier.andThen(later), functions)
    fused = partitions.mapped(rows, function, result.schema).alias(_FUSED).select("*")
    return identity.with_columns(fused, run[0].output(), run[0])
