"""Finds a user's labels, weights and margins, and states what each row must meet."""

from __future__ import annotations

import copy

from pyspark.sql import DataFrame
from pyspark.sql.types import BooleanType, DecimalType, IntegralType, StringType

from sparkxgb.data import rows
from sparkxgb.data.features import Features
from sparkxgb.data.reading import finite_rule, shape_rules
from sparkxgb.data.rows import BASE_MARGIN, Col
from sparkxgb.data.table import Column, Rule, Table, not_finite
from sparkxgb.params.views import Inputs


class InputColumns:
    """Reads no row: every error that the schema alone shows is raised here."""

    def __init__(self, dataset: DataFrame, inputs: Inputs) -> None:
        if dataset.isStreaming:
            raise ValueError("fit cannot read a stream. Train on a batch DataFrame.")
        self._table = table = Table(dataset)
        features, self._missing = (
            Features.find(table, inputs.features_col, inputs.categorical_cols),
            inputs.missing,
        )
        self.features = features.sized_for(inputs.xgb_model) if inputs.xgb_model else features
        self._rules: list[Rule] = []
        # SQL over the table for each column of the training rows, other than the features.
        self.selected: dict[Col, str] = {}
        self._read = list(self.features.columns)
        self.upper_bound: Column | None = None
        if inputs.label_lower_bound_col and inputs.label_upper_bound_col:
            self._find_bounds(inputs.label_lower_bound_col, inputs.label_upper_bound_col)
        else:
            self._find_labels(inputs.label_col)
        used = {
            table.fold(name) for name in [*self.features.names, *(c.name for c in features.columns)]
        }
        for label in filter(None, [self.upper_bound, *self.labels]):
            if table.fold(label.name) in used:
                raise ValueError(
                    f"{label} is among the features too, so the model would only learn to read it. "
                    "Take it out of features_col, or out of the assembler's inputCols."
                )
        self.weight = self._find_weight(inputs.weight_col) if inputs.weight_col else None
        self.base_margin = None
        if inputs.base_margin_col:
            self.base_margin, sql = find_margins(table, inputs.base_margin_col)
            self.selected[BASE_MARGIN] = sql
            self._read.append(self.base_margin)
            self._rules.append(margin_rule(self.base_margin))
        name = inputs.validation_indicator_col
        self.indicator = self._find_indicator(name) if name else None
        self.qid = self._find_qid(inputs.qid_col) if inputs.qid_col else None

    @property
    def label(self) -> Column:
        return self.labels[0]

    @property
    def rules(self) -> list[Rule]:
        return [
            *shape_rules(self.features),
            finite_rule(self.features, self._missing),
            *self._rules,
        ]

    def sized(self, widths: dict[int, int]) -> InputColumns:
        """With the widths of the vectors and arrays in the list of features."""
        sized = copy.copy(self)
        sized.features = self.features.sized(widths)
        return sized

    def frame(self) -> DataFrame:
        """Only the columns that training reads, with the features still in the user's form."""
        features = dict.fromkeys(column.sql for column in self.features.columns)
        others = (f"{sql} as {name}" for name, sql in self.selected.items())
        return self._table.frame_with(self._read).selectExpr(*others, *features)

    def _find_labels(self, names: str | list[str]) -> None:
        self.labels = labels = find_labels(self._table, names)
        values = [label.as_double("numeric: index text with StringIndexer") for label in labels]
        rule = "a label must be a finite number"
        self._add(rows.LABEL, labels[0], values[0], not_finite(rows.LABEL), rule)
        if len(labels) > 1:
            self.selected[rows.TARGETS] = f"array({', '.join(values)})"
        for at, label in enumerate(labels[1:], 1):
            self._check(f"{rows.TARGETS}[{at}]", label, not_finite(f"{rows.TARGETS}[{at}]"), rule)

    def _find_bounds(self, lower_name: str, upper_name: str) -> None:
        lower = self._table.find(lower_name, "label_lower_bound_col")
        self.labels = [lower]
        self.upper_bound = upper = self._table.find(upper_name, "label_upper_bound_col")
        low, high = rows.LABEL, rows.UPPER_BOUND
        broken = f"{not_finite(low)} or {low} < 0"
        self._add(low, lower, lower.as_double(), broken, "a time must be finite and >= 0")
        broken = f"{high} is null or isnan({high}) or {high} < {low}"
        rule = "it must be at least the lower bound, or infinity where the event was not seen"
        self._add(high, upper, upper.as_double(), broken, rule)

    def _find_weight(self, name: str) -> Column:
        weight = self._table.find(name, "weight_col")
        broken = f"{not_finite(rows.WEIGHT)} or {rows.WEIGHT} < 0"
        rule = "a weight must be a finite number >= 0"
        return self._add(rows.WEIGHT, weight, weight.as_double(), broken, rule)

    def _find_indicator(self, name: str) -> Column:
        flag, ours = self._table.find(name, "validation_indicator_col"), rows.IS_VALIDATION
        if not isinstance(flag.type, BooleanType):
            raise flag.wrong_type("boolean: cast it", TypeError)
        return self._add(ours, flag, flag.sql, f"{ours} is null", "it must be true or false")

    def _find_qid(self, name: str) -> Column:
        qid = find_qid(self._table, name)
        return self._add(rows.QID, qid, qid.sql, f"{rows.QID} is null", "every row needs a query")

    def _add(self, name: Col, column: Column, sql: str, broken: str, rule: str) -> Column:
        self.selected[name] = sql
        self._check(name, column, broken, rule)
        return column

    def _check(self, value: str, column: Column, broken: str, rule: str) -> None:
        self._read.append(column)
        self._rules.append(
            Rule(broken, f"{column} holds ", value, f"; {rule}. Fix or drop such rows.")
        )


def find_labels(table: Table, names: str | list[str]) -> list[Column]:
    return [
        table.find(name, "label_col") for name in ([names] if isinstance(names, str) else names)
    ]


def find_qid(table: Table, name: str) -> Column:
    qid = table.find(name, "qid_col")
    is_whole = isinstance(qid.type, DecimalType) and qid.type.scale == 0
    if not (is_whole or isinstance(qid.type, (IntegralType, StringType))):
        raise qid.wrong_type("an integer or a string: cast it")
    return qid


def find_margins(table: Table, name: str) -> tuple[Column, str]:
    """base_margin_col, and SQL for it as an array of doubles, which may be null or hold nulls."""
    return table.as_array(table.find(name, "base_margin_col"))


def margin_rule(column: Column) -> Rule:
    broken = f"{BASE_MARGIN} is null or exists({BASE_MARGIN}, x -> {not_finite('x')})"
    advice = "; a margin must be a finite number. Fill or drop such rows."
    return Rule(broken, f"{column} holds ", BASE_MARGIN, advice)
