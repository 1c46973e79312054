"""Gives each worker one partition that has rows to train on, and to validate on."""

import logging

from pyspark.sql import DataFrame

from sparkxgb._jvm.frames import CheckpointedFrame, CheckpointedFrames
from sparkxgb.data.inputs import InputColumns
from sparkxgb.data.rows import IS_VALIDATION, LABEL, POSITION, QID, WEIGHT, Groups
from sparkxgb.data.stats import RowStats, refuse_broken
from sparkxgb.data.table import Rule
from sparkxgb.engine.capabilities import Capabilities
from sparkxgb.params.views import Inputs

_log = logging.getLogger("sparkxgb")
_WEIGHT_VARIES = "weight_varies"


def place(
    rows: CheckpointedFrame,
    columns: InputColumns,
    stats: RowStats,
    workers: int,
    inputs: Inputs,
    frames: CheckpointedFrames,
    can: Capabilities,
) -> tuple[CheckpointedFrame, int]:
    """The placed rows and the size of the largest partition. Tiny data gets fewer partitions."""
    ranks, asked = bool(columns.qid), workers
    if workers == 1 and not ranks:
        # All rows in their order, with no shuffle.
        gathered = rows if rows.partitions == 1 else frames.add(rows.df.coalesce(1))
        gathered.compute()
        return gathered, stats.rows
    shuffle = (
        inputs.force_repartition or inputs.needs_random_rows or ranks or rows.partitions != workers
    )
    if not (shuffle or columns.indicator) and stats.occupied_partitions == workers:
        return rows, stats.largest_partition
    needs = _needed_rows(columns, stats, inputs)
    while True:
        placed = frames.add(_shuffled(rows.df, workers, columns)) if shuffle else rows
        least = can.least_groups(workers) if ranks else 1
        ready, largest = _survey(placed.df, needs, least) if workers > 1 else (1, stats.rows)
        if ready == workers:
            break
        if shuffle:
            workers = max(ready, 1)
        shuffle = True
    if workers < asked:
        _log.warning("Too few rows or groups for %d workers: using %d.", asked, workers)
    if ranks:
        _check_queries(placed.df, columns)
    placed.compute()
    return placed, largest


def _needed_rows(columns: InputColumns, stats: RowStats, inputs: Inputs) -> list[str]:
    """SQL for each kind of row that every worker must have."""
    kinds = [IS_VALIDATION, f"not {IS_VALIDATION}"] if columns.indicator else ["true"]
    if columns.qid:
        return [f"{kind} and {Groups.is_first}" for kind in kinds]
    if inputs.needs_random_rows and stats.least_label == 0 and not stats.one_class:
        return [f"{kind} and {LABEL} {side} 0" for kind in kinds for side in (">", "<=")]
    return kinds


def _check_queries(df: DataFrame, columns: InputColumns) -> None:
    if columns.weight:
        advice = ". All rows of a query must have the same weight."
        refuse_broken(
            df, [Rule(_WEIGHT_VARIES, f"{columns.weight} varies within query ", QID, advice)]
        )
    if not columns.indicator:
        return
    if split := df.where(Groups.is_first).groupBy(QID).count().where("count > 1").count():
        _log.warning(
            "%s splits %s queries between training and validation, so the validation metric is "
            "too high. Mark whole queries.",
            columns.indicator,
            f"{split:,}",
        )


def _shuffled(df: DataFrame, workers: int, columns: InputColumns) -> DataFrame:
    # Shuffled blocks arrive in any order. Sorting them back makes the model repeatable.
    df = df.selectExpr("*", "monotonically_increasing_id() as origin")
    if not columns.qid:
        return df.repartition(workers, "origin").sortWithinPartitions("origin").drop("origin")
    keys = [QID, IS_VALIDATION] if columns.indicator else [QID]
    df = df.repartition(workers, QID).sortWithinPartitions(*keys, "origin")
    df = df.selectExpr("*", f"{POSITION} as position", "spark_partition_id() as worker")
    # The jar takes group ids as ints, and would merge larger ones. A group's first position is
    # an int that no other group has.
    over = f"over (partition by {', '.join(keys)})"
    added = [
        f"int(min(position) {over} * {workers} + worker) as {Groups.number}",
        f"position = min(position) {over} as {Groups.is_first}",
    ]
    if columns.weight:
        added.append(f"float(min({WEIGHT}) {over}) != float(max({WEIGHT}) {over}) {_WEIGHT_VARIES}")
    return df.selectExpr("*", *added).drop("origin", "position", "worker")


def _survey(df: DataFrame, kinds: list[str], least: int) -> tuple[int, int]:
    """How many partitions have `least` rows of each kind, and the most rows in one."""
    counted = [f"if({kind}, 1, 0) as n{at}" for at, kind in enumerate(kinds)]
    marked = df.selectExpr("spark_partition_id() as worker", "1 as rows", *counted)
    totals = marked.groupBy("worker").sum(*marked.columns[1:]).coalesce(1).collect()
    return sum(min(row[2:]) >= least for row in totals), max(row[1] for row in totals)
