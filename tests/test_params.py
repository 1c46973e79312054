"""Parameters, with no session except to see that each one reaches the booster."""

import copy
import inspect
import json
import logging
import pickle
import subprocess
import sys

import numpy as np
import pytest
from pyspark.ml.wrapper import JavaEstimator, JavaModel
from samples import ROOT, run_python

import sparkxgb
from sparkxgb import XGBoostClassifier, XGBoostRanker, XGBoostRegressor
from sparkxgb._jvm.jar3 import Jar3
from sparkxgb.params.groups import options
from sparkxgb.params.native import NativeParams

ESTIMATORS = [XGBoostClassifier, XGBoostRegressor, XGBoostRanker]
NATIVE = [o for o in options(XGBoostRegressor) if issubclass(o.group, NativeParams)]


@pytest.mark.parametrize("cls", ESTIMATORS)
def test_classes_are_java_wrappers_under_both_names(cls):
    assert issubclass(cls, JavaEstimator)
    assert issubclass(cls._model_class, JavaModel)
    theirs = cls.__name__.replace("XGBoost", "SparkXGB")
    assert getattr(sparkxgb, theirs) is cls
    assert getattr(sparkxgb, f"{theirs}Model") is cls._model_class


@pytest.mark.parametrize("cls", ESTIMATORS)
@pytest.mark.parametrize(
    ("name", "spelling", "value"),
    [
        ("max_depth", "maxDepth", 3),
        ("featuresCol", "features_col", "x"),
        ("featuresCol", "featuresCols", ["x", "y"]),
        ("n_estimators", "numRound", 7),
        ("n_estimators", "num_boost_round", 7),
        ("learning_rate", "eta", 0.5),
        ("reg_lambda", "lambda_", 2.0),
        ("reg_alpha", "alpha", 2.0),
        ("gamma", "minSplitLoss", 2.0),
        ("random_state", "seed", 2**40),
        ("max_bin", "maxBins", 16),
        ("early_stopping_rounds", "numEarlyStoppingRounds", 3),
        ("qid_col", "groupCol", "q"),
        ("validationIndicatorCol", "validation_indicator_col", "v"),
    ],
)
def test_a_spelling_is_a_keyword_an_attribute_a_getter_and_a_setter(cls, name, spelling, value):
    estimator = cls(**{spelling: value})
    assert getattr(estimator, spelling) is getattr(estimator, name)
    assert estimator.getOrDefault(name) == value
    bare = spelling.rstrip("_")
    suffix = f"_{bare}" if "_" in bare else bare[0].upper() + bare[1:]
    other = getattr(cls(), f"set{suffix}")(value)
    assert getattr(other, f"get{suffix}")() == value
    assert [param.name for param in other.params].count(name) == 1


@pytest.mark.parametrize(
    ("params", "error", "message"),
    [
        ({"max_depth": -1}, ValueError, "max_depth must be an integer >= 0; got -1."),
        ({"maxDepth": 2.5}, ValueError, "max_depth must be an integer >= 0; got 2.5."),
        ({"max_depth": "3"}, TypeError, "max_depth must be an integer >= 0; got '3'."),
        ({"subsample": 0}, ValueError, "subsample must be a number > 0 and <= 1; got 0."),
        ({"eta": float("nan")}, ValueError, "learning_rate must be a number >= 0; got nan."),
        ({"max_dept": 3}, ValueError, "has no parameter 'max_dept'. Did you mean 'max_depth'?"),
        ({"maxDepth": 3, "max_depth": 3}, ValueError, "maxDepth and max_depth are one parameter"),
        ({"use_gpu": True, "device": "cpu"}, ValueError, "use_gpu and device are one parameter"),
        ({"monotone_constraints": "(1,2)"}, ValueError, "-1, 0 or 1 for each feature"),
        ({"thresholds": [0, 0]}, ValueError, "at most one of them 0"),
        ({"objective": len}, ValueError, "objective must be one of 'reg:squarederror'"),
        ({"callbacks": [print]}, ValueError, "Use early_stopping_rounds"),
        ({"use_external_storage": True}, ValueError, "raise num_workers"),
        ({"trainTestRatio": 0.8}, ValueError, "validation_indicator_col"),
    ],
)
def test_a_bad_parameter_is_refused_with_its_rule(params, error, message):
    with pytest.raises(error) as raised:
        XGBoostClassifier(**params)
    assert message in str(raised.value)


