import pytest
from oracle import versions, xgboost_of

from sparkxgb.booster import metrics
from sparkxgb.versions import parse_version


@pytest.mark.parametrize("version", versions())
def test_the_table_of_metrics_agrees_with_xgboost(version):
    native = xgboost_of(version)
    matrix = native.DMatrix(
        [[0.0], [1.0]], [0, 1], label_lower_bound=[1, 1], label_upper_bound=[2, 2]
    )
    for kind, metric in metrics.METRICS.items():
        params = {"eval_metric": kind + metric.example}
        params.update(quantile_alpha=0.5, expectile_alpha=0.5)
        try:
            native.train(params, matrix, 1)
            known = True
        except ValueError as error:
            known = "Unknown metric" not in str(error)
        assert known == (parse_version(version) >= metric.since), kind
