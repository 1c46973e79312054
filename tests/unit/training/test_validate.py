import pytest

from sparkxgb import XGBoostRegressor
from sparkxgb.engine.capabilities import Capabilities
from sparkxgb.training.validate import validate_params

QUANTILES = {"objective": "reg:quantileerror", "quantile_alpha": [0.1, 0.9]}
SHARED = {"multi_strategy": "multi_output_tree"}


@pytest.mark.parametrize(
    ("params", "jar", "message"),
    [
        ({"eval_metric": "roc_auc"}, (3, 4), "not a metric of XGBoost. Did you mean 'auc'"),
        ({"eval_metric": ["rmsee", "mae"]}, (3, 4), "Did you mean 'rmse'"),
        ({"eval_metric": "ndcg@k"}, (3, 4), "must be written like 'ndcg@5'"),
        ({"eval_metric": "tweedie-nloglik@1"}, (3, 4), "like 'tweedie-nloglik@1.5'"),
        ({"eval_metric": "ams@0.15"}, (3, 4), "cannot compute"),
        ({"eval_metric": "quantile"}, (3, 4), "needs quantile_alpha"),
        ({"eval_metric": ["mae", "rmse@1"]}, (1, 7), "must be written like 'rmse'"),
        ({**QUANTILES, "quantile_alpha": [0.9, 0.1]}, (3, 4), r"ascend.*Give \[0.1, 0.9\]"),
        ({"base_score": [0.5]}, (2, 1), "list in base_score needs xgboost4j-spark 3.1"),
        ({"sampling_method": "gradient_based"}, (3, 1), "on the CPU needs xgboost4j-spark 3.2"),
        ({**QUANTILES, **SHARED}, (3, 1), "or dropout needs xgboost4j-spark 3.4"),
        ({**SHARED, "tree_method": "approx"}, (3, 4), "needs tree_method='hist'"),
        ({"updater": "shotgun"}, (3, 4), "'shotgun' does not fit booster='gbtree'"),
        ({"booster": "gblinear", "feature_selector": "greedy"}, (3, 4), "'coord_descent'"),
        ({"group_col": "store"}, (3, 4), "is for ranking, and the objective is 'reg:squarederror'"),
        ({"eval_metric": "mlogloss"}, (3, 4), "does not fit objective='reg:squarederror'"),
        ({**QUANTILES, "eval_metric": "rmse"}, (3, 4), "Use 'quantile'"),
        ({"objective": "count:poisson", "base_score": -1}, (3, 4), "must be above 0; got -1"),
    ],
)
def test_params_that_cannot_train_are_refused(params, jar, message):
    with pytest.raises(ValueError, match=message):
        validate_params(XGBoostRegressor(**params)._planned(None, {})[1], Capabilities(jar, ()))
