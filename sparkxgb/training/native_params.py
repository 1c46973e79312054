"""Turns a plan and what the rows hold into the parameters that native XGBoost is sent."""

from __future__ import annotations

import json
import logging
from dataclasses import dataclass
from typing import Any

from sparkxgb.booster import OBJECTIVES, Task
from sparkxgb.booster.metrics import metric_named
from sparkxgb.engine.capabilities import Capabilities
from sparkxgb.params.groups import native_options
from sparkxgb.params.views import Learning
from sparkxgb.training import labels
from sparkxgb.training.plan import FitPlan
from sparkxgb.training.prepare import PreparedRows
from sparkxgb.training.validate import checked_constraints, checked_objective

_log = logging.getLogger("sparkxgb")


@dataclass(frozen=True)
class NativeParams:
    as_text: dict[str, str]
    outputs: int
    metric: str | None
    maximize: bool


def native_params(plan: FitPlan, prepared: PreparedRows, can: Capabilities) -> NativeParams:
    learning, stats = plan.learning, prepared.stats
    classes = labels.count_classes(plan, prepared) if plan.task is Task.CLASSIFIER else 0
    objective, outputs = checked_objective(plan, classes, can)
    metric = _metric(learning, objective)
    labels.check_labels(prepared, objective, metric)
    labels.check_margins(prepared, outputs)
    if can.checks_relevance:
        labels.check_relevance(plan, prepared, objective, metric)
    _warn_of_unused(learning, objective, can)

    params: dict[str, Any] = {**learning.given, "objective": objective, "num_class": outputs}
    if not objective.startswith("multi:"):
        del params["num_class"]
    is_binary = OBJECTIVES[objective].classifies and outputs == 1
    if (is_binary and stats.one_class) or (objective == "reg:tweedie" and not stats.most_label):
        # XGBoost would estimate an intercept whose margin is infinite.
        params.setdefault("base_score", 0.5)
    if learning.tree_method in (None, "auto", "gpu_hist") and learning.booster != "gblinear":
        # Jar 1.7 would choose `approx`.
        params["tree_method"] = "hist"
    if plan.inputs.uses_gpu:
        # Without this, XGBoost falls back to the CPU with only a warning.
        params["fail_on_invalid_gpu_id"] = True
    params.update(checked_constraints(learning, prepared.features, can))
    params.update({"eval_metric": metric} if metric else {"disable_default_eval_metric": True})
    maximize = plan.rounds.maximize_evaluation_metrics
    if maximize is None:
        maximize = bool(metric and metric_named(metric).maximize)
    params["maximize_evaluation_metrics"] = maximize
    as_text = {k: v if isinstance(v, str) else json.dumps(v) for k, v in params.items()}
    return NativeParams(as_text, outputs, metric, maximize)


def _metric(learning: Learning, objective: str) -> str | None:
    if learning.metrics:
        return learning.metrics[-1]
    # XGBoost refuses to compute Cox's likelihood under a tracker.
    if learning.disable_default_eval_metric or objective == "survival:cox":
        return None
    metric = OBJECTIVES[objective].metric
    if objective == "reg:tweedie":
        # Tweedie's formula divides by 0 at both ends, where it becomes these distributions.
        power = learning.tweedie_variance_power or 1.5
        return {1.0: "poisson-nloglik", 2.0: "gamma-nloglik"}.get(power, f"{metric}@{power:g}")
    if objective.startswith("rank:") and learning.lambdarank_pair_method != "mean":
        return f"{metric}@{learning.lambdarank_num_pair_per_sample or 32}"
    return metric


def _warn_of_unused(learning: Learning, objective: str, can: Capabilities) -> None:
    chosen = {"objective": {objective}, "booster": {learning.booster or "gbtree"}}
    if "gbtree" in chosen["booster"] and can.drops_out_in_gbtree:
        chosen["booster"].add("dart")
    for option in native_options():
        is_changed = learning.given.get(option.name, option.native_default) != option.native_default
        for key, values in option.needs.items():
            if is_changed and chosen[key].isdisjoint(values):
                message = "%s has no effect: it needs %s to be one of %s."
                _log.warning(message, option.name, key, values)
