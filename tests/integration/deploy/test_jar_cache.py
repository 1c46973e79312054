"""Fetching with Spark's real Ivy, from mirrors that are folders."""

import hashlib
import subprocess
import sys
from dataclasses import replace

import pytest
from deploy_support import environment

from sparkxgb.resolver.cache import fetch
from sparkxgb.resolver.table import Release

CONTENT = b"a jar" * 100_000
NAME = "xgboost4j-spark_2.12-9.9.9.jar"
RELEASE = Release(
    "9.9.9", "2.12", False, False, {"xgboost4j-spark_2.12": hashlib.sha256(CONTENT).hexdigest()}
)


@pytest.fixture
def mirror(tmp_path):
    root = tmp_path / "a mirror"
    folder = root / "ml/dmlc/xgboost4j-spark_2.12/9.9.9"
    folder.mkdir(parents=True)
    (folder / NAME).write_bytes(CONTENT)
    return root


@pytest.fixture(autouse=True)
def cache(tmp_path, mirror, monkeypatch):
    monkeypatch.setenv("SPARKXGB_CACHE", str(tmp_path / "a cache"))
    monkeypatch.setenv("SPARKXGB_MIRROR", str(mirror))
    monkeypatch.delenv("SPARKXGB_OFFLINE", raising=False)
    return tmp_path / "a cache"


def test_processes_fill_one_cache_at_once(cache):
    program = (
        "from sparkxgb.resolver.cache import Release, fetch\n"
        f"assert fetch({RELEASE!r})[0].stat().st_size == {len(CONTENT)}"
    )
    command = [sys.executable, "-c", program]
    processes = [subprocess.Popen(command, env=environment()) for _ in range(3)]
    assert [process.wait() for process in processes] == [0, 0, 0]
    assert list(cache.iterdir()) == [cache / NAME]
    assert fetch(RELEASE, offline=True)[0].read_bytes() == CONTENT


def test_damaged_cache_is_refused_offline_and_repaired_online(cache, mirror):
    with pytest.raises(RuntimeError, match=r"Offline.*is not there.*sparkxgb bundle"):
        fetch(RELEASE, offline=True)
    cache.mkdir()
    (cache / NAME).write_bytes(CONTENT[:100])
    with pytest.raises(RuntimeError, match="does not have its pinned SHA-256"):
        fetch(RELEASE, offline=True)
    assert fetch(RELEASE, mirror=mirror.as_uri())[0].read_bytes() == CONTENT


def test_ivy_settings_file_as_mirror(tmp_path, mirror):
    settings = tmp_path / "company.xml"
    settings.write_text(
        '<ivysettings><settings defaultResolver="own"/><resolvers><ibiblio name="own" '
        f'm2compatible="true" root="{mirror.as_uri()}"/></resolvers></ivysettings>'
    )
    assert fetch(RELEASE, mirror=str(settings))[0].read_bytes() == CONTENT


def test_wrong_checksum_is_discarded(cache, mirror):
    next(mirror.rglob(NAME)).write_bytes(b"another jar")
    with pytest.raises(RuntimeError, match=r"has SHA-256 \w{64}, not the pinned \w{64}"):
        fetch(RELEASE)
    assert list(cache.iterdir()) == []


def test_mirror_without_the_jar():
    with pytest.raises(RuntimeError, match=r"(?s)Could not fetch .*9\.9\.8.*Ivy said.*not found"):
        fetch(replace(RELEASE, xgboost="9.9.8"))


def test_cache_that_cannot_be_written(cache):
    cache.write_text("a file in the folder's place")
    with pytest.raises(RuntimeError, match=r"Cannot write .* Set SPARKXGB_CACHE"):
        fetch(RELEASE)
