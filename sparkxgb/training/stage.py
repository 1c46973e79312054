"""Runs the jar's training stage once over placed rows."""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import replace

from pyspark.sql import DataFrame

from sparkxgb import features as forms
from sparkxgb._jvm import catalyst, frames
from sparkxgb._jvm.adapter import Adapter, Job, Trained
from sparkxgb._jvm.jar3 import Jar3, Rapids
from sparkxgb.booster import Booster
from sparkxgb.jar import require_jar
from sparkxgb.scoring import margins
from sparkxgb.scoring.outputs import each
from sparkxgb.training import cluster, failures
from sparkxgb.training.plan import Plan
from sparkxgb.training.progress import Progress
from sparkxgb.training.rows import Rows
from sparkxgb.training.settings import Settings
from sparkxgb.training.store import Store

_FORM = ("size", "indices", "values")


def train(
    adapter: Adapter,
    plan: Plan,
    settings: Settings,
    rows: Rows,
    before: Booster | None,
    rounds: int,
    patience: int,
    progress: Progress,
) -> Trained:
    """Train `rounds` rounds that follow those of `before`."""
    s, df, params = plan.s, rows.kept.df, dict(settings.params)
    per_output = settings.outputs > 1 and bool(before or s.base_margin_col)
    if per_output:
        require_jar(
            adapter, (3, 0), "base_margin_col, xgb_model or a checkpoint with several outputs"
        )
    if "c" in rows.types:
        require_jar(adapter, (3, 0), "A categorical feature")
    with ExitStack() as stack:
        if before:
            store = Store()
            stack.callback(store.free)
            progress.phase(f"scoring the rows with the first {before.rounds} rounds")
            kept = store.keep(_with_margins(adapter, rows, before, s.missing))
            kept.compute()
            df = kept.df
            # The same seed would draw the first rounds' samples all over again.
            params["random_state"] = str((s.random_state or 0) + before.rounds)
        threads = stack.enter_context(
            cluster.threads(plan, adapter.spark, rows.slots, rows.workers, progress)
        )
        params.update(nthread=str(threads), verbose_eval=str(int(s.verbose)))
        job = Job(
            rows=df,
            validation=None,
            params=params,
            rounds=rounds,
            workers=rows.workers,
            patience=patience,
            missing=s.missing,
            feature_types=rows.types if "c" in rows.types else [],
            gpu=plan.gpu,
            tracker=cluster.tracker(plan, adapter.spark),
        )
        first = (before.rounds if before else 0) + 1
        progress.phase(
            f"training rounds {first} to {first + rounds - 1}, workers x threads {rows.workers} x {threads}"
        )
        past_api = rows.sparse or per_output or s.feature_weights or "upper" in df.columns
        if past_api and isinstance(adapter, Jar3):
            job = _split(
                job,
                forms.as_entries(df, *_others(df), "size").withColumn(
                    "label", df.label.cast("float")
                ),
            )
            watches = catalyst.watches(job, rows.facts.width, _fields(df), s.feature_weights or [])
            return failures.watched(progress, lambda: adapter.train_on(watches, job))
        if isinstance(adapter, Rapids) and not plan.gpu:
            adapter = Jar3(adapter.spark, adapter.version)
        job = _split(job, _for_jar(adapter, df, rows))
        return failures.watched(progress, lambda: adapter.train(job))


def _others(df: DataFrame) -> list[str]:
    return [name for name in df.columns if name not in _FORM]


def _split(job: Job, df: DataFrame) -> Job:
    if "held_out" not in df.columns:
        return replace(job, rows=df)
    rows, validation = (df.where(kind).drop("held_out") for kind in ("not held_out", "held_out"))
    return replace(job, rows=rows, validation=validation)


def _for_jar(adapter: Adapter, df: DataFrame, rows: Rows) -> DataFrame:
    """The columns that Job describes."""
    casts = {
        "label": "float(label)",
        "weight": "float(weight)",
        "margin": "float(margin[0])",
        "group": "group",
        "held_out": "held_out",
    }
    columns = [f"{sql} as {name}" for name, sql in casts.items() if name in df.columns]
    # Jar3 densifies rows itself. The others would take an absent entry for a missing one.
    if rows.facts.any_sparse and not rows.sparse and type(adapter) is not Jar3:
        df = forms.densified(df, *_others(df))
    if isinstance(adapter, Rapids):
        return forms.as_columns(df, rows.facts.width, *columns)
    return frames.retyped(forms.vector_parts(df, *columns), forms.VECTOR)


def _fields(df: DataFrame) -> dict[str, str]:
    """For catalyst.watches: what each row adds to the matrix's further fields."""
    fields = {}
    if "group" in df.columns:
        fields["qid"] = "array(group)"
    if "weight" in df.columns:
        # XGBoost takes a weight for each group, where there are groups.
        once = "if(leads, 1, 0)" if "group" in df.columns else "1"
        fields["weight"] = f"array_repeat(float(weight), {once})"
    if "margin" in df.columns:
        fields["base_margin"] = "cast(margin as array<float>)"
    if "upper" in df.columns:
        fields.update(
            label_lower_bound="array(float(label))", label_upper_bound="array(float(upper))"
        )
    return fields


def _with_margins(adapter: Adapter, rows: Rows, booster: Booster, missing: float) -> DataFrame:
    """The rows with the booster's margins as their base margin, which continues its training."""
    df = rows.kept.df
    based, others = "margin" in df.columns, [name for name in df.columns if name != "margin"]
    df = df.selectExpr("struct(*) as row", *_FORM)
    if rows.facts.any_sparse and not rows.sparse:
        df = forms.densified(df, "row")
    scorer = booster.without_intercept if based else booster
    scored = margins.score(
        adapter, df, "row", margins.Request(scorer, missing, ["margins"], rows.sparse)
    )
    margin = each(
        "margins", booster.outputs, lambda x, i: f"double({x})" + based * f" + carry.margin[{i}]"
    )
    return scored.selectExpr(*(f"carry.{name} as {name}" for name in others), f"{margin} as margin")
