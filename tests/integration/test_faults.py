"""Checkpoints, killed drivers and executors, and Ctrl-C."""

import numpy as np
import pyspark
import pytest
from samples import WORKERS, close, outputs, run_python

from sparkxgb import XGBoostClassifier


@pytest.mark.contract
@pytest.mark.parametrize(("label", "workers"), [("binary", 1), ("multi", 3)])
def test_a_fit_resumes_from_its_own_checkpoint_only(
    sample, needs, stages, clean, tmp_path, label, workers
):
    needs(*((3, 0) if label == "multi" else (1, 7)))
    estimator = XGBoostClassifier(
        features_col="sparse", label_col=label, numRound=8, **WORKERS[workers]
    )
    whole = estimator.fit(sample.df)
    (tmp_path / "notes.json").write_text("the user's")
    estimator.setParams(checkpointPath=tmp_path, checkpointInterval=3)
    stages.limit = 3
    with pytest.raises(SystemError):
        estimator.fit(sample.df)
    (own,) = tmp_path.glob("sparkxgb-*")
    stages.limit = np.inf
    estimator.fit(sample.df.where("id != 5"), {estimator.n_estimators: 1})
    estimator.fit(sample.df, {estimator.max_depth: 2, estimator.n_estimators: 1})
    if workers == 1:
        # The name that it has in format 1.
        own.rename(tmp_path / "sparkxgb-checkpoint-0000000006.json")
        own.with_name(f".{own.name}.crc").unlink()
    resumed = estimator.fit(sample.df)
    assert [stage.rounds for stage in stages] == [8, 3, 3, 1, 1, 2]
    assert resumed._booster.trees == whole._booster.trees
    assert resumed.training_summary == whole.training_summary
    assert [path.name for path in tmp_path.iterdir()] == ["notes.json"]


def test_a_grid_resumes(sample, stages, clean, tmp_path):
    estimator = XGBoostClassifier(features_col="dense", label_col="binary", n_estimators=3)
    grid = [{estimator.max_depth: depth} for depth in (1, 2)]
    whole = estimator.fit(sample.df, grid)
    estimator.setParams(checkpoint_path=tmp_path, checkpoint_interval=2)
    stages.limit = 5
    with pytest.raises(SystemError):
        estimator.fit(sample.df, grid)
    stages.limit = np.inf
    resumed = estimator.fit(sample.df, grid)
    assert [stage.rounds for stage in stages] == [3, 3, 2, 1, 2, 1]
    assert [m._booster.trees for m in resumed] == [m._booster.trees for m in whole]
    assert list(tmp_path.iterdir()) == []


def test_early_stopping_counts_across_checkpoints(sample, clean, tmp_path):
    estimator = XGBoostClassifier(
        features_col="dense",
        label_col="binary",
        validation_indicator_col="held",
        early_stopping_rounds=5,
    )
    whole = estimator.fit(sample.df)
    staged = estimator.setParams(checkpoint_path=tmp_path, checkpoint_interval=4).fit(sample.df)
    assert (staged.best_iteration, staged.training_summary) == (
        whole.best_iteration,
        whole.training_summary,
    )
    close(*(outputs(model.transform(sample.df), "probability") for model in (staged, whole)))


START = """
    import json, logging, os, signal, socket, sys, threading, time, psutil, sparkxgb
    from programs import once_logged
    from pyspark.sql import SparkSession
    builder = SparkSession.builder.master(sys.argv[1]).config("spark.ui.enabled", "false")
    spark = sparkxgb.configure(builder).getOrCreate()
    df = spark.range(0, 100_000, 1, 3)
    df = df.selectExpr("sin(id) a", "cos(id * 3) b", "sin(id * 7) + sin(id) label")
    estimator = sparkxgb.XGBoostRegressor(features_col=["a", "b"], num_workers=2, nthread=1)
    estimator.setSubsample(0.8)

    def jvms(part):
        ours = {p.pid for p in psutil.Process().children(recursive=True)}
        living = (p for p in psutil.process_iter(["cmdline"]) if p.pid in ours)
        return [p for p in living if part in " ".join(p.info["cmdline"] or [])]
"""


