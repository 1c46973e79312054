"""Fits on separate executors: under dynamic allocation, and with a whole executor's cores."""

import numpy as np
import pyspark
import pytest
from oracle import versions, xgboost_of
from samples import run_python, train

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]
# The cluster has room for two executors, though three are allowed.
DYNAMIC = """
    import os, signal, time
    from programs import *
    from sparkxgb._jvm import allocation, scheduler
    spark = start(
        "local-cluster[2,2,1024]",
        executor_cores=2,
        dynamicAllocation_enabled="True",
        dynamicAllocation_shuffleTracking_enabled="true",
        dynamicAllocation_maxExecutors=3,
        dynamicAllocation_executorIdleTimeout="8s",
        decommission_enabled="true",
    )
    df, context = rows(spark), spark._jsc.sc()
    def state():
        settings = [s.get("spark.dynamicAllocation.enabled") for s in (context.conf(), spark.conf)]
        tasks = sum(scheduler.running_tasks(spark).values())
        cached = context.getPersistentRDDs().size()
        return [*settings, len(scheduler.running_jobs(spark)), tasks, cached]
    def settled():
        eventually(lambda: state()[2] == 0, 1)
        return state()
"""
UNTOUCHED = ["True", "True", 0, 0, 0]


@pytest.fixture(scope="module")
def native_error():
    """Of five rounds on programs.rows."""
    native, at = xgboost_of(versions()[-1]), np.arange(100_000)
    x = np.stack([at * prime % (prime * 2 + 101) for prime in [3, 7, 13, 31]], axis=1)
    y = np.sin(x[:, 0] / 9) + x[:, 1] * x[:, 2] / 9000 + np.sin(x[:, 3])
    predicted = train(native, {}, native.DMatrix(x, y), 5).predict(native.DMatrix(x))
    return pytest.approx(np.sqrt(np.mean((predicted - y) ** 2)), rel=1e-4)


def test_a_fit_asks_for_executors_and_lets_them_go(native_error):
    program = """
    found["at first"] = len(allocation.executors(spark))
    found["default"] = [error_of(regressor().fit(df)), layout(), settled()]
    found["threads"] = busy_threads(lambda: regressor(n_estimators=400, verbose=500).fit(df))
    found["four slots"] = [error_of(regressor(num_workers=4).fit(df)), layout(), settled()]
    jobs = context.statusStore().jobsList(None)
    tasks = scheduler._tasks(spark, jobs.head().jobId(), 9)
    found["executors"] = len({task.executorId() for task in tasks})
    found["released"] = eventually(lambda: not allocation.executors(spark))
    finish()
    """
    assert run_python(DYNAMIC + program) == {
        "at first": 0,
        "default": [native_error, "1 x 2", UNTOUCHED],
        "threads": 2,
        "four slots": [native_error, "2 x 2", UNTOUCHED],
        "executors": 2,
        "released": True,
    }


def test_too_few_executors_failures_and_parallel_fits(native_error, tmp_path):
    program = """
    import sys
    from concurrent.futures import ThreadPoolExecutor
    from pyspark.ml.evaluation import RegressionEvaluator
    from pyspark.ml.tuning import TrainValidationSplit
    from sparkxgb.cluster import sizing
    def refused(frame=df, **params):
        return [refusal(lambda: regressor(**params).fit(frame)), settled()]
    found["limit"] = [*refused(num_workers=7), context.statusStore().jobsList(None).size()]
    signal.signal(signal.SIGINT, signal.default_int_handler)
    once_logged("executors for 3 workers", 1, lambda: os.kill(os.getpid(), signal.SIGINT))
    found["interrupt"] = refused(num_workers=6)
    regressor(num_workers=4).fit(df)
    found["queue"] = refused(num_workers=6, executor_timeout=2)
    found["failure"] = refused(learning_rate=1e30)

    with ThreadPoolExecutor(8) as pool:
        models = list(pool.map(lambda _: regressor().fit(df), range(8)))
    found["parallel"] = [[error_of(model) for model in models], settled()]
    estimator = regressor(checkpoint_path=sys.argv[1], checkpoint_interval=3)
    grid = [{estimator.max_depth: depth} for depth in (1, 6)]
    tuning = TrainValidationSplit(
        estimator=estimator, estimatorParamMaps=grid, evaluator=RegressionEvaluator(), parallelism=2
    )
    found["tuned"] = [error_of(tuning.fit(df).bestModel), settled()]

    regressor(num_workers=4).fit(df)
    sizing.by_default = lambda *_: sizing.Workers(3, 2)
    found["what came"] = [error_of(regressor(executor_timeout=2).fit(df)), layout(), settled()]
    finish()
    """
    found = run_python(DYNAMIC + program, tmp_path, timeout=600)
    messages = {name: found[name].pop(0) for name in ("limit", "interrupt", "queue", "failure")}
    assert "spark.dynamicAllocation.maxExecutors=3 allows 6 tasks" in messages["limit"]
    assert messages["interrupt"].startswith("KeyboardInterrupt")
    assert "num_workers=6, but Spark can run 4 tasks at once" in messages["queue"]
    assert messages["failure"]
    assert found == {
        "limit": [UNTOUCHED, 0],
        **{name: [UNTOUCHED] for name in ("interrupt", "queue", "failure")},
        "parallel": [[native_error] * 8, UNTOUCHED],
        "tuned": [native_error, UNTOUCHED],
        "what came": [native_error, "2 x 2", UNTOUCHED],
    }


