"""One pass over the checkpointed rows that refuses bad ones and measures the rest."""

from __future__ import annotations

from dataclasses import dataclass

from pyspark.sql import DataFrame, Row

from sparkxgb.data import rows
from sparkxgb.data.inputs import InputColumns
from sparkxgb.data.rows import LABEL, FeatureRows, Layout
from sparkxgb.data.table import Rule


@dataclass(frozen=True)
class RowStats:
    rows: int
    validation_rows: int
    narrowest: int
    width: int
    # Fewer than rows x width where some rows are sparse.
    stored_values: int
    any_sparse: bool
    least_label: float
    most_label: float
    fractional_label: float | None
    # Whether the labels of the training rows are all 0, or all 1.
    one_class: bool
    # Of the training rows.
    most_weight: float
    # These are None without validation rows, or without base margins.
    least_validation_label: float | None
    most_validation_label: float | None
    most_margin: float | None
    fewest_margins: int | None
    most_margins: int | None
    occupied_partitions: int
    largest_partition: int

    def loaded_values(self, features: FeatureRows) -> int:
        """How many values XGBoost is given."""
        return self.stored_values if features.layout is Layout.SPARSE else self.rows * self.width


def refuse_broken(df: DataFrame, rules: list[Rule], *aggregates: str) -> Row:
    """Raise for a row that breaks a rule; else return the aggregates, from the same pass."""
    # Messages are built in a second pass, since text in an aggregate slows it several times.
    cases = " ".join(f"when {rule.broken} then {at}" for at, rule in enumerate(rules))
    found = df.selectExpr(f"min(case {cases} end)", *aggregates).collect()[0]
    if found[0] is not None:
        rule = rules[found[0]]
        raise ValueError(df.where(rule.broken).selectExpr(rule.message()).take(1)[0][0])
    return found


def measure(df: DataFrame, columns: InputColumns) -> RowStats:
    validates = rows.IS_VALIDATION if columns.indicator else "false"
    weight = rows.WEIGHT if columns.weight else "1"
    margins = f"size({rows.BASE_MARGIN})" if columns.base_margin else "int(null)"
    top_margin = f"array_max({rows.BASE_MARGIN})" if columns.base_margin else "double(null)"
    trained = f"if({validates} or {weight} = 0, null, {LABEL})"
    several = len(columns.labels) > 1
    aggregates = {
        "rows": "count(*)",
        "validation_rows": f"count(if({validates}, 1, null))",
        "narrowest": f"min({rows.SIZE})",
        "width": f"max({rows.SIZE})",
        "stored_values": f"sum(size({rows.VALUES}))",
        "any_sparse": f"max({rows.INDICES} is not null)",
        "least_label": f"min(array_min({rows.TARGETS}))" if several else f"min({LABEL})",
        "most_label": f"max(array_max({rows.TARGETS}))" if several else f"max({LABEL})",
        "fractional_label": f"max(if({LABEL} != rint({LABEL}), {LABEL}, null))",
        "one_class": f"max({trained}) = 0 or min({trained}) = 1",
        "most_weight": f"max(if({validates}, 0, float({weight})))",
        "least_validation_label": f"min(if({validates}, {LABEL}, null))",
        "most_validation_label": f"max(if({validates}, {LABEL}, null))",
        "most_margin": f"max({top_margin})",
        "fewest_margins": f"min({margins})",
        "most_margins": f"max({margins})",
        "occupied_partitions": "count(if(position = 0, 1, null))",
        "largest_partition": "max(position) + 1",
    }
    df = df.selectExpr("*", f"{rows.POSITION} as position")
    found = refuse_broken(df, columns.rules, *aggregates.values())
    stats = RowStats(**dict(zip(aggregates, found[1:])))
    _check(stats, columns)
    return stats


def _check(stats: RowStats, columns: InputColumns) -> None:
    if not stats.rows:
        raise ValueError("The training data has no rows. Check the filters and joins before fit.")
    features = columns.features.columns[0]
    if stats.narrowest != stats.width:
        raise ValueError(
            f"{features} has rows of {stats.narrowest} and of {stats.width} features. Give every "
            "row the same number, with NaN where one is missing."
        )
    if not stats.width:
        raise ValueError(f"{features} has rows of 0 features. Give it at least one.")
    if columns.indicator and stats.validation_rows in (0, stats.rows):
        raise ValueError(
            f"{columns.indicator} is {str(stats.validation_rows > 0).lower()} in all {stats.rows} "
            "rows. Mark some rows true to validate on, and leave some false to train on."
        )
    if not stats.most_weight:
        raise ValueError(f"{columns.weight} is 0 in every training row. Give some row a weight.")
