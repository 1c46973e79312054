"""The estimators."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

from pyspark.ml.wrapper import JavaEstimator
from pyspark.sql import DataFrame

from sparkxgb._jvm.files import Path
from sparkxgb.booster import write
from sparkxgb.models import (
    XGBoostClassificationModel,
    XGBoostModel,
    XGBoostRankerModel,
    XGBoostRegressionModel,
    booster_of,
)
from sparkxgb.params import ClassifierParams, XGBoostParams
from sparkxgb.storage import folder
from sparkxgb.storage.persistence import Persistent
from sparkxgb.summary import XGBoostTrainingSummary
from sparkxgb.training.fits import Fits
from sparkxgb.training.plan import Plan
from sparkxgb.training.run import Run

M = TypeVar("M", bound=XGBoostModel)


if TYPE_CHECKING:
    _JavaEstimator = JavaEstimator
else:

    class _JavaEstimator(JavaEstimator, Generic[M]):
        """JavaEstimator takes no type argument before Spark 3.3."""


class XGBoostEstimator(XGBoostParams, _JavaEstimator[M], Persistent):
    _model_class: ClassVar[type[Any]]

    def _fit(self, dataset: DataFrame) -> M:
        return self._create_model(Fits(dataset, [self._plan()], self.uid).result(0))

    def fitMultiple(self, dataset: DataFrame, paramMaps: Sequence[Any]) -> Iterator[tuple[int, M]]:
        """Fits a model for each map. They share their rows and, where they can, their rounds."""
        estimators = [self.copy(param_map) for param_map in paramMaps]
        fits = Fits(dataset, [estimator._plan() for estimator in estimators], self.uid)
        # Unlike a generator, a map over a list can be advanced by several threads at once.
        return map(lambda at: (at, estimators[at]._create_model(fits.result(at))), fits.order())  # noqa: C417

    def _plan(self) -> Plan:
        s = self._settings()
        initial = None if s.xgb_model is None else booster_of(s.xgb_model)
        if initial and initial.missing is not None and not self.isSet(self.missing):
            s.missing = initial.missing
        return Plan(self._model_class._task, s, initial)

    def _create_model(self, java_model: Run) -> M:
        run = java_model
        histories = [{run.metric: history} for history in run.histories if run.metric]
        model = self._model_class(run.booster, XGBoostTrainingSummary(*histories))
        # With the same uid, the estimator's Params address the model too.
        model._resetUid(self.uid)
        return self._copyValues(model)._set(xgb_model=None, missing=run.booster.missing)

    def _saved(self) -> tuple[dict[str, Any], dict[str, bytes]]:
        initial = self.getOrDefault("xgb_model")
        return {}, {} if initial is None else {"xgb_model": write(booster_of(initial))}

    @classmethod
    def _restored(cls, source: Path, metadata: dict[str, Any]) -> Any:
        if not (source / "xgb_model").exists():
            return cls()
        return cls(xgb_model=cls._model_class(folder.read_booster(source, "xgb_model")))


class XGBoostClassifier(
    ClassifierParams, XGBoostEstimator[XGBoostClassificationModel], documented=True
):
    """Gradient-boosted classification, binary or multi-class as the labels show.

    >>> rows = spark.createDataFrame([(x, x >= 50) for x in range(100)], ["x", "label"])
    >>> model = XGBoostClassifier(featuresCol=["x"], n_estimators=5).fit(rows)
    >>> model.transform(rows).where("x = 70").first().prediction
    1.0
    """

    _model_class = XGBoostClassificationModel


class XGBoostRegressor(XGBoostEstimator[XGBoostRegressionModel], documented=True):
    """Gradient-boosted regression, with count, quantile and survival objectives too.

    >>> rows = spark.createDataFrame([(x % 2, x % 2 * 10) for x in range(100)], ["x", "label"])
    >>> model = XGBoostRegressor(featuresCol=["x"], numRound=30).fit(rows)
    >>> round(model.predict([1]), 2)
    10.0
    """

    _model_class = XGBoostRegressionModel


class XGBoostRanker(XGBoostEstimator[XGBoostRankerModel], documented=True):
    """Learns to order the rows of each query.

    >>> rows = spark.range(80).selectExpr("id div 4 as q", "id % 4 as x", "id % 4 as label")
    >>> model = XGBoostRanker(featuresCol=["x"], qid_col="q", n_estimators=5).fit(rows)
    >>> model.predict([3]) > model.predict([0])
    True
    """

    _model_class = XGBoostRankerModel
