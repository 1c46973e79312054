"""Reads a model file of any XGBoost from 0.80 on into a Booster."""

from __future__ import annotations

import json
from dataclasses import replace
from typing import Any
from urllib.parse import unquote

from sparkxgb.booster import binary, encoder, ubjson
from sparkxgb.booster.model import Booster, Time, Tree, map_leaves
from sparkxgb.booster.objectives import OBJECTIVES, RENAMED
from sparkxgb.booster.recoding import trained_with
from sparkxgb.booster.soundness import MAX_OUTPUTS, check, require

_NO_CATEGORIES = ("categories", "categories_nodes", "categories_segments", "categories_sizes")
_ROOT_PARENT = 2**31 - 1
_DAMAGE = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError)


def read(data: bytes, source: str = "The booster", trusted: bool = False) -> Booster:
    """`trusted` skips the checks, for what the jar has just trained."""
    try:
        return _booster(_decode(data), trusted)
    except _DAMAGE as error:
        raise ValueError(
            f"{source} is not a whole XGBoost model ({type(error).__name__}: {error}). "
            "Copy or save it again."
        ) from error


def _decode(data: bytes) -> dict[str, Any]:
    if data.startswith(b"{L"):
        return ubjson.decode(data)
    # A binary model starts with a float, whose first byte may be a brace too.
    return json.loads(data) if _is_json(data) else binary.decode(data)


def _is_json(data: bytes) -> bool:
    return b"".join(data[:64].split()).startswith(b'{"')


def _booster(document: dict[str, Any], trusted: bool) -> Booster:
    # A pickled booster's state holds the model beside its configuration.
    document = document.get("Model", document)
    learner = document["learner"]
    shape = learner["learner_model_param"]
    outputs = max(int(shape["num_class"]), int(shape.get("num_target", 1)), 1)
    require(outputs <= MAX_OUTPUTS, f"{outputs} outputs")
    # From 3.1 on, base_score is a list in brackets.
    intercept = [float(value) for value in shape["base_score"].strip("[]").split(",")]
    require(len(intercept) in (1, outputs), "base_score has the wrong length")
    outer = learner["gradient_booster"]
    if outer["name"] == "gblinear":
        # It stores an intercept for each output, and adds the first to all.
        del intercept[1:]
    name = learner["objective"]["name"]
    name = RENAMED.get(name, name)
    require(name in OBJECTIVES, f"its objective {name!r} is unknown")

    model = outer.get("gbtree", outer)["model"]
    attributes = dict(learner.get("attributes", {}))
    ours = json.loads(unquote(attributes.pop("sparkxgb", "{}")))
    missing, best, score = (
        attributes.pop(key, None) for key in ("missing", "best_iteration", "best_score")
    )
    # XGBoost 1.x marks the last round as the best one, with no score, when it did not stop early.
    stopped = best is not None and score is not None
    attributes.pop("best_ntree_limit", None)
    categories, labels, times, widths = (
        {int(feature): values for feature, values in ours.get(key, {}).items()}
        for key in ("categories", "indexerLabels", "times", "vectorWidths")
    )
    version = tuple(int(part) for part in document["version"])
    booster = Booster(
        version=version,
        objective_config={**learner["objective"], "name": name},
        intercept=intercept * (outputs // len(intercept)),
        num_features=int(shape["num_feature"]),
        feature_names=learner.get("feature_names", []),
        feature_types=learner.get("feature_types", []),
        attributes=attributes,
        display_names=ours.get("names", []),
        categories=categories or encoder.categories_in(model, version),
        category_types=encoder.types_in(model),
        indexer_labels=labels,
        times={feature: Time[name] for feature, name in times.items()},
        vector_widths=widths,
        missing=None if missing is None else float(missing),
        sparse=bool(ours.get("sparse")),
        absent_is_missing=bool(ours.get("absentIsMissing")),
        best_iteration=int(best) if stopped else None,
        best_score=float(score) if stopped else None,
        **(
            {"weights": model["weights"], "rounds": int(model.get("boosted_rounds", 1))}
            if outer["name"] == "gblinear"
            else _forest(model, outer.get("weight_drop") or model.get("weight_drop"), outputs)
        ),
    )
    if "intercept" in ours:
        booster = _unfolded(booster, ours["intercept"])
    if not trusted:
        check(booster)
    if booster.missing is None or ours.get("codesAreNeverMissing"):
        return booster
    return trained_with(booster, booster.missing)


def _forest(model: dict[str, Any], dart_weights: list[float] | None, outputs: int) -> dict:
    trees, tree_outputs = model["trees"], model["tree_info"]
    require(bool(trees), "it has no trees")
    per_round = outputs * max(int(model["gbtree_model_param"].get("num_parallel_tree", 1)), 1)
    starts = model.get("iteration_indptr") or list(range(0, len(trees) + 1, per_round))
    if int(trees[0]["tree_param"].get("size_leaf_vector", 1)) > 1:
        tree_outputs = list(range(outputs)) * len(trees)
        trees = [_one_output(tree, k, outputs) for tree in trees for k in range(outputs)]
        starts = [start * outputs for start in starts]
        dart_weights = dart_weights and [w for w in dart_weights for _ in range(outputs)]
    if dart_weights:
        # Versions keep dart's weights in different places, and silently miss each other's.
        require(len(dart_weights) == len(trees), "weight_drop has the wrong length")
        trees = [map_leaves(t, float(w).__mul__) for t, w in zip(trees, dart_weights)]
    for tree in trees:
        tree.pop("id", None)
        if "split_type" not in tree:
            tree.update({key: [] for key in _NO_CATEGORIES}, split_type=[0] * len(tree["parents"]))
        # XGBoost before 1.6 wrote these as booleans.
        if tree["default_left"][0] is True or tree["default_left"][0] is False:
            tree["default_left"] = [int(left) for left in tree["default_left"]]
    rounds = len(starts) - 1
    return {"trees": trees, "tree_outputs": tree_outputs, "round_starts": starts, "rounds": rounds}


def _one_output(tree: Tree, output: int, outputs: int) -> Tree:
    """One output of a vector-leaf tree as a plain tree: their layout differs in every version."""
    left, right = tree["left_children"], tree["right_children"]
    weights = tree["base_weights"][output::outputs]
    leaves = tree.get("leaf_weights")
    values = list(tree["split_conditions"])
    for node in (node for node, child in enumerate(left) if child == -1):
        values[node] = leaves[right[node] * outputs + output] if leaves else weights[node]
    ones = [1.0] * len(left)
    return {
        "sum_hessian": ones,
        "loss_changes": ones,
        **{key: value for key, value in tree.items() if key != "leaf_weights"},
        "tree_param": {"num_nodes": str(len(left)), "num_deleted": "0"},
        "parents": [_ROOT_PARENT, *tree["parents"][1:]],
        "right_children": [-1 if a == -1 else b for a, b in zip(left, right)],
        "split_conditions": values,
        "base_weights": values,
    }


def _unfolded(booster: Booster, intercept: list[float]) -> Booster:
    """Undo the folding of per-output intercepts by writing.write."""
    require(len(intercept) == booster.outputs, "the intercept has the wrong length")
    margins = [booster.objective.margin(value) for value in intercept]
    return replace(booster.shifted([margins[0] - m for m in margins]), intercept=intercept)
