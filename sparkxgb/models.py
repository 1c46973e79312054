"""The models: a booster and Params."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, fields, replace
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import numpy as np
from pyspark.ml.linalg import DenseVector, Vector, Vectors
from pyspark.ml.wrapper import JavaModel
from pyspark.sql import DataFrame

from sparkxgb import plotting
from sparkxgb._jvm.files import Path
from sparkxgb._jvm.gateway import session_of
from sparkxgb.booster import Booster, Task
from sparkxgb.booster.native import to_native
from sparkxgb.booster.recoding import trained_with
from sparkxgb.booster.writing import write_saved
from sparkxgb.engine import Engine
from sparkxgb.local import outputs
from sparkxgb.local.model import LocalModel
from sparkxgb.local.reader import RowReader
from sparkxgb.local.values import SYSTEM_ZONE
from sparkxgb.metrics.frames import columns_read, evaluate_columns
from sparkxgb.params import ClassifierParams, XGBoostParams, applied, spark
from sparkxgb.params.base import keywords, options
from sparkxgb.params.native import TreeParams
from sparkxgb.params.option import Option
from sparkxgb.params.views import Evaluation, Outputs, view
from sparkxgb.resolver import active_session
from sparkxgb.scoring import single
from sparkxgb.scoring.explain import Reasons, mean_sizes
from sparkxgb.scoring.transform import transform
from sparkxgb.storage import contents, peers, sources
from sparkxgb.storage.persistence import Persistent
from sparkxgb.summary import XGBoostTrainingSummary

if TYPE_CHECKING:
    import xgboost

M = TypeVar("M", bound="XGBoostModel")
# A bad value of one of these in another library's model would change the scores, so it is an
# error. Any other Param only records the training, and is left behind if it has no place here.
_SCORING_PARAMS = {*vars(spark.OutputParams), *vars(spark.ClassOutputParams)}
_SCORING_PARAMS |= {"featuresCol", "missing", "base_margin_col"}
_NO_OUTPUTS: dict[str, Any] = {
    field.name: ""
    for field in fields(Outputs)
    if field.name.endswith(("prediction_col", "contrib_col", "probability_col"))
}


def booster_of(source: Any, categories: Mapping[str, Iterable[Any]] | None = None) -> Booster:
    """From our model, an xgboost.Booster or a model that has one, a model file, or its bytes."""
    if isinstance(source, XGBoostModel):
        return source._booster_with_missing()
    return sources.booster_in(source, categories or {})


class XGBoostModel(XGBoostParams, JavaModel, Persistent):
    _task: ClassVar[Task]

    def __init__(
        self, booster: Booster, training_summary: XGBoostTrainingSummary | None = None
    ) -> None:
        super().__init__()
        self._booster = booster
        self._parts: dict[tuple[int, int], Booster] = {}
        self.training_summary = training_summary
        self._describe()

    @classmethod
    def from_booster(
        cls: type[M],
        booster_or_path: Any,
        *,
        categories: Mapping[str, Iterable[Any]] | None = None,
        **params: Any,
    ) -> M:
        """A model from native XGBoost: a Booster, a scikit-learn model, or a JSON or UBJ file.

        One that stopped early is cut at its best round. Pass `missing` if rows may be sparse.
        `categories` lists, by feature name, the values of a pandas category in their order, where
        the booster does not hold them.
        """
        booster = booster_of(booster_or_path, categories)
        model = cls._of(booster).setParams(**params)
        if booster.missing is None and model.isSet("missing"):
            model._booster = trained_with(model._booster, model.getOrDefault("missing"))
        return model

    @classmethod
    def _of(cls: type[M], booster: Booster, summary: XGBoostTrainingSummary | None = None) -> M:
        classes = booster.is_multi_class
        if cls._task is Task.CLASSIFIER:
            fits = booster.objective.classifies and (classes or booster.outputs == 1)
        else:
            fits = not classes
        if not fits:
            right = "XGBoostClassificationModel" if classes else "XGBoostRegressionModel"
            raise ValueError(
                f"A {booster.objective_name} booster with {booster.outputs} outputs is not for a "
                f"{cls._task.value}. Use {right}.from_booster."
            )
        return cls(booster.at_best_round(), summary)._set(missing=booster.missing)

    @classmethod
    def _adopted(cls: type[M], foreign: peers.PeerContents) -> M:
        assert foreign.booster
        model = cls._of(foreign.booster)._resetUid(foreign.uid)
        for name, error in peers.set_params(model, foreign.params).items():
            option = keywords(cls).get(name)
            if isinstance(option, Option) and option.name in _SCORING_PARAMS:
                raise error
        return model

    def _transform(self, dataset: DataFrame) -> DataFrame:
        return self._scored(dataset)

    def explain(
        self,
        dataset: DataFrame,
        top_k: int = 4,
        *,
        output: int | None = None,
        reasons_col: str = "reasons",
    ) -> DataFrame:
        """Adds the outputs that the frame lacks, and each row's `top_k` SHAP values by size.

        A reason has the `feature`, its `value` as text, and its `contribution` to the margin. That
        is the margin of the predicted class, of class 1 where there are two, or of `output`.
        """
        return self._scored(dataset, Reasons(reasons_col, top_k, output))

    def shap_importance(self, dataset: DataFrame) -> dict[str, float]:
        """By name, the mean absolute SHAP value, summed over the outputs; the largest first."""
        scored = self._scored(
            dataset, keep_cols=[], **{**_NO_OUTPUTS, "contrib_prediction_col": "shap"}
        )
        return mean_sizes(scored, self._booster)

    def evaluate(
        self, dataset: DataFrame, metrics: str | Sequence[str] | None = None
    ) -> dict[str, float]:
        """XGBoost's metrics by name, from one scoring of rows that have the fit's label columns.

        By default, they are those of `eval_metric`, or the objective's own.
        """
        named = metrics or self.getOrDefault("eval_metric") or self._booster.objective.metric
        classifies, name = self._task is Task.CLASSIFIER, f"{self.uid}_scores"
        params = view(Evaluation, self, prediction_col=name)
        params = replace(
            params, **{k: v for k, v in self._booster.levels.items() if getattr(params, k) is None}
        )
        wanted = {**_NO_OUTPUTS, "probability_col" if classifies else "prediction_col": name}
        scored = self._scored(dataset, keep_cols=columns_read(dataset, params), **wanted)
        return evaluate_columns(
            scored, [named] if isinstance(named, str) else list(named), params, classifies
        )

    def to_local(self, time_zone: str | None = None) -> LocalModel:
        """A model that scores with no Spark, by this one's present Params.

        `time_zone` is that of timestamps that name none, such as "UTC" or "Europe/Paris".
        """
        return LocalModel(self._reader(time_zone), self._task, self._outputs().thresholds)

    def predict(self, value: Any, base_margin: Any = None) -> Any:
        """The prediction for one row; a vector for several quantiles or targets.

        The row is a Row or a dict, by column name, or a vector or list of the features in order.
        `base_margin` is its value of `base_margin_col`.
        """
        values = outputs.prediction(self._booster, self._margins(value, base_margin))
        return float(values[0]) if len(values) == 1 else DenseVector(values)

    def get_booster(self) -> xgboost.Booster:  # type: ignore[override]
        """A new `xgboost.Booster`, in the form that the installed xgboost scores correctly."""
        native = to_native(self._booster_with_missing())
        if not self._booster.is_linear:
            shaping = [o.name for o in options(type(self)) if o.group is TreeParams]
            shaping += ["learning_rate", "reg_lambda", "reg_alpha"]
            native.set_param({n: self.getOrDefault(n) for n in shaping if self.isSet(n)})
        return native

    def evals_result(self) -> dict[str, dict[str, list[float]]]:
        """The histories of `training_summary`, under xgboost.spark's names for the two sets."""
        summary = self.training_summary or XGBoostTrainingSummary()
        histories = {
            "training": summary.train_objective_history,
            "validation": summary.validation_objective_history,
        }
        return {name: history for name, history in histories.items() if history}

    @property
    def nativeBooster(self) -> Any:
        """The JVM's `ml.dmlc.xgboost4j.scala.Booster`, which this model's transforms share."""
        return Engine(active_session()).adapter_for(self._booster).jvm_booster(self._booster)

    @property
    def numFeatures(self) -> int:
        """How many features a row must have."""
        return self._booster.num_features

    @property
    def best_iteration(self) -> int | None:
        """The best round, counted from 0, and the model's last. None without early stopping."""
        return self._booster.best_iteration

    @property
    def best_score(self) -> float | None:
        """The validation metric at `best_iteration`."""
        return self._booster.best_score

    @property
    def categories(self) -> dict[str, dict[Any, int]]:
        """For each categorical column, the code that the booster knows each value by."""
        return {self._booster.name(at): self._booster.codes(at) for at in self._booster.categories}

    @property
    def feature_names_in_(self) -> list[str]:
        """The name of each feature, in order. Those of an unnamed vector are f0, f1 and so on."""
        return self._booster.shown_names

    def get_feature_importances(self, importance_type: str = "weight") -> dict[str, Any]:
        """By name, for the features in use: weight, gain, cover, total_gain or total_cover."""
        scores = self._booster.importances(importance_type)
        return {self._booster.name(feature): score for feature, score in scores.items()}

    @property
    def featureImportances(self) -> Vector:
        """Each feature's share of the importance of the type `importance_type`."""
        default = "weight" if self._booster.is_linear else "gain"
        scores = self._booster.importances(self.getOrDefault("importance_type") or default)
        sizes = {feature: float(np.abs(score).sum()) for feature, score in scores.items()}
        total = sum(sizes.values()) or 1.0
        return Vectors.sparse(self.numFeatures, {f: size / total for f, size in sizes.items()})

    def plot_importance(
        self, importance_type: str | None = None, max_num_features: int = 20, ax: Any = None
    ) -> Any:
        """Draws the most important features as bars, and returns the matplotlib Axes.

        The type is that of the Param `importance_type`, or else weight.
        """
        importance_type = importance_type or self.getOrDefault("importance_type") or "weight"
        scores = self.get_feature_importances(importance_type)
        return plotting.importance(scores, importance_type, max_num_features, ax)

    def plot_shap_importance(
        self, dataset: DataFrame, max_num_features: int = 20, ax: Any = None
    ) -> Any:
        """Draws the largest of `shap_importance` as bars, and returns the matplotlib Axes."""
        return plotting.importance(
            self.shap_importance(dataset), "mean absolute SHAP value", max_num_features, ax
        )

    def plot_history(self, ax: Any = None) -> Any:
        """Draws the metric by round, and returns the matplotlib Axes."""
        return plotting.history(self.training_summary, self._booster, ax)

    def __repr__(self) -> str:
        booster = self._booster
        return (
            f"{type(self).__name__}: uid={self.uid}, objective={booster.objective_name}, "
            f"rounds={booster.rounds}, numFeatures={booster.num_features}"
        )

    def _describe(self) -> None:
        """Make the Params' defaults say what the booster was trained with."""
        history = self.training_summary.train_objective_history if self.training_summary else None
        self._setDefault(**applied.defaults_of(self._booster, history))

    def _missing(self) -> float | None:
        return self.getOrDefault("missing") if self.isSet("missing") else self._booster.missing

    def _booster_with_missing(self) -> Booster:
        return replace(self._booster, missing=self._missing())

    def _rounds_in_range(self) -> Booster:
        start, end = self.getOrDefault("iteration_range") or (0, 0)
        # Kept, because the JVM's booster lives only as long as ours.
        if (start, end) not in self._parts:
            self._parts[start, end] = self._booster.cut(start, end or self._booster.rounds)
        return self._parts[start, end]

    def _outputs(self) -> Outputs:
        return view(Outputs, self, missing=self._missing())

    def _scored(
        self, dataset: DataFrame, reasons: Reasons | None = None, **changes: Any
    ) -> DataFrame:
        engine, params = Engine(session_of(dataset)), replace(self._outputs(), **changes)
        return transform(engine, dataset, self._rounds_in_range(), params, self._task, reasons)

    def _reader(self, time_zone: str | None) -> RowReader:
        booster = replace(self._rounds_in_range(), missing=self._missing())
        params = self._outputs()
        return RowReader(booster, params.features_col, params.base_margin_col or None, time_zone)

    def _margins(self, value: Any, base_margin: Any) -> np.ndarray:
        reader, by_value = self._reader(SYSTEM_ZONE), bool(self.getCategoricalCols())
        return single.margins(self._rounds_in_range(), reader, value, base_margin, by_value)

    def _saved(self) -> tuple[dict[str, Any], dict[str, bytes]]:
        booster = write_saved(self._booster_with_missing(), bool(self.getBaseMarginCol()))
        summary = self.training_summary and asdict(self.training_summary)
        return {"trainingSummary": summary}, {"model": booster}

    @classmethod
    def _from_peer(cls, source: Path, metadata: dict[str, Any]) -> Any:
        if peers.is_saved_model(metadata) and Task.of_class(metadata["class"]) == cls._task:
            return cls._adopted(peers.from_folder(source, metadata))
        return None

    @classmethod
    def _restored(cls, source: Path, metadata: dict[str, Any]) -> Any:
        booster, saved = contents.read_booster(source), metadata.get("trainingSummary")
        try:
            summary = saved and XGBoostTrainingSummary(**saved).by_round_of(booster)
        except (TypeError, AttributeError) as error:
            raise contents.damaged(source, error) from error
        return cls._of(booster, summary)


