"""Times sparkxgb beside xgboost.spark, the bare jar and native XGBoost."""