def test_setters_and_grids_share_the_checks_and_none_unsets():
    estimator = XGBoostRegressor(max_depth=np.int64(4), n_estimators=9.0, weight_col=None)
    for change in (
        lambda: estimator.setMaxDepth(-1),
        lambda: estimator.set(estimator.maxDepth, -1),
        lambda: estimator.copy({estimator.maxDepth: -1}),
        lambda: estimator.setParams(n_estimators=1, max_depth=-1),
    ):
        with pytest.raises(ValueError, match="max_depth must be"):
            change()
    assert json.dumps([estimator.getMaxDepth(), estimator.getNumRound()]) == "[4, 9]"
    assert not estimator.isSet("weightCol")
    assert not estimator.setMaxDepth(None).isSet("max_depth")
    assert estimator.getMaxDepth() == 6


def test_copies_are_independent():
    estimator = XGBoostClassifier(max_depth=4)
    for twin in (estimator.copy(), copy.deepcopy(estimator), pickle.loads(pickle.dumps(estimator))):
        assert (twin.uid, twin.getMaxDepth()) == (estimator.uid, 4)
        twin.clear(twin.max_depth)
        assert (twin.getMaxDepth(), estimator.getMaxDepth()) == (6, 4)


def test_keywords_of_peers_are_translated():
    from xgboost.collective import Config

    estimator = XGBoostRegressor(
        use_gpu=True,
        treeLimit=5,
        timeoutRequestWorkers=9000,
        silent=1,
        coll_cfg=Config(tracker_port=9),
        sketchEps=0.03,
    )
    assert {param.name: value for param, value in estimator._paramMap.items()} == {
        "device": "cuda",
        "iteration_range": [0, 5],
        "executor_timeout": 9.0,
        "verbose": False,
        "tracker_port": 9,
    }


def test_help_lists_every_parameter():
    for option in options(XGBoostClassifier):
        assert option.name in inspect.signature(XGBoostClassifier).parameters
        assert option.doc in XGBoostClassifier.__doc__
    assert "Deepest a tree may grow" in XGBoostClassifier.setMaxDepth.__doc__


def test_the_stub_and_the_docs_table_are_current():
    subprocess.run([sys.executable, "-m", "scripts.generate", "--check"], cwd=ROOT, check=True)


def test_importing_and_building_starts_nothing():
    program = """
        import json, sys, pyspark
        from sparkxgb.xgboost import XGBoostClassifier
        XGBoostClassifier(maxDepth=2).copy()
        print(json.dumps([pyspark.SparkContext._gateway, "xgboost" in sys.modules]))
    """
    assert run_python(program) == [None, False]


def configuration(booster):
    """Every setting in a booster's configuration, by name."""
    found = {}

    def note(members):
        found.update({name: value for name, value in members.items() if isinstance(value, str)})

    json.loads(booster.save_config(), object_hook=note)
    return found


# Settings that make native XGBoost read a parameter; and values other than the defaults.
CONTEXTS = {
    "dart": {"booster": "dart"},
    "gblinear": {"booster": "gblinear", "updater": "coord_descent"},
    "reg:quantileerror": {"objective": "reg:quantileerror", "quantile_alpha": 0.5},
    "reg:expectileerror": {"objective": "reg:expectileerror", "expectile_alpha": 0.5},
}
VALUES = {
    "objective": "reg:logistic",
    "booster": "gblinear",
    "base_score": 0.25,
    "eval_metric": "error@0.7",
    "num_class": 1,
    "sampling_method": "gradient_based",
    "grow_policy": "lossguide",
    "tree_method": "approx",
    "monotone_constraints": "(1,0,-1)",
    "interaction_constraints": "[[0, 1], [2]]",
    "updater": "grow_histmaker",
    "multi_strategy": "multi_output_tree",
    "sample_type": "weighted",
    "normalize_type": "forest",
    "feature_selector": "greedy",
    "tweedie_variance_power": 1.25,
    "aft_loss_distribution": "extreme",
    "lambdarank_pair_method": "mean",
    "verbosity": 0,
}


