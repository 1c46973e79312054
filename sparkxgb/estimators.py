"""The estimators."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

from pyspark.ml.wrapper import JavaEstimator
from pyspark.sql import DataFrame

from sparkxgb._jvm.files import Path
from sparkxgb.booster import Booster, write
from sparkxgb.models import (
    XGBoostClassificationModel,
    XGBoostModel,
    XGBoostRankerModel,
    XGBoostRegressionModel,
    booster_of,
)
from sparkxgb.params import ClassifierParams, XGBoostParams
from sparkxgb.params.groups import native_options
from sparkxgb.params.native import DartParams
from sparkxgb.storage import contents, peers, sources
from sparkxgb.storage.persistence import Persistent
from sparkxgb.summary import XGBoostTrainingSummary
from sparkxgb.training.fit import fit
from sparkxgb.training.grid import Grid
from sparkxgb.training.plan import FitPlan
from sparkxgb.training.rounds import Fitted

M = TypeVar("M", bound=XGBoostModel)
_log = logging.getLogger("sparkxgb")


if TYPE_CHECKING:
    _JavaEstimator = JavaEstimator
else:

    class _JavaEstimator(JavaEstimator, Generic[M]):
        """JavaEstimator takes no type argument before Spark 3.3."""


class XGBoostEstimator(XGBoostParams, _JavaEstimator[M], Persistent):
    _model_class: ClassVar[type[Any]]

    def _fit(self, dataset: DataFrame) -> M:
        estimator, plan = self._planned(*self._initial())
        return estimator._create_model(fit(dataset, plan))

    def fitMultiple(self, dataset: DataFrame, paramMaps: Sequence[Any]) -> Iterator[tuple[int, M]]:
        """Fits a model for each map. They share their rows and, where they can, their rounds."""
        copies = [self.copy(param_map) for param_map in paramMaps]
        starts = {id(each.getXgbModel()): each for each in copies}
        initials = {key: each._initial() for key, each in starts.items()}
        planned = [each._planned(*initials[id(each.getXgbModel())]) for each in copies]
        grid = Grid(dataset, [plan for _, plan in planned])
        # Unlike a generator, a map over a list can be advanced by several threads at once.
        return map(lambda at: (at, planned[at][0]._create_model(grid.result(at))), grid.order())  # noqa: C417

    def _initial(self) -> tuple[Booster | None, dict[str, Any]]:
        """The booster of `xgb_model`, and the Params that it was trained with, where known."""
        source = self.getXgbModel()
        if isinstance(source, str):
            booster, params = sources.from_path(source)
            booster = sources.with_categories(booster, {})
        elif source is None:
            return None, {}
        else:
            known = source._paramMap if isinstance(source, XGBoostModel) else {}
            booster, params = booster_of(source), {p.name: value for p, value in known.items()}
        # The jar cannot continue with dropout, so a dart model goes on with plain trees.
        kept = [o for o in native_options() if o.group is not DartParams and o.name != "booster"]
        names = [*(option.name for option in kept), "feature_weights"]
        # `gpu_hist` says where a fit runs, as `device` does, and not what it learns.
        return booster, {n: params[n] for n in names if params.get(n) not in (None, "gpu_hist")}

    def _planned(
        self, initial: Booster | None, inherited: dict[str, Any]
    ) -> tuple[XGBoostEstimator[M], FitPlan]:
        """A copy with the inherited Params, except where they are set anew, and its plan."""
        estimator = self.copy()._set(**{n: v for n, v in inherited.items() if not self.isSet(n)})
        return estimator, FitPlan.of(estimator, self._model_class._task, initial)

    def _create_model(self, java_model: Fitted) -> M:
        booster, metric = java_model.booster, java_model.params.metric
        histories = [{metric: history} for history in java_model.histories if metric]
        summary = XGBoostTrainingSummary(*histories)  # type: ignore[arg-type]
        for final, others in zip(
            [summary.train_metrics, summary.validation_metrics], java_model.other_metrics
        ):
            final.update(others)
        model = self._model_class(booster, summary.by_round_of(booster))
        # With the same uid, the estimator's Params address the model too.
        model._resetUid(self.uid)
        self._copyValues(model)._set(xgb_model=None, missing=booster.missing)._describe()
        return model

    def _saved(self) -> tuple[dict[str, Any], dict[str, bytes]]:
        booster, params = self._initial()
        return ({"xgbModelParams": params}, {"xgb_model": write(booster)}) if booster else ({}, {})

    @classmethod
    def _restored(cls, source: Path, metadata: dict[str, Any]) -> Any:
        if not (source / "xgb_model").exists():
            return cls()
        initial = cls._model_class(contents.read_booster(source, "xgb_model"))
        return cls(xgb_model=initial.setParams(**metadata.get("xgbModelParams", {})))

    @classmethod
    def _adopted(cls, foreign: peers.PeerContents) -> Any:
        estimator = cls()._resetUid(foreign.uid)
        if foreign.booster:
            estimator.setXgbModel(cls._model_class(foreign.booster))
        if refused := peers.set_params(estimator, foreign.params):
            message = "%s is loaded without these settings, which a new fit will lack: %s"
            _log.warning(message, foreign.uid, " ".join(map(str, refused.values())))
        return estimator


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


# xgboost.spark's names.
SparkXGBClassifier = XGBoostClassifier
SparkXGBRegressor = XGBoostRegressor
SparkXGBRanker = XGBoostRanker
