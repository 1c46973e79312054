"""The checks of a fit that need no row.

Those of the objective and the features run again once the rows have shown the number of classes
and the width, which the Params and the schema may leave open.
"""

import math
from typing import Any

from pyspark.sql import DataFrame

from sparkxgb.booster import OBJECTIVES, Link, Task
from sparkxgb.booster.metrics import check_fits, metric_named
from sparkxgb.data.inputs import InputColumns
from sparkxgb.data.names import FeatureInfo
from sparkxgb.engine import capabilities
from sparkxgb.engine.capabilities import Capabilities, Feature
from sparkxgb.params import conflicts
from sparkxgb.params.views import Learning
from sparkxgb.training.plan import FitPlan


def validate(dataset: DataFrame, plan: FitPlan, can: Capabilities) -> InputColumns:
    validate_params(plan, can)
    inputs, columns = plan.inputs, InputColumns(dataset, plan.inputs)
    features, initial = columns.features, inputs.xgb_model
    if inputs.enable_sparse_data_optim and not features.is_vector:
        raise features.columns[0].wrong_type("a vector, for enable_sparse_data_optim")
    stated = len(inputs.feature_names or inputs.feature_types or inputs.feature_weights or [])
    width = features.width or (initial.num_features if initial else stated)
    if width and not features.unsized:
        checked_constraints(plan.learning, FeatureInfo.of(features, inputs, width), can)
    return columns


def validate_params(plan: FitPlan, can: Capabilities) -> None:
    inputs, learning, objective = plan.inputs, plan.learning, plan.objective
    for message in (
        *conflicts.of_task(plan.task, objective, inputs, learning),
        *conflicts.of_booster(inputs, learning),
        *conflicts.of_rounds(objective, inputs, learning, plan.rounds),
    ):
        raise ValueError(message)
    for feature in _newer_features(plan):
        can.require(feature)
    for kind, levels in learning.levels.items():
        must_ascend = kind == "expectile" or can.sorts_quantiles
        if must_ascend and isinstance(levels, list) and levels != sorted(levels):
            raise ValueError(f"{kind}_alpha must ascend; got {levels}. Give {sorted(levels)}.")
    if plan.classes or (objective and not objective.startswith("multi:")):
        checked_objective(plan, max(plan.classes, 2), can)
    elif objective:
        _check_outputs(plan, objective, several=True, can=can)


def checked_objective(plan: FitPlan, classes: int, can: Capabilities) -> tuple[str, int]:
    """The objective, and the number of margins in a row."""
    learning, initial = plan.learning, plan.inputs.xgb_model
    objective = plan.objective or ("binary:logistic" if classes == 2 else "multi:softprob")
    levels = learning.levels.get(OBJECTIVES[objective].metric)
    outputs = len(levels) if isinstance(levels, list) else plan.inputs.targets
    if objective.startswith("multi:"):
        outputs = classes
    elif plan.task is Task.CLASSIFIER and classes > 2:
        raise ValueError(f"objective={objective!r} has two classes; got num_class={classes}.")
    _check_outputs(plan, objective, outputs > 1, can)
    if initial and initial.outputs != outputs:
        raise ValueError(
            f"xgb_model has {initial.outputs} outputs, and this fit would have {outputs}. "
            "Use the classes or quantiles that it was trained with."
        )
    given = learning.base_score
    values = given if isinstance(given, list) else [] if given is None else [given]
    if len(values) not in (0, 1, outputs):
        raise ValueError(f"base_score has {len(values)} values; give one, or {outputs}.")
    link = OBJECTIVES[objective].link
    low, high = {Link.LOGIT: (0, 1), Link.LOG: (0, math.inf)}.get(link, (-math.inf, math.inf))
    if not all(low < value < high for value in values):
        raise ValueError(
            f"base_score is a prediction, so with objective={objective!r} it must be above {low}"
            f"{f' and below {high}' if link is Link.LOGIT else ''}; got {given}."
        )
    return objective, outputs


def checked_constraints(
    learning: Learning, features: FeatureInfo, can: Capabilities
) -> dict[str, Any]:
    """The constraints as native XGBoost takes them, which is by index only."""
    if features.categorical:
        can.require(capabilities.TRAINING_CATEGORIES)
    found: dict[str, Any] = {}
    monotone, width = learning.monotone_constraints, features.width
    if isinstance(monotone, dict):
        by_index = {features.index_of(n, "monotone_constraints"): d for n, d in monotone.items()}
        monotone = [by_index.get(at, 0) for at in range(width)]
    if monotone is not None:
        if len(monotone) > width:
            raise ValueError(
                f"monotone_constraints has {len(monotone)} values for {width} features."
            )
        for at in features.categorical:
            if any(monotone[at : at + 1]):
                raise ValueError(
                    f"monotone_constraints constrains {features.name(at)!r}, whose categories have "
                    "no order. Give that feature as a number, or drop its constraint."
                )
        found["monotone_constraints"] = f"({','.join(map(str, monotone))})"
    if learning.interaction_constraints is not None:
        found["interaction_constraints"] = [
            [features.index_of(feature, "interaction_constraints") for feature in together]
            for together in learning.interaction_constraints
        ]
    return found


def _check_outputs(plan: FitPlan, objective: str, several: bool, can: Capabilities) -> None:
    for metric in plan.learning.metrics:
        check_fits(metric, objective, several)
    continues = plan.inputs.xgb_model or plan.rounds.saves_checkpoints
    if several and (continues or plan.inputs.base_margin_col):
        can.require(capabilities.SEVERAL_MARGINS)


def _newer_features(plan: FitPlan) -> list[Feature]:
    """What the plan uses that not every jar has."""
    learning, gpu = plan.learning, plan.inputs.uses_gpu
    listed = [learning.quantile_alpha, learning.monotone_constraints]
    is_plain = learning.is_additive and learning.interaction_constraints is None
    is_plain &= not any(isinstance(each, (list, dict)) for each in listed)
    by_gradient = learning.sampling_method == "gradient_based"
    has_vector_leaves = learning.multi_strategy == "multi_output_tree"
    used = {
        capabilities.GPU: gpu,
        capabilities.SEVERAL_TARGETS: plan.inputs.targets > 1,
        capabilities.SEVERAL_INTERCEPTS: isinstance(learning.base_score, list),
        capabilities.CPU_GRADIENT_SAMPLING: by_gradient and not gpu,
        capabilities.FULL_VECTOR_LEAVES: has_vector_leaves and not is_plain,
    }
    objectives = [plan.objective] if plan.objective else []
    return [
        *(Feature(OBJECTIVES[name].since, f"objective={name!r}") for name in objectives),
        *plan.newer_params,
        *(Feature(metric_named(name).since, f"eval_metric={name!r}") for name in learning.metrics),
        *(feature for feature, is_used in used.items() if is_used),
    ]
