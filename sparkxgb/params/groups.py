"""Joins the declarations into the Params classes of the estimators and models."""

from pyspark.ml.param import shared

from sparkxgb.params import native, spark
from sparkxgb.params.base import DeclaredParams, options
from sparkxgb.params.evaluator import MetricParams
from sparkxgb.params.option import Option
from sparkxgb.params.peers import PeerKeywords


def native_options() -> list[Option]:
    """Those that go to XGBoost as they are."""
    return [o for o in options(XGBoostParams) if issubclass(o.group, native.NativeGroup)]


class XGBoostParams(  # type: ignore[misc]
    spark.InputParams,
    spark.RunParams,
    native.TaskParams,
    native.TreeParams,
    native.GrowthParams,
    native.DartParams,
    native.LinearParams,
    native.ObjectiveParams,
    spark.OutputParams,
    PeerKeywords,
    DeclaredParams,
    # pyspark's OneVsRest and MLflow look for these types.
    shared.HasFeaturesCol,
    shared.HasLabelCol,
    shared.HasWeightCol,
    shared.HasPredictionCol,
):
    """Those of the estimators and models."""


class ClassifierParams(  # type: ignore[misc]
    spark.ClassOutputParams, XGBoostParams, shared.HasRawPredictionCol, shared.HasProbabilityCol
):
    """The same, with the classifier's outputs."""


class EvaluatorParams(MetricParams, DeclaredParams):
    """Those of the evaluator."""
