"""Logs a model to MLflow as a pyfunc that needs no Spark."""

from __future__ import annotations

import math
import re
import tempfile
import time
from contextlib import nullcontext
from importlib.metadata import distributions, version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sparkxgb.booster import Task
from sparkxgb.booster.native import import_xgboost
from sparkxgb.commands.archives import write_folder
from sparkxgb.local import outputs
from sparkxgb.local.model import LocalModel
from sparkxgb.storage.local import load_local

if TYPE_CHECKING:
    from mlflow.models.model import ModelInfo

    from sparkxgb.models import XGBoostModel


def log_model(
    model: XGBoostModel,
    name: str = "model",
    *,
    input_example: Any = None,
    time_zone: str | None = None,
    **options: Any,
) -> ModelInfo:
    """Logs the model with a signature, the Params that applied, and the metric by round.

    The pyfunc gives a frame of `prediction` and, for a classifier, `probability`. `input_example`
    is a pandas or Spark frame, or dicts. `time_zone` is that of timestamps that name none.
    `options`, such as `registered_model_name`, go to `mlflow.pyfunc.log_model`.
    """
    # This module also loads the pyfunc, where there is no pyspark.
    from sparkxgb.params import applied

    try:
        import mlflow
    except ImportError as error:
        raise ImportError("sparkxgb.mlflow needs MLflow 3: pip install 'mlflow>=3'") from error
    if not hasattr(model, "to_local"):
        raise TypeError(
            f"log_model takes a sparkxgb model; got {type(model).__name__}. Give a validator's "
            "bestModel. A Pipeline needs Spark to score: list the raw columns in features_col "
            "instead, or see 'A whole Pipeline' in docs/serving.md."
        )
    local, params = model.to_local(time_zone), applied.values_of(model, model._booster)
    example = _example(input_example, local)
    requirements = [_xgboost_requirement(), *(f"{n}=={version(n)}" for n in ("numpy", "pandas"))]
    run = nullcontext(mlflow.active_run()) if mlflow.active_run() else mlflow.start_run()
    with run as active, tempfile.TemporaryDirectory() as scratch:
        model.save(Path(scratch, "model").as_uri())
        # The package goes in as files. No index holds its name, so it cannot be a requirement.
        code = [str(write_folder(Path(scratch))), *options.pop("code_paths", [])]
        info = mlflow.pyfunc.log_model(
            name=name,
            loader_module=__name__,
            data_path=str(Path(scratch, "model")),
            code_paths=code,
            pip_requirements=[*requirements, *options.pop("extra_pip_requirements", [])],
            signature=options.pop("signature", None) or _signature(local, example),
            input_example=example,
            model_config={"time_zone": time_zone},
            params={key: str(value) for key, value in params.items()},
            **options,
        )
        # A run's parameter cannot change, and a run may hold several models.
        prefix = "" if name == "model" else f"{name}."
        mlflow.log_params({prefix + key: value for key, value in params.items()})
        now = int(time.time() * 1000)
        metrics = [
            mlflow.entities.Metric(prefix + k, v, now, step) for k, v, step in _history(model)
        ]
        mlflow.MlflowClient().log_batch(active.info.run_id, metrics)  # type: ignore[union-attr]
    return info


class _Pyfunc:
    def __init__(self, local: LocalModel) -> None:
        self._local = local

    def predict(self, model_input: Any, params: Any = None) -> Any:
        import pandas

        local = self._local
        margins = local._margins(model_input, None)
        columns = {"prediction": local._predictions(margins).tolist()}
        if local._task is Task.CLASSIFIER:
            columns["probability"] = outputs.probabilities(local._booster, margins).tolist()
        return pandas.DataFrame(columns)


def _load_pyfunc(path: str, model_config: dict[str, Any] | None = None) -> _Pyfunc:
    """MLflow calls this."""
    return _Pyfunc(load_local(path, **model_config or {}))


def _example(given: Any, local: LocalModel) -> Any:
    """Without the columns that the model does not read, such as ids and labels."""
    import pandas

    if given is None:
        return None
    if hasattr(given, "sql_ctx") or hasattr(type(given), "sparkSession"):
        given = [_plain(row) for row in given.limit(5).collect()]
    frame = pandas.DataFrame([given] if isinstance(given, dict) else given)
    return frame[local._reader.column_names([str(name) for name in frame])]


def _plain(value: Any) -> Any:
    """A Row's value as JSON can hold it."""
    if hasattr(value, "asDict"):
        return {name: _plain(member) for name, member in value.asDict().items()}
    if hasattr(value, "astimezone"):
        return value.astimezone().isoformat()
    return value.toArray().tolist() if hasattr(value, "toArray") else value


def _signature(local: LocalModel, example: Any) -> Any:
    """With a stricter type, MLflow refuses integers for a double, and a null for a string."""
    from mlflow.models import ModelSignature
    from mlflow.types.schema import AnyType, Array, ColSpec, DataType, Schema

    names = local._reader.column_names() if example is None else list(example)
    several, classifies = Array(DataType.double), local._task is Task.CLASSIFIER
    is_single = classifies or local._booster.outputs == 1
    results = [ColSpec(DataType.double if is_single else several, "prediction")]
    if classifies:
        results.append(ColSpec(several, "probability"))
    return ModelSignature(Schema([ColSpec(AnyType(), name) for name in names]), Schema([*results]))


def _history(model: XGBoostModel) -> list[tuple[str, float, int]]:
    """Each metric's key, value and round."""
    found, summary = [], model.training_summary
    if summary is None:
        return []
    for rows, histories, finals in [
        ("train", summary.train_objective_history, summary.train_metrics),
        ("validation", summary.validation_objective_history, summary.validation_metrics),
    ]:
        for metric, final in finals.items():
            values = dict(enumerate(histories.get(metric, []))) or {
                model._booster.rounds - 1: final
            }
            key = re.sub("@", "_at_", f"{rows}_{metric}")
            found += [(key, value, step) for step, value in values.items() if not math.isnan(value)]
    return found


def _xgboost_requirement() -> str:
    """The build that is installed here, which may be xgboost-cpu."""
    release = import_xgboost().__version__
    builds = [each.metadata["Name"] for each in distributions()]
    return f"{'xgboost-cpu' if 'xgboost-cpu' in builds else 'xgboost'}=={release}"
