"""The final value of the metrics that the jar, which records only one, has left out of a fit."""

from __future__ import annotations

import logging
import math
from dataclasses import replace

from sparkxgb._jvm.frames import CheckpointedFrames
from sparkxgb.booster import Booster
from sparkxgb.data.rows import BASE_MARGIN, QID, TrainingRows
from sparkxgb.engine import Engine
from sparkxgb.metrics.cells import ScoredRows
from sparkxgb.metrics.compute import compute
from sparkxgb.params.views import Evaluation
from sparkxgb.scoring.margins import with_margins
from sparkxgb.scoring.outputs import predictions_sql

_log = logging.getLogger("sparkxgb")


def final_metrics(
    engine: Engine, rows: TrainingRows, booster: Booster, names: list[str], params: Evaluation
) -> list[dict[str, float]]:
    """On the training rows, then on any validation rows."""
    frames, missing = CheckpointedFrames(), math.nan if booster.missing is None else booster.missing
    try:
        scored = with_margins(engine, rows, booster, missing).df.drop(*rows.features.names)
        df = frames.add(scored).df
        whole = ScoredRows(
            df,
            rows.targets or f"array({rows.label})",
            predictions_sql(booster, BASE_MARGIN),
            rows.weight,
            QID if rows.groups else None,
            booster.is_multi_class,
        )
        flag = rows.is_validation
        parts = [df.where(f"not {flag}"), df.where(flag)] if flag else [df]
        return [{n: _value(replace(whole, df=part), n, params) for n in names} for part in parts]
    finally:
        frames.free()


def _value(rows: ScoredRows, name: str, params: Evaluation) -> float:
    try:
        return compute(rows, [name], params)[name]
    except ValueError as error:
        # The model is trained, and should not be lost over a figure in its summary.
        _log.warning("The final value of %r is NaN. %s", name, error)
        return math.nan
