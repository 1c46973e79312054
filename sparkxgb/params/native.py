"""The parameters that go to XGBoost as they are. One that is unset is not sent."""

from functools import partial
from typing import Any

from sparkxgb.booster.objectives import OBJECTIVES, RENAMED
from sparkxgb.booster.soundness import MAX_OUTPUTS
from sparkxgb.params import kinds
from sparkxgb.params.kinds import FLAG, FRACTION, SHARE, choice, either, integer, number
from sparkxgb.params.option import Option

_tree = partial(Option, needs={"booster": ("gbtree", "dart")})
_dart = partial(Option, needs={"booster": ("dart",)})
_linear = partial(Option, needs={"booster": ("gblinear",)})
_aft = partial(Option, needs={"objective": ("survival:aft",)})
_rank = partial(
    Option, needs={"objective": ("rank:ndcg", "rank:pairwise", "rank:map")}, since=(2, 0)
)
_ONE_OUTPUT = tuple(name for name in OBJECTIVES if not name.startswith(("multi:", "rank:")))
# By objective or booster, where a default is not the declared one.
OWN_DEFAULTS: dict[str, dict[str, Any]] = {
    "gbtree": {"tree_method": "hist"},
    "gblinear": {"learning_rate": 0.5, "reg_lambda": 0.0, "updater": "shotgun"},
    "count:poisson": {"max_delta_step": 0.7},
}


class NativeGroup:
    """Marks a group whose parameters are XGBoost's own."""


class TaskParams(NativeGroup):
    """Learning task"""

    objective = Option(
        choice(*OBJECTIVES, renamed=RENAMED),
        "The loss to minimise. Unset, it is `binary:logistic` or `multi:softprob` by the labels, "
        "`reg:squarederror`, or `rank:ndcg` for the ranker.",
    )
    booster = Option(
        choice("gbtree", "dart", "gblinear"), "The kind of model.", native_default="gbtree"
    )
    learning_rate = Option(
        number(0), "Shrinks each round's step.", native_default=0.3, also=("eta",)
    )
    reg_lambda = Option(
        number(0), "L2 penalty on weights.", native_default=1.0, also=("lambda_", "lambda")
    )
    reg_alpha = Option(number(0), "L1 penalty on weights.", native_default=0.0, also=("alpha",))
    base_score = Option(
        either(number(), kinds.list_of(number(), "one for each output")),
        "The prediction that boosting starts from. Unset, it is estimated from the labels.",
    )
    eval_metric = Option(
        either(kinds.TEXT, kinds.NAMES),
        "The metric to record, such as `auc`, `error@0.7` or `ndcg@5`. Of a list, the last is "
        "recorded by round and decides early stopping, and the others get their final value.",
    )
    disable_default_eval_metric = Option(
        FLAG, "Record no metric unless `eval_metric` names one.", native_default=False
    )
    num_class = Option(
        integer(1, MAX_OUTPUTS),
        "How many classes there are, where the labels may not show them all.",
    )
    random_state = Option(
        integer(high=2**63 - 1), "Seeds row and column sampling.", native_default=0, also=("seed",)
    )
    seed_per_iteration = Option(FLAG, "Reseed at every round.", native_default=False)
    scale_pos_weight = Option(
        number(0),
        "Weighs positive rows against negative ones.",
        native_default=1.0,
        needs={"objective": _ONE_OUTPUT},
    )
    verbosity = Option(integer(0, 3), "How much XGBoost logs on the workers.", native_default=1)
    validate_parameters = Option(FLAG, "Have XGBoost warn, on the workers, of unused parameters.")


class TreeParams(NativeGroup):
    """Trees"""

    max_depth = _tree(integer(0), "Deepest a tree may grow; 0 is no limit.", native_default=6)
    max_leaves = _tree(integer(0), "Most leaves a tree may have; 0 is no limit.", native_default=0)
    max_bin = _tree(
        integer(2), "Most histogram bins for a feature.", native_default=256, also=("max_bins",)
    )
    gamma = _tree(
        number(0), "Least gain that earns a split.", native_default=0.0, also=("min_split_loss",)
    )
    min_child_weight = _tree(number(0), "Least sum of hessians in a child.", native_default=1.0)
    max_delta_step = _tree(number(0), "Caps a leaf's value; 0 is no cap.", native_default=0.0)
    subsample = _tree(SHARE, "Share of the rows that each tree sees.", native_default=1.0)
    sampling_method = _tree(
        choice("uniform", "gradient_based"), "How `subsample` picks rows.", native_default="uniform"
    )
    colsample_bytree = _tree(SHARE, "Share of the features for each tree.", native_default=1.0)
    colsample_bylevel = _tree(
        SHARE, "Share of a tree's features for each level.", native_default=1.0
    )
    colsample_bynode = _tree(
        SHARE, "Share of a level's features for each split.", native_default=1.0
    )
    grow_policy = _tree(
        choice("depthwise", "lossguide"),
        "Split the shallowest node first, or the best.",
        native_default="depthwise",
    )
    num_parallel_tree = _tree(integer(1), "Trees in each round, for a forest.", native_default=1)
    max_cat_to_onehot = _tree(
        integer(1), "With fewer categories than this, a split singles out one.", native_default=4
    )
    max_cat_threshold = _tree(
        integer(1), "Most categories on one side of a split.", native_default=64
    )


