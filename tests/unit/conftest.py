import pyspark
import pytest


@pytest.fixture(autouse=True)
def no_jvm(monkeypatch):
    def refuse(*_, **__):
        pytest.fail("A unit test asked for a JVM. Move it to tests/integration.")

    monkeypatch.setattr(pyspark.SparkContext, "_ensure_initialized", refuse)
