"""What a fit recorded."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

from sparkxgb.booster import Booster


@dataclass
class XGBoostTrainingSummary:
    """By metric name: its value after each round, and its final value.

    A history is NaN for the rounds of `xgb_model`. Of a list in `eval_metric`, the last has a
    history, and each has a value in `train_metrics` and `validation_metrics`.
    """

    train_objective_history: dict[str, list[float]] = field(default_factory=dict)
    validation_objective_history: dict[str, list[float]] = field(default_factory=dict)
    train_metrics: dict[str, float] = field(default_factory=dict)
    validation_metrics: dict[str, float] = field(default_factory=dict)

    def by_round_of(self, booster: Booster) -> XGBoostTrainingSummary:
        """With each history starting at the booster's first round, though the fit began later."""
        train, validation = self.train_objective_history, self.validation_objective_history
        kept = len(next(iter(train.values()), []))
        scores = next(iter(validation.values()), [])
        if booster.best_score is not None and booster.best_score in scores:
            kept = scores.index(booster.best_score) + 1
        earlier = [math.nan] * (booster.rounds - kept)
        train, validation = ({n: earlier + v for n, v in h.items()} for h in (train, validation))
        last_train, last_validation = (
            {name: values[booster.rounds - 1] for name, values in histories.items() if values}
            for histories in (train, validation)
        )
        return XGBoostTrainingSummary(
            train,
            validation,
            {**self.train_metrics, **last_train},
            {**self.validation_metrics, **last_validation},
        )
