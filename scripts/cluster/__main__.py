"""Start the cluster, run a command or a shell in it, and stop it when that ends."""

import argparse
import sys
import tempfile
from pathlib import Path

from .namespace import KINDS, running


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m scripts.cluster", description=__doc__)
    parser.add_argument("--kind", choices=KINDS, default=KINDS[0])
    parser.add_argument("command", nargs=argparse.REMAINDER, help="default: bash")
    args = parser.parse_args()
    with (
        tempfile.TemporaryDirectory(prefix="cluster-") as home,
        running(Path(home), args.kind) as cluster,
    ):
        print(f"The cluster is up, with its logs in {home}.", file=sys.stderr)
        return cluster.run(*args.command or ["bash"]).returncode


if __name__ == "__main__":
    sys.exit(main())
