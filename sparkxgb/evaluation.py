"""The evaluator."""

from __future__ import annotations

from typing import Any

from pyspark.ml.evaluation import Evaluator
from pyspark.sql import DataFrame

from sparkxgb.booster.metrics import metric_named
from sparkxgb.metrics.frames import evaluate_columns
from sparkxgb.params import EvaluatorParams
from sparkxgb.params.views import Evaluation, view
from sparkxgb.storage.persistence import Persistent


class XGBoostEvaluator(EvaluatorParams, Evaluator, Persistent, documented=True):
    """One of XGBoost's metrics over a whole scored frame, for any pyspark validator.

    >>> scored = spark.createDataFrame([(True, 0.9), (False, 0.2)], ["label", "prediction"])
    >>> XGBoostEvaluator(metric="auc").evaluate(scored)
    1.0
    """

    def _evaluate(self, dataset: DataFrame) -> float:
        metric = self._metric()
        return evaluate_columns(dataset, [metric], view(Evaluation, self))[metric]

    def isLargerBetter(self) -> bool:
        """True for `auc`, `aucpr`, `ndcg`, `map` and `pre`."""
        return metric_named(self._metric()).maximize

    def _metric(self) -> str:
        metric = self.getMetric()
        if metric is None:
            raise ValueError('XGBoostEvaluator needs a metric, as in metric="auc".')
        return metric

    def _saved(self) -> tuple[dict[str, Any], dict[str, bytes]]:
        return {}, {}

    @classmethod
    def _restored(cls, source: Any, metadata: dict[str, Any]) -> Any:
        return cls()
