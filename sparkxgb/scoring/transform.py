"""Scores a user's frame: checks its rows, gets their margins, and adds the output columns.

It only adds nodes to the frame's query plan, so Spark still knows what the query reads.
"""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import replace

from pyspark.sql import DataFrame, functions

from sparkxgb._jvm import chains, frames, identity, vectors
from sparkxgb.booster import Booster, Task
from sparkxgb.data import carry, categories, reading
from sparkxgb.data.features import Features
from sparkxgb.data.inputs import find_margins, margin_rule
from sparkxgb.data.reading import MAX_DENSIFIED, WIDE
from sparkxgb.data.rows import BASE_MARGIN, CARRY, GUARD, INDICES, SHOWN, SIZE, VALUES, WAS_SPARSE
from sparkxgb.data.table import Rule, Table
from sparkxgb.engine import Engine, scorers
from sparkxgb.engine.scorers import Score, ScoreRequest
from sparkxgb.local import rows as local
from sparkxgb.params.views import Outputs
from sparkxgb.scoring import outputs
from sparkxgb.scoring.explain import Reasons
from sparkxgb.scoring.outputs import OutputColumn


def transform(
    engine: Engine,
    dataset: DataFrame,
    booster: Booster,
    params: Outputs,
    task: Task,
    reasons: Reasons | None = None,
) -> DataFrame:
    table = Table(chains.shortened(dataset))
    features = _find_features(table, booster, params.features_col)
    kept = _kept(table, params.keep_cols)
    added = outputs.outputs(booster, params, task)
    if reasons:
        # A frame that has been scored already gains the reasons alone.
        names = {table.fold(table.fields[at].name) for at in kept}
        added = [output for output in added if table.fold(output.name) not in names]
        added.append(reasons.column(booster, params))
    _refuse_clashes(table, kept, added)
    missing = math.nan if params.missing is None else params.missing
    rules = _rules(features, booster, local.sparse_refusal(booster, params.missing))
    passed: dict[str, str] = {CARRY: carry.packed(table, kept, features.columns)}
    read = list(features.columns)
    if reasons:
        shown, passed[SHOWN] = reading.as_text(table, features)
        read += shown
    if params.base_margin_col:
        margins, passed[BASE_MARGIN] = find_margins(table, params.base_margin_col)
        read.append(margins)
        miscounted = f"size({BASE_MARGIN}) != {booster.outputs}"
        advice = f"; the model has {booster.outputs} outputs, and needs one for each."
        rules += [margin_rule(margins), Rule(miscounted, f"{margins} holds ", BASE_MARGIN, advice)]

    expects_sparse = booster.sparse or booster.num_features > MAX_DENSIFIED
    stays_sparse = missing == 0 and (expects_sparse or params.enable_sparse_data_optim)
    request = ScoreRequest(
        booster.without_intercept if params.base_margin_col else booster,
        missing,
        _wanted(booster, params, bool(reasons)),
        features.is_vector and stays_sparse,
        params.infer_batch_size,
    )
    df = _scored(engine, table.frame_with(read), features, request, _guard(rules, engine), passed)
    for step in outputs.steps(booster, params):
        df = df.selectExpr("*", step)
    new = [
        vectors.vector_of(engine.spark, o.sql) if o.vector else functions.expr(o.sql) for o in added
    ]
    inputs = carry.unpacked(scorers.passed_sql(CARRY), kept)
    df = df.select(*inputs, *(column.alias(f"output{at}") for at, column in enumerate(new)))
    return identity.restored(df, dataset, kept, [output.name for output in added])


