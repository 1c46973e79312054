"""Decodes the binary format of XGBoost 0.80 to 2.0 into the shape of its JSON.

The Scala jars before 2.1 save in this format, and XGBoost 3.1 stopped reading it. The layouts are
the C structs LearnerModelParamLegacy, GBTreeModelParam, TreeParam, RegTree::Node and RTreeNodeStat.
"""

import json
from typing import Any

from sparkxgb.booster.objectives import OBJECTIVES, RENAMED
from sparkxgb.booster.ubjson import Cursor

_NODE = [("parent", "<u4"), ("left", "<i4"), ("right", "<i4"), ("split", "<u4"), ("value", "<f4")]
_STAT = [("gain", "<f4"), ("cover", "<f4"), ("weight", "<f4"), ("leaves", "<i4")]
# The top bit of a parent marks a left child, and that of a split marks missing-goes-left.
_INDEX = 2**31 - 1


def decode(data: bytes) -> dict[str, Any]:
    cursor = Cursor(data)
    cursor.skip(b"binf")
    base_score = cursor.take("<f4").item()
    header = _ints(cursor, 33)
    features, classes, has_attributes, _, major, minor, targets = header[:7]
    # Before 1.0 the header has no version, and its last fields are all 0.
    if major not in (1, 2) and any(header[4:]):
        raise ValueError("it is not JSON, UBJSON, or the binary format of XGBoost 0.80 to 2.0")
    objective, name = _string(cursor), _string(cursor)
    if not major:
        # Those versions store the intercept as a margin.
        base_score = OBJECTIVES[RENAMED.get(objective, objective)].base_score(base_score)
    model: dict[str, Any]
    if name == "gblinear":
        _ints(cursor, 34)
        model = {"weights": _floats(cursor)}
    else:
        count, parallel = _ints(cursor, 40)[:2]
        model = {
            "gbtree_model_param": {"num_parallel_tree": parallel},
            "trees": [_tree(cursor) for _ in range(count)],
            "tree_info": _ints(cursor, count),
        }
        if name == "dart":
            model["weight_drop"] = _floats(cursor)
    pairs = cursor.take("<u8").item() if has_attributes else 0
    attributes = {_string(cursor): _string(cursor) for _ in range(pairs)}
    config = attributes.pop("objective", None)
    return {
        "version": [major, minor, 0],
        "learner": {
            "attributes": attributes,
            "gradient_booster": {"name": name, "model": model},
            "objective": json.loads(config) if config else {"name": objective},
            "learner_model_param": {
                "base_score": repr(base_score),
                "num_feature": features,
                "num_class": classes,
                "num_target": targets,
            },
        },
    }


def _tree(cursor: Cursor) -> dict[str, Any]:
    _, count, deleted = _ints(cursor, 37)[:3]
    nodes, stats = cursor.take(_NODE, count), cursor.take(_STAT, count)
    return {
        "tree_param": {"num_nodes": str(count), "num_deleted": str(deleted)},
        "parents": (nodes["parent"] & _INDEX).tolist(),
        "left_children": nodes["left"].tolist(),
        "right_children": nodes["right"].tolist(),
        "split_indices": (nodes["split"] & _INDEX).tolist(),
        "default_left": (nodes["split"] >> 31).tolist(),
        "split_conditions": nodes["value"].tolist(),
        "loss_changes": stats["gain"].tolist(),
        "sum_hessian": stats["cover"].tolist(),
        "base_weights": stats["weight"].tolist(),
    }


def _ints(cursor: Cursor, count: int) -> list[int]:
    return cursor.take("<i4", count).tolist()


def _floats(cursor: Cursor) -> list[float]:
    return cursor.take("<f4", cursor.take("<u8").item()).tolist()


def _string(cursor: Cursor) -> str:
    return cursor.text(cursor.take("<u8").item())
