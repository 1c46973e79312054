"""For test programs that run in a process of their own, on a cluster."""

import contextlib
import json
import logging
import os
import threading
import time

from pyspark.sql import SparkSession

import sparkxgb

logged = []
logging.getLogger("sparkxgb").addFilter(lambda record: logged.append(record.getMessage()) or True)
found = {}


def start(master=None, **conf):
    """A keyword such as `executor_cores` is the setting spark.executor.cores."""
    builder = SparkSession.builder.config("spark.ui.enabled", "false")
    if master:
        # These JVMs share two cores, and live for a minute.
        light = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
        builder.master(master).config("spark.executor.extraJavaOptions", light)
        builder.config("spark.driver.extraJavaOptions", light)
    for key, value in conf.items():
        builder.config("spark." + key.replace("_", "."), str(value))
    return sparkxgb.configure(builder.config("spark.sql.shuffle.partitions", "2")).getOrCreate()


def rows(spark, count=100_000):
    """Each feature has fewer values than bins, so that any number of workers gives one model."""
    features = [
        f"id * {prime} % {prime * 2 + 101} as c{at}" for at, prime in enumerate([3, 7, 13, 31])
    ]
    df = spark.range(0, count, 1, 2).selectExpr(*features)
    return df.selectExpr("*", "sin(c0 / 9) + c1 * c2 / 9000 + sin(c3) as label")


def regressor(**params):
    features = ["c0", "c1", "c2", "c3"]
    return sparkxgb.XGBoostRegressor(**{"features_col": features, "n_estimators": 5, **params})


def error_of(model):
    return model.training_summary.train_objective_history["rmse"][-1]


def layout():
    """The workers and threads of the last training stage."""
    line = next(line for line in reversed(logged) if "workers x threads" in line)
    return line.partition("workers x threads ")[2].partition(" (")[0]


def refusal(call):
    try:
        call()
    except (Exception, KeyboardInterrupt) as error:
        return f"{type(error).__name__}: {error}"
    return None


def once_logged(text, delay, action):
    timer = threading.Timer(delay, action)

    def watch(record):
        if text in record.getMessage() and timer.ident is None:
            timer.start()
        return True

    logging.getLogger("sparkxgb").addFilter(watch)


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.2)
    return bool(condition())


def busy_threads(fit):
    """How many threads of the executors' tasks work through the training stage of `fit()`."""
    import psutil

    def seconds():
        used = {}
        for process in psutil.Process().children(recursive=True):
            with contextlib.suppress(psutil.Error):
                for thread in process.threads():
                    # OpenMP's threads inherit the name of the one that made them.
                    with contextlib.suppress(psutil.Error):
                        if psutil.Process(thread.id).name().startswith("Executor task"):
                            used[thread.id] = thread.user_time
        return used

    before = {}
    once_logged("training rounds", 0, lambda: before.update(seconds()))
    fit()
    used = [after - before.get(thread, 0) for thread, after in seconds().items()]
    return sum(each > max(used) / 4 for each in used)


def finish():
    print(json.dumps(found), flush=True)
    SparkSession._instantiatedSession.stop()
    os._exit(0)
