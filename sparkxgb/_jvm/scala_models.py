"""Reads a live model of the Scala jar."""

from __future__ import annotations

from typing import Any

from py4j.java_gateway import JavaObject

from sparkxgb._jvm.gateway import items


def contents(model: Any, package: str) -> tuple[str, str, bytes, dict[str, Any]] | None:
    """Class name, uid, booster and set Params of a JVM model in `package`, or of its wrapper."""
    jvm_model: Any = model if isinstance(model, JavaObject) else getattr(model, "_java_obj", None)
    name = "" if jvm_model is None else jvm_model.getClass().getName()
    if not (name.startswith(package) and name.endswith("Model")):
        return None
    pairs = items(jvm_model.extractParamMap().toSeq().toList())
    params = {
        pair.param().name(): _plain(pair.value()) for pair in pairs if jvm_model.isSet(pair.param())
    }
    return name, jvm_model.uid(), bytes(jvm_model.nativeBooster().toByteArray("json")), params


def _plain(value: Any) -> Any:
    """Arrays become lists; other JVM objects, such as a custom objective, stay behind."""
    if not isinstance(value, JavaObject):
        return value
    return list(value) if value.getClass().isArray() else None
