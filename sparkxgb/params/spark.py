"""The parameters that this package acts on: columns, the run and the outputs."""

import math

from sparkxgb.booster.model import IMPORTANCE_TYPES
from sparkxgb.params import kinds
from sparkxgb.params.kinds import COLUMN, FLAG, NAMES, choice, either, integer, list_of, number
from sparkxgb.params.option import Option


class InputParams:
    """Input and its placement"""

    featuresCol = Option(
        kinds.COLUMNS,
        "A vector column, an array column, or a list of columns: numbers, booleans, strings, "
        "dates, timestamps, vectors and arrays.",
        default="features",
        also=("featuresCols",),
    )
    labelCol = Option(
        kinds.COLUMNS,
        "What to predict. Classes are 0, 1, 2 and so on. A list gives a regressor several targets.",
        default="label",
    )
    weightCol = Option(COLUMN, "Each row's weight. In ranking, all rows of a group share one.")
    validationIndicatorCol = Option(COLUMN, "A boolean: true rows are held out to validate on.")
    base_margin_col = Option(
        COLUMN,
        "A margin that replaces the intercept, in fit and transform. For several classes or "
        "quantiles, an array or vector with one for each.",
    )
    qid_col = Option(
        COLUMN, "The query that a row is ranked in: integers or strings.", also=("group_col",)
    )
    label_lower_bound_col = Option(
        COLUMN, "The earliest time of the event, for `survival:aft`.", since=(3, 0)
    )
    label_upper_bound_col = Option(
        COLUMN, "The latest time of the event; infinity if it was not seen.", since=(3, 0)
    )
    missing = Option(
        kinds.MISSING, "A value that is missing, as null and NaN always are.", default=math.nan
    )
    feature_names = Option(NAMES, "Names for the features, in place of those of the columns.")
    feature_types = Option(
        list_of(choice("q", "c", "int", "float", "i"), "a list of 'q' (number) and 'c' (category)"),
        "Marks the features that hold category codes.",
    )
    categorical_cols = Option(
        list_of(COLUMN, "a list of column names", empty=True),
        "Listed columns to treat as categories, as strings always are.",
    )
    enable_categorical = Option(
        FLAG, "Treat features that StringIndexer made as categories.", default=False
    )
    enable_sparse_data_optim = Option(
        FLAG, "Never densify vectors. Needs `missing=0.0`.", default=False
    )
    xgb_model = Option(
        kinds.MODEL, "A model to add rounds to. Our own brings its XGBoost parameters."
    )
    num_workers = Option(
        integer(1),
        "How many Spark task slots train. Those of one executor may become one worker with "
        "threads. Unset, the rows and the cluster decide.",
    )
    nthread = Option(
        integer(1),
        "Threads in each worker, which then has one slot of `num_workers`. Unset, a worker has the "
        "cores of its slots.",
    )
    force_repartition = Option(
        FLAG, "Shuffle even where each worker has a partition already.", default=False
    )
    device = Option(
        choice("cpu", "cuda", "gpu"),
        "Where to train. Spark gives each worker its GPU, so name no ordinal.",
        default="cpu",
    )


class RunParams:
    """The run"""

    n_estimators = Option(
        integer(1), "Rounds of boosting.", default=100, also=("num_round", "num_boost_round")
    )
    early_stopping_rounds = Option(
        integer(0),
        "Stop after this many rounds without a better validation metric; 0 never stops.",
        also=("num_early_stopping_rounds",),
    )
    maximize_evaluation_metrics = Option(
        FLAG, "Whether a higher metric is better. Unset, the metric says.", also=("maximize",)
    )
    feature_weights = Option(
        list_of(number(0), "a list of numbers >= 0"),
        "Each feature's odds in column sampling.",
        since=(3, 0),
    )
    verbose = Option(
        kinds.VERBOSE,
        "True logs each phase and four rounds, or one line for a fit of a grid. A number prints "
        "the metric every so many rounds. False is quiet.",
        default=True,
        also=("verbose_eval",),
    )
    checkpoint_path = Option(
        kinds.PATH, "A folder for checkpoints, from which the same fit resumes."
    )
    checkpoint_interval = Option(integer(-1), "Rounds between checkpoints; below 1 is none.")
    executor_timeout = Option(
        number(0), "Seconds to wait for the executors that a fit needs.", default=120.0
    )
    tracker_host = Option(
        kinds.TEXT,
        "The driver's address as the workers reach it. Unset, it is Spark's.",
        also=("rabit_tracker_host_ip",),
    )
    tracker_port = Option(
        either(integer(0, 65535), list_of(integer(1, 65535), "a range or list of them")),
        "The tracker's port, or those that it may choose from; 0 is any free one.",
        default=0,
        also=("rabit_tracker_port",),
        since=(2, 1),
    )
    tracker_timeout = Option(
        integer(0),
        "Seconds for the workers to reach the tracker; 0 is no limit.",
        default=0,
        also=("rabit_tracker_timeout",),
    )


class OutputParams:
    """Output"""

    predictionCol = Option(
        COLUMN, "The prediction. An empty name drops any output column.", default="prediction"
    )
    pred_contrib_col = Option(
        COLUMN,
        "SHAP values with the bias last: a vector, or for a classifier or "
        "several quantiles an array for each output.",
    )
    contrib_prediction_col = Option(
        COLUMN, "The same SHAP values as one flat vector, output by output."
    )
    leaf_prediction_col = Option(
        COLUMN, "A vector of the leaf that the row reaches in each tree.", also=("pred_leaf_col",)
    )
    keep_cols = Option(
        list_of(COLUMN, "a list of column names", empty=True),
        "The input columns that transform returns. Unset, it returns, and pays for, all.",
    )
    iteration_range = Option(
        list_of(integer(0), "a pair of rounds (start, end)", length=2),
        "Score with these rounds only; an end of 0 is the last.",
    )
    infer_batch_size = Option(
        integer(1), "The most rows scored in one call, within 1 MB. Unset, the width decides."
    )
    importance_type = Option(
        choice(*IMPORTANCE_TYPES),
        "What `featureImportances` and `plot_importance` measure. Unset, the first takes `gain`, "
        "or `weight` for gblinear, and the plot `weight`.",
    )


class ClassOutputParams:
    """Output of the classifier"""

    rawPredictionCol = Option(COLUMN, "A vector of each class's margin.", default="rawPrediction")
    probabilityCol = Option(COLUMN, "A vector of each class's probability.", default="probability")
    thresholds = Option(
        kinds.THRESHOLDS, "Predict the class with the highest probability / threshold."
    )
