"""For `make test-old-python`: every module imports, and a fit scores rightly."""

import importlib
import pkgutil
import sys

import sparkxgb
from sparkxgb.cli import main

assert sys.version_info[:2] == (3, 9)
for module in pkgutil.walk_packages(sparkxgb.__path__, "sparkxgb."):
    if module.name != "sparkxgb.__main__":
        importlib.import_module(module.name)
sys.exit(main(["doctor", "--master", "local[1]"]))
