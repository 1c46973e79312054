"""Checks a booster from outside. XGBoost follows its indices blindly, and would crash the JVM."""

import math
from itertools import chain
from typing import Any

import numpy as np

from sparkxgb.booster.model import Booster, Tree

MAX_OUTPUTS = 10_000
_WHOLE = ("left_children", "right_children", "parents", "split_indices", "split_type")
_REAL = ("split_conditions", "loss_changes", "sum_hessian")
# XGBoost holds category codes as floats, which are whole only up to here.
MAX_CODE = 2**24


def require(holds: Any, otherwise: str) -> None:
    if not holds:
        raise ValueError(otherwise)


def check(booster: Booster) -> None:
    width, outputs = booster.num_features, booster.outputs
    require(0 < width < 2**31, f"{width} features")
    for names in (booster.feature_names, booster.feature_types, booster.display_names):
        require(isinstance(names, list) and len(names) in (0, width), "names do not fit the width")
        require(all(isinstance(name, str) for name in names), "a name is not text")
    for feature, values in [*booster.categories.items(), *booster.indexer_labels.items()]:
        require(0 <= feature < width and isinstance(values, list), "categories of no feature")
        kinds = {type(value) for value in values if value is not None}
        require(kinds <= {str} or kinds == {int}, "categories that are not all text or integers")
    require(all(0 <= feature < width for feature in booster.times), "a time of no feature")
    lengths = booster.vector_widths.values()
    require(all(type(n) is int and n > 0 for n in lengths) and sum(lengths) <= width, "bad vectors")
    margins = [booster.objective.margin(value) for value in booster.intercept]
    require(all(margin < math.inf for margin in margins), "base_score is not a finite number")
    require(booster.best_iteration is None or booster.best_iteration >= 0, "a negative best round")
    if booster.is_linear:
        require(np.array(booster.weights, float).shape == ((width + 1) * outputs,), "bad weights")
        return
    starts, count = booster.round_starts, len(booster.trees)
    require(all(type(at) is int for at in starts + booster.tree_outputs), "an index is not whole")
    require(starts[0] == 0 and starts[-1] == count and sorted(starts) == starts, "bad rounds")
    require(len(booster.tree_outputs) == count, "tree_info has the wrong length")
    require(set(booster.tree_outputs) == set(range(outputs)), "trees do not fit the outputs")
    _check_nodes(booster.trees, width)
    for tree in booster.trees:
        _check_categories(tree)


def _check_nodes(trees: list[Tree], width: int) -> None:
    """All trees at once, because numpy is slow on a thousand small arrays."""
    sizes = [int(tree["tree_param"]["num_nodes"]) for tree in trees]
    for key in (*_WHOLE, *_REAL, "default_left", "base_weights"):
        require([len(tree[key]) for tree in trees] == sizes, f"{key} has the wrong length")
    require(min(sizes) > 0, "an empty tree")
    for key in (*_WHOLE, *_REAL):
        kinds = set(map(type, chain.from_iterable(tree[key] for tree in trees)))
        require(kinds == {float if key in _REAL else int}, f"{key} holds a wrong type")
    left, right, parent, feature, kind = (
        np.fromiter(chain.from_iterable(tree[key] for tree in trees), np.int64) for key in _WHOLE
    )
    root, size = np.repeat(np.cumsum(sizes) - sizes, sizes), np.repeat(sizes, sizes)
    node, split = np.arange(len(left)) - root, left != -1
    require(((parent >= 0) & (parent < size))[node > 0].all(), "a parent outside its tree")
    require((right[~split] == -1).all(), "a leaf with a child")
    # The predictor finds a right child by adding one to the left.
    require((right == left + 1)[split].all(), "children that are not neighbours")
    require(((left > 0) & (right < size))[split].all(), "a child outside its tree")
    for child in (left, right):
        require((parent[(root + child)[split]] == node[split]).all(), "a node with two parents")
    require(((feature >= 0) & (feature < width))[split].all(), "a split on no feature")
    require(np.isin(kind, (0, 1)).all(), "an unknown kind of split")


def _check_categories(tree: Tree) -> None:
    codes, nodes = tree["categories"], tree["categories_nodes"]
    starts, sizes = tree["categories_segments"], tree["categories_sizes"]
    kinds = tree["split_type"]
    expected = [node for node, kind in enumerate(kinds) if kind] if any(kinds) else []
    require(nodes == expected and len(starts) == len(sizes) == len(nodes), "bad categorical splits")
    require(all(0 <= a < a + n <= len(codes) for a, n in zip(starts, sizes)), "bad category ranges")
    require(all(0 <= code < MAX_CODE for code in codes), "a category code out of range")