class XGBoostClassificationModel(ClassifierParams, XGBoostModel):
    """Adds `rawPrediction`, `prediction` and `probability`."""

    _task = Task.CLASSIFIER

    @property
    def numClasses(self) -> int:
        """The length of `probability`."""
        return max(self._booster.outputs, 2)

    def predictRaw(self, value: Any, base_margin: Any = None) -> Vector:
        """Each class's margin, for one row as `predict` takes it."""
        return DenseVector(outputs.class_margins(self._booster, self._margins(value, base_margin)))

    def predictProbability(self, value: Any, base_margin: Any = None) -> Vector:
        """Each class's probability, for one row as `predict` takes it."""
        return DenseVector(outputs.probabilities(self._booster, self._margins(value, base_margin)))

    def predict(self, value: Any, base_margin: Any = None) -> float:
        """The class of one Row, dict, vector or list of features."""
        margins = self._margins(value, base_margin)
        return float(outputs.classes(self._booster, margins, self.getOrDefault("thresholds")))


class XGBoostRegressionModel(XGBoostModel):
    """Adds `prediction`: a number, or a vector for several quantiles."""

    _task = Task.REGRESSOR


class XGBoostRankerModel(XGBoostModel):
    """Adds `prediction`: a score to sort a query's rows by, highest first."""

    _task = Task.RANKER


# xgboost.spark's names.
SparkXGBClassifierModel = XGBoostClassificationModel
SparkXGBRegressorModel = XGBoostRegressionModel
SparkXGBRankerModel = XGBoostRankerModel
