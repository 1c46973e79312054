"""Saves a fit's rounds as it goes, and gives them back to the same fit alone."""

from __future__ import annotations

import hashlib
import json
import re
import threading
from collections import defaultdict
from typing import Any

from pyspark.sql import SparkSession

from sparkxgb._jvm.files import Path
from sparkxgb._jvm.requests import StageResult
from sparkxgb.booster import Booster, read, write
from sparkxgb.data.rows import INDICES, VALUES
from sparkxgb.training.native_params import NativeParams
from sparkxgb.training.plan import FitPlan
from sparkxgb.training.prepare import PreparedRows

# The only names in the user's folder that are ever written or deleted: the rounds, and a tag for
# the fit. Format 1 has no tag.
_OURS = re.compile(r"sparkxgb-checkpoint-\d{10}(?:-(\w{16}))?\.json(\.part)?")
# Equal fits in one process take turns.
_turns: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)


class Checkpoints:
    """A file holds a line with the fit's fingerprint and histories, then the booster.

    The fits of a grid share a folder, and each reads and deletes only its own files.
    """

    def __init__(
        self,
        spark: SparkSession,
        plan: FitPlan,
        params: NativeParams,
        prepared: PreparedRows,
        initial: Booster | None,
    ) -> None:
        self._folder, inputs = Path(spark, str(plan.rounds.checkpoint_path)), plan.inputs
        # All that shapes a round. How many rounds, and on what cluster, may change.
        features = [inputs.feature_weights, prepared.features.types, prepared.categories]
        shape = json.dumps([params.as_text, inputs.missing, *features], sort_keys=True).encode()
        digest = hashlib.sha256(shape + (write(initial) if initial else b"")).hexdigest()
        self._fingerprint = {"data": _digest_rows(prepared), "parameters": digest}
        self._tag = hashlib.sha256(repr(self._fingerprint).encode()).hexdigest()[:16]
        self._turn = _turns[self._tag]

    def __enter__(self) -> Checkpoints:
        self._turn.acquire()
        return self

    def __exit__(self, *_: object) -> None:
        self._turn.release()

    def load(self) -> StageResult | None:
        whole = [name for name in self._names() if name.endswith(".json")]
        if not whole:
            return None
        state, booster = self._read(whole[-1])
        try:
            return StageResult(read(booster), state["histories"])
        except (ValueError, LookupError) as error:
            raise self._damaged(whole[-1]) from error

    def save(self, result: StageResult) -> None:
        booster, histories = result.booster, result.histories
        name = f"sparkxgb-checkpoint-{booster.rounds:010}-{self._tag}.json"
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
        matches = filter(None, map(_OURS.fullmatch, self._folder.names()))
        return [match[0] for match in matches if self._is_own(match)]

    def _is_own(self, match: re.Match[str]) -> bool:
        name, tag, unfinished = match[0], match[1], match[2]
        if tag or unfinished:
            return tag == self._tag
        return self._fingerprint.items() <= self._read(name)[0].items()

    def _read(self, name: str) -> tuple[dict[str, Any], bytes]:
        try:
            head, _, booster = (self._folder / name).read().partition(b"\n")
            return dict(json.loads(head)), booster
        except (OSError, ValueError, TypeError) as error:
            raise self._damaged(name) from error

    def _damaged(self, name: str) -> ValueError:
        return ValueError(
            f"The checkpoint {self._folder / name} is damaged. Delete it to start afresh, or use "
            "another checkpoint_path."
        )


def _digest_rows(prepared: PreparedRows) -> str:
    """The same for the same rows, in any order and on any number of workers."""
    columns = ", ".join([*prepared.columns.selected, INDICES, VALUES])
    total = prepared.rows.df.selectExpr(f"sum(cast(xxhash64({columns}) as decimal(38, 0)))")
    return f"{prepared.stats.rows}:{total.collect()[0][0]}"