@pytest.mark.slow
def test_a_killed_executor_gives_the_same_model():
    program = """
    estimator.setNumRound(400)
    calm = estimator.fit(df)
    warnings = []
    logging.getLogger("sparkxgb").addFilter(lambda r: warnings.append(r.getMessage()) or True)
    once_logged("training rounds", 1, lambda: jvms("CoarseGrainedExecutorBackend")[0].kill())
    again = estimator.fit(df)
    right = again.transform(df).where("abs(prediction - label) < 2").count()
    lost = sum("was lost" in line for line in warnings)
    same = again._booster.trees == calm._booster.trees
    print(json.dumps([same, lost > 0, right, spark._jsc.getPersistentRDDs().size()]))
    """
    assert run_python(START + program, "local-cluster[2,1,1024]") == [True, True, 100_000, 0]


@pytest.mark.slow
def test_a_killed_driver_resumes(tmp_path):
    program = """
    estimator.setParams(n_estimators=30, checkpoint_path=sys.argv[2], checkpoint_interval=10)
    def die():
        print(json.dumps(os.listdir(sys.argv[2])), flush=True)
        jvms("SparkSubmit")[0].kill()
        os._exit(0)
    if not os.listdir(sys.argv[2]):
        last = "training rounds 21 to 30"
        logging.getLogger("sparkxgb").addFilter(lambda r: last not in r.getMessage() or die())
    lines = []
    logging.getLogger("sparkxgb").addFilter(lambda r: lines.append(r.getMessage()) or True)
    resumed = estimator.fit(df)
    # A slow phase is logged again every ten seconds.
    logged = [line.split(": ")[1].split(",")[0] for line in lines if "training" in line]
    stages = list(dict.fromkeys(logged))
    print(json.dumps([stages, resumed._booster.trees == estimator.fit(df)._booster.trees]))
    """
    left = run_python(START + program, "local[2]", tmp_path)
    assert any(name.startswith("sparkxgb-checkpoint-0000000020-") for name in left)
    assert run_python(START + program, "local[2]", tmp_path) == [["training rounds 21 to 30"], True]


@pytest.mark.slow
def test_ctrl_c_stops_the_job_and_frees_everything():
    program = """
    # A notebook replaces pyspark's handler, which would cancel the jobs for us.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    once_logged("training rounds", 1, lambda: os.kill(os.getpid(), signal.SIGINT))
    try:
        estimator.copy().setParams(verbose=1, n_estimators=10**6, tracker_port=port).fit(df)
    except KeyboardInterrupt:
        cached = spark._jsc.getPersistentRDDs().size()
    # This needs both slots, so it runs only once the million rounds have stopped.
    rounds = estimator.setNumRound(2).fit(df)._booster.rounds
    ports = [c.laddr.port for c in jvms("SparkSubmit")[0].net_connections() if c.status == "LISTEN"]
    print(json.dumps([cached, rounds, port in ports]))
    """
    assert run_python(START + program, "local[2]") == [0, 2, False]


@pytest.mark.skipif(pyspark.__version__ < "4.3", reason="needs Spark 4.3")
def test_half_a_core_for_a_task_and_the_sessions_interrupts():
    program = """
    estimator.setParams(nthread=None, num_workers=1, n_estimators=2)
    found = [estimator.fit(df).transform(df.limit(9)).count()]
    spark.addTag("nightly")
    for interrupt in (lambda: spark.interruptTag("nightly"), spark.interruptAll):
        # Spark knows a tag only in the thread that added it, so a signal brings the call there.
        signal.signal(signal.SIGUSR1, lambda *_: interrupt())
        once_logged("training rounds", 2, lambda: os.kill(os.getpid(), signal.SIGUSR1))
        try:
            estimator.fit(df, {estimator.verbose: 1, estimator.n_estimators: 10**6})
        except RuntimeError as error:
            found.append(str(error).split(":")[0])
    print(json.dumps([*found, spark._jsc.getPersistentRDDs().size()]))
    """
    start = START.replace(").config(", ").config('spark.task.cpus', '0.5').config(")
    assert run_python(start + program, "local[2]") == [9, *["The fit was stopped"] * 2, 0]
