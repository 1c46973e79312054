"""One fit, from top to bottom."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace

from pyspark.sql import DataFrame

from sparkxgb._jvm.gateway import session_of
from sparkxgb.data.inputs import InputColumns
from sparkxgb.engine import Engine
from sparkxgb.metrics.training import final_metrics
from sparkxgb.training import resources
from sparkxgb.training.plan import FitPlan
from sparkxgb.training.prepare import PreparedRows, prepare
from sparkxgb.training.rounds import Fitted, boost
from sparkxgb.training.supervise import Progress, supervise
from sparkxgb.training.validate import validate

Prepare = Callable[..., AbstractContextManager[PreparedRows]]


def fit(dataset: DataFrame, plan: FitPlan) -> Fitted:
    engine, columns = check(dataset, plan)
    fitted = supervise(train, engine, plan, columns)
    fitted.delete_checkpoints()
    return fitted


def check(dataset: DataFrame, plan: FitPlan) -> tuple[Engine, InputColumns]:
    """Everything that needs no row."""
    engine = Engine(session_of(dataset), plan.inputs.uses_gpu)
    columns = validate(dataset, plan, engine.can)
    resources.check(plan, engine)
    return engine, columns


def train(
    progress: Progress,
    engine: Engine,
    plan: FitPlan,
    columns: InputColumns,
    prepare: Prepare = prepare,
) -> Fitted:
    """One attempt. A grid passes a `prepare` that shares rows between its fits."""
    resources.await_first_slots(plan.inputs, engine, progress)
    with prepare(columns, plan.inputs, engine, progress) as prepared:
        fitted = boost(prepared, plan, engine, progress)
        if not (others := plan.learning.metrics[:-1]):
            return fitted
        progress.phase("computing the other metrics")
        values = final_metrics(engine, prepared.rows, fitted.booster, others, plan.evaluation)
        return replace(fitted, other_metrics=values)
