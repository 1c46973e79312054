"""Each of XGBoost's parameters reaches the booster in the JVM."""

import logging

import numpy as np
import pytest
from samples import COLUMNS, close, outputs, train

from sparkxgb import XGBoostRegressor
from sparkxgb.params import kinds
from sparkxgb.params.groups import native_options

OPTIONS = {option.name: option for option in native_options()}
DART = {"booster": "dart", "rate_drop": 0.5}
LINEAR = {"booster": "gblinear", "updater": "coord_descent"}
RANK, AFT = {"objective": "rank:ndcg"}, {"objective": "survival:aft"}
QUANTILE = {"objective": "reg:quantileerror", "quantile_alpha": 0.5}
# By parameter: a value, and the settings under which it changes the model.
CHANGES = {
    "objective": ("count:poisson", {}),
    "booster": ("gblinear", {}),
    "learning_rate": (0.5, {}),
    "reg_lambda": (9, {}),
    "reg_alpha": (3, {}),
    "base_score": (7.5, {}),
    "random_state": (3, {"subsample": 0.5}),
    "seed_per_iteration": (True, {"subsample": 0.5}),
    "scale_pos_weight": (4, {}),
    "max_depth": (2, {}),
    "max_leaves": (3, {}),
    "max_bin": (4, {}),
    "gamma": (5, {}),
    "min_child_weight": (30, {}),
    "max_delta_step": (0.1, {}),
    "subsample": (0.5, {}),
    "sampling_method": ("gradient_based", {"subsample": 0.5}),
    "colsample_bytree": (0.4, {}),
    "colsample_bylevel": (0.4, {}),
    "colsample_bynode": (0.4, {}),
    "grow_policy": ("lossguide", {"max_leaves": 6}),
    "num_parallel_tree": (2, {"subsample": 0.5}),
    "max_cat_to_onehot": (99, {}),
    "max_cat_threshold": (2, {}),
    "tree_method": ("approx", {"max_bin": 8, "objective": "count:poisson"}),
    "monotone_constraints": ("(-1,0,0,0,0)", {}),
    "interaction_constraints": ("[[0,1],[2,3,4]]", {}),
    "multi_strategy": ("multi_output_tree", {**QUANTILE, "quantile_alpha": "[0.2,0.8]"}),
    "updater": ("grow_histmaker", {"max_bin": 8, "objective": "count:poisson"}),
    "rate_drop": (0.9, DART),
    "skip_drop": (1, DART),
    "one_drop": (True, {**DART, "rate_drop": 0.01}),
    "normalize_type": ("forest", {**DART, "rate_drop": 0.9}),
    "feature_selector": ("greedy", LINEAR),
    "top_k": (1, {**LINEAR, "feature_selector": "greedy"}),
    "quantile_alpha": (0.8, QUANTILE),
    "expectile_alpha": (0.8, {"objective": "reg:expectileerror", "expectile_alpha": 0.5}),
    "tweedie_variance_power": (1.1, {"objective": "reg:tweedie"}),
    "huber_slope": (5, {"objective": "reg:pseudohubererror"}),
    "aft_loss_distribution": ("logistic", AFT),
    "aft_loss_distribution_scale": (3, AFT),
    "lambdarank_pair_method": ("mean", RANK),
    "lambdarank_num_pair_per_sample": (2, RANK),
    "lambdarank_normalization": (False, RANK),
    "lambdarank_score_normalization": (False, RANK),
    "lambdarank_unbiased": (True, RANK),
    "lambdarank_bias_norm": (5, {**RANK, "lambdarank_unbiased": True}),
    "ndcg_exp_gain": (False, RANK),
}
# These leave the model as it is. XGBoost shows that it has read one by refusing a bad value.
SILENT = {
    "verbosity": {},
    "validate_parameters": {},
    "max_cached_hist_node": {},
    "disable_default_eval_metric": {"eval_metric": "mae"},
    "refresh_leaf": {},
    # It matters only once the trees have unlike weights, after many rounds.
    "sample_type": DART,
}


def test_no_parameter_is_left_out():
    # Other tests compare the metric's history, and the classes' scores, with native XGBoost's.
    assert OPTIONS.keys() == {*CHANGES, *SILENT, "eval_metric", "num_class"}


@pytest.mark.parametrize("name", CHANGES)
def test_a_parameter_changes_the_model_as_in_native_xgboost(sample, native, needs, name):
    late = {"sampling_method": (3, 2), "multi_strategy": (3, 4)}
    needs(*late.get(name, max(OPTIONS[name].since, (3, 0))))
    value, context = CHANGES[name]
    y = sample.y
    columns, x = {"features_col": COLUMNS, "label_col": "multi"}, sample.x
    fields = {"weight": np.ones(len(x))}
    if context.get("objective") == "rank:ndcg":
        columns["qid_col"], fields = "query", {"qid": y["query"]}
    if context == AFT:
        columns.update(label_lower_bound_col="positive", label_upper_bound_col="positive")
        fields.update(label_lower_bound=y["positive"], label_upper_bound=y["positive"])
    if name.startswith("max_cat"):
        columns.update(features_col=["query"], feature_types=["c"])
        x, fields = y["query"][:, None], {"feature_types": ["c"], "enable_categorical": True}
        context = {"max_depth": 2}
    params, matrix = {**context, name: value}, native.DMatrix(x, y["multi"], **fields)
    model = XGBoostRegressor(n_estimators=4, nthread=1, **columns, **params).fit(sample.df)
    expected, without = (train(native, p, matrix, 4).predict(matrix) for p in (params, context))
    assert np.abs(expected - without).max() > 1e-3
    close(outputs(model.transform(sample.df), "prediction"), expected)


@pytest.mark.parametrize("name", SILENT)
def test_xgboost_reads_a_parameter_that_changes_no_model(sample, needs, monkeypatch, name):
    needs(3, 0)
    monkeypatch.setattr(OPTIONS[name], "kind", kinds.TEXT)
    estimator = XGBoostRegressor(features_col="dense", label_col="real", **SILENT[name])
    estimator.setParams(**{name: "neither"})
    with pytest.raises(RuntimeError, match=r"(?s)XGBoost failed: Invalid.*neither"):
        estimator.fit(sample.df)


def test_an_unset_parameter_is_not_sent_and_an_idle_one_is_named(sample, stages, caplog):
    estimator = XGBoostRegressor(features_col="dense", label_col="real", n_estimators=1)
    with caplog.at_level(logging.WARNING, "sparkxgb"):
        estimator.setHuberSlope(2).fit(sample.df)
    always = {"objective", "eval_metric", "maximize_evaluation_metrics", "tree_method"}
    assert stages[0].params.keys() - always == {"huber_slope", "nthread", "verbose_eval"}
    assert "huber_slope has no effect" in caplog.text
