"""What a fit recorded."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass
class XGBoostTrainingSummary:
    """By metric name, its value after each round that ran."""

    train_objective_history: dict[str, list[float]] = field(default_factory=dict)
    validation_objective_history: dict[str, list[float]] = field(default_factory=dict)
