"""A fitted model's Params are true, and `predict` gives what `transform` does."""

import json

import numpy as np
import pytest
from oracle import xgboost_of
from samples import close, frame, outputs, train

import sparkxgb
from sparkxgb import XGBoostClassifier, XGBoostRegressionModel, XGBoostRegressor

pytestmark = pytest.mark.usefixtures("clean")


def test_a_warm_start_keeps_the_training_params(sample, tmp_path):
    columns = {"features_col": ["a", "b"], "label_col": "real", "n_estimators": 2}
    shape = {"monotone_constraints": {"a": -1}, "max_depth": 2, "learning_rate": 0.7}
    first = XGBoostRegressor(**columns, **shape).fit(sample.df)
    whole = XGBoostRegressor(**columns, **shape).setNumRound(4).fit(sample.df)
    first.save(tmp_path / "model")
    XGBoostRegressor(**columns, xgb_model=first).save(tmp_path / "estimator")
    for estimator in (
        XGBoostRegressor(**columns, xgb_model=first),
        XGBoostRegressor(**columns, xgb_model=tmp_path / "model"),
        sparkxgb.load(tmp_path / "estimator"),
    ):
        longer = estimator.fit(sample.df)
        assert longer._booster.trees == whole._booster.trees
        assert (longer.getMaxDepth(), estimator.getMaxDepth()) == (2, 6)
    deeper = estimator.fit(sample.df, [{estimator.max_depth: 3}])[0]
    assert (deeper.getMaxDepth(), deeper.getLearningRate()) == (3, 0.7)


def settings_in(config):
    for key, value in config.items():
        if isinstance(value, dict):
            yield from settings_in(value)
        elif isinstance(value, str):
            yield key, value


@pytest.mark.contract
@pytest.mark.parametrize(
    ("cls", "label", "params", "objective"),
    [
        (XGBoostClassifier, "multi", {}, "multi:softprob"),
        (XGBoostRegressor, "real", {"booster": "gblinear"}, "reg:squarederror"),
        (XGBoostRegressor, "count", {"objective": "count:poisson"}, "count:poisson"),
    ],
)
def test_a_model_reports_what_it_trained_with(
    sample, native, tmp_path, cls, label, params, objective
):
    model = cls(features_col="dense", label_col=label, n_estimators=1, **params).fit(sample.df)
    model.save(tmp_path / "model")
    params = {"objective": objective, "num_class": 3 if label == "multi" else 0, **params}
    booster = train(native, params, sample.matrix(native, label), 1)
    real = dict(settings_in(json.loads(booster.save_config())))
    names = ["learning_rate", "reg_lambda", "reg_alpha"]
    if "booster" not in params:
        names += ["max_depth", "max_delta_step"]
    for each in (model, sparkxgb.load(tmp_path / "model")):
        assert (each.getObjective(), each.getOrDefault("objective")) == (objective, objective)
        close([each.getOrDefault(name) for name in names], [float(real[name]) for name in names])
        assert each.getEvalMetric() == next(iter(each.evals_result()["training"]))
    assert type(model).from_booster(booster).getObjective() == objective


def test_a_peers_keyword_undoes_its_earlier_value():
    estimator = XGBoostRegressor(tree_limit=3, use_gpu=True, silent=1, coll_cfg={"tracker_port": 9})
    estimator.setTreeLimit(0).setUseGpu(False).setSilent(0).setCollCfg(None)
    assert estimator._paramMap == {}
    assert XGBoostRegressor(device="cuda", use_gpu=False).getDevice() == "cuda"
    assert XGBoostClassifier(use_label_encoder=False)._paramMap == {}
    with pytest.raises(ValueError, match="Labels are never encoded"):
        XGBoostClassifier(use_label_encoder=True)


