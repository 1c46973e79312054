"""What is timed. Unless a case says otherwise: binary labels, 100 rounds of depth 6."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from scripts.bench.data import RAW, SHAPES

SPARK = ("sparkxgb", "xgboost.spark")
ALL = (*SPARK, "bare jar", "native")


@dataclass(frozen=True)
class Case:
    title: str
    # A method of each contender's class.
    work: str
    table: str
    form: str = "vector"
    kind: str = "Classifier"
    params: dict[str, Any] = field(default_factory=dict)
    contenders: tuple[str, ...] = (*SPARK, "native")
    # Whether both libraries are left to choose their workers.
    defaults: bool = False

    @property
    def tries_threads(self) -> bool:
        """Whether the others also get one worker with every core."""
        trains = self.work in ("fit", "warm_start", "categories") or self.work.startswith("tune")
        return trains and not self.defaults


def fit(title: str, kind: str = "Classifier", **params: Any) -> Case:
    return Case(f"fit 200,000 x 28, {title}", "fit", "medium", kind=kind, params=params)


def on_spark(title: str, work: str, table: str, form: str = "vector", **params: Any) -> Case:
    return Case(title, work, table, form, params=params, contenders=SPARK)


def assembled(table: str, defaults: bool) -> Case:
    shape, workers = SHAPES[table], "default Params" if defaults else "num_workers=2"
    title = f"VectorAssembler and fit, {shape.rows:,} x {shape.width}, {workers}"
    return Case(title, "fit_assembled", table, "columns", defaults=defaults)


def local(title: str, work: str, table: str) -> Case:
    return Case(f"local model: {title}", work, table, "columns", contenders=("sparkxgb", "native"))


_SPARSE = {"missing": 0.0, "enable_sparse_data_optim": True, "n_estimators": 20}
_MULTI = {"label_col": "grade", "n_estimators": 30}
_AFT = {
    "objective": "survival:aft",
    "label_lower_bound_col": "time",
    "label_upper_bound_col": "time",
}

CASES = {
    "fit-small": Case("fit 20,000 x 20", "fit", "small", contenders=ALL),
    "fit-tall": Case("fit 1M x 28", "fit", "tall", contenders=ALL),
    "fit-wide": Case("fit 100,000 x 300", "fit", "wide", contenders=ALL),
    **{f"default-{w}": assembled(f"raw-{w}", defaults=True) for w in (15, 35, 250)},
    **{f"workers-{w}": assembled(f"raw-{w}", defaults=False) for w in (35, 250)},
    "separate-fits": Case(
        "20 separate fits of a cached 30,000 x 15",
        "separate_fits",
        "raw-15",
        "columns",
        contenders=SPARK,
        defaults=True,
    ),
    "fit-flights": Case("fit flights, 9 columns", "fit", "flights", "columns"),
    "transform-vector": Case("transform 1M x 28, vector", "transform", "tall", contenders=ALL),
    "transform-array": on_spark("transform 1M x 28, array", "transform", "tall", "array"),
    "transform-columns": on_spark("transform 1M x 28, columns", "transform", "tall", "columns"),
    "transform-strings": Case(
        "transform 1M x 28 and 20 strings",
        "transform",
        "tall",
        "strings",
        contenders=(*SPARK, "bare jar"),
    ),
    "transform-wide": Case("transform 100,000 x 300", "transform", "wide", contenders=ALL),
    "transform-flights": Case("transform flights, 9 columns", "transform", "flights", "columns"),
    **{
        f"{name}-{shape.width}": on_spark(
            f"{title}, {shape.rows:,} x {shape.width}", work, table, "columns"
        )
        for name, title, work in [
            ("pipeline", "Pipeline with VectorAssembler", "pipeline"),
            ("listed", "transform of listed columns", "transform"),
        ]
        for table, shape in RAW.items()
    },
    "listed-3000": on_spark(
        "transform of listed columns, 5,000 x 3,000", "transform", "raw-3000", "columns"
    ),
    "many-classes": on_spark("transform 20,000 x 20, 500 classes", "many_classes", "small"),
    "select": on_spark(
        "1M x 28 and 20 strings, then select 2 columns", "select", "tall", "strings"
    ),
    "keep-cols": on_spark("the same with keep_cols", "keep", "tall", "strings"),
    "filter-after": on_spark(
        "1M x 28, partition filter after transform", "filter_after", "tall", "days"
    ),
    "filter-before": on_spark("the same filter before transform", "filter_before", "tall", "days"),
    "tune-rounds": on_spark(
        "CrossValidator 3 x 6, with rounds in the grid", "tune_rounds", "medium"
    ),
    "tune": on_spark("CrossValidator 3 x 6, 25 rounds each", "tune", "medium", n_estimators=25),
    "tune-pipeline": on_spark(
        "CrossValidator 3 x 6, 25 rounds, around a Pipeline",
        "tune_pipeline",
        "medium",
        n_estimators=25,
    ),
    "tune-evaluator": Case(
        "CrossValidator 3 x 6 with XGBoostEvaluator, 30,000 x 15",
        "tune_evaluator",
        "raw-15",
        "columns",
        contenders=SPARK,
        defaults=True,
    ),
    "evaluate": on_spark("AUC and log loss of 1M x 28", "evaluate", "tall"),
    "explain": on_spark("reasons for 20,000 x 20; the peer's SHAP values", "explain", "small"),
    "local-rows": local("2,000 dicts of 20 features, one at a time", "local_rows", "small"),
    "local-array": local("an array of 1M x 28", "local_array", "tall"),
    "local-frame": local("a pandas frame of 1M x 28", "local_frame", "tall"),
    "targets": Case(
        "fit 200,000 x 28, 3 targets, 30 rounds",
        "fit",
        "medium",
        kind="Regressor",
        params={"label_col": ["real", "grade", "label"], "n_estimators": 30},
        contenders=("sparkxgb", "native"),
    ),
    "ranking": fit("ranking", "Ranker", label_col="grade", qid_col="query"),
    "multi-class": fit("5 classes, 30 rounds", **_MULTI),
    "early-stopping": fit(
        "early stopping", validation_indicator_col="held", early_stopping_rounds=5
    ),
    "base-margin": fit("base margin", base_margin_col="offset"),
    "warm-start": Case(
        "50 more rounds on 200,000 x 28", "warm_start", "medium", params={"n_estimators": 50}
    ),
    "multi-warm-start": Case("30 more rounds, 5 classes", "warm_start", "medium", params=_MULTI),
    "feature-weights": fit(
        "feature_weights", feature_weights=list(range(1, 29)), colsample_bynode=0.5
    ),
    "quantiles": fit(
        "3 quantiles, 30 rounds",
        "Regressor",
        label_col="real",
        objective="reg:quantileerror",
        quantile_alpha=[0.1, 0.5, 0.9],
        n_estimators=30,
    ),
    "aft": Case(
        "fit 200,000 x 28, survival:aft",
        "fit",
        "medium",
        "vector",
        "Regressor",
        _AFT,
        ("sparkxgb", "native"),
    ),
    "categories": on_spark(
        "fit 200,000 x 28 and a string category", "categories", "medium", "columns"
    ),
    "shap": Case(
        "SHAP values of 20,000 x 20", "transform", "small", params={"pred_contrib_col": "shap"}
    ),
    "fit-sparse": Case("fit 1M x 2^18 sparse, 20 rounds", "fit", "sparse", params=_SPARSE),
    "transform-sparse": Case("transform 1M x 2^18 sparse", "transform", "sparse", params=_SPARSE),
    "stream": on_spark("stream of 1M x 28", "stream", "tall"),
    "foreach-batch": on_spark("the same through foreachBatch", "foreach_batch", "tall"),
    **{
        f"big-{work}": on_spark(f"1,000 trees: {title}", work, "small", n_estimators=1000)
        for work, title in [
            ("save", "save"),
            ("load", "load"),
            ("few_rows", "transform of 100 rows"),
            ("importances", "importances"),
        ]
    },
}
