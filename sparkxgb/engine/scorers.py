"""Adds XGBoost's scores to a frame, as nodes of its query plan."""

import math
from dataclasses import replace
from enum import Enum, auto

from pyspark.sql import DataFrame

from sparkxgb._jvm import scheduler
from sparkxgb._jvm.catalyst import columns, scoring
from sparkxgb._jvm.jar3 import Rapids
from sparkxgb._jvm.requests import Score, ScoreRequest
from sparkxgb.data import carry
from sparkxgb.data.rows import FLOATS, INDICES, ROW, SCORED, VALUES, FeatureRows, Layout, clipped
from sparkxgb.data.table import real
from sparkxgb.engine import Engine
from sparkxgb.engine.capabilities import Capabilities

# What a value in a batch of the jar's model takes of the heap.
_BYTES_PER_VALUE = 28


class Scorer(Enum):
    # The jar's model on the GPU, over an RDD.
    RAPIDS = auto()
    # The function of the jar's model, in Dataset.mapPartitions.
    PUBLIC_API = auto()
    # The others run on Spark's internal rows: the booster's inplace_predict,
    IN_PLACE = auto()
    # the function of the jar's model,
    MODEL = auto()
    # and the booster's methods that take a DMatrix.
    MATRIX = auto()


def choose(can: Capabilities, request: ScoreRequest, streaming: bool, catalyst: bool) -> Scorer:
    """The first route that is right for the request, and lets tasks score side by side."""
    dense, margins_only = not request.sparse, request.scores == (Score.MARGINS,)
    model_is_right = dense and (margins_only or can.model_explains)
    trees = not request.booster.is_linear
    routes = [
        (Scorer.RAPIDS, can.rapids and model_is_right and not streaming),
        (Scorer.PUBLIC_API, not catalyst),
        # The jar's model boxes every value, and takes a fifth longer.
        (Scorer.IN_PLACE, dense and margins_only and trees and can.predicts_in_place),
        (Scorer.MODEL, model_is_right and not can.locks_booster),
        (Scorer.MATRIX, True),
    ]
    return next(route for route, fits in routes if fits)


def score(engine: Engine, df: DataFrame, passed: list[str], request: ScoreRequest) -> DataFrame:
    """Score a frame from Features.read. Read the result by `passed_sql` and `score_sql`.

    Spark computes the SQL `passed` for every row, whatever is selected later.
    """
    can, adapter = engine.can, engine.adapter_for(request.booster)
    route = choose(can, request, df.isStreaming, columns.is_usable(engine.spark))
    if route in (Scorer.RAPIDS, Scorer.PUBLIC_API):
        df = df.selectExpr(f"struct({', '.join(passed)}) as {ROW}", INDICES, VALUES)
        by_route = _by_rapids if route is Scorer.RAPIDS else _by_public_api
        scored, row = by_route(engine, df, request)
        return scored.selectExpr(f"struct({row} as {ROW}, {', '.join(request.names)}) as {SCORED}")

    values = _values_sql(can, route, request.missing)
    df = df.selectExpr(f"struct({values} as {VALUES}, {INDICES}, {', '.join(passed)}) as {ROW}")
    missing = request.missing if can.matrix_takes_missing else None
    functions: dict[Scorer, list[object]] = {
        Scorer.IN_PLACE: [scoring.in_place],
        Scorer.MODEL: [scoring.by_model],
        Scorer.MATRIX: [scoring.by_matrix, can.locks_booster, missing],
    }
    return scoring.scored(df, SCORED, adapter, request, *functions[route])


def passed_sql(name: str) -> str:
    return f"{SCORED}.{ROW}.{name}"


def score_sql(score: Score) -> str:
    """An array of floats."""
    return f"{SCORED}.{score.value}"


def _values_sql(can: Capabilities, route: Scorer, missing: float) -> str:
    if route is Scorer.IN_PLACE:
        # Only a DMatrix refuses an infinite value.
        return FLOATS
    values = clipped("double" if route is Scorer.MODEL else "float", missing)
    if route is Scorer.MATRIX and not can.matrix_takes_missing and not math.isnan(missing):
        return f"transform({values}, x -> if(x = float({real(missing)}), float('NaN'), x))"
    return values


def _by_rapids(engine: Engine, df: DataFrame, request: ScoreRequest) -> tuple[DataFrame, str]:
    """The scored frame, and SQL for its ROW."""
    df = df.selectExpr(ROW, f"{clipped('float', request.missing)} as {VALUES}")
    features = FeatureRows(request.booster.num_features, Layout.DENSE).columns()
    return Rapids(engine.spark, engine.can.jar).score(df, ROW, features, request), ROW


def _by_public_api(engine: Engine, df: DataFrame, request: ScoreRequest) -> tuple[DataFrame, str]:
    width = request.booster.num_features
    if request.sparse and not engine.can.model_scores_sparse_rows:
        df = FeatureRows(width, Layout.MIXED).with_entries(df)
        request = replace(request, sparse=False)
    _check_model(engine, request)
    # Spark's code that converts a nested struct to a Row is too long to compile from 60 fields on.
    fields, row = carry.flattened(df.schema[ROW])
    df = df.selectExpr(ROW, INDICES, f"{clipped('double', request.missing)} as {VALUES}")
    vector = FeatureRows(width, Layout.SPARSE if request.sparse else Layout.DENSE).vector(df)
    return engine.adapter.score_rows(df, fields, vector, request), row


def _check_model(engine: Engine, request: ScoreRequest) -> None:
    """Refuse what the jar's model cannot do, where no other route is open."""
    can, reason = engine.can, f"Without Catalyst ({columns.SETTING}), the jar's own model scores"
    advice = 'sparkxgb.configure(builder, xgboost="2.1.4")'
    if request.scores != (Score.MARGINS,) and not can.model_explains:
        raise ValueError(
            f"{reason}, and it gives no leaves or SHAP values on Spark 3.0. Use {advice}."
        )
    if can.model_batch_rows:
        heap, tasks = scheduler.executor_share(engine.spark)
        need = can.model_batch_rows * request.values_per_row * _BYTES_PER_VALUE * tasks
        if need > heap:
            raise MemoryError(
                f"{reason} {can.model_batch_rows:,} rows at a time, for which {tasks} tasks need "
                f"{need >> 20:,} MB of heap and have {heap >> 20:,} MB. Raise it, or use {advice}."
            )
