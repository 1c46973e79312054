"""A booster in one form, whichever XGBoost wrote it, and the pure functions on it."""

from __future__ import annotations

import json
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import cached_property
from typing import Any

from sparkxgb.booster.objectives import OBJECTIVES, Link, Objective

Tree = dict[str, Any]
# By feature, the value that each code stands for. None is a code not in use.
Categories = Mapping[int, list[Any]]
SECONDS_PER_DAY = 86_400
IMPORTANCE_TYPES = ("weight", "gain", "cover", "total_gain", "total_cover")
SQUARED_ERROR = {"name": "reg:squarederror", "reg_loss_param": {"scale_pos_weight": "1"}}


class Time(Enum):
    """A feature that comes as a time, and is given to XGBoost as days since 1970."""

    CALENDAR = "a date, or a time with no zone"
    INSTANT = "a timestamp"


def splits(tree: Tree) -> Iterator[int]:
    """The nodes of a tree that are not leaves."""
    return (node for node, left in enumerate(tree["left_children"]) if left != -1)


def code_equal_to(missing: float, values: list[Any]) -> int | None:
    """The code, if a category has it, that XGBoost would take for a missing value."""
    in_range = missing.is_integer() and 0 <= missing < len(values)
    return int(missing) if in_range and values[int(missing)] is not None else None


def map_leaves(tree: Tree, change: Callable[[float], float]) -> Tree:
    """A leaf keeps its value where a split keeps its threshold."""
    nodes = zip(tree["left_children"], tree["split_conditions"])
    return {**tree, "split_conditions": [change(v) if left == -1 else v for left, v in nodes]}


