"""What one fit is asked to do."""

from __future__ import annotations

from dataclasses import dataclass

from sparkxgb.booster import Booster, Task
from sparkxgb.booster.metrics import metric_named
from sparkxgb.engine.capabilities import Feature
from sparkxgb.params import XGBoostParams
from sparkxgb.params.base import options
from sparkxgb.params.groups import native_options
from sparkxgb.params.views import Evaluation, Inputs, Learning, Network, Rounds, view


@dataclass(frozen=True)
class FitPlan:
    uid: str
    task: Task
    # Empty where the labels decide.
    objective: str
    inputs: Inputs
    learning: Learning
    rounds: Rounds
    network: Network
    evaluation: Evaluation
    # The Params in use that only later jars have.
    newer_params: list[Feature]
    is_in_grid: bool = False

    @staticmethod
    def of(params: XGBoostParams, task: Task, initial: Booster | None) -> FitPlan:
        """`initial` is the booster that xgb_model names."""
        value = params.getOrDefault
        given = {o.name: value(o.name) for o in native_options() if value(o.name) is not None}
        learning = view(Learning, params, given=given)
        compares_rows = any(metric_named(name).compares_rows for name in learning.metrics[-1:])
        default = {Task.RANKER: "rank:ndcg", Task.REGRESSOR: "reg:squarederror"}.get(task, "")
        objective = learning.objective or (initial.objective_name if initial else default)
        inherited = None if params.isSet(params.missing) or not initial else initial.missing
        inputs = view(
            Inputs,
            params,
            xgb_model=initial,
            missing=value("missing") if inherited is None else inherited,
            uses_gpu=value("device") != "cpu" or learning.tree_method == "gpu_hist",
            classifies=task is Task.CLASSIFIER,
            needs_one_worker=objective == "survival:cox" or learning.booster == "gblinear",
            needs_random_rows=compares_rows and not value("qid_col"),
        )
        newer = [
            Feature(o.since, o.name)
            for o in options(XGBoostParams)
            if o.since and value(o.name) not in (o.default, o.native_default)
        ]
        rounds, network = view(Rounds, params), view(Network, params)
        evaluation = view(Evaluation, params, prediction_col=None)
        return FitPlan(
            params.uid, task, objective, inputs, learning, rounds, network, evaluation, newer
        )

    @property
    def classes(self) -> int:
        """0 where the labels decide."""
        initial = self.inputs.xgb_model
        return self.learning.num_class or (max(initial.outputs, 2) if initial else 0)
