"""The Params that cannot go together in a fit. Each function yields the messages that apply."""

import math
from collections.abc import Iterator

from sparkxgb.booster import OBJECTIVES, Task
from sparkxgb.params.views import Inputs, Learning, Rounds

_GROWERS = ("grow_quantile_histmaker", "grow_histmaker", "grow_gpu_hist", "grow_gpu_approx")
_FINISHERS = ("prune", "refresh", "sync")
_LINEAR_UPDATERS = ("shotgun", "coord_descent")


def of_task(task: Task, objective: str, inputs: Inputs, learning: Learning) -> Iterator[str]:
    ranks, aft = objective.startswith("rank:"), objective == "survival:aft"
    fits = {
        Task.CLASSIFIER: not objective or OBJECTIVES[objective].classifies,
        Task.REGRESSOR: not objective.startswith("multi:"),
        Task.RANKER: ranks,
    }
    if not fits[task]:
        advice = "XGBoostClassifier" if task is Task.REGRESSOR else "XGBoostRegressor"
        yield f"objective={objective!r} is not for a {task.value}. Use {advice}."
    if task is Task.CLASSIFIER and inputs.qid_col:
        yield "A classifier takes no qid_col. Use XGBoostRanker."
    if inputs.qid_col and not ranks:
        yield (
            f"qid_col, or group_col, is for ranking, and the objective is {objective!r}. Unset it, "
            "or set objective='rank:ndcg' to rank the rows of each group."
        )
    if ranks and not inputs.qid_col:
        yield "Ranking needs qid_col: the column that says which query a row belongs to."
    if task is not Task.CLASSIFIER and (learning.num_class or 1) > 1:
        yield f"A {task.value} takes no num_class. Use XGBoostClassifier."
    if objective == "survival:cox" and (learning.eval_metric or inputs.validation_indicator_col):
        yield "survival:cox has no metric on Spark. Unset eval_metric and validation_indicator_col."
    if inputs.needs_one_worker and (inputs.num_workers or 1) > 1:
        yield (
            f"{objective if objective == 'survival:cox' else 'gblinear'} gives a wrong model on "
            f"several workers; got num_workers={inputs.num_workers}. Set num_workers=1."
        )
    has_one_label = ranks or objective.startswith(("survival:", "reg:quantile", "reg:expectile"))
    if inputs.targets > 1 and (task is not Task.REGRESSOR or has_one_label):
        yield "A list in label_col needs XGBoostRegressor, and no ranking, survival or quantiles."
    if aft != bool(inputs.label_lower_bound_col) or aft != bool(inputs.label_upper_bound_col):
        yield (
            "objective='survival:aft', label_lower_bound_col and label_upper_bound_col go "
            "together. Set all three, or none."
        )
    for kind, levels in learning.levels.items():
        if levels is None and objective == f"reg:{kind}error":
            yield f"objective={objective!r} needs {kind}_alpha, such as 0.5."
        if levels is None and kind in learning.metrics:
            yield f"eval_metric={kind!r} needs {kind}_alpha."


def of_booster(inputs: Inputs, learning: Learning) -> Iterator[str]:
    booster, updater = learning.booster or "gbtree", learning.updater
    if learning.tree_method == "exact":
        yield "tree_method='exact' is not supported for distributed training. Use 'hist'."
    if learning.multi_strategy == "multi_output_tree" and learning.tree_method == "approx":
        yield "multi_strategy='multi_output_tree' needs tree_method='hist'."
    first, *others = (updater or "").split(",")
    grows_trees = first in _GROWERS and set(others) <= set(_FINISHERS)
    if updater and not (updater in _LINEAR_UPDATERS if booster == "gblinear" else grows_trees):
        yield (
            f"updater={updater!r} does not fit booster={booster!r}. Trees take one of {_GROWERS}, "
            f"then any of {_FINISHERS}; gblinear takes one of {_LINEAR_UPDATERS}."
        )
    selects = learning.feature_selector not in (None, "cyclic", "shuffle")
    if booster == "gblinear" and selects and updater != "coord_descent":
        yield f"feature_selector={learning.feature_selector!r} needs updater='coord_descent'."
    if booster == "gblinear" and inputs.uses_gpu:
        yield "booster='gblinear' does not train on a GPU. Set device='cpu'."
    if inputs.enable_sparse_data_optim and inputs.missing != 0:
        yield f"enable_sparse_data_optim needs missing=0.0; got missing={inputs.missing}."


def of_rounds(objective: str, inputs: Inputs, learning: Learning, rounds: Rounds) -> Iterator[str]:
    old, missing = inputs.xgb_model, inputs.missing
    if rounds.early_stopping_rounds and not inputs.validation_indicator_col:
        yield (
            "early_stopping_rounds needs validation_indicator_col: a boolean column that marks "
            "the rows to validate on."
        )
    has_metric = learning.eval_metric or not learning.disable_default_eval_metric
    if rounds.early_stopping_rounds and not has_metric:
        yield "early_stopping_rounds needs a metric. Set eval_metric."
    if bool(rounds.checkpoint_path) != rounds.saves_checkpoints:
        yield "checkpoint_path and a checkpoint_interval of 1 or more go together. Set both."
    if (old or rounds.saves_checkpoints) and not learning.is_additive:
        yield (
            "xgb_model and checkpoints need booster='gbtree' with no dropout: dart and gblinear "
            "change their earlier rounds, which the jar cannot take up again."
        )
    if old and old.is_linear:
        yield "xgb_model is a gblinear model; only trees can be continued."
    if old and OBJECTIVES[objective].link is not old.objective.link:
        yield (
            f"xgb_model was trained with objective={old.objective_name!r}, whose margins mean "
            f"something else than those of {objective!r}. Unset objective."
        )
    trained = old.missing if old else None
    if trained not in (None, missing) and not (math.isnan(missing) and math.isnan(trained or 0)):
        yield f"xgb_model was trained with missing={trained}; got missing={missing}. Unset it."
