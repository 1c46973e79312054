"""The Params' values at one moment, typed and frozen, in groups by the code that reads them."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Any, TypeVar

from pyspark.ml.param import Params

from sparkxgb.booster import Booster

View = TypeVar("View")


def view(cls: type[View], params: Params, **given: Any) -> View:
    """Each field that is not `given` has the Param of its name, or None where there is none."""
    names = [field.name for field in fields(cls) if field.name not in given]  # type: ignore[arg-type]
    found = {name: getattr(params, name, None) for name in names}
    return cls(**{n: param and params.getOrDefault(param) for n, param in found.items()}, **given)


@dataclass(frozen=True)
class Inputs:
    """All that decides a fit's prepared rows. The fits of a grid share rows where it is equal."""

    features_col: str | list[str]
    label_col: str | list[str]
    weight_col: str | None
    validation_indicator_col: str | None
    base_margin_col: str | None
    qid_col: str | None
    label_lower_bound_col: str | None
    label_upper_bound_col: str | None
    missing: float
    feature_names: list[str] | None
    feature_types: list[str] | None
    feature_weights: list[float] | None
    categorical_cols: list[str] | None
    enable_categorical: bool
    enable_sparse_data_optim: bool
    xgb_model: Booster | None
    num_workers: int | None
    nthread: int | None
    force_repartition: bool
    executor_timeout: float
    uses_gpu: bool
    classifies: bool
    # Several would give a wrong model.
    needs_one_worker: bool
    # The metric is right only if each worker has a random sample of the rows.
    needs_random_rows: bool

    @property
    def targets(self) -> int:
        return len(self.label_col) if isinstance(self.label_col, list) else 1


@dataclass(frozen=True)
class Rounds:
    n_estimators: int
    early_stopping_rounds: int | None
    maximize_evaluation_metrics: bool | None
    checkpoint_path: str | None
    checkpoint_interval: int | None
    verbose: bool | int

    @property
    def saves_checkpoints(self) -> bool:
        return (self.checkpoint_interval or 0) > 0


@dataclass(frozen=True)
class Network:
    tracker_host: str | None
    tracker_port: int | list[int]
    tracker_timeout: int


@dataclass(frozen=True)
class Learning:
    """XGBoost's own parameters: all that are set, by name, and those that our code reads."""

    given: dict[str, Any]
    objective: str | None
    booster: str | None
    base_score: float | list[float] | None
    eval_metric: str | list[str] | None
    disable_default_eval_metric: bool | None
    num_class: int | None
    random_state: int | None
    sampling_method: str | None
    tree_method: str | None
    monotone_constraints: dict[str, int] | list[int] | None
    interaction_constraints: list[list[str | int]] | None
    multi_strategy: str | None
    updater: str | None
    rate_drop: float | None
    one_drop: bool | None
    feature_selector: str | None
    quantile_alpha: float | list[float] | None
    expectile_alpha: float | list[float] | None
    tweedie_variance_power: float | None
    lambdarank_pair_method: str | None
    lambdarank_num_pair_per_sample: int | None
    ndcg_exp_gain: bool | None

    @property
    def metrics(self) -> list[str]:
        """The last is the one recorded."""
        named = self.eval_metric or []
        return named if isinstance(named, list) else [named]

    @property
    def levels(self) -> dict[str, float | list[float] | None]:
        """By the metric that reads them."""
        return {"quantile": self.quantile_alpha, "expectile": self.expectile_alpha}

    @property
    def is_additive(self) -> bool:
        """Whether later rounds leave earlier ones alone, so that runs cut and join exactly."""
        return self.booster in (None, "gbtree") and not (self.rate_drop or self.one_drop)


@dataclass(frozen=True)
class Outputs:
    """What a transform reads and adds. An empty name drops a column."""

    features_col: str | list[str]
    base_margin_col: str | None
    # None where nobody has said what is missing.
    missing: float | None
    enable_sparse_data_optim: bool
    keep_cols: list[str] | None
    infer_batch_size: int | None
    prediction_col: str
    raw_prediction_col: str | None
    probability_col: str | None
    thresholds: list[float] | None
    pred_contrib_col: str | None
    contrib_prediction_col: str | None
    leaf_prediction_col: str | None


@dataclass(frozen=True)
class Evaluation:
    label_col: str | list[str]
    prediction_col: str | None
    weight_col: str | None
    qid_col: str | None
    quantile_alpha: float | list[float] | None
    expectile_alpha: float | list[float] | None
    huber_slope: float | None
    ndcg_exp_gain: bool | None

    def levels(self, metric: str) -> list[float]:
        given = self.quantile_alpha if metric == "quantile" else self.expectile_alpha
        if given is None:
            raise ValueError(f"The metric {metric!r} needs {metric}_alpha, such as 0.5.")
        return given if isinstance(given, list) else [given]
