"""Checks that each worker will have a GPU of its own. Without one the jar aborts its JVM."""

from collections.abc import Mapping

from sparkxgb.conf import task_cpus
from sparkxgb.engine import Engine
from sparkxgb.engine.capabilities import Capabilities

_EXECUTOR, _TASK = "spark.executor.resource.gpu.amount", "spark.task.resource.gpu.amount"


def check(engine: Engine, workers: int) -> None:
    if not engine.is_local:
        check_resources(engine.settings, engine.can)
    # On a local master the jar gives worker n the GPU n.
    elif not engine.has_gpu(workers - 1):
        found = f"fewer than num_workers={workers}" if workers > 1 and engine.has_gpu(0) else "none"
        raise RuntimeError(
            f"device='cuda' needs a GPU for each worker, and XGBoost finds {found} on this "
            "machine. Check nvidia-smi and CUDA_VISIBLE_DEVICES (the jar needs a driver for "
            "CUDA 13, and compute capability 7.5), lower num_workers, or set device='cpu'."
        )


def count_local(engine: Engine, most: int) -> int:
    return next((ordinal for ordinal in range(most) if not engine.has_gpu(ordinal)), most)


def per_executor(conf: Mapping[str, str]) -> int:
    """How many workers an executor has GPUs for."""
    return int(int(conf[_EXECUTOR]) / max(float(conf.get(_TASK, 1)), 1))


def tasks_per_worker(conf: Mapping[str, str], can: Capabilities) -> int:
    """How many ordinary task slots a worker displaces, where the jar gives it a whole executor."""
    if not _schedules_stage(conf, can):
        return 1
    by_cores = int(int(conf["spark.executor.cores"]) / task_cpus(conf))
    return min(by_cores, int(1 / float(conf[_TASK]))) if _TASK in conf else by_cores


def check_resources(conf: Mapping[str, str], can: Capabilities) -> None:
    if int(conf.get(_EXECUTOR, 0)) < 1:
        raise RuntimeError(
            f"device='cuda', but executors have no GPU. Submit with --conf {_EXECUTOR}=1 "
            f"--conf {_TASK}=1, or set device='cpu'."
        )
    if float(conf.get(_TASK, 0)) < 1 and not _schedules_stage(conf, can):
        raise RuntimeError(
            f"device='cuda' needs a whole GPU for each worker; got {_TASK}={conf.get(_TASK)}. "
            "Set it to 1. Less works only on standalone Spark 3.4 or later, with one GPU an "
            "executor and spark.executor.cores above 1."
        )


def _schedules_stage(conf: Mapping[str, str], can: Capabilities) -> bool:
    """The conditions under which the jar asks for a whole GPU for the training stage."""
    return (
        can.has_standalone_profiles
        and conf["spark.master"].startswith(("spark://", "local-cluster"))
        and int(conf.get("spark.executor.cores", 1)) > 1
        and int(conf.get(_EXECUTOR, 0)) == 1
        and float(conf.get(_TASK, 0)) < 1
    )
