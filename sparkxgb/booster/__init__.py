"""XGBoost's model file as a Python value. Nothing here needs Spark or the xgboost package."""

from sparkxgb.booster.model import Booster
from sparkxgb.booster.objectives import OBJECTIVES, Link, Task
from sparkxgb.booster.reading import read
from sparkxgb.booster.writing import write

__all__ = ["OBJECTIVES", "Booster", "Link", "Task", "read", "write"]
