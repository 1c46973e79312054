"""Decides a fit's workers and threads, and gets them from the cluster."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from math import ceil

from sparkxgb.cluster import cores, executors, gpus, sizing, tracker
from sparkxgb.cluster.executors import TooFewSlots
from sparkxgb.cluster.failures import WorkerLost
from sparkxgb.cluster.memory import WorkerLoad
from sparkxgb.cluster.sizing import Workers
from sparkxgb.conf import is_on, task_cpus, task_threads
from sparkxgb.engine import Engine
from sparkxgb.params.views import Inputs
from sparkxgb.training.plan import FitPlan
from sparkxgb.training.supervise import Progress, running_fits


def check(plan: FitPlan, engine: Engine) -> None:
    conf, inputs = engine.spark.conf, plan.inputs
    cpus = task_threads(conf)
    if is_on(conf, "spark.ssl.enabled") and not is_on(conf, "xgboost.spark.ignoreSsl"):
        raise RuntimeError(
            "spark.ssl.enabled is true, but XGBoost's workers talk to each other in plain text. "
            'If that is acceptable, call spark.conf.set("xgboost.spark.ignoreSsl", "true") before '
            "the fit. spark-submit drops that setting, as it does all that lack the prefix spark."
        )
    if (inputs.nthread or 0) > cpus and not (engine.is_local and engine.can.has_new_api):
        raise ValueError(
            f"nthread={inputs.nthread} is more than the {cpus} that spark.task.cpus gives a "
            f"worker. Set spark.task.cpus={inputs.nthread}, or unset nthread."
        )
    if inputs.num_workers and not engine.is_local:
        executors.check_limit(engine, inputs.num_workers)
    if inputs.uses_gpu:
        gpus.check(engine, inputs.num_workers or 1)
    if plan.network.tracker_host:
        tracker.address(engine, plan.network.tracker_host)


def await_first_slots(inputs: Inputs, engine: Engine, progress: Progress) -> None:
    """Before the rows are read. Executors of an elastic cluster might be released meanwhile."""
    count = 1 if engine.is_elastic else inputs.num_workers or 1
    _gather(Workers(count), count, inputs, engine, progress)


def choose_workers(
    load: WorkerLoad, partitions: int, inputs: Inputs, engine: Engine, progress: Progress
) -> Workers:
    """For all the rows in `load`. The cluster has room for them when this returns."""
    asked, cluster = inputs.num_workers, executors.size(engine, inputs.uses_gpu)
    if inputs.nthread or (asked and inputs.force_repartition):
        cluster = replace(cluster, has_threads=False)
    if not asked:
        workers = sizing.by_default(load, cluster)
        workers = replace(workers, count=1) if inputs.needs_one_worker else workers
    elif engine.is_local and not sizing.merges_on_one_machine(asked, load, partitions):
        workers = Workers(asked)
    else:
        workers = sizing.for_slots(asked, load, cluster)
        # Executors of unlike sizes may have the slots, and yet no room for such workers.
        if not engine.is_elastic and executors.room_for(engine, workers.slots_each) < workers.count:
            workers = Workers(asked)
    count = _gather(workers, workers.count if asked else 1, inputs, engine, progress)
    came = f", of {workers.count} asked for" if count < workers.count else ""
    progress.phase(
        f"placing {load.rows:,} rows of {load.width:,} features: workers x slots {count} x "
        f"{workers.slots_each}{came}"
    )
    return replace(workers, count=count)


@contextmanager
def reserved(
    workers: Workers, plan: FitPlan, engine: Engine, progress: Progress
) -> Iterator[tuple[cores.Cores, int]]:
    """For one training stage: the workers' cores, and the threads of each."""
    inputs, cpus = plan.inputs, task_cpus(engine.spark.conf)
    if not engine.is_local:
        try:
            _gather(workers, workers.count, inputs, engine, progress)
        except TooFewSlots as error:
            raise WorkerLost("An executor left after the rows were placed.") from error
    slots, total = workers.slots_each, executors.room_for(engine, 1)
    if inputs.nthread:
        slots = max(1, min(ceil(inputs.nthread / cpus), total // workers.count))
    elif not inputs.num_workers:
        # gblinear's threads race, which would change the model from fit to fit.
        is_linear = plan.learning.booster == "gblinear"
        slots = 1 if is_linear else sizing.fair_slots(workers, total, running_fits())
    wanted = Workers(workers.count, slots)
    with cores.reserved(engine, wanted, progress.name, progress.raise_if_cancelled) as given:
        least = task_threads(engine.spark.conf)
        yield given, inputs.nthread or max(least, int(cpus * given.slots_each))


def slots_taken(workers: Workers, inputs: Inputs, engine: Engine) -> Workers:
    """The workers as the scheduler counts them. On a GPU, the jar may take a whole executor."""
    if inputs.uses_gpu and not engine.is_local:
        return Workers(workers.count, gpus.tasks_per_worker(engine.settings, engine.can))
    return workers


def _gather(
    workers: Workers, least: int, inputs: Inputs, engine: Engine, progress: Progress
) -> int:
    """How many of the workers have room, which is at least `least`."""
    timeout, taken = inputs.executor_timeout, slots_taken(workers, inputs, engine)
    count = executors.gather(engine, taken, timeout, progress.name, progress.wait)
    if count >= least:
        return count
    slots = executors.room_for(engine, 1)
    if not inputs.num_workers or not slots:
        raise TooFewSlots(
            f"No executor came within executor_timeout ({timeout:g} s). Check that the queue or "
            "cluster has room for one of this size, or raise the timeout."
        )
    fix = f"add executors, or raise executor_timeout ({timeout:g} s)"
    if engine.is_local:
        needed = ceil(inputs.num_workers * task_cpus(engine.spark.conf))
        fix = f"use a master with more cores, such as local[{needed}]"
    raise TooFewSlots(
        f"num_workers={inputs.num_workers}, but Spark can run {slots} tasks at once, and all "
        f"workers must run together. Lower or unset num_workers, or {fix}."
    )
