"""Importances, SHAP values, leaves, constraints by name and plots."""

import sys

import numpy as np
import pytest
from pyspark.ml.feature import VectorAssembler
from samples import COLUMNS, WORKERS, booster_in, close, outputs, train

import sparkxgb
from sparkxgb import XGBoostClassifier, XGBoostRegressor

pytestmark = pytest.mark.usefixtures("clean")


@pytest.fixture(scope="module")
def assembled(sample):
    return VectorAssembler(inputCols=COLUMNS, outputCol="features", handleInvalid="keep").transform(
        sample.df
    )


@pytest.mark.parametrize("features", ["features", COLUMNS])
def test_importances_have_real_names_without_python_xgboost(
    assembled, native, tmp_path, monkeypatch, features
):
    monkeypatch.setitem(sys.modules, "xgboost", None)
    XGBoostRegressor(features_col=features, label_col="real", n_estimators=3).fit(assembled).save(
        tmp_path / "m"
    )
    model = sparkxgb.load(tmp_path / "m")
    for kind in ("weight", "gain", "cover", "total_gain", "total_cover"):
        theirs = booster_in(native, model).get_score(importance_type=kind)
        assert model.get_feature_importances(kind) == pytest.approx(
            {COLUMNS[int(f[1:])]: v for f, v in theirs.items()}
        )
    gain = np.array([model.get_feature_importances("gain")[name] for name in COLUMNS])
    close(model.featureImportances.toArray(), gain / gain.sum())
    with pytest.raises(ImportError, match="pip install xgboost"):
        model.get_booster()
    with pytest.raises(ValueError, match="importance_type must be one of"):
        model.get_feature_importances("best")


@pytest.mark.contract
@pytest.mark.parametrize("workers", WORKERS)
@pytest.mark.parametrize(
    ("cls", "label"), [(XGBoostRegressor, "real"), (XGBoostClassifier, "multi")]
)
def test_shap_and_leaf_columns_equal_native(sample, native, workers, cls, label):
    columns = {
        "pred_contrib_col": "shap",
        "contribPredictionCol": "flat",
        "leafPredictionCol": "leaf",
    }
    model = cls(
        features_col="sparse", label_col=label, n_estimators=3, **columns, **WORKERS[workers]
    ).fit(sample.df)
    shap, flat, leaf = outputs(model.transform(sample.df), *columns.values())
    oracle, matrix = booster_in(native, model), sample.matrix(native)
    close(shap, oracle.predict(matrix, pred_contribs=True))
    close(flat, shap.reshape(len(shap), -1))
    np.testing.assert_array_equal(leaf, oracle.predict(matrix, pred_leaf=True))


def test_constraints_by_name_equal_those_by_index(assembled, sample, native):
    model = XGBoostRegressor(
        label_col="real",
        n_estimators=4,
        monotone_constraints={"c": -1, "A": 1},
        interaction_constraints=[["a", "b"], ["c", 4]],
    ).fit(assembled)
    params = {"monotone_constraints": "(1,0,-1,0,0)", "interaction_constraints": "[[0,1],[2,4]]"}
    matrix = sample.matrix(native, "real")
    close(
        outputs(model.transform(assembled), "prediction"),
        train(native, params, matrix, 4).predict(matrix),
    )


def test_plots_show_the_model(sample):
    model = XGBoostRegressor(
        features_col=COLUMNS,
        label_col="real",
        validation_indicator_col="held",
        early_stopping_rounds=2,
    ).fit(sample.df)
    gain = model.get_feature_importances("gain")
    ax = model.plot_importance("gain", max_num_features=3)
    top = sorted(gain, key=gain.get)[-3:]
    assert [label.get_text() for label in ax.get_yticklabels()] == top
    assert [bar.get_width() for bar in ax.patches] == [gain[name] for name in top]
    training, validation, best = model.plot_history().lines
    assert (
        list(validation.get_ydata()) == model.training_summary.validation_objective_history["rmse"]
    )
    assert list(training.get_xdata()) == list(range(model.best_iteration + 3))
    assert best.get_xdata()[0] == model.best_iteration
