import shlex
import subprocess
import sys

import pytest

from scripts.cluster.config import REPOSITORY


@pytest.fixture(scope="session")
def make_bundle():
    """Run `sparkxgb bundle`, and return the spark-submit flags that it prints."""

    def make_bundle(folder, *options):
        command = [sys.executable, "-m", "sparkxgb", "bundle", folder, *options]
        return shlex.split(subprocess.check_output(command, cwd=REPOSITORY, text=True))

    return make_bundle
