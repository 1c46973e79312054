"""Native XGBoost of any version that the Makefile has installed, side by side in one process."""

import importlib.util
import sys
from functools import cache
from pathlib import Path

INSTALLED = Path(__file__).parent.parent / ".venv" / "xgboost"


def versions():
    return sorted(path.name for path in INSTALLED.iterdir())


@cache
def xgboost_of(version):
    name = f"xgboost_{version.replace('.', '_')}"
    source = INSTALLED / version / "xgboost" / "__init__.py"
    spec = importlib.util.spec_from_file_location(name, source)
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    # Some versions import parts of themselves by the name "xgboost".
    installed = _forget_xgboost()
    sys.modules["xgboost"] = module
    spec.loader.exec_module(module)
    _forget_xgboost()
    sys.modules.update(installed)
    return module


def _forget_xgboost():
    names = [name for name in sys.modules if name.split(".")[0] == "xgboost"]
    return {name: sys.modules.pop(name) for name in names}
