"""Cuts a partition into batches that are bounded in rows and in bytes."""

from collections.abc import Callable
from typing import Any

from sparkxgb._jvm.catalyst import EXPRESSIONS, FUNCTION, ITERATOR, OBJECT, OBJECTS, PAIR, SEQ
from sparkxgb._jvm.catalyst.code import Code, Expression

ROW = f"{EXPRESSIONS}.UnsafeRow"
# A batch ends with the row that takes it to this size.
BATCH_BYTES = 2**20


def in_batches(code: Code, most_rows: int, body: Callable[[Expression], Expression]) -> Any:
    """A function over a partition. `body` turns a Scala Seq of rows into an iterator."""
    rows = code.instance("java.util.ArrayList")
    # An array of one, because py4j would turn an AtomicInteger into a Python int.
    size = code.instance("java.util.concurrent.atomic.AtomicIntegerArray", 1)

    def fills_batch(row: Expression) -> Expression:
        # Spark reuses a row's bytes for the next one.
        added = code.call(rows, "add", "boolean", code.call(row, "copy", ROW))
        total = code.call(size, "addAndGet", "int", 0, code.call(row, "getSizeInBytes", "int"))
        is_heavy = code.operator("GreaterThanOrEqual", total, code.constant(BATCH_BYTES, "int"))
        count = code.call(rows, "size", "int")
        is_long = code.operator("EqualTo", count, code.constant(most_rows, "int"))
        return code.operator("And", added, code.operator("Or", is_heavy, is_long))

    def take_batch(_: Expression) -> Expression:
        batch = code.call(rows, "toArray", OBJECTS)
        emptied = code.call(rows, "retainAll", "boolean", code.instance("java.util.HashSet"))
        return code.first(SEQ, code.seq(batch), emptied, code.call(size, "getAndSet", "int", 0, 0))

    def partition(source: Expression) -> Expression:
        # An item comes whenever a batch is full, and one more for the rows left at the end.
        full = code.each(source, "filter", ROW, fills_batch)
        end = code.call(code.new("scala.Some", 0), "iterator", ITERATOR)
        both = code.call(code.new(PAIR, full, end), "productIterator", ITERATOR)
        turns = code.each(both, "flatMap", ITERATOR, lambda items: items)
        batches = code.each(turns, "map", OBJECT, take_batch)
        batches = code.each(batches, "filter", SEQ, lambda b: code.call(b, "nonEmpty", "boolean"))
        return code.each(batches, "flatMap", SEQ, body)

    # One task may run the function on several partitions at once, as in a chain of transforms. So
    # each gets its own copy, with its own `rows` and `size`.
    original = code.constant(code.function(ITERATOR, partition), FUNCTION)
    return code.function(
        ITERATOR, lambda source: code.call(code.copy(original, FUNCTION), "apply", ITERATOR, source)
    )
