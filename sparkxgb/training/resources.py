"""Checks that the cluster can run the training stage, and shares out a local master's cores."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from math import ceil

from sparkxgb._jvm import scheduler
from sparkxgb.cluster import gpus, tracker
from sparkxgb.conf import is_on, task_cpus, task_threads
from sparkxgb.engine import Engine
from sparkxgb.params.views import Inputs
from sparkxgb.resolver import on_databricks
from sparkxgb.training.plan import FitPlan
from sparkxgb.training.supervise import POLL_SECONDS, Progress

# Workers exchange a histogram for each feature at each node. Below this many values a feature,
# that costs more than they gain by loading their rows side by side.
_VALUES_PER_FEATURE = 500_000
# One worker loads all the rows on one core. Up to this many cores, that beats a shuffle.
_FEW_WORKERS = 2
_cores = threading.Condition()
_slots_in_use = 0


def check(plan: FitPlan, engine: Engine) -> None:
    conf, inputs, local = engine.spark.conf, plan.inputs, engine.is_local
    cpus = task_threads(conf)
    if is_on(conf, "spark.ssl.enabled") and not is_on(conf, "xgboost.spark.ignoreSsl"):
        raise RuntimeError(
            "spark.ssl.enabled is true, but XGBoost's workers talk to each other in plain text. "
            'If that is acceptable, call spark.conf.set("xgboost.spark.ignoreSsl", "true") before '
            "the fit. spark-submit drops that setting, as it does all that lack the prefix spark."
        )
    if not local and is_on(conf, "spark.dynamicAllocation.enabled"):
        fix = (
            "Turn off autoscaling in the cluster's settings."
            if on_databricks()
            else "Submit with --conf spark.dynamicAllocation.enabled=false "
            "and a fixed --num-executors."
        )
        raise RuntimeError(
            "spark.dynamicAllocation.enabled is true, and Spark cannot then start all workers "
            f"together. {fix}"
        )
    if (inputs.nthread or 0) > cpus and not (local and engine.can.has_new_api):
        raise ValueError(
            f"nthread={inputs.nthread} is more than the {cpus} that spark.task.cpus gives a "
            f"worker. Set spark.task.cpus={inputs.nthread}, or unset nthread."
        )
    if inputs.uses_gpu:
        gpus.check(engine, inputs.num_workers)
    tracker.address(engine, plan.network.tracker_host)


def await_slots(plan: FitPlan, engine: Engine, progress: Progress) -> None:
    """A barrier stage without enough slots would block for ten minutes, and ignore a cancel."""
    workers, timeout = plan.inputs.num_workers, plan.network.executor_timeout
    deadline = time.monotonic() + timeout
    share = gpus.tasks_per_worker(engine.settings, engine.can) if plan.inputs.uses_gpu else 1
    while (slots := scheduler.slots(engine.spark) // share) < workers:
        if engine.is_local or time.monotonic() > deadline:
            cores = ceil(workers * task_cpus(engine.spark.conf))
            fix = f"add executors, or raise executor_timeout ({timeout:g} s)."
            if engine.is_local:
                fix = f"use a master with more cores, such as local[{cores}]."
            elif on_databricks():
                fix += " Autoscaling adds none for it: fix the cluster's size."
            raise RuntimeError(
                f"num_workers={workers}, but Spark can run {slots} tasks at once, and all workers "
                f"must run together. Lower num_workers, or {fix}"
            )
        progress.wait(f"waiting for {workers} task slots; there are {slots}")


def merges_workers(inputs: Inputs, engine: Engine, values: float, partitions: int) -> bool:
    """Whether one worker with the threads of all does better, given the values for a feature."""
    if inputs.nthread or inputs.force_repartition or inputs.uses_gpu or not engine.can.has_new_api:
        return False
    saves_shuffle = partitions != inputs.num_workers and inputs.num_workers <= _FEW_WORKERS
    return engine.is_local and (values < _VALUES_PER_FEATURE or saves_shuffle)


@contextmanager
def threads(
    inputs: Inputs, engine: Engine, slots: int, workers: int, progress: Progress
) -> Iterator[int]:
    """Threads for each of the `workers` that share `slots` task slots.

    Spark counts a merged worker as one task. So local fits queue here for their slots, and leave
    alone the cores of tasks that are already running.
    """
    global _slots_in_use
    spark = engine.spark
    cpus, least = task_cpus(spark.conf), task_threads(spark.conf)
    wanted = inputs.nthread or max(least, int(cpus * slots / workers))
    if not engine.is_local:
        yield wanted
        return
    total = scheduler.slots(spark)
    needed = min(total, max(workers, ceil(wanted * workers / cpus)))
    with _cores:
        while not _cores.wait_for(lambda: _slots_in_use + needed <= total, POLL_SECONDS):
            progress.raise_if_cancelled()
        _slots_in_use += needed
    try:
        if wanted > least and not inputs.nthread:
            wanted = max(least, min(wanted, int((total - scheduler.running_tasks(spark)) * cpus)))
        yield wanted
    finally:
        with _cores:
            _slots_in_use -= needed
            _cores.notify_all()
