"""Boosts the rounds of one fit, in several stages if it saves checkpoints."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace

from sparkxgb._jvm.frames import CheckpointedFrames
from sparkxgb._jvm.requests import StageRequest, StageResult
from sparkxgb.booster import Booster
from sparkxgb.booster.recoding import recoded
from sparkxgb.cluster import memory, tracker
from sparkxgb.cluster.sizing import Workers
from sparkxgb.cluster.watch import watched
from sparkxgb.data.rows import Layout
from sparkxgb.engine import Engine, loaders
from sparkxgb.params.views import Inputs, Rounds
from sparkxgb.scoring.margins import with_margins
from sparkxgb.training import resources
from sparkxgb.training.checkpoints import Checkpoints
from sparkxgb.training.native_params import NativeParams, native_params
from sparkxgb.training.plan import FitPlan
from sparkxgb.training.prepare import PreparedRows
from sparkxgb.training.supervise import Progress

# XGBoost refuses the brackets in a feature's name, and its JSON parser mangles the rest.
_UNFIT_IN_NAME = re.compile(r"[\[\]<\\\x00-\x1f]")


@dataclass(frozen=True)
class Fitted:
    booster: Booster
    # The metric after each new round on the training rows, then on any validation rows.
    histories: list[list[float]]
    params: NativeParams
    # The rounds of xgb_model.
    earlier: int
    checkpoints: Checkpoints | None
    # Like `histories`, but the final values alone, of the metrics that the jar did not record.
    other_metrics: Sequence[dict[str, float]] = ()

    def ended(self, rounds: Rounds) -> Fitted:
        """What a fit with these rounds, or fewer, gives. Exact for an additive booster."""
        scores, patience = self.histories[-1][: rounds.n_estimators], rounds.early_stopping_rounds
        best, length = _best_round(scores, self.params.maximize, patience)
        booster = self.booster.cut(0, self.earlier + (best + 1 if patience else length))
        if patience:
            booster = replace(booster, best_iteration=self.earlier + best, best_score=scores[best])
        return replace(self, booster=booster, histories=[h[:length] for h in self.histories])

    def delete_checkpoints(self) -> None:
        if self.checkpoints:
            self.checkpoints.delete()


def boost(prepared: PreparedRows, plan: FitPlan, engine: Engine, progress: Progress) -> Fitted:
    params = native_params(plan, prepared, engine.can)
    load, workers = replace(prepared.load, outputs=params.outputs), prepared.workers
    memory.check(engine, load, workers.count, workers.slots_each)
    stages, saved = _Stages(prepared, plan, params, engine, progress), None
    initial = plan.inputs.xgb_model and recoded(plan.inputs.xgb_model, prepared.categories)
    if plan.rounds.saves_checkpoints:
        with Checkpoints(engine.spark, plan, params, prepared, initial) as saved:
            result = stages.train_in_steps(initial, saved)
    else:
        result = stages.train(initial, plan.rounds.n_estimators, plan.rounds.early_stopping_rounds)
    booster, histories = _described(result.booster, plan.inputs, prepared), result.histories
    fitted = Fitted(booster, histories, params, initial.rounds if initial else 0, saved)
    if plan.learning.is_additive:
        return fitted.ended(plan.rounds)
    if not plan.rounds.early_stopping_rounds:
        return fitted
    # Dart and gblinear have changed their earlier rounds since the best one, so train to it again.
    best, length = _best_round(histories[-1], params.maximize, plan.rounds.early_stopping_rounds)
    if best + 1 < booster.rounds:
        booster = _described(stages.train(None, best + 1).booster, plan.inputs, prepared)
    booster = replace(booster, best_iteration=best, best_score=histories[-1][best])
    return replace(fitted, booster=booster, histories=[h[:length] for h in histories])


@dataclass(frozen=True)
class _Stages:
    """Runs the jar's training stage over one fit's rows."""

    prepared: PreparedRows
    plan: FitPlan
    params: NativeParams
    engine: Engine
    progress: Progress

    def train_in_steps(self, initial: Booster | None, saved: Checkpoints) -> StageResult:
        """Early stopping is done here, because the jar resets its patience at each checkpoint."""
        rounds, result = self.plan.rounds, saved.load()
        patience, interval = rounds.early_stopping_rounds, rounds.checkpoint_interval or 0
        while True:
            booster, histories = (
                (result.booster, result.histories) if result else (initial, [[], []])
            )
            left = rounds.n_estimators - len(histories[0])
            best, length = _best_round(histories[-1], self.params.maximize, patience)
            if result and (left <= 0 or (patience and length - 1 - best >= patience)):
                return result
            more = self.train(booster, min(interval, left))
            result = replace(more, histories=[a + b for a, b in zip(histories, more.histories)])
            saved.save(result)

    def train(self, before: Booster | None, rounds: int, patience: int | None = 0) -> StageResult:
        """The booster `before` with that many more rounds, and their histories."""
        plan, engine, progress, prepared = self.plan, self.engine, self.progress, self.prepared
        inputs, network, rows = plan.inputs, plan.network, prepared.rows
        params = {**self.params.as_text, "verbose_eval": str(progress.rounds_between_prints)}
        done, workers = before.rounds if before else 0, prepared.workers.count
        with ExitStack() as stack:
            if before:
                progress.phase(f"scoring the rows with the first {done} rounds")
                frames = CheckpointedFrames()
                stack.callback(frames.free)
                rows = with_margins(engine, rows, before, inputs.missing)
                scored = frames.add(rows.df)
                scored.compute()
                rows = replace(rows, df=scored.df)
                # The same seed would draw the first rounds' samples all over again.
                params["random_state"] = str((plan.learning.random_state or 0) + done)
            reserved = resources.reserved(prepared.workers, plan, engine, progress)
            cores, threads = stack.enter_context(reserved)
            host = tracker.address(engine, network.tracker_host)
            port = stack.enter_context(
                tracker.reserved_port(network.tracker_port, host, progress.wait)
            )
            stage = StageRequest(
                params={**params, "nthread": str(threads)},
                rounds=rounds,
                workers=workers,
                threads=threads,
                task_cpus=cores.task_cpus,
                executors=cores.executors,
                patience=patience or 0,
                missing=inputs.missing,
                feature_types=prepared.features.types if prepared.features.categorical else [],
                feature_weights=inputs.feature_weights or [],
                gpu=inputs.uses_gpu,
                tracker_host=host,
                tracker_port=port,
                tracker_timeout=network.tracker_timeout,
            )
            description = progress.phase(
                f"training rounds {done + 1} to {done + rounds}, "
                f"workers x threads {workers} x {threads}"
            )
            taken = resources.slots_taken(Workers(workers, cores.slots_each), inputs, engine)
            with watched(engine, taken, description, progress.wait) as begin:
                stage = replace(stage, on_start=begin)
                result = loaders.train(engine, rows, stage, self.params.outputs)
        self._check(result)
        return replace(result, booster=before.followed_by(result.booster)) if before else result

    def _check(self, result: StageResult) -> None:
        if not result.booster.is_finite:
            causes = "a lower learning_rate, smaller labels or weights, or max_delta_step"
            if self.plan.inputs.base_margin_col:
                causes = f"margins in base_margin_col that are logarithms or log odds, {causes}"
            raise ValueError(f"Training overflowed, and the model would predict NaN. Try {causes}.")
        if self.plan.rounds.early_stopping_rounds and all(map(math.isnan, result.histories[-1])):
            raise ValueError(
                f"The metric {self.params.metric!r} is NaN on the validation rows, so early "
                "stopping has no best round. Give them rows of every class, or choose another "
                "eval_metric."
            )


def _best_round(scores: list[float], maximize: bool, patience: int | None) -> tuple[int, int]:
    """The best round, and how many rounds run before `patience` ends them."""
    best, record = 0, -math.inf
    for at, score in enumerate(scores):
        if (score if maximize else -score) > record:
            best, record = at, score if maximize else -score
        if patience and at - best >= patience:
            return best, at + 1
    return best, len(scores)


def _described(booster: Booster, inputs: Inputs, prepared: PreparedRows) -> Booster:
    """Add what the jar does not know, and drop the best round that it always claims."""
    initial, features, names = inputs.xgb_model, prepared.columns.features, prepared.features.names
    # As in xgboost.spark, a booster trained on unnamed vectors takes plain arrays.
    is_named = inputs.feature_names or features.listed or (initial and initial.feature_names)
    fits = is_named and len(set(names)) == len(names) and not any(map(_UNFIT_IN_NAME.search, names))
    return replace(
        booster,
        feature_names=names if fits else [],
        display_names=[] if fits else names,
        feature_types=prepared.features.types,
        categories=prepared.categories,
        category_types=initial.category_types if initial else {},
        indexer_labels=features.indexer_labels or (initial.indexer_labels if initial else {}),
        times=features.times or (initial.times if initial else {}),
        vector_widths={at: features.widths[at] for at in features.vectors},
        missing=inputs.missing,
        sparse=prepared.rows.features.layout is Layout.SPARSE,
        best_iteration=None,
        best_score=None,
    )
