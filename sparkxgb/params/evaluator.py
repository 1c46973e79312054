"""The evaluator's parameters."""

from sparkxgb.booster.metrics import computable
from sparkxgb.params import kinds
from sparkxgb.params.kinds import COLUMN, FLAG, Kind, number
from sparkxgb.params.option import Option


class MetricParams:
    """The evaluator"""

    metric = Option(
        Kind("a metric's name", "str", lambda name: computable(kinds.TEXT.convert(name)), True),
        "Any `eval_metric` but those of survival, such as `auc`, `rmse` or `ndcg@10`.",
        also=("metric_name",),
    )
    labelCol = Option(kinds.COLUMNS, "What was predicted: numbers or booleans.", default="label")
    predictionCol = Option(
        COLUMN, "The scores. Unset, `probability` if the frame has it, and otherwise `prediction`."
    )
    weightCol = Option(COLUMN, "Each row's weight. In ranking, all rows of a query share one.")
    qid_col = Option(COLUMN, "The query that a row is ranked in.", also=("group_col",))
    quantile_alpha = Option(kinds.LEVELS, "For `quantile`: those that were predicted.")
    expectile_alpha = Option(kinds.LEVELS, "For `expectile`: those that were predicted.")
    huber_slope = Option(number(0, above=True), "For `mphe`.", native_default=1.0)
    ndcg_exp_gain = Option(
        FLAG, "For `ndcg`: gain is 2^label - 1, not the label.", native_default=True
    )