def _scored(
    engine: Engine,
    df: DataFrame,
    features: Features,
    request: ScoreRequest,
    guard: str,
    passed: dict[str, str],
) -> DataFrame:
    """`passed` has SQL over `df`, by name."""
    booster, vector, missing = request.booster, features.columns[0].sql, request.missing
    others, guarded = [f"{sql} as {name}" for name, sql in passed.items()], f"{guard} as {GUARD}"
    moves = features.moved_codes(booster)
    if moves and booster.num_features > MAX_DENSIFIED:
        raise ValueError(
            f"The feature {booster.name(min(moves))!r} has other codes than in training, since its "
            "indexer was fitted again. Score with the indexer's model from the training run."
        )
    values = categories.recoded_values(moves)
    if local.hides_a_category(booster, missing):
        values, missing = categories.missing_as_nan(values, booster, missing), math.nan
    if values != VALUES:
        df = reading.read(df, features, booster.categories, others, dense=True)
        df = df.selectExpr(*passed, guarded, INDICES, f"{values} as {VALUES}")
        request = replace(request, missing=missing, sparse=False)
        return scorers.score(engine, df, [GUARD, *passed], request)
    is_wide = features.is_vector and booster.num_features >= WIDE
    if not is_wide or booster.is_linear or Score.CONTRIBUTIONS in request.scores:
        df = reading.read(df, features, booster.categories, others, dense=not request.sparse)
        return scorers.score(engine, df, [guarded, *passed], request)
    # XGBoost clears a slot for every feature at every row, and trees read few of them.
    used, narrowed = booster.narrowed
    df = reading.read(df, features, booster.categories, [*others, vector])
    df = df.selectExpr(*passed, f"if({guard} is null, {vector}, null) as checked")
    df = frames.with_slice(df, "checked", used, "used")
    df = reading.read_vector(df, "used", list(passed), dense=not request.sparse)
    return scorers.score(engine, df, list(passed), replace(request, booster=narrowed))


def _find_features(table: Table, booster: Booster, names: str | list[str]) -> Features:
    names = local.feature_columns(table.has, booster, names)
    features = Features.find(table, names).sized_for(booster)
    local.check_width(booster, f"features_col {names!r}", features.width)
    local.check_order(features.names, booster.names)
    features.check_kinds(booster)
    return features


def _kept(table: Table, names: list[str] | None) -> list[int]:
    if names is None:
        return list(range(len(table.fields)))
    columns = [table.find(name, "keep_cols") for name in names]
    for column in columns:
        if column.derived is not None:
            raise ValueError(f"{column} is a field of a struct. Keep the whole struct.")
    return list(dict.fromkeys(column.position for column in columns))


def _refuse_clashes(table: Table, kept: list[int], added: list[OutputColumn]) -> None:
    names = Counter(
        map(table.fold, [table.fields[at].name for at in kept] + [o.name for o in added])
    )
    for output in added:
        if names[table.fold(output.name)] > 1:
            raise ValueError(
                f"{output.param} {output.name!r} already exists. Drop that column first, or set "
                f"{output.param} to another name."
            )


def _wanted(booster: Booster, params: Outputs, explains: bool) -> tuple[Score, ...]:
    if params.leaf_prediction_col and booster.is_linear:
        raise ValueError("A gblinear model has no leaves. Unset leaf_prediction_col.")
    wanted = {
        Score.LEAVES: params.leaf_prediction_col,
        Score.CONTRIBUTIONS: explains or params.pred_contrib_col or params.contrib_prediction_col,
        Score.MARGINS: True,
    }
    return tuple(score for score in Score if wanted[score])


def _rules(features: Features, booster: Booster, no_sparse: str | None) -> list[Rule]:
    rules, column = reading.shape_rules(features), features.columns[0]
    if not features.listed:
        wrong = f"{SIZE} != {booster.num_features}"
        rules.append(Rule(wrong, f"{column} has a row of ", SIZE, local.other_width(booster)))
    if features.is_vector and no_sparse:
        rules.append(Rule(WAS_SPARSE, f"{column} has sparse rows, and ", "''", no_sparse))
    return rules


def _guard(rules: list[Rule], engine: Engine) -> str:
    """SQL that is null for a good row, and fails the task with the message for a bad one."""
    # Without raise_error, a failed parse quotes its input.
    parse = "reflect('java.lang.Byte', 'decode', {})"
    fail = "raise_error({})" if engine.can.has_raise_error else parse
    cases = " ".join(f"when {r.broken} then {fail.format(r.message())}" for r in rules)
    return f"string(case {cases} end)" if rules else "string(null)"
