"""Writes our folder: `metadata/` as pyspark writes it, and the booster in `model/part-00000`."""

import json
import time
import uuid
from collections.abc import Mapping
from typing import Any

from pyspark.ml.param import Params
from pyspark.sql import SparkSession

from sparkxgb._jvm.files import Path
from sparkxgb.storage.contents import FORMAT


def metadata_of(instance: Params, spark: SparkSession, **extra: Any) -> bytes:
    def values(param_map: Mapping[Any, Any]) -> dict[str, Any]:
        # xgb_model is a booster, and is saved as one.
        return {p.name: v for p, v in param_map.items() if v is not None and p.name != "xgb_model"}

    cls = type(instance)
    metadata = {
        "class": f"{cls.__module__}.{cls.__name__}",
        "timestamp": int(time.time() * 1000),
        "sparkVersion": spark.version,
        "uid": instance.uid,
        "paramMap": values(instance._paramMap),
        "defaultParamMap": values(instance._defaultParamMap),
        "sparkxgbFormat": FORMAT,
        **extra,
    }
    return json.dumps(metadata, separators=(",", ":")).encode()


def save(target: Path, parts: Mapping[str, bytes], overwrite: bool) -> None:
    """Write elsewhere and then move into place, so that a failure leaves what was there."""
    # An empty folder is kept, with its permissions. It may be a mount, with no room beside it.
    empty = target.is_folder() and not target.names()
    occupied = not empty and target.exists()
    if occupied and not overwrite:
        raise FileExistsError(f"{target} already exists. Use write().overwrite().save(path).")
    tag = uuid.uuid4().hex[:8]
    new = target / f".{tag}.new" if empty else target.beside(f".{tag}.new")
    try:
        for name, line in parts.items():
            (new / name / "part-00000").write(line + b"\n")
            (new / name / "_SUCCESS").write(b"")
        if empty:
            _fill(target, new)
        elif occupied:
            _replace(target, new, target.beside(f".{tag}.old"))
        else:
            _claim(target, new)
    finally:
        new.delete()


def _fill(target: Path, new: Path) -> None:
    # Every save has metadata, so whichever moves that first has the folder.
    (new / "metadata").move(new / new.name)
    _claim(target / "metadata", new / new.name)
    try:
        for name in new.names():
            (new / name).move(target / name)
    except BaseException:
        (target / "metadata").delete()
        raise


def _replace(target: Path, new: Path, old: Path) -> None:
    target.move(old)
    try:
        _claim(target, new)
    except FileExistsError:
        old.delete()
        raise
    except BaseException:
        # On an object store, a move is a copy, and may have got half-way.
        target.delete()
        old.move(target)
        raise
    old.delete()


def _claim(target: Path, new: Path) -> None:
    """Move a folder with a unique name to a path. If that is taken, Hadoop moves it inside."""
    new.move(target)
    if (inside := target / new.name).exists():
        inside.delete()
        raise FileExistsError(f"Another save has just written {target}. Use another path.")
