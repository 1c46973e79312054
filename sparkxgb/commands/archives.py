"""This package as a zip, a folder or a wheel, made from wherever it is installed, and its jars."""

import base64
import hashlib
import shutil
import zipfile
from collections.abc import Iterator, Mapping
from importlib import resources
from pathlib import Path
from typing import Any

from sparkxgb._version import __version__

_WHEEL_NAME = f"sparkxgb_jvm-{__version__}"
# No pyspark: pip would install it over the cluster's own, which pip does not know about.
_WHEEL_METADATA = {
    "METADATA": (
        f"Metadata-Version: 2.1\nName: sparkxgb-jvm\nVersion: {__version__}\n"
        "Requires-Python: >=3.9\nRequires-Dist: numpy\n"
    ),
    "WHEEL": "Wheel-Version: 1.0\nGenerator: sparkxgb\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    "entry_points.txt": "[console_scripts]\nsparkxgb = sparkxgb.cli:main\n",
}


def write_zip(folder: Path) -> Path:
    """Write the package for --py-files."""
    return _write(folder / "sparkxgb.zip", _package_files())


def write_folder(folder: Path) -> Path:
    """Write the package as plain files."""
    for name, data in _package_files().items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder / "sparkxgb"


def write_wheel(folder: Path) -> Path:
    """Write a wheel that depends on numpy alone."""
    info = f"{_WHEEL_NAME}.dist-info"
    files = _package_files()
    files.update({f"{info}/{name}": text.encode() for name, text in _WHEEL_METADATA.items()})
    record = [f"{name},sha256={_digest(data)},{len(data)}\n" for name, data in files.items()]
    files[f"{info}/RECORD"] = "".join([*record, f"{info}/RECORD,,\n"]).encode()
    return _write(folder / f"{_WHEEL_NAME}-py3-none-any.whl", files)


def copy_jars(jars: list[Path], folder: Path) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    return [shutil.copyfile(jar, folder / jar.name) for jar in jars]


def _package_files() -> dict[str, bytes]:
    def walk(folder: Any, prefix: str) -> Iterator[tuple[str, bytes]]:
        for child in folder.iterdir():
            if child.is_dir():
                yield from walk(child, f"{prefix}/{child.name}")
            elif child.name.endswith((".py", ".pyi", ".json", ".typed")):
                yield f"{prefix}/{child.name}", child.read_bytes()

    return dict(sorted(walk(resources.files("sparkxgb"), "sparkxgb")))


def _write(path: Path, files: Mapping[str, bytes]) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in files.items():
            # ZipInfo has a fixed date, so the same source gives the same bytes.
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return path


def _digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
