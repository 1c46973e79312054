"""Gives columns that passed through a function the identity that they had before.

Spark resolves `source.column` by a hidden id, and `alias.column` by a qualifier. A function over
partitions replaces both, and drops the metadata, a stream's watermark included.

Aliases with the old ids would not do, since Spark renews an id that two selects share. But a union
has the columns of its first frame, and the optimizer drops a first frame that has no rows.
"""

from functools import reduce
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from sparkxgb._jvm import frames, gateway
from sparkxgb._jvm.gateway import CATALYST, LOGICAL, items, java, scala_object, scala_seq

_NO_ROWS = "sparkxgb_columns"
# Columns from further down a plan than this many origins share the last one.
_MOST_ORIGINS = 16


def restored(df: DataFrame, source: DataFrame, kept: list[int], added: list[str]) -> DataFrame:
    """`df` with the very columns `kept` of `source` first, and the others named `added`."""
    spark, plan = gateway.session_of(df), frames.plan_of(source)
    collections = java(spark, "scala.collection.JavaConverters")
    originals = collections.seqAsJavaList(plan.output())
    everything = kept == list(range(len(originals)))
    columns = java(spark, "java.util.ArrayList")()
    columns.addAll(originals if everything else [originals.get(at) for at in kept])
    for column, name in zip(items(frames.plan_of(df).output().drop(len(kept))), added):
        columns.add(column.withName(name).newInstance())
    return with_columns(df, scala_seq(spark, columns), plan)


def with_columns(df: DataFrame, columns: Any, source: Any) -> DataFrame:
    """A frame that ends in a `select`, with JVM attributes as its columns.

    Those that are not new come from the plan `source`.
    """
    spark, plan = gateway.session_of(df), frames.plan_of(df)

    def node(name: str, *args: Any) -> Any:
        return scala_object(spark, f"{LOGICAL}.{name}").apply(*args)

    if df.isStreaming:
        # A union would add a leaf, and Spark 3 then reports that the stream has read no rows. It
        # renews no id in a stream. The alias keeps it from finding the same columns further down.
        below = node("SubqueryAlias", "scored", plan.child())
        values = scala_seq(spark, [plan.projectList()])
        return frames.of_plan(df, node("Expand", values, columns, below))

    leaves, nothing = scala_object(spark, f"{LOGICAL}.LocalRelation"), scala_seq(spark, [])
    empties = [leaves.fromExternalRows(c, nothing) for c in _by_origin(spark, columns, source)]
    kinds = (f"{CATALYST}.plans.Cross", "scala.None", f"{LOGICAL}.JoinHint")
    cross, no_condition, hints = (scala_object(spark, name) for name in kinds)
    how = (cross, no_condition, hints.NONE())
    empty = node("SubqueryAlias", _NO_ROWS, reduce(lambda a, b: node("Join", a, b, *how), empties))
    union = node("Union", node("Project", columns, empty), plan)
    # A user's `union` would merge with a bare one, and so miss its cache.
    always = scala_object(spark, f"{CATALYST}.expressions.Literal").TrueLiteral()
    return frames.of_plan(df, node("Filter", always, union))


def adds_no_rows(union: Any) -> bool:
    """Whether a plan's Union node is one from `with_columns`."""
    below = union.children().head().children()
    return below.nonEmpty() and frames.is_alias(below.head(), _NO_ROWS)


def _by_origin(spark: SparkSession, columns: Any, source: Any) -> list[Any]:
    """The columns, in a group for each node of `source` that makes some, and one for the rest.

    When both sides of a join have a column, Spark renews it with all others of its node. The
    columns of other nodes must still resolve.
    """
    left = scala_object(spark, f"{CATALYST}.expressions.AttributeSet").apply(columns)
    groups: list[Any] = []
    nodes = [source]
    while nodes and len(groups) < _MOST_ORIGINS:
        node = nodes.pop()
        passing = left.intersect(node.outputSet())
        if passing.nonEmpty():
            made = getattr(passing, "$minus$minus")(node.inputSet())
            if made.nonEmpty():
                groups.append(made.toSeq())
                left = getattr(left, "$minus$minus")(made)
            nodes += items(node.children())
    return [*groups, left.toSeq()]
