"""Writes a Booster as a file that a given XGBoost version scores correctly."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any
from urllib.parse import quote

from sparkxgb.booster import ubjson
from sparkxgb.booster.encoder import encoder_of
from sparkxgb.booster.model import SQUARED_ERROR, Booster
from sparkxgb.booster.objectives import Link
from sparkxgb.versions import dotted

# What is written for this version scores the same in every later one.
PORTABLE = (1, 7)
_WEIGHS_POSITIVES = ("reg:squared", "reg:logistic", "reg:gamma", "binary:logi")
# The UBJSON marker that XGBoost expects for the numbers of each array.
_ELEMENT_TYPES = {
    **dict.fromkeys(["split_conditions", "base_weights", "loss_changes", "sum_hessian"], "d"),
    **dict.fromkeys(["left_children", "right_children", "parents", "split_indices"], "l"),
    **dict.fromkeys(["categories", "categories_nodes"], "l"),
    **dict.fromkeys(["categories_segments", "categories_sizes"], "L"),
    **dict.fromkeys(["default_left", "split_type"], "U"),
    "weights": "d",
}


def write(booster: Booster, version: tuple[int, ...] = PORTABLE) -> bytes:
    document = _document(booster, version)
    if booster.categories:
        document["learner"]["gradient_booster"]["model"]["cats"] = encoder_of(booster)
    return json.dumps(document, separators=(",", ":"), ensure_ascii=False).encode()


def write_saved(booster: Booster, takes_base_margin: bool) -> bytes:
    """The portable form moves intercepts into trees, where a base margin cannot replace them."""
    return write(booster, max(booster.version, PORTABLE) if takes_base_margin else PORTABLE)


def write_binary(booster: Booster, version: tuple[int, ...]) -> Iterator[bytes]:
    """For the jar: UBJSON, in pieces. XGBoost needs ten times a JSON model's size to parse it."""
    return ubjson.encode(_document(booster, version), _ELEMENT_TYPES)


def _document(booster: Booster, version: tuple[int, ...]) -> dict[str, Any]:
    ours: dict[str, Any] = {
        "names": booster.display_names,
        "categories": booster.categories,
        "sparse": booster.sparse,
    }
    optional = {
        "indexerLabels": booster.indexer_labels,
        "times": {feature: time.name for feature, time in booster.times.items()},
        "vectorWidths": booster.vector_widths,
        "absentIsMissing": booster.absent_is_missing,
        "codesAreNeverMissing": bool(booster.categories),
    }
    ours.update({key: value for key, value in optional.items() if value})
    intercept = [booster.objective.accepted(value) for value in booster.intercept]
    if len(set(intercept)) == 1:
        base_score = _base_score(intercept[0])
    elif max(version, booster.objective.since) >= (3, 1):
        base_score = f"[{','.join(map(_base_score, intercept))}]"
    else:
        # Before 3.1 a list of intercepts loads without complaint and is then ignored.
        margins = [booster.objective.margin(value) for value in intercept]
        booster = booster.shifted([margin - margins[0] for margin in margins])
        base_score, ours["intercept"] = _base_score(intercept[0]), intercept

    attributes = dict(booster.attributes)
    for key in ("missing", "best_iteration", "best_score"):
        if getattr(booster, key) is not None:
            attributes[key] = repr(getattr(booster, key))
    if any(ours.values()):
        # XGBoost's JSON parser mangles escapes, so users' text goes in percent-encoded.
        attributes["sparkxgb"] = quote(json.dumps(ours), safe=" ,:[]{}")
    classes = booster.is_multi_class
    learner = {
        "attributes": attributes,
        "feature_names": booster.feature_names,
        "feature_types": booster.feature_types,
        "gradient_booster": _gradient_booster(booster),
        "learner_model_param": {
            "base_score": base_score,
            "boost_from_average": "0",
            "num_class": str(booster.outputs if classes else 0),
            "num_feature": str(booster.num_features),
            "num_target": str(1 if classes else booster.outputs),
        },
        "objective": _objective(booster),
    }
    return {"learner": learner, "version": list(booster.version)}


def _objective(booster: Booster) -> dict[str, Any]:
    """With the settings that a later or earlier version would miss. Only training uses them."""
    config = dict(booster.objective_config)
    for users, key, values in [
        (("rank:",), "lambda_rank_param", {"fix_list_weight": "0", "num_pairsample": "1"}),
        (_WEIGHS_POSITIVES, "reg_loss_param", {"scale_pos_weight": "1"}),
        (("multi:",), "softmax_multiclass_param", {"num_class": str(booster.outputs)}),
        (("count:",), "poisson_regression_param", {"max_delta_step": "0.7"}),
        (("reg:tweedie",), "tweedie_regression_param", {"tweedie_variance_power": "1.5"}),
    ]:
        if booster.objective_name.startswith(users) and key not in config:
            config = {key: values, **config}
    return config


def openable(booster: Booster, version: tuple[int, ...], reader: str) -> Booster:
    """The booster with an objective that `version` knows, where one gives the same scores."""
    if version >= booster.objective.since:
        return booster
    if booster.objective.link is Link.IDENTITY:
        return replace(booster, objective_config=SQUARED_ERROR)
    raise ValueError(
        f"A {booster.objective_name} model needs XGBoost {dotted(booster.objective.since)} or "
        f"later, and {reader} is {dotted(version)}. Upgrade it."
    )


def _base_score(value: float) -> str:
    # Nine digits hold any float. Given more, XGBoost before 3.1 silently takes 0.5.
    return f"{value:.8E}"


def _gradient_booster(booster: Booster) -> dict[str, Any]:
    if booster.is_linear:
        linear = {"boosted_rounds": booster.rounds, "weights": booster.weights}
        return {"name": "gblinear", "model": linear}
    shape = {"num_feature": str(booster.num_features), "size_leaf_vector": "1"}
    model = {
        "gbtree_model_param": {
            "num_parallel_tree": str(max(booster.round_starts[1] // booster.outputs, 1)),
            "num_trees": str(len(booster.trees)),
        },
        "iteration_indptr": booster.round_starts,
        "tree_info": booster.tree_outputs,
        "trees": [
            {**tree, "id": at, "tree_param": {**tree["tree_param"], **shape}}
            for at, tree in enumerate(booster.trees)
        ],
    }
    return {"name": "gbtree", "model": model}
