"""Runs one contender's cases in this process, and prints a line of JSON for each."""

from __future__ import annotations

import importlib
import json
import sys
from pathlib import Path
from typing import Any

from pyspark.sql import SparkSession

import sparkxgb
from scripts.bench import data
from scripts.bench.cases import CASES
from scripts.bench.contenders import BareJar, OnSpark
from scripts.bench.native import Native
from scripts.bench.timing import repeat, serial_share, watching_cores


def start(master: str, task_cpus: int) -> SparkSession:
    builder = SparkSession.builder.master(master).config("spark.task.cpus", task_cpus)
    for key in ("spark.driver.memory", "spark.executor.memory"):
        builder.config(key, "2g")
    # With this on, as in Spark 4.3, xgboost.spark cannot score Parquet that has a vector column.
    builder.config("spark.sql.execution.arrow.pythonUDF.columnarInput.enabled", "false")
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
        timed = getattr(contender, case.work)()
        with watching_cores() as busy:
            seconds, result = repeat(timed, job["runs"])
        # A fit returns the way to its booster, which is fetched outside the timing.
        judged = callable(result) and job["runs"] > 1
        quality = Native(case, job["seed"], job["scale"]).quality(result()) if judged else None
        found = {"seconds": seconds, "quality": quality, "serial": serial_share(busy, seconds)}
        print("result", json.dumps({"case": key, **found}), flush=True)


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
