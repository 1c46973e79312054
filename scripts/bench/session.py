"""Runs one contender's cases in this process, and prints a line of JSON for each."""

from __future__ import annotations

import importlib
import json
import sys
import time
from pathlib import Path
from typing import Any

from pyspark.sql import SparkSession

import sparkxgb
from scripts.bench import data
from scripts.bench.cases import CASES
from scripts.bench.contenders import BareJar, Native, OnSpark

# The JVM is still compiling during short runs, so those repeat for a while. Long ones run once.
_WARM_SECONDS, _LONG_SECONDS = 5, 15


def _goes_on(seconds: list[float], runs: int) -> bool:
    if len(seconds) < 2:
        return len(seconds) < runs and sum(seconds) < _LONG_SECONDS
    return len(seconds) < runs and sum(seconds[1:]) < _WARM_SECONDS


def start(master: str, task_cpus: int) -> SparkSession:
    builder = SparkSession.builder.master(master).config("spark.task.cpus", task_cpus)
    for key in ("spark.driver.memory", "spark.executor.memory"):
        builder.config(key, "2g")
    return sparkxgb.configure(builder.config("spark.ui.showConsoleProgress", "false")).getOrCreate()


def main(job: dict[str, Any]) -> None:
    name, folder = job["contender"], Path(job["folder"])
    if name == "data":
        spark = start(job["master"], 1)
        for table in job["cases"]:
            data.write(spark, table, job["seed"], job["scale"], folder / table)
            (folder / table / "done").touch()
        return
    for key in job["cases"]:
        case = CASES[key]
        contender: Any
        if name == "native":
            contender = Native(case, job["seed"], job["scale"])
        else:
            place = (start(job["master"], job["task_cpus"]), job["workers"], case, folder)
            contender = (
                BareJar(*place)
                if name == "bare jar"
                else OnSpark(importlib.import_module(name), *place)
            )
        timed, seconds = getattr(contender, case.work)(), []
        while _goes_on(seconds, job["runs"]):
            began = time.perf_counter()
            result = timed()
            seconds.append(time.perf_counter() - began)
        # A fit returns the way to its booster, which is fetched outside the timing.
        judged = callable(result) and job["runs"] > 1
        quality = Native(case, job["seed"], job["scale"]).quality(result()) if judged else None
        print(
            "result", json.dumps({"case": key, "seconds": seconds, "quality": quality}), flush=True
        )


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
