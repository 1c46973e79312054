"""XGBoost on Spark from Python, through the JVM."""

import importlib
from typing import TYPE_CHECKING, Any

from sparkxgb._version import __version__

# Each name is imported at its first use, so that `load_local` works where pyspark is not installed.
_NAMES_BY_MODULE = {
    "estimators": [
        *("XGBoostClassifier", "XGBoostRanker", "XGBoostRegressor"),
        *("SparkXGBClassifier", "SparkXGBRanker", "SparkXGBRegressor"),
    ],
    "models": [
        *("XGBoostClassificationModel", "XGBoostRankerModel", "XGBoostRegressionModel"),
        *("SparkXGBClassifierModel", "SparkXGBRankerModel", "SparkXGBRegressorModel"),
    ],
    "evaluation": ["XGBoostEvaluator"],
    "loading": ["convert", "load"],
    "local.model": ["LocalModel"],
    "resolver": ["configure"],
    "storage.local": ["load_local"],
    "summary": ["XGBoostTrainingSummary"],
}

if TYPE_CHECKING:
    from sparkxgb import mlflow as mlflow
    from sparkxgb.estimators import SparkXGBClassifier as SparkXGBClassifier
    from sparkxgb.estimators import SparkXGBRanker as SparkXGBRanker
    from sparkxgb.estimators import SparkXGBRegressor as SparkXGBRegressor
    from sparkxgb.estimators import XGBoostClassifier as XGBoostClassifier
    from sparkxgb.estimators import XGBoostRanker as XGBoostRanker
    from sparkxgb.estimators import XGBoostRegressor as XGBoostRegressor
    from sparkxgb.evaluation import XGBoostEvaluator as XGBoostEvaluator
    from sparkxgb.loading import convert as convert
    from sparkxgb.loading import load as load
    from sparkxgb.local.model import LocalModel as LocalModel
    from sparkxgb.models import SparkXGBClassifierModel as SparkXGBClassifierModel
    from sparkxgb.models import SparkXGBRankerModel as SparkXGBRankerModel
    from sparkxgb.models import SparkXGBRegressorModel as SparkXGBRegressorModel
    from sparkxgb.models import XGBoostClassificationModel as XGBoostClassificationModel
    from sparkxgb.models import XGBoostRankerModel as XGBoostRankerModel
    from sparkxgb.models import XGBoostRegressionModel as XGBoostRegressionModel
    from sparkxgb.resolver import configure as configure
    from sparkxgb.storage.local import load_local as load_local
    from sparkxgb.summary import XGBoostTrainingSummary as XGBoostTrainingSummary
else:
    __all__ = ["__version__", *(name for names in _NAMES_BY_MODULE.values() for name in names)]

    def __getattr__(name: str) -> Any:
        if name in ("mlflow", "models", "estimators"):
            return importlib.import_module(f"sparkxgb.{name}")
        for module, names in _NAMES_BY_MODULE.items():
            if name in names:
                return getattr(importlib.import_module(f"sparkxgb.{module}"), name)
        raise AttributeError(f"module 'sparkxgb' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "mlflow"]
