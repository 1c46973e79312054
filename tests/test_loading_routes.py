"""Which route loads which training rows."""

import pytest

from sparkxgb import XGBoostRegressor
from sparkxgb._jvm import catalyst
from sparkxgb._jvm.jar1 import Jar1
from sparkxgb._jvm.jar3 import Jar3, Rapids
from sparkxgb.training import fits, gpu

AFT = {"objective": "survival:aft", "label_lower_bound_col": "weight"}
QUANTILES = {"objective": "reg:quantileerror", "quantile_alpha": [0.1, 0.9]}
SPARSE = {"features_col": "sparse", "missing": 0.0, "enable_sparse_data_optim": True}


class Chosen(BaseException):
    pass


def by_adapter(adapter, job):
    if isinstance(adapter, Rapids):
        raise Chosen("rapids")
    raise Chosen("vectors" if "Vector" in str(job.rows.schema["features"]) else "arrays")


def by_catalyst(*_):
    raise Chosen("entries")


@pytest.mark.parametrize(
    ("params", "old_jar", "new_jar", "rapids"),
    [
        ({}, "vectors", "arrays", "rapids"),
        ({"base_margin_col": "offset"}, "vectors", "arrays", "rapids"),
        ({"features_col": "sparse"}, "vectors", "vectors", "rapids"),
        ({"device": "cpu"}, "vectors", "arrays", "arrays"),
        ({"features_col": ["count"], "feature_types": ["c"]}, None, "arrays", "arrays"),
        (SPARSE, "vectors", "entries", "entries"),
        ({"feature_weights": [1] * 5}, None, "entries", "entries"),
        ({**AFT, "label_upper_bound_col": "weight"}, None, "entries", "entries"),
        ({**QUANTILES, "base_margin_col": "two"}, None, "entries", "entries"),
    ],
)
def test_the_route_for_each_case(spark, sample, monkeypatch, params, old_jar, new_jar, rapids):
    for adapter in (Jar1, Jar3, Rapids):
        monkeypatch.setattr(adapter, "train", by_adapter)
    monkeypatch.setattr(catalyst, "watches", by_catalyst)
    monkeypatch.setattr(gpu, "check", lambda *_: None)
    df = sample.df.selectExpr("*", "array(offset, offset) as two")
    for adapter, device, expected in [
        (Jar1(spark, (2, 1, 4)), "cpu", old_jar),
        (Jar3(spark, (3, 4, 0)), "cpu", new_jar),
        (Rapids(spark, (3, 4, 0)), "cuda", rapids),
    ]:
        monkeypatch.setattr(fits, "adapter_for", lambda *_, adapter=adapter: adapter)
        given = {"features_col": "dense", "label_col": "real", "device": device, **params}
        error, message = (Chosen, expected) if expected else (ValueError, "needs xgboost4j-spark")
        with pytest.raises(error, match=message):
            XGBoostRegressor(**given).fit(df)
