"""Which route loads and scores what, for each jar and Spark."""

import pytest
from oracle import xgboost_of

from sparkxgb.booster.native import from_native
from sparkxgb.data.rows import Layout
from sparkxgb.engine import loaders, scorers, threads
from sparkxgb.engine.capabilities import Capabilities
from sparkxgb.engine.loaders import Loader, LoadRequest
from sparkxgb.engine.scorers import Score, Scorer, ScoreRequest
from sparkxgb.engine.threads import Threads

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


@pytest.mark.parametrize(
    ("master", "spark", "fixed", "elastic"),
    [
        ("yarn", (3, 0, 3), Threads.NONE, Threads.NONE),
        ("yarn", (3, 5, 0), Threads.NONE, Threads.PLACEHOLDERS),
        ("yarn", (3, 5, 1), Threads.PROFILE, Threads.PLACEHOLDERS),
        ("k8s://cluster", (4, 3, 0), Threads.PROFILE, Threads.PLACEHOLDERS),
        ("spark://master", (3, 3, 4), Threads.NONE, Threads.PLACEHOLDERS),
        ("spark://master", (3, 4, 0), Threads.PROFILE, Threads.PLACEHOLDERS),
    ],
)
def test_how_a_worker_gets_its_cores(master, spark, fixed, elastic):
    can, settings = Capabilities((3, 1, 1), spark), {"spark.master": master}
    assert threads.choose(can, settings, local=False, elastic=False) is fixed
    assert threads.choose(can, settings, local=False, elastic=True) is elastic
    assert threads.choose(can, settings, local=True, elastic=False) is Threads.IDLE_CORES
    assert threads.choose(Capabilities((2, 1, 4), spark), settings, False, True) is Threads.NONE
    settings["spark.task.resource.gpu.amount"] = "1"
    assert threads.choose(can, settings, local=False, elastic=True) is Threads.NONE
