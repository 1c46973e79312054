"""Parameters: their spellings, checks, documented defaults and views."""

import copy
import dataclasses
import inspect
import json
import pickle
import subprocess
import sys

import numpy as np
import pytest
from oracle import versions, xgboost_of
from pyspark.ml.wrapper import JavaEstimator, JavaModel
from samples import ROOT, run_python

import sparkxgb
from sparkxgb import XGBoostClassifier, XGBoostRanker, XGBoostRegressor
from sparkxgb.params import views
from sparkxgb.params.base import keywords, options
from sparkxgb.params.groups import native_options

ESTIMATORS = [XGBoostClassifier, XGBoostRegressor, XGBoostRanker]
NATIVE = native_options()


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


# Settings that make native XGBoost read a parameter.
CONTEXTS = {
    "dart": {"booster": "dart"},
    "gblinear": {"booster": "gblinear", "updater": "coord_descent"},
    "reg:quantileerror": {"objective": "reg:quantileerror", "quantile_alpha": 0.5},
    "reg:expectileerror": {"objective": "reg:expectileerror", "expectile_alpha": 0.5},
}


def context(option):
    for key, values in option.needs.items():
        return CONTEXTS.get(values[0], {key: values[0]})
    return {}


def same(text, value):
    if isinstance(value, str):
        return text.replace(" ", "") == value.replace(" ", "")
    return float(text.strip("[]")) == pytest.approx(float(value))


def configured(params):
    native, times = xgboost_of(versions()[-1]), [1.0, 2.0]
    matrix = native.DMatrix(
        [[0.0], [1.0]], [0, 1], label_lower_bound=times, label_upper_bound=times
    )
    booster = native.Booster(params, [matrix])
    return {**configuration(booster), "verbosity": str(native.get_config()["verbosity"])}


@pytest.mark.parametrize(
    "option", [o for o in NATIVE if o.native_default is not None], ids=lambda o: o.name
)
def test_the_documented_default_is_the_native_one(option):
    settings = configured(context(option))
    assert same(settings[option.name], option.native_default)


@pytest.mark.parametrize(
    "cls",
    [views.Inputs, views.Learning, views.Rounds, views.Network, views.Outputs, views.Evaluation],
)
def test_a_view_has_the_declared_types(cls):
    derived = {
        "given",
        "uses_gpu",
        "classifies",
        "needs_one_worker",
        "needs_random_rows",
        "xgb_model",
    }

    def kinds(annotation):
        plain = annotation.replace("Sequence", "list").replace("Mapping", "dict")
        return set(plain.split(" | ")) - {"None"}

    for field in dataclasses.fields(cls):
        if field.name not in derived:
            option = keywords(XGBoostClassifier)[field.name]
            assert kinds(field.type) <= kinds(option.annotation), field.name
            assert option.default is not None or "None" in field.type, field.name


def test_a_notebook_shows_what_is_set_and_offers_nothing_that_is_refused():
    estimator = XGBoostClassifier(maxDepth=3, featuresCol=["a"])
    estimator.n_estimators, estimator.eta = 5, 0.5
    shown = "XGBoostClassifier(max_depth=3, features_col=['a'], n_estimators=5, learning_rate=0.5)"
    assert repr(estimator) == shown
    assert estimator.getOrDefault(estimator.n_estimators) == 5
    with pytest.raises(ValueError, match="max_depth must be"):
        estimator.max_depth = -1
    with pytest.raises(ValueError, match="Use early_stopping_rounds"):
        estimator.callbacks = [print]
    assert {"setMaxDepth", "max_depth", "setUseGpu"} <= set(dir(estimator))
    assert not {"callbacks", "setCallbacks", "set_n_jobs", "setSketchEps"} & set(dir(estimator))
    assert "evals_result" in dir(sparkxgb.XGBoostRankerModel.__new__(sparkxgb.XGBoostRankerModel))
