"""`sparkxgb databricks`."""

from __future__ import annotations

import json
import shlex
import sys
from pathlib import Path
from typing import Any

from sparkxgb.commands.archives import copy_jars, write_wheel
from sparkxgb.resolver.cache import fetch_for
from sparkxgb.resolver.databricks import parse_runtime
from sparkxgb.resolver.table import requested_version


def databricks(
    runtime: str, *, out: Path, remote: str | None, cluster_id: str | None, **jar_options: Any
) -> int:
    """Write the libraries that a Databricks runtime needs, and print their JSON."""
    target = parse_runtime(runtime)
    xgboost = requested_version(jar_options["xgboost"])
    if target.preinstalled is None:
        # A file, because a Maven library has no checksum and brings needless dependencies.
        jars = copy_jars(fetch_for(target.spark, **jar_options), out)
    elif jar_options["gpu"] or xgboost not in (None, target.preinstalled):
        raise ValueError(
            f"Runtime {runtime} preinstalls XGBoost {target.preinstalled}, which wins over any "
            "jar added later. For another jar, choose a runtime without ML."
        )
    else:
        jars = []
        print(f"No jar is needed: XGBoost {target.preinstalled} is preinstalled.", file=sys.stderr)
    files = [write_wheel(out), *jars]

    remote = (remote or target.library_folder).rstrip("/")
    libraries = [{file.suffix[1:]: f"{remote}/{file.name}"} for file in files]
    cluster = {"cluster_id": cluster_id} if cluster_id else {}
    print(json.dumps({**cluster, "libraries": libraries}, indent=2))
    # Databricks' command line tells a volume from a local folder by this scheme.
    destination = f"dbfs:{remote}" if remote.startswith("/Volumes/") else remote
    upload = ["databricks", "fs", "cp", "--recursive", "--overwrite", str(out), destination]
    print(f"Upload the files first: {shlex.join(upload)}", file=sys.stderr)
    return 0
