"""What a jar and a Spark can do, by their versions. Nothing here needs a JVM."""

from typing import NamedTuple

from sparkxgb.versions import dotted, parse_version


class Feature(NamedTuple):
    """Something that only later jars have, by the first of them and its name in a refusal."""

    since: tuple[int, ...]
    name: str


SCORING_CATEGORIES = Feature((2, 1), "A model with categorical features")
TRAINING_CATEGORIES = Feature((3, 0), "A categorical feature")
GPU = Feature((3, 0), "Training on a GPU")
SEVERAL_MARGINS = Feature((3, 0), "Multi-class base_margin_col, xgb_model or checkpoint_path")
SEVERAL_TARGETS = Feature((3, 0), "A list in label_col")
SEVERAL_INTERCEPTS = Feature((3, 1), "A list in base_score")
CPU_GRADIENT_SAMPLING = Feature((3, 2), "sampling_method='gradient_based' on the CPU")
FULL_VECTOR_LEAVES = Feature((3, 4), "multi_output_tree with quantiles, constraints or dropout")


def ignores_absent_entries(jar: tuple[int, ...]) -> bool:
    """Whether the jar that saved a model needed no allowNonZeroForMissing."""
    return jar < (1,)


def saves_grids_as_json(pyspark: str) -> bool:
    return parse_version(pyspark) >= (4, 1)


class Capabilities:
    def __init__(self, jar: tuple[int, ...], spark: tuple[int, ...], rapids: bool = False) -> None:
        """`rapids` says whether the RAPIDS plugin is on."""
        self.jar, self.rapids = jar, rapids
        # Jar 3.0 rewrote the Spark classes. They load arrays, and a task sets its own threads.
        self.has_new_api = jar >= (3,)
        # XGBoost refuses some labels in ranking.
        self.checks_relevance = jar >= (2,)
        self.drops_out_in_gbtree = jar >= (3, 3)
        self.sorts_quantiles = jar >= (3, 4)
        # `Booster.predict` is synchronized, so tasks that share a booster take turns.
        self.locks_booster = jar < (3, 2)
        self.predicts_in_place = jar >= (2, 1)
        # Otherwise only NaN is missing in a DMatrix that is built from rows.
        self.matrix_takes_missing = jar >= (3,)
        # From 3.0 on, the jar's model reads a sparse vector's values at the wrong indices.
        self.model_scores_sparse_rows = jar < (3,)
        # For leaves and contributions, a 3.x model calls a function that came with Spark 3.1.
        self.model_explains = jar < (3,) or spark >= (3, 1)
        # Where the jar's model ignores inferBatchSize, the size that it takes instead.
        self.model_batch_rows = 32_768 if (3,) <= jar < (3, 2) else None
        self.has_raise_error = spark >= (3, 1)
        # A stage may have its own cores for each task, without dynamic allocation.
        self.has_standalone_profiles = spark >= (3, 4)
        self.has_task_profiles = spark >= (3, 5, 1)
        # Earlier, a barrier stage fails if only some tasks get the executors that they prefer.
        self.waits_for_barrier_locality = spark >= (3, 1)
        self.reads_overhead_factor = spark >= (3, 3)
        self.reads_least_overhead = spark >= (4,)

    def require(self, feature: Feature) -> None:
        if self.jar < feature.since:
            raise ValueError(
                f"{feature.name} needs xgboost4j-spark {dotted(feature.since)} or later, and this "
                f"session has {dotted(self.jar)}. Use sparkxgb.configure() or --jars for a newer "
                "one; a preinstalled jar always wins, so on Databricks pick a runtime with none."
            )

    def least_groups(self, workers: int) -> int:
        """How many queries each partition must hold for every worker to get one.

        Old jars deal each partition's queries out again in turn, less its first and its last.
        """
        return 1 if self.has_new_api else workers + 2
