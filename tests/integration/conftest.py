import math

import pytest
from oracle import xgboost_of
from pyspark.sql import SparkSession
from samples import FRAMES, Sample, settings

import sparkxgb
from sparkxgb.engine import loaders
from sparkxgb.resolver import ensure_jar
from sparkxgb.versions import dotted


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    builder = (
        SparkSession.builder.master("local[3]")
        .config("spark.ui.enabled", "false")
        .config("spark.ui.showConsoleProgress", "false")
        .config("spark.sql.shuffle.partitions", "3")
        .config("spark.sql.ansi.enabled", "true")
        .config("spark.sql.warehouse.dir", str(tmp_path_factory.mktemp("warehouse")))
        # Otherwise code that does not compile is interpreted instead, slowly, and tests pass.
        .config("spark.sql.codegen.factoryMode", "CODEGEN_ONLY")
        # Hundreds of short jobs are quicker without the optimising compiler.
        .config("spark.driver.extraJavaOptions", "-XX:TieredStopAtLevel=1")
    )
    session = sparkxgb.configure(builder).getOrCreate()
    yield session
    session.stop()


@pytest.fixture(scope="session")
def jar(spark):
    return ensure_jar(spark).version


@pytest.fixture(scope="session")
def native(jar):
    """The Python xgboost of the jar's own version."""
    return xgboost_of(dotted(jar))


@pytest.fixture(scope="session")
def sample(spark):
    return Sample(spark)


@pytest.fixture
def needs(jar):
    def skip_before(*version):
        if jar < version:
            pytest.skip(f"needs jar {dotted(version)}")

    return skip_before


@pytest.fixture
def clean(spark, sample):
    """Fails a test that leaves rows cached or the session dead."""
    before = set(spark._jsc.getPersistentRDDs().keys())
    yield
    assert set(spark._jsc.getPersistentRDDs().keys()) <= before | FRAMES
    assert spark.range(3).count() == 3


@pytest.fixture(params=["catalyst", "public"])
def route(spark, request):
    """Runs a test with Spark's internal expressions, and with its public API alone."""
    with settings(spark, {"spark.sparkxgb.catalyst": request.param == "catalyst"}):
        yield request.param


@pytest.fixture
def explains(spark, jar, route):
    """Whether this route gives leaves and SHAP values."""
    return route == "catalyst" or jar < (3,) or not spark.version.startswith("3.0.")


@pytest.fixture
def stages(monkeypatch):
    """What each training stage was asked to do. The stage after `limit` of them fails."""

    class Stages(list):
        limit = math.inf

    asked, train = Stages(), loaders.train

    def limited(engine, rows, stage, outputs):
        if len(asked) >= asked.limit:
            raise SystemError("stopped")
        asked.append(stage)
        return train(engine, rows, stage, outputs)

    monkeypatch.setattr(loaders, "train", limited)
    return asked
