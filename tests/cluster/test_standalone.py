"""Fits that cross a network: a driver with two interfaces, and a worker on the far side of each."""

import json
import sys
import textwrap

import pytest

from scripts.cluster.config import REPOSITORY
from scripts.cluster.namespace import running
from scripts.cluster.standalone import DRIVER, SERVICE
from sparkxgb.resolver import installation
from sparkxgb.resolver.cache import fetch_for

pytestmark = pytest.mark.timeout(600)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    # The cluster has no way out to fetch it.
    fetch_for(installation.installed_spark(), gpu=False)
    with running(tmp_path_factory.mktemp("cluster"), "standalone") as cluster:

        def run(program):
            source = "from programs import *\n" + textwrap.dedent(program)
            path = f"PYTHONPATH={REPOSITORY}:{REPOSITORY / 'tests'}"
            done = cluster.run(
                "env", path, sys.executable, "-c", source, capture_output=True, text=True
            )
            assert done.returncode == 0, done.stderr[-5000:]
            return json.loads(done.stdout.splitlines()[-1])

        yield run


@pytest.mark.parametrize(
    ("host", "bound", "is_own"),
    [
        (DRIVER, DRIVER, True),
        ("10.77.1.1", "0.0.0.0", True),
        (SERVICE, DRIVER, True),
        (SERVICE, "0.0.0.0", False),
    ],
)
def test_the_workers_find_the_tracker(run, tmp_path, host, bound, is_own):
    options = {"driver_host": host, "driver_bindAddress": bound}
    if not is_own:
        # As behind a NAT, the name leads the driver itself to an address that it does not have.
        (tmp_path / "hosts").write_text(f"127.0.0.1 localhost\n10.77.0.9 {SERVICE}\n")
        options["driver_extraJavaOptions"] = f"-Djdk.net.hosts.file={tmp_path / 'hosts'}"
    found = run(f"""
        from sparkxgb._jvm import allocation
        spark = start(**{options})
        df = rows(spark, 5000)
        found["errors"] = [error_of(regressor(num_workers=n).fit(df)) for n in (1, 2)]
        found["layout"] = layout()
        found["hosts"] = sorted(e.host for e in allocation.executors(spark))
        finish()
    """)
    assert (found["layout"], found["hosts"]) == ("2 x 1", ["10.77.0.2", "10.77.1.2"])
    assert found["errors"][1] == pytest.approx(found["errors"][0], rel=1e-4)


def test_a_link_that_goes_down_in_the_middle_of_a_fit(run):
    found = run("""
        import subprocess
        from sparkxgb.cluster import sizing
        spark = start(
            network_timeout="20s", network_timeoutInterval="5s", executor_heartbeatInterval="3s"
        )
        df, estimator = rows(spark), regressor(n_estimators=600, verbose=50)
        regressor(num_workers=2).fit(df)
        sizing.by_default = lambda load, cluster: sizing.Workers(cluster.executors)
        down = ["ip", "link", "set", "worker-1", "down"]
        once_logged("training rounds", 2, lambda: subprocess.run(down))
        found["rounds"] = estimator.fit(df)._booster.rounds
        stages = [line for line in logged if "1 to 600" in line]
        found["layouts"] = [line.partition("threads ")[2][:5] for line in stages]
        found["warnings"] = [line for line in logged if "lost" in line or "Replacing" in line]
        found["refusal"] = refusal(lambda: regressor(num_workers=2, executor_timeout=1).fit(df))
        finish()
    """)
    assert (found["rounds"], found["layouts"][0], found["layouts"][-1]) == (600, "2 x 1", "1 x 1")
    assert "a worker was lost in attempt 1 of 3" in found["warnings"][-1]
    assert "can run 1 tasks at once" in found["refusal"]
