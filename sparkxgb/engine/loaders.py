"""Hands training rows to the jar, through its Spark API where that can take them."""

from dataclasses import dataclass
from enum import Enum, auto

from sparkxgb._jvm.catalyst import loading
from sparkxgb._jvm.jar3 import Jar3, Rapids
from sparkxgb._jvm.requests import JarRows, StageRequest, StageResult
from sparkxgb.data.rows import FLOATS, INDICES, VALUES, Layout, TrainingRows
from sparkxgb.engine import Engine
from sparkxgb.engine.capabilities import Capabilities


class Loader(Enum):
    # The Spark API of jars before 3.0.
    VECTORS = auto()
    # Catalyst expressions that build a DMatrix from indices and values.
    ENTRIES = auto()
    # The RAPIDS plugin, from a column for each feature.
    RAPIDS = auto()
    # The Spark API from 3.0 on, which reads float arrays twice as fast as vectors.
    ARRAYS = auto()


@dataclass(frozen=True)
class LoadRequest:
    layout: Layout = Layout.DENSE
    # Feature weights, an upper bound, or several labels or margins, which no Spark API takes.
    has_extra_fields: bool = False
    has_categories: bool = False
    gpu: bool = False


def choose(can: Capabilities, request: LoadRequest) -> Loader:
    routes = [
        (Loader.VECTORS, not can.has_new_api),
        # The new API densifies sparse rows.
        (Loader.ENTRIES, request.layout is Layout.SPARSE or request.has_extra_fields),
        # The plugin trains on a GPU only, and takes categories for plain numbers.
        (Loader.RAPIDS, can.rapids and request.gpu and not request.has_categories),
        (Loader.ARRAYS, True),
    ]
    return next(route for route, fits in routes if fits)


def train(engine: Engine, rows: TrainingRows, stage: StageRequest, outputs: int) -> StageResult:
    adapter, features = engine.adapter, rows.features
    has_margins = rows.base_margin and outputs > 1
    extra = bool(stage.feature_weights or rows.upper_bound or rows.targets or has_margins)
    request = LoadRequest(features.layout, extra, bool(stage.feature_types), stage.gpu)
    route = choose(engine.can, request)
    if route is Loader.VECTORS:
        df, vector = features.with_vector(rows.df)
        columns: list[str] = [vector]
    else:
        df = features.with_entries(rows.df)
        columns = [INDICES, FLOATS] if route is Loader.ENTRIES else [VALUES]
    if route is Loader.RAPIDS:
        adapter, columns = Rapids(engine.spark, engine.can.jar), features.columns()
    loaded = JarRows(
        df,
        columns,
        features.width,
        label=f"float({rows.label})",
        weight=rows.weight and f"float({rows.weight})",
        base_margin=rows.base_margin and f"float({rows.base_margin}[0])",
        group=rows.groups.number if rows.groups else None,
        is_validation=rows.is_validation,
    )
    if route is Loader.ENTRIES and isinstance(adapter, Jar3):
        return loading.train(adapter, loaded, stage, _fields(rows))
    return adapter.train(loaded, stage)


def _fields(rows: TrainingRows) -> dict[str, str]:
    """By XGBoost's name for a field of its matrix, SQL for what each row adds to it."""
    # XGBoost shapes a list of several labels for each row by the number of rows.
    fields = {"label": f"cast({rows.targets} as array<float>)"} if rows.targets else {}
    if groups := rows.groups:
        fields["qid"] = f"array({groups.number})"
        # XGBoost takes a weight for each group, and the jar's loader has set one for each row.
        fields["weight"] = f"array_repeat(float({rows.weight or 1}), if({groups.is_first}, 1, 0))"
    elif rows.weight:
        fields["weight"] = f"array(float({rows.weight}))"
    if rows.base_margin:
        fields["base_margin"] = f"cast({rows.base_margin} as array<float>)"
    if rows.upper_bound:
        fields["label_lower_bound"] = f"array(float({rows.label}))"
        fields["label_upper_bound"] = f"array(float({rows.upper_bound}))"
    return fields