def test_an_executor_that_leaves_leads_to_another_attempt(native_error):
    program = """
    from sparkxgb.engine import loaders
    def before_the_stage(action):
        train = loaders.train
        def once(*args):
            loaders.train = train
            action(allocation.executors(spark)[0].id)
            eventually(lambda: len(allocation.executors(spark)) < 2)
            return train(*args)
        loaders.train = once
        logged.clear()
        error = error_of(regressor(num_workers=4).fit(df))
        return [error, any("was lost" in line for line in logged), settled()]
    found["released"] = before_the_stage(context.killAndReplaceExecutor)
    info = spark._jvm.org.apache.spark.scheduler.ExecutorDecommissionInfo
    def decommission(executor):
        reason = info("test", spark._jvm.scala.Option.empty())
        context.schedulerBackend().decommissionExecutor(executor, reason, False, False)
    found["decommissioned"] = before_the_stage(decommission)
    finish()
    """
    found = run_python(DYNAMIC + program, timeout=600)
    assert found["released"] == found["decommissioned"] == [native_error, True, UNTOUCHED]


@pytest.mark.parametrize("jar", ["2.1.4"] if pyspark.__version__ >= "4" else ["1.7.3", "2.1.4"])
def test_the_old_jars_under_dynamic_allocation(jar):
    program = """
    found["fit"] = [error_of(regressor(num_workers=3).fit(df)) < 1, layout(), settled()]
    finish()
    """
    assert run_python(DYNAMIC + program, SPARKXGB_XGBOOST=jar) == {
        "fit": [True, "3 x 1", UNTOUCHED]
    }


def test_a_profile_gives_a_worker_its_executors_cores(native_error):
    program = """
    from programs import *
    from sparkxgb._jvm import allocation, scheduler
    spark = start("local-cluster[1,2,1024]")
    df = rows(spark)
    for name, params in {"default": {}, "two slots": {"num_workers": 2}}.items():
        found[name] = [error_of(regressor(**params).fit(df)), layout()]
    found["threads"] = busy_threads(lambda: regressor(n_estimators=400, verbose=500).fit(df))
    no_quantiles = spark._sc._gateway.new_array(spark._jvm.double, 0)
    stages = spark._jsc.sc().statusStore().stageList(None, False, False, no_quantiles, [])
    found["profiles"] = sum(stages.apply(at).resourceProfileId() > 0 for at in range(stages.size()))
    regressor().fit(rows(spark, 500))
    found["tiny"] = layout()
    spark.sparkContext.setLocalProperty("spark.job.interruptOnCancel", "true")
    with allocation.placeholders(spark, [None], "another job"):
        regressor().fit(df)
        found["beside a task"] = layout()
    finish()
    """
    assert run_python(program) == {
        "default": [native_error, "1 x 2"],
        "two slots": [native_error, "1 x 2"],
        "threads": 2,
        "profiles": 3,
        "tiny": "1 x 1",
        "beside a task": "1 x 1",
    }


def test_databricks_autoscaling_is_asked_in_the_same_way(native_error):
    program = """
    from programs import *
    from sparkxgb._jvm import scheduler
    spark = start(
        "local-cluster[1,2,1024]",
        databricks_clusterUsageTags_clusterScalingType="autoscaling",
        databricks_clusterUsageTags_clusterMaxWorkers=2,
        executor_cores=2,
    )
    df, jobs = rows(spark), {}
    found["fit"] = [error_of(regressor().fit(df)), layout()]
    found["limit"] = refusal(lambda: regressor(num_workers=5).fit(df))
    once_logged("waiting for executors", 1, lambda: jobs.update(scheduler.running_jobs(spark)))
    refusal(lambda: regressor(num_workers=4, executor_timeout=3).fit(df))
    found["jobs"] = [description.partition(" for XGB")[0] for description in jobs.values()]
    finish()
    """
    found = run_python(program)
    assert "clusterMaxWorkers=2 allows 4 tasks" in found.pop("limit")
    assert found == {"fit": [native_error, "1 x 2"], "jobs": ["asking for executors"]}
