"""Reads a saved model from this machine's disk, with no Spark."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path

from sparkxgb.booster import Task
from sparkxgb.local.model import LocalModel
from sparkxgb.local.reader import RowReader
from sparkxgb.storage import contents


class _DiskPath:
    def __init__(self, path: Path) -> None:
        self._path = path

    def __truediv__(self, name: str) -> _DiskPath:
        return _DiskPath(self._path / name)

    def __str__(self) -> str:
        return str(self._path)

    def exists(self) -> bool:
        return self._path.exists()

    def read(self) -> bytes:
        return self._path.read_bytes()

    def names(self) -> list[str]:
        return sorted(os.listdir(self._path)) if self._path.is_dir() else []


def load_local(path: str | os.PathLike[str], time_zone: str | None = None) -> LocalModel:
    """Opens the folder of a saved sparkxgb model, in a process that needs no Java or pyspark.

    `time_zone` is that of timestamps that name none, such as "UTC" or "Europe/Paris".
    """
    location = os.fspath(path).removeprefix("file://").removeprefix("file:")
    if "://" in location:
        raise ValueError(f"load_local reads this machine's disk. Copy {location} here first.")
    folder = _DiskPath(Path(location))
    metadata = contents.read_metadata(folder)
    if not metadata["class"].startswith("sparkxgb.models."):
        raise ValueError(
            f"{folder} holds a {metadata['class']}, and load_local takes a sparkxgb model. With "
            "Spark, open it by sparkxgb.load, and save the model, or its XGBoost stage, by itself."
        )
    params, booster = metadata["paramMap"], contents.read_booster(folder).at_best_round()
    try:
        start, end = params.get("iteration_range") or (0, 0)
        booster = booster.cut(start, end or booster.rounds)
        if "missing" in params:
            booster = replace(booster, missing=float(params["missing"]))
    except (TypeError, ValueError) as error:
        raise contents.damaged(folder, error) from error
    columns = params.get("featuresCol", "features"), params.get("base_margin_col")
    reader = RowReader(booster, *columns, time_zone)
    return LocalModel(reader, Task.of_class(metadata["class"]), params.get("thresholds"))
