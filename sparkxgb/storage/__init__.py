"""Saving and loading: our folders, and those of xgboost.spark and the Scala jar."""
