"""Reasons and SHAP importance, against native XGBoost's contributions."""

import numpy as np
import pytest
from samples import COLUMNS, booster_in, close, outputs

from sparkxgb import XGBoostClassifier, XGBoostRegressor

pytestmark = pytest.mark.usefixtures("clean")


@pytest.mark.contract
@pytest.mark.parametrize(("features", "label"), [(COLUMNS, "multi"), ("sparse", "binary")])
def test_reasons_and_importance(sample, native, explains, features, label):
    if not explains:
        pytest.skip("this route gives no SHAP values")
    model = XGBoostClassifier(features_col=features, label_col=label, n_estimators=3).fit(sample.df)
    if label == "multi":
        model.setThresholds([0.1, 0.6, 0.3])
    names, count = model.feature_names_in_, len(sample.x)
    assert names == (COLUMNS if label == "multi" else ["f0", "f1", "f2", "f3", "f4"])
    shap = booster_in(native, model).predict(sample.matrix(native), pred_contribs=True)
    shap = shap.reshape(count, -1, 6)[:, :, :-1]
    explained = model.explain(sample.df, top_k=2)
    assert explained.columns == [*model.transform(sample.df).columns, "reasons"]
    assert model.explain(model.transform(sample.df)).columns == explained.columns
    classes = outputs(explained, "prediction").astype(int) if label == "multi" else [0] * count
    for row in explained.select("id", "reasons").collect():
        own = shap[row.id, classes[row.id]]
        top = np.argsort(-np.abs(own), kind="stable")[:2]
        assert [reason.feature for reason in row.reasons] == [names[at] for at in top]
        close([reason.contribution for reason in row.reasons], own[top])
        close([float(reason.value or "nan") for reason in row.reasons], sample.x[row.id, top])

    expected = dict(zip(names, np.abs(shap).sum(axis=1).mean(axis=0)))
    importance = model.shap_importance(sample.df)
    assert importance == pytest.approx(expected, abs=1e-5)
    assert list(importance) == sorted(expected, key=expected.get, reverse=True)


def test_values_are_shown_as_the_user_holds_them(spark, needs):
    needs(3, 0)
    df = (
        spark.range(60)
        .selectExpr(
            "if(id % 2 = 0, 'it\\'s', null) as word",
            "date'2024-02-29' as day",
            "array(id, 7) as pair",
            "id + id % 2 * 99 as y",
            "id as z",
        )
        .withColumnRenamed("word", "${w} 列")
    )
    model = XGBoostRegressor(
        features_col=["${w} 列", "day", "pair"], label_col=["y", "z"], numRound=2
    ).fit(df)
    with pytest.raises(ValueError, match="Say which to explain"):
        model.explain(df)
    with pytest.raises(ValueError, match="top_k must be"):
        model.explain(df, 0, output=0)
    first, second = (
        {r.feature: r.value for r in row.reasons} for row in model.explain(df, 9, output=0).head(2)
    )
    assert first == {"${w} 列": "it's", "day": "2024-02-29", "pair_0": "0", "pair_1": "7"}
    assert second["${w} 列"] is None
    ax = model.plot_shap_importance(df, max_num_features=2)
    assert [text.get_text() for text in ax.get_yticklabels()][-1] in (r"\${w} 列", "pair_0")
    assert ax.get_xlabel() == "mean absolute SHAP value"
