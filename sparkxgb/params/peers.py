"""Keywords of xgboost.spark, sllynn's sparkxgb and sparkdl.xgboost that are not Params here."""

from typing import Any

from sparkxgb.params.option import Refused, Translated

_VALIDATION = (
    "Mark the validation rows in a boolean column, and name it in validation_indicator_col."
)
_PYTHON = "Workers run no Python, so a Python function cannot be called there."
_MEMORY = "Rows are held in memory: raise num_workers instead."


def _tracker(config: Any) -> list[Any]:
    values = config if isinstance(config, dict) else vars(config)
    if values.get("retry") is not None or values.get("timeout") is not None:
        raise ValueError(
            "The jar cannot pass coll_cfg's retry or timeout to its workers. "
            "Use tracker_timeout and executor_timeout instead."
        )
    return [values.get(key) for key in ("tracker_host_ip", "tracker_port", "tracker_timeout")]


class PeerKeywords:
    """Keywords of other libraries"""

    use_gpu = Translated(
        'True is `device="cuda"`.', ("device",), lambda on: ["cuda" if on else None]
    )
    coll_cfg = Translated(
        "Sets `tracker_host`, `tracker_port` and `tracker_timeout`.",
        ("tracker_host", "tracker_port", "tracker_timeout"),
        _tracker,
    )
    silent = Translated("1 is `verbose=False`.", ("verbose",), lambda on: [False if on else None])
    tree_limit = Translated(
        "n is `iteration_range=(0, n)`.", ("iteration_range",), lambda n: [(0, n) if n else None]
    )
    timeout_request_workers = Translated(
        "`executor_timeout` in milliseconds.", ("executor_timeout",), lambda ms: [ms / 1000]
    )

    repartition_random_shuffle = Refused("Every shuffle spreads rows at random.", True, False)
    cache_training_set = Refused("Training rows are always kept for the fit.", True, False)
    objective_type = Refused(
        "The estimator's class says which it is.", "classification", "regression"
    )
    launch_tracker_on_driver = Refused("The tracker runs on the driver; see tracker_host.", True)
    kill_spark_context_on_worker_failure = Refused("A failed fit leaves the session alive.", False)
    allow_non_zero_for_missing = Refused(
        "An absent sparse entry is 0.0: set missing=0.0 to make it missing.", False
    )
    use_external_storage = Refused(_MEMORY, False, also=("use_external_memory",))
    external_storage_precision = Refused(_MEMORY)
    train_test_ratio = Refused(_VALIDATION, 1.0)
    sketch_eps = Refused("XGBoost has replaced it with max_bin.", 0.03)
    lambda_bias = Refused("XGBoost no longer penalises the bias.", 0.0)
    process_type = Refused("The jar cannot update old trees; xgb_model adds new ones.", "default")
    use_rmm = Refused("The RAPIDS plugin's spark.rapids.memory.gpu.pool decides it.", False)
    n_jobs = Refused("Use nthread, or spark.task.cpus.")
    gpu_id = Refused('Spark gives each worker its GPU: use device="cuda".')
    callbacks = Refused(
        f"{_PYTHON} Use early_stopping_rounds, checkpoint_path or training_summary."
    )
    custom_metric = Refused(f"{_PYTHON} Use eval_metric.", also=("custom_eval", "feval"))
    custom_obj = Refused(f"{_PYTHON} Use objective.", also=("obj",))
    sample_weight = Refused("Use weight_col.", also=("sample_weight_eval_set",))
    eval_set = Refused(_VALIDATION, also=("evals", "eval_sets"))
    evals_result = Refused("Call the fitted model's evals_result().")
    use_label_encoder = Refused("Labels are never encoded: index them with StringIndexer.", False)
    base_margin = Refused("Use base_margin_col.", also=("base_margin_eval_set",))
    qid = Refused("Use qid_col.", also=("group", "eval_group", "eval_qid"))
    output_margin = Refused("A classifier's margins are in raw_prediction_col.")
    validate_features = Refused("The number of features is always checked.")
    arbitrary_params_dict = Refused("Pass each parameter by its own name.")
