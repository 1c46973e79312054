"""Scores training rows, so that more rounds can follow a booster's."""

from dataclasses import replace

from sparkxgb.booster import Booster
from sparkxgb.data.rows import BASE_MARGIN, CARRY, INDICES, VALUES, Layout, TrainingRows
from sparkxgb.engine import Engine, scorers
from sparkxgb.scoring.outputs import margin_sql


def with_margins(
    engine: Engine, rows: TrainingRows, booster: Booster, missing: float
) -> TrainingRows:
    """The rows with the booster's margins as their base margin."""
    scorer = booster.without_intercept if rows.base_margin else booster
    request = scorers.ScoreRequest(scorer, missing, sparse=rows.features.layout is Layout.SPARSE)
    packed = rows.df.selectExpr(f"struct(*) as {CARRY}", INDICES, VALUES)
    scored = scorers.score(engine, rows.features.with_entries(packed), [CARRY], request)
    carried = {name: f"{scorers.passed_sql(CARRY)}.{name}" for name in rows.df.columns}
    carried[BASE_MARGIN] = margin_sql(booster, rows.base_margin and carried[rows.base_margin])
    df = scored.selectExpr(*(f"{sql} as {name}" for name, sql in carried.items()))
    return replace(rows, df=df, base_margin=BASE_MARGIN)