def test_get_booster_is_current_and_the_callers_own(sample, native):
    booster = train(native, {}, sample.matrix(native, "real"), 2)
    model = XGBoostRegressionModel.from_booster(booster, missing=-1.0)
    model.get_booster().set_attr(note="changed")
    copy = model.copy().setMissing(0.0)
    attributes = [each.get_booster().attributes() for each in (model, copy)]
    assert attributes == [{"missing": "-1.0"}, {"missing": "0.0"}]


def test_the_plot_follows_importance_type(sample, native):
    pytest.importorskip("matplotlib")
    booster = train(native, {}, sample.matrix(native, "real"), 2)
    model = XGBoostRegressionModel.from_booster(booster, importance_type="cover")
    widths = [bar.get_width() for bar in model.plot_importance().patches]
    close(widths, sorted(booster.get_score(importance_type="cover").values()))


@pytest.mark.contract
def test_doubles_halfway_between_floats_score_alike(spark, native, route):
    floats = np.sort(np.random.default_rng(0).uniform(1, 2, 12).astype("f4"))
    both = np.c_[np.nextafter(floats, np.float32(0)), floats]
    params = {"eta": 1, "lambda": 0, "max_depth": 9, "min_child_weight": 0}
    matrix = native.DMatrix(np.append(both, np.nan)[:, None], np.arange(both.size + 1))
    booster, halves = train(native, params, matrix, 2), both.astype(float).mean(axis=1)
    df = frame(spark, {"x": halves}, 1)
    for missing in halves[:4]:
        model = XGBoostRegressionModel.from_booster(booster, features_col=["x"], missing=missing)
        values = np.where(halves == missing, np.nan, halves)[:, None]
        expected = booster.predict(native.DMatrix(values)).tolist()
        assert outputs(model.transform(df), "prediction").tolist() == expected
        assert [model.predict([x]) for x in halves] == expected


@pytest.mark.contract
@pytest.mark.parametrize("version", ["2.1.4", "3.4.0"])
def test_crossing_quantiles_score_alike(sample, version):
    native = xgboost_of(version)
    params = {"objective": "reg:quantileerror", "quantile_alpha": [0.45, 0.5, 0.55]}
    booster = train(native, params, sample.matrix(native, "real"), 5)
    margins = booster.predict(sample.matrix(native), output_margin=True)[:30]
    assert (np.diff(margins) < 0).any()
    model = XGBoostRegressionModel.from_booster(booster, features_col="dense")
    scored = outputs(model.transform(sample.df), "prediction")[:30]
    close(scored, booster.predict(sample.matrix(native))[:30])
    np.testing.assert_array_equal([model.predict(row) for row in sample.x[:30]], scored)


@pytest.mark.parametrize(
    ("label", "params"),
    [
        ("count", {"objective": "count:poisson"}),
        ("binary", {"objective": "reg:logistic"}),
        ("binary", {"objective": "binary:hinge"}),
        ("real", {"objective": "reg:expectileerror", "expectile_alpha": [0.2, 0.5, 0.8]}),
        ("multi", {"objective": "multi:softprob", "num_class": 3}),
    ],
)
def test_predict_takes_a_base_margin(sample, native, needs, label, params):
    needs(*sparkxgb.booster.OBJECTIVES[params["objective"]].since)
    count = 3 if len(params) > 1 else 1
    base = np.outer(sample.y["offset"], np.arange(1, count + 1))
    matrix = sample.matrix(native, label, base_margin=base)
    booster = train(native, params, matrix, 2)
    cls = sparkxgb.XGBoostClassificationModel if label == "multi" else XGBoostRegressionModel
    model = cls.from_booster(booster, base_margin_col="offset")
    predict = model.predictProbability if label == "multi" else model.predict
    found = [predict(x, base_margin=b.squeeze()) for x, b in zip(sample.x[:9], base)]
    close(found, booster.predict(matrix)[:9])
    with pytest.raises(ValueError, match=r"value of 'offset', as in predict\(features, base_marg"):
        model.predict(sample.x[0])
    with pytest.raises(ValueError, match=f"each of the model's {count} outputs"):
        model.predict(sample.x[0], base_margin=[1, 2])
