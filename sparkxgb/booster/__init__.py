"""XGBoost's model file as a Python value. Nothing here needs Spark or the xgboost package."""

from sparkxgb.booster.model import Booster
from sparkxgb.booster.objectives import OBJECTIVES, Objective
from sparkxgb.booster.reading import read
from sparkxgb.booster.writing import PORTABLE, write

__all__ = ["OBJECTIVES", "PORTABLE", "Booster", "Objective", "read", "write"]
