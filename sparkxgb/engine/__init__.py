"""Decides how this jar and this Spark do what training and scoring ask for."""

from functools import cached_property

import numpy as np
from pyspark.sql import SparkSession

from sparkxgb._jvm import allocation, scheduler
from sparkxgb._jvm.adapter import Adapter
from sparkxgb._jvm.gateway import spark_version
from sparkxgb._jvm.jar1 import Jar1
from sparkxgb._jvm.jar3 import Jar3, Rapids
from sparkxgb.booster import Booster
from sparkxgb.engine.capabilities import SCORING_CATEGORIES, Capabilities
from sparkxgb.engine.threads import Threads, choose
from sparkxgb.resolver import ensure_jar


class Engine:
    """A session with its jar."""

    def __init__(self, spark: SparkSession, gpu: bool = False) -> None:
        jar = ensure_jar(spark, gpu=gpu)
        rapids = jar.gpu and jar.version >= (3,) and Rapids(spark, jar.version).is_on()
        self.spark, self.can = spark, Capabilities(jar.version, spark_version(spark), rapids)
        self.adapter = (Jar3 if self.can.has_new_api else Jar1)(spark, jar.version)

    @cached_property
    def is_local(self) -> bool:
        return scheduler.is_local(self.spark)

    @cached_property
    def settings(self) -> dict[str, str]:
        """Those of the SparkContext, which a session cannot change."""
        return scheduler.settings(self.spark)

    @cached_property
    def is_elastic(self) -> bool:
        """Whether executors come and go with the tasks that wait."""
        scaling = self.settings.get("spark.databricks.clusterUsageTags.clusterScalingType")
        return not self.is_local and (scaling == "autoscaling" or allocation.is_dynamic(self.spark))

    @cached_property
    def threading(self) -> Threads:
        return choose(self.can, self.settings, self.is_local, self.is_elastic)

    def adapter_for(self, booster: Booster) -> Adapter:
        if "c" in booster.feature_types:
            # Older jars send a booster to executors in a format that has no categories.
            self.can.require(SCORING_CATEGORIES)
        return self.adapter

    def margins(self, booster: Booster, row: np.ndarray) -> np.ndarray:
        """Of one row, on the driver."""
        # The JVM prints a float with just the digits that name it, which make another double.
        printed = self.adapter_for(booster).margins(booster, row.tolist())
        return np.array(printed, "f4").astype(float)

    def has_gpu(self, ordinal: int) -> bool:
        return isinstance(self.adapter, Jar3) and self.adapter.has_gpu(ordinal)
