"""Saves a fit's rounds as it goes, and gives them back to the same fit alone."""

from __future__ import annotations

import hashlib
import json
import re
import threading
from collections import defaultdict

from pyspark.sql import SparkSession

from sparkxgb._jvm.files import Path
from sparkxgb.booster import Booster, read, write
from sparkxgb.training.plan import Plan
from sparkxgb.training.rows import Rows
from sparkxgb.training.settings import Settings

# The only names in the user's folder that are ever written or deleted.
_OURS = re.compile(r"sparkxgb-checkpoint-\d{10}\.json(\.part)?")
# Fits in one process that share a folder, as in a parallel CrossValidator, take turns.
_turns: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)


class Checkpoints:
    """A file holds a line with the fit's fingerprint and histories, then the booster."""

    def __init__(self, spark: SparkSession, plan: Plan, settings: Settings, rows: Rows) -> None:
        self._folder = Path(spark, plan.s.checkpoint_path)
        self._turn = _turns[plan.s.checkpoint_path]
        self._fingerprint = {
            "data": _digest_rows(rows),
            "parameters": _digest_plan(plan, settings, rows),
        }

    def __enter__(self) -> Checkpoints:
        self._turn.acquire()
        return self

    def __exit__(self, *_: object) -> None:
        self._turn.release()

    def load(self) -> tuple[Booster, list[list[float]]] | None:
        whole = [name for name in self._names() if name.endswith(".json")]
        if not whole:
            return None
        file = self._folder / whole[-1]
        advice = "Delete it to start afresh, or use another checkpoint_path."
        try:
            head, _, booster = file.read().partition(b"\n")
            state = json.loads(head)
            other = [part for part, digest in self._fingerprint.items() if state[part] != digest]
            found = read(booster), state["histories"]
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise ValueError(f"The checkpoint {file} is damaged. {advice}") from error
        if other:
            raise ValueError(
                f"The checkpoint {file} is from a fit with other {' and '.join(other)}. {advice}"
            )
        return found

    def save(self, booster: Booster, histories: list[list[float]]) -> None:
        name = f"sparkxgb-checkpoint-{booster.rounds:010}.json"
        head = json.dumps({**self._fingerprint, "histories": histories}).encode()
        part = self._folder / f"{name}.part"
        part.write(head + b"\n" + write(booster, booster.version))
        part.move(self._folder / name)
        self.delete(but=name)

    def delete(self, but: str = "") -> None:
        for name in self._names():
            if name != but:
                (self._folder / name).delete()

    def _names(self) -> list[str]:
        return [name for name in self._folder.names() if _OURS.fullmatch(name)]


def _digest_rows(rows: Rows) -> str:
    """The same for the same rows, in any order and on any number of workers."""
    columns = ", ".join([*rows.source.columns, "indices", "values"])
    total = rows.kept.df.selectExpr(f"sum(cast(xxhash64({columns}) as decimal(38, 0)))")
    return f"{rows.facts.rows}:{total.collect()[0][0]}"


def _digest_plan(plan: Plan, settings: Settings, rows: Rows) -> str:
    """Of all that shapes a round. How many rounds, and on what cluster, may change."""
    s = plan.s
    shape = [settings.params, s.missing, s.feature_weights, rows.types, rows.categories]
    initial = write(plan.initial) if plan.initial else b""
    return hashlib.sha256(json.dumps(shape, sort_keys=True).encode() + initial).hexdigest()
