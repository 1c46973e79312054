import os
import sys

os.environ["PYSPARK_PYTHON"] = sys.executable
os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
os.environ["MPLBACKEND"] = "agg"


def pytest_addoption(parser):
    parser.addoption("--every", type=int, default=1, help="run every nth case of each test")


def pytest_collection_modifyitems(config, items):
    cases = {}
    for item in items:
        route = getattr(getattr(item, "callspec", None), "params", {}).get("route")
        cases.setdefault((item.path, item.originalname, route), []).append(item)
    # Counting from the last case keeps those with several workers.
    step = -config.getoption("every")
    items[:] = [item for each in cases.values() for item in each[::step][::-1]]
