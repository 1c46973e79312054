"""First use: checking the jar of a running session, or adding one."""

import logging
import threading
from pathlib import Path
from weakref import WeakKeyDictionary

from pyspark.sql import SparkSession

from sparkxgb._jvm import classpath
from sparkxgb.resolver import databricks, driver
from sparkxgb.resolver.builder import CHOSEN_JARS, configure
from sparkxgb.resolver.cache import fetch_for
from sparkxgb.resolver.identify import LiveJar, check_request, identify
from sparkxgb.resolver.table import Spark, check_spark, choose

_log = logging.getLogger(__name__)

_lock = threading.Lock()
_checked: WeakKeyDictionary[object, tuple[LiveJar, Spark]] = WeakKeyDictionary()
# The driver keeps an added jar for the life of the JVM; each new SparkContext must ship it again.
_added: set[Path] = set()


def active_session() -> SparkSession:
    """The running session, from any thread; else a new one that has the jar."""
    return classpath.running_session() or configure(SparkSession.builder).getOrCreate()


def ensure_jar(spark: SparkSession, gpu: bool = False) -> LiveJar:
    """The session's XGBoost jar, checked; one is fetched and added if it has none.

    Only the first call for a SparkContext talks to the JVM.
    """
    driver.refuse_connect(spark)
    if classpath.is_stopped(spark):
        raise RuntimeError(
            "This Spark session has been stopped. Start a new one, and make the DataFrame again."
        )
    with _lock:
        if spark.sparkContext not in _checked:
            _checked[spark.sparkContext] = _first_use(spark, gpu)
        jar, build = _checked[spark.sparkContext]
    check_request(jar, build, gpu=gpu)
    return jar


def _first_use(session: SparkSession, gpu: bool) -> tuple[LiveJar, Spark]:
    spark = driver.running_spark()
    check_spark(spark)
    loaded = driver.loaded_jars()
    chosen = [Path(path) for path in (session.conf.get(CHOSEN_JARS, "") or "").split(",") if path]
    # A jar cannot be taken out of a JVM again, so it is checked before it goes in.
    while (jar := identify(loaded + chosen, spark)) is None:
        databricks.refuse_download(spark)
        chosen = fetch_for(spark, gpu)
    check_request(jar, spark, gpu=gpu)
    _added.update(set(jar.paths) & {path.resolve() for path in chosen})
    ours = [path for path in jar.paths if path in _added]
    if ours:
        classpath.add_to_driver(ours)
        classpath.add_to_executors(session, ours)
    if jar.hidden:
        _log.warning("Using %s, which hides %s.", jar, ", ".join(map(str, jar.hidden)))
    if not jar.tried:
        _log.warning("%s is untried with sparkxgb. If it fails, use %s.", jar, choose(spark))
    return jar, spark
