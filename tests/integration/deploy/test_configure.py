"""`configure` before any JVM, against a made-up Spark installation."""

import pyspark
import pytest
from deploy_support import fake_jar
from pyspark.sql import SparkSession

from sparkxgb._jvm import classpath
from sparkxgb.resolver import configure, ensure_jar

THREADS = "spark.executorEnv.OMP_NUM_THREADS"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Spark 3.5.1 for Scala 2.12, offline with an empty cache: any fetch is an error."""
    home = tmp_path / "spark"
    for folder in ("jars", "conf"):
        (home / folder).mkdir(parents=True)
    (home / "jars" / "spark-core_2.12-3.5.1.jar").touch()
    monkeypatch.setattr(classpath, "jvm_is_running", lambda: False)
    monkeypatch.setattr(pyspark, "__version__", "3.5.1")
    monkeypatch.setenv("SPARK_HOME", str(home))
    monkeypatch.setenv("SPARKXGB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("SPARKXGB_OFFLINE", "1")
    for name in ("SPARKXGB_XGBOOST", "SPARK_CONF_DIR", "PYSPARK_SUBMIT_ARGS"):
        monkeypatch.delenv(name, raising=False)
    return home


@pytest.fixture
def jar(tmp_path):
    return fake_jar(tmp_path, "3.4.0", "2.12")


def configured(settings=(), **options):
    builder = SparkSession.Builder()
    builder._options = dict(settings)  # Old pysparks share this dict between builders.
    assert configure(builder, **options) is builder
    return builder._options


def test_adds_to_the_users_jars_once(jar):
    settings = configured({"spark.jars": "hdfs:///lib/jdbc.jar"}, jars=[jar])
    assert settings["spark.jars"] == f"hdfs:///lib/jdbc.jar,{jar}"
    assert configured(settings, jars=jar) == settings


@pytest.mark.parametrize("source", ["defaults", "--jars", "--conf", "packages"])
def test_never_replaces_jars_that_spark_submit_lists(home, jar, monkeypatch, source):
    if source == "defaults":
        (home / "conf" / "spark-defaults.conf").write_text("spark.jars  /lib/jdbc.jar\n")
    flags = {"--jars": "--jars /lib/jdbc.jar", "--conf": "--conf spark.jars=/lib/jdbc.jar"}
    monkeypatch.setenv("PYSPARK_SUBMIT_ARGS", f"{flags.get(source, '')} pyspark-shell")
    own = {"spark.jars.packages": "com.example:jdbc:1"} if source == "packages" else {}
    settings = configured(own, jars=[jar])
    assert "spark.jars" not in settings
    assert settings["spark.sparkxgb.jars"] == str(jar)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("spark.jars", "file://{jar}"),
        ("spark.jars", "hdfs:///lib/{jar.name}"),
        ("spark.jars.packages", "ml.dmlc:xgboost4j-spark_2.12:3.4.0"),
        ("spark.driver.extraClassPath", "{jar.parent}/*"),
    ],
)
def test_fetches_nothing_when_the_user_has_a_jar(jar, key, value):
    own = {key: value.format(jar=jar)}
    assert set(configured(own)) == {key, THREADS}


def test_preinstalled_jar_wins(home):
    fake_jar(home / "jars", "2.1.4", "2.12")
    assert "spark.jars" not in configured()
    with pytest.raises(RuntimeError, match=r"Found XGBoost 2\.1\.4.*XGBoost 3\.4\.0 was asked"):
        configured(xgboost="3.4.0")


def test_version_comes_from_the_argument_then_the_environment(monkeypatch):
    monkeypatch.setenv("SPARKXGB_XGBOOST", "2.1.4")
    with pytest.raises(RuntimeError, match=r"Offline.*2\.12-2\.1\.4\.jar"):
        configured()
    with pytest.raises(RuntimeError, match=r"Offline.*2\.12-1\.7\.3\.jar"):
        configured(xgboost="1.7.3")


def test_threads_follow_task_cpus_unless_set(home, jar):
    assert str(configured(jars=jar)[THREADS]) == "1"
    assert str(configured({"spark.task.cpus": "4"}, jars=jar)[THREADS]) == "4"
    assert configured({THREADS: "8"}, jars=jar)[THREADS] == "8"
    (home / "conf" / "spark-defaults.conf").write_text(f"# threads\n{THREADS}=8\n")
    assert THREADS not in configured(jars=jar)


def test_bad_arguments(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent\.jar is not one"):
        configured(jars=[tmp_path / "absent.jar"])
    with pytest.raises(ValueError, match="must hold XGBoost's classes"):
        configured(jars=[fake_jar(tmp_path, "3.4.0", "2.12", core=False, spark=False)])
    with pytest.raises(RuntimeError, match=r"built for Scala 2\.13"):
        configured(jars=[fake_jar(tmp_path, "3.1.1", "2.13")])
    with pytest.raises(TypeError, match="takes a builder"):
        configure("local[2]")


@pytest.mark.parametrize(
    ("core", "message"),
    [
        ("spark-core_2.11-2.4.8.jar", r"Found Spark 2\.4\.8"),
        ("spark-core_2.13-4.0.0.jar", "SPARK-52259"),
        ("spark-core_2.12-3.3.4.jar", r"pyspark 3\.5\.1, but Spark 3\.3\.4.*pyspark==3\.3\.\*"),
        ("other.jar", "Found no Spark in"),
    ],
)
def test_unusable_installation(home, core, message):
    (home / "jars" / "spark-core_2.12-3.5.1.jar").rename(home / "jars" / core)
    with pytest.raises(RuntimeError, match=message):
        configured()


def test_missing_java(tmp_path, monkeypatch):
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    with pytest.raises(RuntimeError, match=r"no Java in JAVA_HOME.*Java 17 fits.*apt install"):
        configured()
    monkeypatch.delenv("JAVA_HOME")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(RuntimeError, match="no Java on PATH"):
        configured()


@pytest.mark.parametrize("own", [{"spark.remote": "local"}, {"spark.api.mode": "connect"}])
def test_connect_builder(own):
    with pytest.raises(RuntimeError, match=rf"Spark Connect \({next(iter(own))}.*\.master"):
        configured(own)


def test_connect_session(monkeypatch):
    # The real class needs grpc, which is not a dependency.
    session = type("SparkSession", (), {"__module__": "pyspark.sql.connect.session"})()
    with pytest.raises(RuntimeError, match="Found Spark Connect"):
        ensure_jar(session)
    monkeypatch.setenv("DATABRICKS_RUNTIME_VERSION", "15.4")
    with pytest.raises(RuntimeError, match=r"serverless.*shared.*dedicated"):
        ensure_jar(session)
