"""Evaluates a user's frame exactly once, and makes it ready for the training stage.

An error inside that stage is masked, or kills the JVM, so whatever can fail happens here.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from sparkxgb._jvm.frames import CheckpointedFrame, CheckpointedFrames
from sparkxgb.booster.model import Categories
from sparkxgb.booster.soundness import MAX_OUTPUTS
from sparkxgb.cluster import failures
from sparkxgb.cluster.memory import WorkerLoad
from sparkxgb.cluster.sizing import Workers
from sparkxgb.data import reading, rows
from sparkxgb.data.categories import code_rule, find_categories
from sparkxgb.data.inputs import InputColumns
from sparkxgb.data.names import FeatureInfo
from sparkxgb.data.reading import MAX_DENSIFIED, WIDE
from sparkxgb.data.rows import FeatureRows, Groups, Layout, TrainingRows
from sparkxgb.data.stats import RowStats, measure, refuse_broken
from sparkxgb.engine import Engine
from sparkxgb.params.views import Inputs
from sparkxgb.training import resources
from sparkxgb.training.placement import place
from sparkxgb.training.supervise import Progress


@dataclass(frozen=True)
class PreparedRows:
    rows: TrainingRows
    columns: InputColumns
    stats: RowStats
    features: FeatureInfo
    categories: Categories
    workers: Workers
    # Of the fullest worker.
    load: WorkerLoad


@contextmanager
def prepare(
    columns: InputColumns, inputs: Inputs, engine: Engine, progress: Progress
) -> Iterator[PreparedRows]:
    frames = CheckpointedFrames()
    try:
        with failures.reading_rows(engine.spark):
            progress.phase("reading and checking the rows")
            read, columns, categories = _read(columns, inputs, frames)
            stats = measure(read.df, columns)
            read.compute()
            frames.free(but=read)
            info = FeatureInfo.of(columns.features, inputs, stats.width)
            has_values = categories if columns.features.listed else {}
            if coded := [at for at in info.categorical if at not in has_values]:
                refuse_broken(read.df, [code_rule(f, info.name(f), inputs.missing) for f in coded])

            features = FeatureRows(stats.width, _layout(columns, inputs, stats))
            classes = min(int(stats.most_label) + 1, MAX_OUTPUTS) if inputs.classifies else 1
            per_row = stats.loaded_values(features) / stats.rows
            load = WorkerLoad(
                stats.rows, stats.width, per_row, classes if classes > 2 else len(columns.labels)
            )
            workers = resources.choose_workers(load, read.partitions, inputs, engine, progress)
            placed, most = place(read, columns, stats, workers.count, inputs, frames, engine.can)
            frames.free(but=placed)
        ready = TrainingRows(
            placed.df,
            features,
            rows.LABEL,
            upper_bound=rows.UPPER_BOUND if columns.upper_bound else None,
            targets=rows.TARGETS if len(columns.labels) > 1 else None,
            weight=rows.WEIGHT if columns.weight else None,
            base_margin=rows.BASE_MARGIN if columns.base_margin else None,
            groups=Groups() if columns.qid else None,
            is_validation=rows.IS_VALIDATION if columns.indicator else None,
        )
        workers, load = replace(workers, count=placed.partitions), replace(load, rows=most)
        yield PreparedRows(ready, columns, stats, info, categories, workers, load)
    finally:
        frames.free()


def _read(
    columns: InputColumns, inputs: Inputs, frames: CheckpointedFrames
) -> tuple[CheckpointedFrame, InputColumns, Categories]:
    df, initial = columns.frame(), inputs.xgb_model
    categories = initial.categories if initial else {}
    if (
        columns.features.unsized
        or columns.features.categorical
        or (categories and columns.features.listed)
    ):
        df = frames.add(df).df
        columns = columns.sized(reading.measure_widths(df, columns.features))
    features = columns.features
    valued = {
        at: features.plain[at] for at in categories if features.listed
    } or features.categorical
    if valued:
        training = df.where(f"not {rows.IS_VALIDATION}") if columns.indicator else df
        categories = find_categories(training, valued, categories, inputs.missing)
    df = reading.read(df, features, categories, list(columns.selected))
    floats = f"{rows.FLOATS} as {rows.VALUES}"
    return (
        frames.add(df.selectExpr(*columns.selected, rows.SIZE, rows.INDICES, floats)),
        columns,
        categories,
    )


def _layout(columns: InputColumns, inputs: Inputs, stats: RowStats) -> Layout:
    if not stats.any_sparse:
        return Layout.DENSE
    if inputs.missing != 0 and stats.width > MAX_DENSIFIED:
        raise ValueError(
            f"{columns.features.columns[0]} has sparse vectors of {stats.width:,} features, and "
            f"with missing={inputs.missing} each absent entry must be stored as a 0, which stops "
            f"at {MAX_DENSIFIED:,} features. Set missing=0.0."
        )
    pays = stats.width >= WIDE or inputs.enable_sparse_data_optim
    return Layout.SPARSE if inputs.missing == 0 and pays else Layout.MIXED