@dataclass(frozen=True, eq=False, repr=False)
class Booster:
    """Never changed once built, so copies of a model share it and what is derived from it."""

    version: tuple[int, ...]
    objective_config: dict[str, Any]
    # One base_score an output, as XGBoost stores it.
    intercept: list[float]
    num_features: int
    rounds: int
    trees: list[Tree] = field(default_factory=list)
    # The output that each tree adds to.
    tree_outputs: list[int] = field(default_factory=list)
    # Where each round's trees start, and where the last round's end.
    round_starts: list[int] = field(default_factory=lambda: [0])
    # gblinear only: feature by feature, one for each output, with the biases last.
    weights: list[float] | None = None
    # The names that native XGBoost checks its input against.
    feature_names: list[str] = field(default_factory=list)
    feature_types: list[str] = field(default_factory=list)
    attributes: dict[str, str] = field(default_factory=dict)
    # The names to report where feature_names cannot or should not hold them.
    display_names: list[str] = field(default_factory=list)
    # The features that come as values, which we turn into codes.
    categories: Categories = field(default_factory=dict)
    # By feature, XGBoost's number for the integer type of those values.
    category_types: dict[int, int] = field(default_factory=dict)
    # The features that came as codes, from an indexer such as StringIndexer.
    indexer_labels: Categories = field(default_factory=dict)
    times: Mapping[int, Time] = field(default_factory=dict)
    # By position in the list of feature columns, the width of each vector or array in it.
    vector_widths: Mapping[int, int] = field(default_factory=dict)
    # None for a foreign booster that was not told.
    missing: float | None = None
    # It was trained on sparse rows that were never densified, so it will meet more of them.
    sparse: bool = False
    # Its trainer took a sparse row's absent entries as missing, whatever `missing` was.
    absent_is_missing: bool = False
    best_iteration: int | None = None
    best_score: float | None = None

    @property
    def objective_name(self) -> str:
        return self.objective_config["name"]

    @property
    def objective(self) -> Objective:
        return OBJECTIVES[self.objective_name]

    @property
    def outputs(self) -> int:
        return len(self.intercept)

    @property
    def is_multi_class(self) -> bool:
        return self.objective.link is Link.SOFTMAX

    @property
    def is_linear(self) -> bool:
        return self.weights is not None

    @property
    def names(self) -> list[str]:
        """Empty if the features have none."""
        return self.display_names or self.feature_names

    @property
    def sorts_outputs(self) -> bool:
        """From 3.4 on, XGBoost sorts a row's quantiles so that they never cross."""
        return self.objective_name == "reg:quantileerror" and self.version >= (3, 4)

    @property
    def levels(self) -> dict[str, Any]:
        """quantile_alpha or expectile_alpha, where the objective has one."""
        groups = (group for group in self.objective_config.values() if isinstance(group, dict))
        found = {
            name: text
            for group in groups
            for name, text in group.items()
            if name.endswith("ile_alpha")
        }
        return {
            name: json.loads(text.replace("(", "[").replace(")", "]").replace(",]", "]"))
            for name, text in found.items()
        }

    @property
    def is_finite(self) -> bool:
        leaves = (
            value
            for tree in self.trees
            for left, value in zip(tree["left_children"], tree["split_conditions"])
            if left == -1
        )
        return all(map(math.isfinite, self.weights or leaves))

    def name(self, feature: int) -> str:
        return self.names[feature] if self.names else f"f{feature}"

    @property
    def shown_names(self) -> list[str]:
        return [self.name(feature) for feature in range(self.num_features)]

    def codes(self, feature: int) -> dict[Any, int]:
        return {
            value: code for code, value in enumerate(self.categories[feature]) if value is not None
        }

    def cut(self, start: int, end: int) -> Booster:
        """The rounds from `start` up to `end`, as native XGBoost's iteration_range scores them."""
        if (start, end) == (0, self.rounds):
            return self
        if self.is_linear or not 0 <= start < end <= self.rounds:
            raise ValueError(
                f"iteration_range must lie within the model's {self.rounds} rounds of trees; "
                f"got ({start}, {end})."
            )
        first, last = self.round_starts[start], self.round_starts[end]
        return replace(
            self,
            rounds=end - start,
            trees=self.trees[first:last],
            tree_outputs=self.tree_outputs[first:last],
            round_starts=[at - first for at in self.round_starts[start : end + 1]],
        )

    def at_best_round(self) -> Booster:
        if self.best_iteration is None or self.is_linear:
            return self
        return self.cut(0, min(self.best_iteration + 1, self.rounds))

    def followed_by(self, later: Booster) -> Booster:
        """Append rounds that were trained with this booster's margins as their base margin."""
        return replace(
            later,
            intercept=self.intercept,
            rounds=self.rounds + later.rounds,
            trees=self.trees + later.trees,
            tree_outputs=self.tree_outputs + later.tree_outputs,
            round_starts=self.round_starts + [len(self.trees) + n for n in later.round_starts[1:]],
        )

    def shifted(self, offsets: list[float]) -> Booster:
        """Add a constant to each output's margin, through its first tree."""
        trees = list(self.trees)
        for output, offset in enumerate(offsets):
            first = self.tree_outputs.index(output)
            trees[first] = map_leaves(trees[first], offset.__add__)
        return replace(self, trees=trees)

    @cached_property
    def without_intercept(self) -> Booster:
        """A booster whose margins are the trees' alone: a base margin replaces the intercept."""
        config = self.objective_config if self.is_multi_class else SQUARED_ERROR
        return replace(self, objective_config=config, intercept=[0.0] * self.outputs)

    @cached_property
    def narrowed(self) -> tuple[list[int], Booster]:
        """The features that the trees read, and a booster over those alone."""
        used = sorted({t["split_indices"][n] for t in self.trees for n in splits(t)}) or [0]
        position = {feature: at for at, feature in enumerate(used)}
        trees = [
            {**tree, "split_indices": [position.get(f, 0) for f in tree["split_indices"]]}
            for tree in self.trees
        ]
        return used, replace(
            self,
            num_features=len(used),
            trees=trees,
            feature_names=[],
            feature_types=[self.feature_types[f] for f in used] if self.feature_types else [],
            display_names=[],
            categories={},
            indexer_labels={},
            times={},
            vector_widths={},
        )

    def importances(self, kind: str) -> dict[int, Any]:
        """By feature, what native XGBoost's get_score gives."""
        if kind not in IMPORTANCE_TYPES or (self.is_linear and kind != "weight"):
            allowed = "'weight' for gblinear" if self.weights else f"one of {IMPORTANCE_TYPES}"
            raise ValueError(f"importance_type must be {allowed}; got {kind!r}.")
        if self.weights:
            k = self.outputs
            rows = [self.weights[f * k : (f + 1) * k] for f in range(self.num_features)]
            return {f: row if k > 1 else row[0] for f, row in enumerate(rows)}
        statistic = "sum_hessian" if kind.endswith("cover") else "loss_changes"
        seen = defaultdict(list)
        for tree in self.trees:
            for node in splits(tree):
                seen[tree["split_indices"][node]].append(tree[statistic][node])
        if kind == "weight":
            return {f: float(len(seen[f])) for f in sorted(seen)}
        total = kind.startswith("total")
        return {f: sum(seen[f]) / (1 if total else len(seen[f])) for f in sorted(seen)}
