"""Settings and features that would give a wrong model, or a native error, are refused by name."""

import os
import socket

import pytest
from pyspark.ml.feature import VectorAssembler
from samples import close, outputs

from sparkxgb import XGBoostClassifier, XGBoostRegressor
from sparkxgb._jvm import scheduler
from sparkxgb.cluster import memory
from sparkxgb.engine import Engine, loaders

pytestmark = pytest.mark.usefixtures("clean")
RANK = {"qid_col": "query", "objective": "rank:ndcg"}


@pytest.mark.parametrize(
    ("params", "label", "message"),
    [
        ({"objective": "reg:gamma"}, "count", "'y' holds 0; .* needs labels above 0"),
        ({"objective": "reg:squaredlogerror"}, "count - 1", "holds -1; .* above -1"),
        (RANK, "multi * 20", "holds 40; NDCG's gain .* ndcg_exp_gain=False"),
        ({**RANK, "eval_metric": "map"}, "multi", "holds 2; eval_metric='map' needs labels of 0"),
        ({"features_col": ["a", "Y"]}, "count", "label_col 'y' is among the features"),
    ],
)
def test_before_training(sample, needs, monkeypatch, params, label, message):
    needs(2, 1)
    monkeypatch.delattr(loaders, "train")
    estimator = XGBoostRegressor(**{"features_col": "dense", "label_col": "y", **params})
    with pytest.raises(ValueError, match=message):
        estimator.fit(sample.df.selectExpr("*", f"{label} as y"))


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"feature_names": ["one"]}, "feature_names has 1 values for 2 features"),
        ({"features_col": "dense", "feature_names": list("aabcd")}, "must all differ"),
        ({"monotone_constraints": {"aa": 1}}, "names 'aa', which is not a feature"),
        ({"interaction_constraints": [[0, 2]]}, "names feature 2; there are 2"),
        ({"feature_types": ["c", "q"], "monotone_constraints": [1]}, "have no order"),
        ({"missing": 0.0, "enable_sparse_data_optim": True}, "must be a vector"),
        ({"objective": "multi:softprob", "eval_metric": "rmse"}, "does not fit"),
        ({"objective": "binary:logistic", "num_class": 3}, "has two classes"),
        ({"num_class": 2, "base_score": 1.0}, "must be above 0 and below 1"),
    ],
)
def test_before_any_row_is_read(sample, needs, monkeypatch, params, message):
    needs(3, 0)
    monkeypatch.delattr(type(sample.df), "localCheckpoint")
    estimator = XGBoostClassifier(features_col=["a", "b"], label_col="binary")
    bad = {estimator.getParam(name.replace("_col", "Col")): v for name, v in params.items()}
    # In a grid too, where a good fit comes first.
    for param_maps in (bad, [{}, bad]):
        with pytest.raises(ValueError, match=message):
            estimator.fit(sample.df, param_maps)


def assembled(df, *names):
    return VectorAssembler(inputCols=names, outputCol="features").transform(df)


def test_an_assembled_vector_is_checked_by_its_names(sample):
    estimator = XGBoostRegressor(label_col="real", n_estimators=2)
    with pytest.raises(ValueError, match="label_col 'real' is among the features"):
        estimator.fit(assembled(sample.df, "weight", "real"))
    trained = assembled(sample.df, "weight", "offset", "count")
    model = estimator.fit(trained)
    with pytest.raises(ValueError, match="'offset' is at index 0, and was at 1"):
        model.transform(assembled(sample.df, "offset", "weight", "multi"))
    renamed = assembled(sample.df.withColumnRenamed("count", "n"), "weight", "offset", "n")
    close(*(outputs(model.transform(df), "prediction") for df in (trained, renamed)))


def test_struct_fields_are_scored_though_the_frame_has_features(sample):
    df = sample.df.selectExpr(
        "id", "real", "struct(a, struct(b) as t) as s", "array(c, d) features"
    )
    model = XGBoostRegressor(features_col=["s.a", "S.t.b"], label_col="real", numRound=2).fit(df)
    expected = [model.predict(row) for row in sample.x[:20, :2]]

    assert outputs(model.transform(df), "prediction")[:20].tolist() == expected


def test_an_upstream_failure_shows_its_cause_first(sample):
    with pytest.raises(RuntimeError) as caught:
        XGBoostClassifier(label_col="binary").fit(assembled(sample.df, "a", "b"))
    assert "Encountered null while assembling" in str(caught.value).splitlines()[0]
    assert len(str(caught.value).splitlines()) < 5


def test_fits_take_the_free_ports_of_a_range(sample, needs, stages):
    needs(2, 1)
    servers = [socket.create_server(("127.0.0.1", 0)) for _ in range(3)]
    ports = [server.getsockname()[1] for server in servers]
    estimator = XGBoostRegressor(features_col="dense", label_col="real", n_estimators=1)
    with servers[0]:
        servers[1].close()
        servers[2].close()
        for _ in range(2):
            estimator.setTrackerPort(ports).fit(sample.df)
    assert stages[0].tracker_port == ports[1]
    assert stages[1].tracker_port in ports[1:]
    assert XGBoostRegressor(tracker_port=range(9000, 9002)).getTrackerPort() == [9000, 9001]


@pytest.mark.slow
def test_a_second_fit_waits_for_the_port_that_the_first_freed(sample, needs):
    needs(2, 1)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    estimator = XGBoostRegressor(features_col="dense", label_col="real", tracker_port=port)
    assert [estimator.setNumRound(n).fit(sample.df)._booster.rounds for n in (1, 2)] == [1, 2]


def test_a_local_fit_is_held_to_the_memory_that_the_jvm_sees(spark):
    size = scheduler.machine_memory(spark)
    assert 2**30 < size <= os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    # Three workers share the machine, and each of these rows takes 56 bytes.
    rows = size // (3 * 56)
    memory.check(Engine(spark), memory.WorkerLoad(rows - 1, 1, 1, 1), 4)
    with pytest.raises(MemoryError, match="this machine or container has"):
        memory.check(Engine(spark), memory.WorkerLoad(rows + 1, 1, 1, 1), 4)
