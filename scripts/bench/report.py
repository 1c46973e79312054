"""The benchmark's table and chart."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import pyspark
import xgboost
from matplotlib import pyplot

from scripts.bench.cases import ALL, CASES, SPARK
from scripts.bench.timing import warm

# By case and contender, a result for each layout of workers and threads.
Results = dict[str, dict[str, list[dict[str, Any]]]]
# A time below this is shown as 0.00, and its ratio would mean nothing.
_SHORTEST_SECONDS = 0.005


def speed_up(case: dict[str, list[dict[str, Any]]], layouts: int | None = None) -> float | None:
    """Over the best of the peer's first `layouts`. Its first one is ours."""
    if not (case.get("sparkxgb") and case.get("xgboost.spark")):
        return None
    ours, peer = case["sparkxgb"][0], min(case["xgboost.spark"][:layouts], key=warm)
    if min(warm(ours), warm(peer)) < _SHORTEST_SECONDS:
        return None
    # Where the peer had time for a first run only, ours is a first run too.
    return warm(peer) / (warm(ours) if peer["seconds"][1:] else ours["seconds"][0])


def table(results: Results, memory: dict[str, int], master: str) -> str:
    lines = [
        f"Spark {pyspark.__version__}, {master}, Python xgboost {xgboost.__version__}.",
        "Seconds: warm (first).\n",
        f"| Work | {' | '.join(ALL)} | Speed-up | At the same workers | On one core "
        "| Held-out metric |",
        "|---" * (len(ALL) + 5) + "|",
    ]
    for key, case in results.items():
        best = {name: min(case[name], key=warm) for name in ALL if case.get(name)}
        cells = [
            f"{warm(best[n]):.2f} ({best[n]['seconds'][0]:.1f})" if n in best else "" for n in ALL
        ]
        ratios = [f"{r:.1f}x" if r else "" for r in (speed_up(case), speed_up(case, 1))]
        quality = [best[name]["quality"] for name in SPARK if best.get(name, {}).get("quality")]
        scores = ", ".join([*quality[:1], *(text.split()[1] for text in quality[1:])])
        serial = best.get("sparkxgb", {}).get("serial")
        row = [CASES[key].title, *cells, *ratios, "" if serial is None else f"{serial:.0%}", scores]
        lines.append(f"| {' | '.join(row)} |")
    if memory:
        peaks = ", ".join(f"{name} {megabytes:,} MB" for name, megabytes in memory.items())
        lines.append(f"\nPeak memory of all processes in the 1M x 28 fit: {peaks}.")
    return "\n".join(lines)


def chart(results: Results, path: Path) -> None:
    ratios = {CASES[key].title: ratio for key, case in results.items() if (ratio := speed_up(case))}
    _, ax = pyplot.subplots(figsize=(8, 1 + 0.25 * len(ratios)), constrained_layout=True)
    ax.bar_label(ax.barh(list(ratios), list(ratios.values())), fmt="%.1fx", padding=3, fontsize=8)
    ax.axvline(1, color="black", linewidth=1)
    ax.axvline(2, color="grey", linewidth=1, linestyle="--")
    ax.set(xlabel="Speed-up over xgboost.spark (dashed: twice)")
    ax.margins(x=0.08, y=0.01)
    ax.invert_yaxis()
    ax.spines[["top", "right"]].set_visible(False)
    pyplot.savefig(path, dpi=90)
