"""Scoring with no Spark, and the rules that `transform` shares with it."""
