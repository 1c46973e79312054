"""Shows that a long session levels off, and how a fit grows with its rows."""

from __future__ import annotations

import threading
import time

import psutil
from pyspark.ml.feature import VectorAssembler
from pyspark.sql import DataFrame, SparkSession

import sparkxgb

FITS, TRANSFORMS_PER_FIT, REPORT_EVERY = 200, 5, 40
# Both routes into the jar take turns: its own API, and the sparse one.
VARIANTS = [{"nthread": 1}, {}, {"missing": 0.0, "enable_sparse_data_optim": True}]


def rows(spark: SparkSession, count: int, width: int) -> DataFrame:
    names = [f"c{at}" for at in range(width)]
    columns = [f"if(rand({at}) < 0.4, randn({at}), 0) as {name}" for at, name in enumerate(names)]
    df = spark.range(0, count, 1, 2).selectExpr(*columns).selectExpr("*", "c0 + c1 > 0 as label")
    return (
        VectorAssembler(inputCols=names, outputCol="features")
        .transform(df)
        .select("features", "label")
    )


def soak(spark: SparkSession, jvm: psutil.Process) -> None:
    df = rows(spark, 2_000, 10).cache()
    print("| Fits | Transforms | JVM resident MB | Threads | Ports | Open files | Cached RDDs |")
    print("|---" * 7 + "|")
    for fit in range(1, FITS + 1):
        params = VARIANTS[fit % len(VARIANTS)]
        model = sparkxgb.XGBoostClassifier(
            n_estimators=10, num_workers=2, verbose=False, **params
        ).fit(df)
        for _ in range(TRANSFORMS_PER_FIT):
            model.transform(df).write.format("noop").mode("overwrite").save()
        if fit % REPORT_EVERY == 0:
            ports = sum(c.status == "LISTEN" for c in jvm.net_connections())
            # Less the input's own cache.
            cached = spark._jsc.getPersistentRDDs().size() - 1
            figures = [
                fit,
                fit * TRANSFORMS_PER_FIT,
                jvm.memory_info().rss // 2**20,
                jvm.num_threads(),
                ports,
                jvm.num_fds(),
                cached,
            ]
            print(f"| {' | '.join(f'{n:,}' for n in figures)} |", flush=True)


def growth(spark: SparkSession, jvm: psutil.Process) -> None:
    print(
        "\n| Rows x 28 | Fit seconds | Transform seconds | Peak JVM resident MB |\n"
        + "|---" * 4
        + "|"
    )
    for count in (200_000, 2_000_000):
        df, sizes, done = rows(spark, count, 28), [0], threading.Event()

        def watch(sizes: list[int] = sizes, done: threading.Event = done) -> None:
            while not done.wait(0.1):
                sizes.append(jvm.memory_info().rss)

        threading.Thread(target=watch).start()
        began = time.perf_counter()
        model = sparkxgb.XGBoostClassifier(num_workers=2, nthread=1, verbose=False).fit(df)
        fitted = time.perf_counter()
        model.transform(df).write.format("noop").mode("overwrite").save()
        done.set()
        seconds = f"{fitted - began:.1f} | {time.perf_counter() - fitted:.1f}"
        print(f"| {count:,} | {seconds} | {max(sizes) // 2**20:,} |")


if __name__ == "__main__":
    builder = SparkSession.builder.master("local[2]").config(
        "spark.ui.showConsoleProgress", "false"
    )
    session = sparkxgb.configure(builder).getOrCreate()
    (process,) = [child for child in psutil.Process().children() if child.name() == "java"]
    soak(session, process)
    growth(session, process)
