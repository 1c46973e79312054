"""Start the cluster, run a command or a shell in it, and stop it when that ends."""

import argparse
import sys
import tempfile
from pathlib import Path

from .namespace import running


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m scripts.cluster", description=__doc__)
    parser.add_argument("command", nargs=argparse.REMAINDER, help="default: bash")
    command = parser.parse_args().command or ["bash"]
    with tempfile.TemporaryDirectory(prefix="cluster-") as home, running(Path(home)) as cluster:
        print(f"The cluster is up, with its logs in {home}.", file=sys.stderr)
        return cluster.run(*command).returncode


if __name__ == "__main__":
    sys.exit(main())
