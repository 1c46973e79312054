"""Fetching jars with the Ivy that Spark ships, into a cache that processes share."""

from __future__ import annotations

import hashlib
import logging
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any
from xml.sax.saxutils import quoteattr

from sparkxgb._jvm import classpath
from sparkxgb.resolver import installation
from sparkxgb.resolver.table import GROUP, Release, Spark, choose, requested_version

_log = logging.getLogger(__name__)

_MIRROR_SETTINGS = """<ivysettings>
  <settings defaultResolver="mirror"/>
  <resolvers><ibiblio name="mirror" m2compatible="true" usepoms="false" root={root}/></resolvers>
</ivysettings>"""
_WITHOUT_NETWORK = (
    "Without a network, run `sparkxgb bundle DIR` on a machine that has one, and pass its jars "
    "with --jars or sparkxgb.configure(builder, jars=[...])."
)


def cache_dir() -> Path:
    default = Path(os.getenv("XDG_CACHE_HOME") or "~/.cache") / "sparkxgb"
    return Path(os.getenv("SPARKXGB_CACHE") or default).expanduser().resolve()


def fetch(
    release: Release, *, mirror: str | None = None, offline: bool | None = None
) -> list[Path]:
    """The release's jars in the cache, each with its pinned checksum; downloaded if need be."""
    if offline is None:
        offline = os.getenv("SPARKXGB_OFFLINE", "").lower() not in ("", "0", "false", "no")
    paths = []
    for artifact, checksum in release.artifacts.items():
        path = cache_dir() / release.file_name(artifact)
        if not (path.is_file() and _sha256(path) == checksum):
            if offline:
                state = "does not have its pinned SHA-256" if path.exists() else "is not there"
                raise RuntimeError(
                    f"Offline use was asked for, but {path} {state}. {_WITHOUT_NETWORK}"
                )
            _download(release, artifact, path, mirror or os.getenv("SPARKXGB_MIRROR"))
        paths.append(path)
    return paths


def fetch_for(spark: Spark, gpu: bool, xgboost: str | None = None, **source: Any) -> list[Path]:
    """The jars that fit a Spark. `source` has the options of `fetch`."""
    return fetch(choose(spark, gpu=gpu, xgboost=requested_version(xgboost)), **source)


def _download(release: Release, artifact: str, target: Path, mirror: str | None) -> None:
    # Each download has its own folder and Ivy cache, and ends in an atomic rename. So concurrent
    # processes need no lock, and none sees a partial or unchecked file.
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        scratch = tempfile.TemporaryDirectory(prefix=".download-", dir=target.parent)
    except OSError as error:
        raise RuntimeError(
            f"Cannot write {target.name} to the cache {target.parent}: {error.strerror}. Set "
            "SPARKXGB_CACHE to a writable folder, or pass the jar with --jars."
        ) from error
    _log.info("Fetching %s into %s", target.name, target.parent)
    with scratch as folder:
        jar = Path(folder, f"{artifact}.jar")
        command = [
            *_ivy(),
            *(["-settings", _settings(mirror, Path(folder))] if mirror else []),
            *["-cache", os.path.join(folder, "ivy"), "-retrieve", "[artifact].jar"],
            *["-dependency", GROUP, artifact, release.xgboost],
            *["-notransitive", "-confs", "default", "-types", "jar", "-warn"],
        ]
        ivy = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
        source = "the mirror" if mirror else "Maven Central"
        if ivy.returncode or not jar.is_file():
            lines = [line.strip() for line in (ivy.stdout + ivy.stderr).splitlines()]
            raise RuntimeError(
                f"Could not fetch {target.name} from {source}. Name a Maven repository that has "
                f"it in SPARKXGB_MIRROR or sparkxgb.configure(builder, mirror=...). "
                f"{_WITHOUT_NETWORK} Ivy said:\n"
                + "\n".join(line for line in lines if line.strip(":."))
            )
        if _sha256(jar) != release.artifacts[artifact]:
            raise RuntimeError(
                f"{target.name} from {source} has SHA-256 {_sha256(jar)}, not the pinned "
                f"{release.artifacts[artifact]}, so it was discarded. Try again, or use another "
                "mirror. To run a jar of your own, pass sparkxgb.configure(builder, jars=[...])."
            )
        jar.replace(target)


def _ivy() -> list[str]:
    # A driver in YARN cluster mode has no SPARK_HOME, but its JVM knows where both are.
    if classpath.jvm_is_running():
        java = os.path.join(classpath.system_property("java.home"), "bin", "java")
        jars = classpath.jars_holding("org/apache/ivy/Main.class")
    else:
        java, jars = installation.java(), installation.jars("ivy-*.jar")
    if not jars:
        raise RuntimeError(
            "This Spark has no ivy-*.jar to fetch the XGBoost jar with. Pass the jar with --jars "
            "or sparkxgb.configure(builder, jars=[...])."
        )
    return [java, "-jar", str(jars[0].resolve())]


def _settings(mirror: str, folder: Path) -> str:
    """An Ivy settings file for a mirror, given as a URL, a folder or such a file."""
    if mirror.endswith(".xml"):
        return os.path.abspath(mirror)
    root = mirror if "://" in mirror else Path(mirror).resolve().as_uri()
    settings = folder / "ivysettings.xml"
    settings.write_text(_MIRROR_SETTINGS.format(root=quoteattr(root)), encoding="utf-8")
    return str(settings)


def _sha256(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()