def context(option):
    for key, values in option.needs.items():
        return CONTEXTS.get(values[0], {key: values[0]})
    return {}


def same(text, value):
    if isinstance(value, str):
        return text.replace(" ", "") == value.replace(" ", "")
    return float(text.strip("[]")) == pytest.approx(float(value))


def configured(native, sample, params):
    matrix = sample.matrix(native, "binary")
    matrix.set_info(label_lower_bound=sample.y["positive"], label_upper_bound=sample.y["positive"])
    booster = native.Booster(params, [matrix])
    return {**configuration(booster), "verbosity": str(native.get_config()["verbosity"])}


@pytest.mark.parametrize(
    "option", [o for o in NATIVE if o.native_default is not None], ids=lambda o: o.name
)
def test_the_documented_default_is_the_native_one(sample, native, needs, option):
    needs(3, 0)
    settings = configured(native, sample, context(option))
    assert same(settings[option.name], option.native_default)


def test_every_native_parameter_reaches_the_booster(sample, native, jar, needs, monkeypatch):
    """A saved booster keeps few settings, so this reads them off what the jar trains with."""
    needs(3, 0)
    jobs, train_on = [], Jar3.train_on
    monkeypatch.setattr(
        Jar3, "train_on", lambda self, w, job: jobs.append(job) or train_on(self, w, job)
    )
    other = {"int": 3, "float": 0.5}
    together = {}
    for option in NATIVE:
        if jar >= option.since and option.name != "num_class":
            value = VALUES.get(
                option.name, other.get(option.annotation.split(" ")[0], not option.native_default)
            )
            alone = option.name in (
                "objective",
                "booster",
                "updater",
                "multi_strategy",
                "tree_method",
                "sampling_method",
            )
            key = option.name if alone else json.dumps(context(option))
            together.setdefault(key, dict(context(option)))[option.name] = value
    for params in together.values():
        if "sampling_method" in params and jar < (3, 2):
            continue  # On the CPU from 3.2.
        columns = {"features_col": "dense", "label_col": "binary", "n_estimators": 1}
        if params.get("objective", "").startswith("rank:"):
            columns["qid_col"] = "query"
        if params.get("objective") == "survival:aft":
            columns.update(label_lower_bound_col="positive", label_upper_bound_col="positive")
        model = XGBoostRegressor(**columns, **params).fit(sample.df)
        with native.config_context():
            settings = configured(native, sample, jobs[-1].params)
        if jar >= (3, 3) and params.get("booster") == "dart":
            params["booster"] = "gbtree"  # Dropout has become a part of it.
        settings["eval_metric"] = next(iter(model.training_summary.train_objective_history))
        assert {
            name: value for name, value in params.items() if not same(settings[name], value)
        } == {}


def test_an_unset_parameter_is_not_sent_and_an_idle_one_is_named(
    sample, monkeypatch, needs, caplog
):
    needs(3, 0)
    jobs, train_on = [], Jar3.train_on
    monkeypatch.setattr(
        Jar3, "train_on", lambda self, w, job: jobs.append(job) or train_on(self, w, job)
    )
    with caplog.at_level(logging.WARNING, "sparkxgb"):
        XGBoostRegressor(features_col="dense", label_col="real", n_estimators=1, huber_slope=2).fit(
            sample.df
        )
    always = {
        "objective",
        "eval_metric",
        "maximize_evaluation_metrics",
        "tree_method",
        "verbose_eval",
    }
    assert jobs[0].params.keys() - always == {"huber_slope", "nthread"}
    assert jobs[0].params["nthread"] == "1"
    assert "huber_slope has no effect" in caplog.text
