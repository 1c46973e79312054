"""Each parameter, declared once. scripts/generate.py writes the stub beside this file."""

from sparkxgb.params.groups import ClassifierParams, EvaluatorParams, XGBoostParams

__all__ = ["ClassifierParams", "EvaluatorParams", "XGBoostParams"]
