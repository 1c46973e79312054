"""What a jar is asked to do, and what it answers, as Python values."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum

from pyspark.sql import DataFrame

from sparkxgb._jvm.allocation import Executor
from sparkxgb.booster import Booster

# Values in one batch. Small batches stay in the CPU's cache, and each costs a native call.
_BATCH_VALUES = 2**16
_LARGEST_BATCH = 1024


@dataclass(frozen=True)
class JarRows:
    """A frame with a partition for each worker, and SQL over it for what the jar loads."""

    df: DataFrame
    features: list[str]
    width: int
    # These three are floats.
    label: str
    weight: str | None
    base_margin: str | None
    # An int that rises within a partition.
    group: str | None
    is_validation: str | None

    @property
    def part_names(self) -> list[str]:
        """The jar's names for `parts`."""
        return ["train", "eval"] if self.is_validation else ["train"]

    def parts(self) -> list[DataFrame]:
        """The training rows, then any validation rows."""
        if not self.is_validation:
            return [self.df]
        return [self.df.where(f"not {self.is_validation}"), self.df.where(self.is_validation)]


@dataclass(frozen=True)
class StageRequest:
    """One run of the training stage."""

    params: dict[str, str]
    rounds: int
    workers: int
    threads: int
    # What gives a worker its threads' cores, if anything: a resource profile, or its executor.
    task_cpus: int | None
    executors: list[Executor]
    patience: int
    missing: float
    # Empty if no feature is a category.
    feature_types: list[str]
    feature_weights: list[float]
    gpu: bool
    tracker_host: str
    tracker_port: int
    tracker_timeout: int
    # Called last before the JVM's call that runs the job.
    on_start: Callable[[], None] = lambda: None


@dataclass(frozen=True)
class StageResult:
    booster: Booster
    # The metric after each round on the training rows, then on any validation rows.
    histories: list[list[float]]


class Score(Enum):
    """What XGBoost computes for a row, in the jar's order. The value is its column's name."""

    LEAVES = "leaves"
    CONTRIBUTIONS = "contributions"
    MARGINS = "margins"


@dataclass(frozen=True)
class ScoreRequest:
    booster: Booster
    missing: float
    # In the order of Score, and always with the margins.
    scores: tuple[Score, ...] = (Score.MARGINS,)
    # Rows may be sparse, which is right only when `missing` is 0.
    sparse: bool = False
    infer_batch_size: int | None = None

    @property
    def names(self) -> list[str]:
        return [score.value for score in self.scores]

    @property
    def values_per_row(self) -> int:
        """The most numbers that go into XGBoost for a row, or come out in one array."""
        booster = self.booster
        sizes = {
            Score.LEAVES: len(booster.trees),
            Score.CONTRIBUTIONS: (booster.num_features + 1) * booster.outputs,
            Score.MARGINS: booster.outputs,
        }
        return max(1 if self.sparse else booster.num_features, *map(sizes.__getitem__, self.scores))

    @property
    def batch_rows(self) -> int:
        fitting = max(1, min(_LARGEST_BATCH, _BATCH_VALUES // self.values_per_row))
        return self.infer_batch_size or fitting
