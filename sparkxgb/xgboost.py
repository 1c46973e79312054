"""The import path of sllynn/spark-xgboost."""

from sparkxgb.estimators import XGBoostClassifier, XGBoostRegressor
from sparkxgb.models import XGBoostClassificationModel, XGBoostRegressionModel

__all__ = [
    "XGBoostClassificationModel",
    "XGBoostClassifier",
    "XGBoostRegressionModel",
    "XGBoostRegressor",
]
