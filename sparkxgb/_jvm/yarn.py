"""Getting an error from a driver in YARN cluster mode to whoever ran spark-submit."""

import functools
import sys
from typing import Any

from pyspark import SparkContext

from sparkxgb._jvm import classpath


@functools.cache
def report_uncaught_errors() -> None:
    """Make an error that ends the program the application's diagnostics, which spark-submit prints.

    Left alone, they say only "User application exited with status 1".
    """
    settings = classpath.submitted_settings()
    mode = settings.get("spark.submit.deployMode")
    if settings.get("spark.master") != "yarn" or mode != "cluster":
        return
    jvm: Any = SparkContext._jvm
    print_error = sys.excepthook

    def hook(kind: type[BaseException], error: BaseException, traceback: Any) -> None:
        print_error(kind, error, traceback)
        companion = getattr(
            getattr(jvm, "org.apache.spark.deploy.yarn.ApplicationMaster$"), "MODULE$"
        )
        master = getattr(companion, "org$apache$spark$deploy$yarn$ApplicationMaster$$master")()
        failed = jvm.org.apache.hadoop.yarn.api.records.FinalApplicationStatus.FAILED
        master.finish(failed, 1, f"{kind.__name__}: {error}")

    sys.excepthook = hook
