"""Start and stop the cluster, and run commands in it.

The metastore and XGBoost's workers listen on every interface with no authentication, so the
cluster gets network namespaces with no way out.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import config

KINDS = ("yarn", "standalone")
UNSHARE = ["unshare", "--map-root-user", "--net", "--uts", "--pid", "--kill-child", "--mount-proc"]
NSENTER = ["nsenter", "--preserve-credentials", "--user", "--net", "--uts"]


@dataclass(frozen=True)
class Cluster:
    """A running cluster: the folder with its files, and a process in its namespaces."""

    home: Path
    pid: int

    def run(self, *command: object, **options: Any) -> subprocess.CompletedProcess[Any]:
        """Like `subprocess.run`, with `spark-submit` and `hadoop fs` set up for this cluster."""
        conf = str(self.home / "conf")
        path = [self.home / "bin", config.SPARK_HOME / "bin", Path(sys.executable).parent]
        environment = {
            **os.environ,
            "PATH": os.pathsep.join([*map(str, path), os.environ["PATH"]]),
            "HADOOP_CONF_DIR": conf,
            "SPARK_CONF_DIR": conf,
            "SPARK_HOME": str(config.SPARK_HOME),
            "PYSPARK_PYTHON": sys.executable,
        }
        environment.pop("SPARK_LOCAL_IP", None)
        entered = [*NSENTER, f"--target={self.pid}", *map(str, command)]
        return subprocess.run(entered, env=environment, **options)


@contextmanager
def running(home: Path, kind: str = "yarn") -> Iterator[Cluster]:
    """Run a new cluster, with its files in an empty folder, for the length of a `with` block."""
    command = [*UNSHARE, sys.executable, "-m", f"{__package__}.{kind}", str(home)]
    # Leaving this block, or dying, closes the pipe to stdin, and that stops the cluster.
    with subprocess.Popen(
        command,
        cwd=config.REPOSITORY,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,  # Ctrl-C is for the job in the foreground.
    ) as init:
        if not (init.stdout and init.stdout.readline()):
            raise RuntimeError("The cluster did not start; the reason is on stderr.")
        yield Cluster(home, init.pid)
