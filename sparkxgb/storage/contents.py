"""Reads a saved folder's metadata and booster, on any file system and with no Spark."""

from __future__ import annotations

import json
from typing import Any, Protocol

from sparkxgb.booster import Booster, read

# Format 2 only adds to format 1, so one reader serves both.
FORMAT = 2


class Folder(Protocol):
    def __truediv__(self, name: str) -> Folder: ...
    def exists(self) -> bool: ...
    def names(self) -> list[str]: ...
    def read(self) -> bytes: ...


def read_text(folder: Folder, name: str) -> bytes:
    """What Spark saved as text. xgboost.spark cuts a booster into several lines."""
    parts = [part for part in (folder / name).names() if part.startswith("part-")]
    if not parts:
        problem = f"has no {name}/part-* file" if folder.exists() else "does not exist"
        raise FileNotFoundError(f"{folder} {problem}. Give the whole folder that save() wrote.")
    return b"".join((folder / name / part).read() for part in parts).replace(b"\n", b"")


def read_booster(folder: Folder, name: str = "model") -> Booster:
    return read(read_text(folder, name), f"{folder}/{name}")


def read_metadata(folder: Folder) -> dict[str, Any]:
    text = read_text(folder, "metadata")
    try:
        metadata = json.loads(text)
        kinds = {"class": str, "uid": str, "paramMap": dict}
        whole = all(isinstance(metadata[key], kind) for key, kind in kinds.items())
        version = metadata.get("sparkxgbFormat", 0)
        whole &= type(version) is int
        whole &= isinstance(metadata.setdefault("defaultParamMap", {}), dict)
    except (ValueError, LookupError, TypeError, RecursionError):
        whole = False
    if not whole:
        raise damaged(folder)
    if version > FORMAT:
        raise ValueError(
            f"{folder} is in format {version}, and this sparkxgb reads up to {FORMAT}. Upgrade it."
        )
    return metadata


def damaged(folder: Folder, detail: object = "") -> ValueError:
    return ValueError(
        f"{folder}/metadata is cut short or damaged. Copy or save it again. {detail}".strip()
    )
