"""XGBoost on Spark from Python, through the JVM."""

from sparkxgb._version import __version__
from sparkxgb.estimators import XGBoostClassifier, XGBoostRanker, XGBoostRegressor
from sparkxgb.loading import convert, load
from sparkxgb.models import XGBoostClassificationModel, XGBoostRankerModel, XGBoostRegressionModel
from sparkxgb.resolver import configure
from sparkxgb.summary import XGBoostTrainingSummary

# xgboost.spark's names.
SparkXGBClassifier, SparkXGBClassifierModel = XGBoostClassifier, XGBoostClassificationModel
SparkXGBRegressor, SparkXGBRegressorModel = XGBoostRegressor, XGBoostRegressionModel
SparkXGBRanker, SparkXGBRankerModel = XGBoostRanker, XGBoostRankerModel

__all__ = [
    "SparkXGBClassifier",
    "SparkXGBClassifierModel",
    "SparkXGBRanker",
    "SparkXGBRankerModel",
    "SparkXGBRegressor",
    "SparkXGBRegressorModel",
    "XGBoostClassificationModel",
    "XGBoostClassifier",
    "XGBoostRanker",
    "XGBoostRankerModel",
    "XGBoostRegressionModel",
    "XGBoostRegressor",
    "XGBoostTrainingSummary",
    "__version__",
    "configure",
    "convert",
    "load",
]