class GrowthParams(NativeGroup):
    """Tree construction"""

    tree_method = _tree(
        choice("auto", "hist", "approx", "exact", "gpu_hist"),
        'How splits are found. `gpu_hist` means `hist` with `device="cuda"`. '
        "XGBoost cannot run `exact` on Spark.",
        native_default="auto",
    )
    monotone_constraints = _tree(
        kinds.MONOTONE, "Makes the prediction rise (1) or fall (-1) with a feature."
    )
    interaction_constraints = _tree(
        kinds.INTERACTIONS, "The sets of features that may share a branch."
    )
    multi_strategy = _tree(
        choice("one_output_per_tree", "multi_output_tree"),
        "Whether the outputs share their splits. The model stores one tree an output either way.",
        native_default="one_output_per_tree",
        since=(2, 0),
    )
    max_cached_hist_node = _tree(
        integer(1), "Most histograms held in memory at once.", since=(2, 0)
    )
    updater = Option(
        kinds.TEXT,
        "XGBoost's updaters, separated by commas; for gblinear, `shotgun` or `coord_descent`.",
    )
    refresh_leaf = _tree(FLAG, "Let the `refresh` updater change leaves too.", native_default=True)


class DartParams(NativeGroup):
    """Dart"""

    rate_drop = _dart(FRACTION, "Share of the trees dropped in each round.", native_default=0.0)
    skip_drop = _dart(FRACTION, "Chance that a round drops nothing.", native_default=0.0)
    one_drop = _dart(FLAG, "Drop at least one tree.", native_default=False)
    sample_type = _dart(
        choice("uniform", "weighted"), "How dropped trees are picked.", native_default="uniform"
    )
    normalize_type = _dart(
        choice("tree", "forest"), "How new trees are weighed.", native_default="tree"
    )


class LinearParams(NativeGroup):
    """Linear booster"""

    feature_selector = _linear(
        choice("cyclic", "shuffle", "random", "greedy", "thrifty"),
        "The order in which weights are updated.",
        native_default="cyclic",
    )
    top_k = _linear(
        integer(0), "Features that `greedy` and `thrifty` take; 0 is all.", native_default=0
    )


class ObjectiveParams(NativeGroup):
    """Single objectives"""

    quantile_alpha = Option(
        kinds.LEVELS,
        "The quantile to predict. Several give a vector.",
        needs={"objective": ("reg:quantileerror",)},
        since=(2, 0),
    )
    expectile_alpha = Option(
        kinds.LEVELS,
        "The expectile to predict. Several give a vector.",
        needs={"objective": ("reg:expectileerror",)},
        since=(3, 3),
    )
    tweedie_variance_power = Option(
        number(1, 2),
        "Near 1 is like Poisson, near 2 like gamma.",
        native_default=1.5,
        needs={"objective": ("reg:tweedie",)},
    )
    huber_slope = Option(
        number(0, above=True),
        "Where the loss turns from square to linear.",
        native_default=1.0,
        needs={"objective": ("reg:pseudohubererror",)},
    )
    aft_loss_distribution = _aft(
        choice("normal", "logistic", "extreme"), "The noise on log time.", native_default="normal"
    )
    aft_loss_distribution_scale = _aft(
        number(0, above=True), "The scale of that noise.", native_default=1.0
    )
    lambdarank_pair_method = _rank(
        choice("topk", "mean"), "How pairs are formed in a group.", native_default="topk"
    )
    lambdarank_num_pair_per_sample = _rank(
        integer(1), "The top k for `topk`; pairs for each row for `mean`."
    )
    lambdarank_normalization = _rank(
        FLAG, "Scale leaves by the group's gradient.", native_default=True, since=(2, 1)
    )
    lambdarank_score_normalization = _rank(
        FLAG, "Scale a pair by its difference in score.", native_default=True, since=(3, 0)
    )
    lambdarank_unbiased = _rank(FLAG, "Correct click data for position.", native_default=False)
    lambdarank_bias_norm = _rank(
        number(0), "The norm that regularises that correction.", native_default=1.0
    )
    ndcg_exp_gain = _rank(FLAG, "Gain is 2^label - 1, not the label.", native_default=True)
