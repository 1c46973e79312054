"""Which route loads and scores what, for each jar and Spark."""

import pytest
from oracle import xgboost_of

from sparkxgb.booster.native import from_native
from sparkxgb.data.rows import Layout
from sparkxgb.engine import loaders, scorers
from sparkxgb.engine.capabilities import Capabilities
from sparkxgb.engine.loaders import Loader, LoadRequest
from sparkxgb.engine.scorers import Score, Scorer, ScoreRequest

EXPLAINED = (Score.CONTRIBUTIONS, Score.MARGINS)


@pytest.mark.parametrize(
    ("jar", "spark", "dense", "explained", "linear"),
    [
        ((3, 4, 0), (3, 5, 10), Scorer.IN_PLACE, Scorer.MODEL, Scorer.MODEL),
        ((3, 4, 0), (3, 0, 3), Scorer.IN_PLACE, Scorer.MATRIX, Scorer.MODEL),
        # The models of these jars lock the booster.
        ((3, 1, 1), (4, 3, 0), Scorer.IN_PLACE, Scorer.MATRIX, Scorer.MATRIX),
        ((2, 1, 4), (3, 5, 10), Scorer.IN_PLACE, Scorer.MATRIX, Scorer.MATRIX),
        ((1, 7, 3), (3, 3, 4), Scorer.MATRIX, Scorer.MATRIX, Scorer.MATRIX),
    ],
)
def test_the_scorer_for_each_jar(jar, spark, dense, explained, linear):
    native = xgboost_of("2.1.4")
    trees, weights = (
        from_native(native.train({"booster": kind}, native.DMatrix([[0.0], [1.0]], [0, 1]), 1))
        for kind in ("gbtree", "gblinear")
    )
    can = Capabilities(jar, spark)
    expected = {
        ScoreRequest(trees, 0.0): dense,
        ScoreRequest(trees, 0.0, EXPLAINED): explained,
        ScoreRequest(weights, 0.0): linear,
        ScoreRequest(trees, 0.0, sparse=True): Scorer.MATRIX,
    }
    for request, route in expected.items():
        for streaming in (False, True):
            assert scorers.choose(can, request, streaming, True) is route
            assert scorers.choose(can, request, streaming, False) is Scorer.PUBLIC_API
    rapids = Capabilities(jar, spark, rapids=True)
    assert scorers.choose(rapids, ScoreRequest(trees, 0.0), False, True) is Scorer.RAPIDS
    assert scorers.choose(rapids, ScoreRequest(trees, 0.0), True, True) is dense
    assert (
        scorers.choose(rapids, ScoreRequest(trees, 0.0, sparse=True), False, True) is Scorer.MATRIX
    )


@pytest.mark.parametrize("spark", [(3, 0, 3), (3, 5, 10), (4, 3, 0)])
@pytest.mark.parametrize(
    ("rows", "new_jar", "rapids"),
    [
        (LoadRequest(gpu=True), Loader.ARRAYS, Loader.RAPIDS),
        (LoadRequest(Layout.MIXED, gpu=True), Loader.ARRAYS, Loader.RAPIDS),
        (LoadRequest(), Loader.ARRAYS, Loader.ARRAYS),
        (LoadRequest(has_categories=True, gpu=True), Loader.ARRAYS, Loader.ARRAYS),
        (LoadRequest(Layout.SPARSE, gpu=True), Loader.ENTRIES, Loader.ENTRIES),
        (LoadRequest(has_extra_fields=True, gpu=True), Loader.ENTRIES, Loader.ENTRIES),
    ],
)
def test_the_loader_for_each_jar(spark, rows, new_jar, rapids):
    for jar in [(1, 7, 3), (2, 1, 4)]:
        assert loaders.choose(Capabilities(jar, spark), rows) is Loader.VECTORS
    for jar in [(3, 1, 1), (3, 4, 0)]:
        assert loaders.choose(Capabilities(jar, spark), rows) is new_jar
        assert loaders.choose(Capabilities(jar, spark, rapids=True), rows) is rapids
