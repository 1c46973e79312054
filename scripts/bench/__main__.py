"""Runs each contender in a process of its own, one after another, and prints one table."""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import psutil

from scripts.bench import report
from scripts.bench.cases import ALL, CASES, SPARK

BUILD = Path("build/bench")


def layouts(contender: str, master: str) -> list[dict[str, int]]:
    """Workers and threads to try. Only the others get the better of two."""
    cores = os.cpu_count() or 1
    workers = [{"workers": cores, "task_cpus": 1}]
    if contender in ("sparkxgb", "native") or master.startswith("local-cluster"):
        return workers
    return [*workers, {"workers": 1, "task_cpus": cores}]


def launch(job: dict[str, Any]) -> subprocess.Popen[str]:
    with open(BUILD / "log.txt", "a") as log:
        return subprocess.Popen(
            [sys.executable, "-m", "scripts.bench.session", json.dumps(job)],
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
            env={**os.environ, "PYSPARK_PYTHON": sys.executable},
        )


def results_of(process: subprocess.Popen[str]) -> list[dict[str, Any]]:
    lines = process.communicate()[0].splitlines()
    found = [line.removeprefix("result ") for line in lines if line.startswith("result ")]
    with open(BUILD / "log.txt", "a") as log:
        log.writelines(f"{line}\n" for line in found)
    if process.returncode:
        sys.exit(f"A contender failed; see {BUILD / 'log.txt'}, which has the results so far.")
    return list(map(json.loads, found))


def peak_megabytes(job: dict[str, Any]) -> int:
    """Of all the processes of one fit. Watching slows it, so this run is not timed."""
    process, peak = launch({**job, "cases": ["fit-tall"], "runs": 1}), 0
    root = psutil.Process(process.pid)
    while process.poll() is None:
        with contextlib.suppress(psutil.Error):
            # The proportional size counts the pages that forked Python workers share only once.
            peak = max(
                peak, sum(p.memory_full_info().pss for p in [root, *root.children(recursive=True)])
            )
        time.sleep(0.1)
    results_of(process)
    return peak // 2**20


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m scripts.bench", description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"default: all of {', '.join(CASES)}")
    parser.add_argument("--master", default=f"local[{os.cpu_count()}]")
    parser.add_argument("--only", action="append", choices=ALL, help="run these contenders alone")
    parser.add_argument("--runs", type=int, default=16, help="the most runs of a case")
    parser.add_argument("--memory-runs", type=int, default=3, help="fits watched for their peak")
    parser.add_argument("--seed", type=int, default=0, help="draws other data")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the rows")
    parser.add_argument("--chart", type=Path, help="draw the speed-ups into this file")
    args = parser.parse_args()
    cases = args.cases or list(CASES)
    folder = (BUILD / f"data-{args.seed}-{args.scale}").resolve()
    folder.mkdir(parents=True, exist_ok=True)
    (BUILD / "log.txt").write_text("")
    common = {
        "folder": str(folder),
        "master": args.master,
        "seed": args.seed,
        "scale": args.scale,
        "runs": args.runs,
    }
    absent = sorted(
        {CASES[c].table for c in cases if not (folder / CASES[c].table / "done").exists()}
    )
    if absent:
        results_of(launch({**common, "contender": "data", "cases": absent, "master": "local[*]"}))

    results: report.Results = defaultdict(lambda: defaultdict(list))
    memory: dict[str, int] = {}
    for contender in args.only or ALL:
        for layout in layouts(contender, args.master):
            print(f"Running {contender} with {layout}", file=sys.stderr)
            job = {**common, **layout, "contender": contender}
            own = [case for case in cases if contender in CASES[case].contenders]
            own = [case for case in own if layout["task_cpus"] == 1 or CASES[case].tries_threads]
            for result in results_of(launch({**job, "cases": own})) if own else []:
                results[result["case"]][contender].append(result)
            if "fit-tall" in own and contender in SPARK and args.memory_runs:
                # How far the JVM grows its heap varies by a fifth from run to run.
                peak = statistics.median_low(peak_megabytes(job) for _ in range(args.memory_runs))
                memory[contender] = min(peak, memory.get(contender, peak))
    (BUILD / "results.json").write_text(json.dumps({"cases": results, "memory": memory}))
    print(report.table(results, memory, args.master))
    if args.chart:
        report.chart(results, args.chart)


main()
