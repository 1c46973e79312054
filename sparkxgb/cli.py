"""The command line: its arguments, and errors shown without a traceback."""

from __future__ import annotations

import argparse
import logging
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from sparkxgb._version import __version__
from sparkxgb.commands.bundle import bundle
from sparkxgb.commands.databricks import databricks
from sparkxgb.commands.doctor import doctor


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    arguments = vars(_parser().parse_args(argv))
    command = arguments.pop("command")
    logging.basicConfig(format="%(message)s")
    logging.getLogger("sparkxgb.resolver").setLevel(logging.INFO)
    try:
        return command(**arguments)
    except (RuntimeError, ValueError, OSError) as error:
        print(f"sparkxgb: {error}", file=sys.stderr)
        return 1


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="sparkxgb", description="XGBoost on Spark's JVM.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(command: Callable[..., int]) -> argparse.ArgumentParser:
        purpose = command.__doc__
        sub = commands.add_parser(command.__name__, help=purpose, description=purpose)
        sub.set_defaults(command=command)
        jar = sub.add_argument_group("choosing and fetching the jar")
        jar.add_argument("--gpu", action="store_true", help="use the GPU jar")
        jar.add_argument("--xgboost", metavar="VERSION", help="default: the newest that fits")
        jar.add_argument("--mirror", help="a Maven repository's URL or folder, or Ivy settings")
        jar.add_argument("--offline", action="store_true", default=None, help="use only the cache")
        return sub

    sub = add(bundle)
    sub.add_argument("folder", metavar="DIR", type=Path, help="where to write the files")
    sub.add_argument("--spark", metavar="VERSION", help="the cluster's; default: this machine's")
    sub.add_argument("--scala", metavar="VERSION", help="default: the usual one for that Spark")

    sub = add(doctor)
    sub.add_argument("--master", help="default: Spark's own setting, else this machine")
    sub.add_argument("--jars", metavar="A,B", help="jars to start Spark with, as for spark-submit")
    sub.add_argument(
        "--conf", metavar="KEY=VALUE", type=_setting, action="append", help="a Spark setting"
    )

    sub = add(databricks)
    sub.add_argument("runtime", metavar="RUNTIME", help="such as 16.4 or '15.4 LTS ML'")
    out = "where to write the files (default: %(default)s)"
    sub.add_argument("--out", metavar="DIR", type=Path, default="sparkxgb-databricks", help=out)
    sub.add_argument("--remote", metavar="DIR", help="the volume or DBFS folder you will upload to")
    sub.add_argument("--cluster-id", help="add this cluster, for `databricks libraries install`")
    return parser


def _setting(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"must look like spark.task.cpus=2; got {text!r}")
    return key, value
