"""Checks what the examples wrote against native XGBoost, without Spark."""

import numpy as np
import pandas as pd
import xgboost

FEATURES = ["carrier", "hour", "distance", "dep_delay", "rain", "snow", "holiday"]


def assert_native_scores(model, flights, scores):
    """The arguments are the folders of the saved pipeline and of the two Hive tables."""
    june = pd.read_parquet(flights / "month=6").sort_values("id")
    indexer, _, classifier = sorted((model / "stages").iterdir())
    ((carriers,),) = pd.read_parquet(indexer / "data").labelsArray
    rows = june.assign(carrier=june.carrier.map(list(carriers).index))[FEATURES].to_numpy(float)
    booster = xgboost.Booster(model_file=bytearray((classifier / "model/part-00000").read_bytes()))
    expected = booster.predict(xgboost.DMatrix(rows, missing=0.0), validate_features=False)

    written = pd.read_parquet(scores).sort_values("id")
    np.testing.assert_array_equal(written.id, june.id)
    np.testing.assert_allclose(written.p_late, expected, atol=1e-6)
    np.testing.assert_array_equal(written.prediction, expected > 0.5)
