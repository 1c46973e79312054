"""The model file, against native XGBoost of several versions. No Spark."""

import json
import random
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from oracle import versions, xgboost_of
from samples import arrays, close, train

from sparkxgb.booster import OBJECTIVES, read, write
from sparkxgb.booster.model import IMPORTANCE_TYPES, map_leaves
from sparkxgb.booster.writing import openable
from sparkxgb.summary import XGBoostTrainingSummary

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
X, Y = arrays()
NEWEST = versions()[-1]
CASES = {
    **{name: {"objective": name} for name in OBJECTIVES if not name.endswith("ileerror")},
    "quantiles": {"objective": "reg:quantileerror", "quantile_alpha": np.array([0.2, 0.8])},
    "expectiles": {"objective": "reg:expectileerror", "expectile_alpha": np.array([0.2, 0.8])},
    "dart": {"objective": "multi:softprob", "booster": "dart", "rate_drop": 0.5},
    "linear": {"objective": "multi:softprob", "booster": "gblinear"},
    "forest": {"objective": "multi:softprob", "num_parallel_tree": 3, "subsample": 0.7},
    "pruned": {"objective": "reg:squarederror", "tree_method": "exact", "gamma": 5},
    "vector leaves": {"objective": "multi:softprob", "multi_strategy": "multi_output_tree"},
}


def parts(version):
    return tuple(map(int, version.split(".")))


def trained(version, case, rounds=4, **more):
    native, params = xgboost_of(version), dict(CASES[case])
    objective = params["objective"]
    label = {"multi": "multi", "binar": "binary", "rank:": "binary"}.get(objective[:5], "positive")
    matrix = native.DMatrix(X, Y["binary" if objective == "reg:logistic" else label])
    if objective.startswith("multi"):
        params["num_class"] = 3
    if objective == "survival:aft":
        matrix.set_info(label_lower_bound=Y["positive"], label_upper_bound=Y["positive"] + 1)
    return train(native, params, matrix, rounds, **more)


def margins(version, data):
    native = xgboost_of(version)
    booster = native.Booster(model_file=bytearray(data)) if isinstance(data, bytes) else data
    return booster.predict(native.DMatrix(X), output_margin=True)


def known(version, case):
    since = (2, 0) if case == "vector leaves" else OBJECTIVES[CASES[case]["objective"]].since
    return parts(version) >= since


@pytest.mark.parametrize(
    ("writer", "case"), [(v, c) for v in versions() for c in CASES if known(v, c)]
)
def test_every_version_scores_what_any_version_wrote(writer, case):
    original = trained(writer, case)
    expected = margins(writer, original)
    formats = ["json", "ubj"] + ["deprecated"] * (parts(writer) < (2,))
    for raw_format in formats:
        booster = read(bytes(original.save_raw(raw_format)))
        for reader in versions() if raw_format == "json" else [NEWEST]:
            if case == "expectiles" and not known(reader, case):
                with pytest.raises(ValueError, match=r"needs XGBoost 3\.3"):
                    openable(booster, parts(reader), "it")
                continue
            fitting = openable(booster, parts(reader), "it")
            close(margins(reader, write(fitting, parts(reader))), expected)
            close(margins(reader, write(fitting)), expected)


@pytest.mark.parametrize("case", ["multi:softprob", "quantiles"])
def test_the_portable_form_gives_back_its_intercepts(case):
    booster = read(bytes(trained(NEWEST, case).save_raw("json")))
    again = read(write(booster))
    assert len(set(booster.intercept)) > 1
    assert again.intercept == booster.intercept
    np.testing.assert_array_equal(
        *(margins(NEWEST, write(b, parts(NEWEST))) for b in (again, booster))
    )


@pytest.mark.parametrize("version", versions())
@pytest.mark.parametrize("case", ["binary:logistic", "forest"])
def test_cutting_equals_iteration_range_and_joining_undoes_it(version, case):
    native, original = xgboost_of(version), trained(version, case, 6)
    booster = read(bytes(original.save_raw("json")))
    expected = original.predict(native.DMatrix(X), output_margin=True, iteration_range=(1, 4))
    close(margins(version, write(booster.cut(1, 4))), expected)
    assert write(booster.cut(0, 2).followed_by(booster.cut(2, 6))) == write(booster)


@pytest.mark.parametrize("base_score", [123456789012.0, -1e-12, 1 / 3])
def test_an_intercept_of_any_size_reaches_every_version(base_score):
    booster = read(bytes(trained(NEWEST, "reg:squarederror").save_raw("json")))
    flat = replace(
        booster, intercept=[base_score], trees=[map_leaves(t, lambda _: 0.0) for t in booster.trees]
    )
    for version in versions():
        assert margins(version, write(flat))[0] == np.float32(base_score)


def test_a_range_outside_the_model_is_refused():
    with pytest.raises(ValueError, match=r"4 rounds of trees; got \(2, 9\)"):
        read(bytes(trained(NEWEST, "reg:gamma").save_raw("json"))).cut(2, 9)


@pytest.mark.parametrize(
    ("case", "kind"),
    [(c, k) for c in ("forest", "pruned") for k in IMPORTANCE_TYPES] + [("linear", "weight")],
)
def test_importances_equal_get_score(case, kind):
    original = trained(NEWEST, case)
    booster = read(bytes(original.save_raw("json")))
    ours = {booster.name(f): score for f, score in booster.importances(kind).items()}
    theirs = original.get_score(importance_type=kind)
    assert ours.keys() == theirs.keys()
    close([ours[name] for name in theirs], list(theirs.values()))


def test_any_text_survives_a_trip_through_native_xgboost():
    names = ["größe\\u00e9", 'a"b', "[x]<\n\x08", "列", "100%25"]
    booster = replace(
        read(bytes(trained(NEWEST, "reg:gamma").save_raw("json"))),
        display_names=names,
        categories={1: [None, *names]},
        missing=-1.0,
    )
    for version in versions():
        opened = xgboost_of(version).Booster(model_file=bytearray(write(booster)))
        again = read(bytes(opened.save_raw("json")))
        assert (again.display_names, again.categories, again.missing) == (
            names,
            {1: [None, *names]},
            -1.0,
        )


def categorical():
    native = xgboost_of(NEWEST)
    words = pd.Categorical(np.array(["a", "éé", "zz"])[Y["multi"]])
    table = pd.DataFrame({"word": words, "x": X[:, 0], "code": pd.Categorical(Y["query"] * 7)})
    return train(
        native, {"max_depth": 3}, native.DMatrix(table, Y["real"], enable_categorical=True), 2
    )


def test_the_categories_of_a_pandas_frame_are_read():
    booster = read(bytes(categorical().save_raw("json")))
    assert booster.categories == {0: ["a", "zz", "éé"], 2: list(range(0, 210, 7))}


@pytest.mark.parametrize(
    ("field", "node", "value"),
    [
        ("left_children", 0, 10**6),
        ("left_children", 1, 0),
        ("right_children", 0, -1),
        ("parents", 1, 10**6),
        ("split_indices", 0, 3),
        ("split_indices", 0, -2),
        ("split_indices", 0, "0"),
        ("split_indices", 0, 0.5),
        ("split_type", 0, 7),
        ("categories_segments", 0, 10**6),
        ("categories", 0, -5),
        ("split_conditions", 0, "text"),
    ],
)
def test_a_tree_that_would_crash_xgboost_is_refused(field, node, value):
    document = json.loads(categorical().save_raw("json"))
    document["learner"]["gradient_booster"]["model"]["trees"][0][field][node] = value
    with pytest.raises(ValueError, match="not a whole XGBoost model"):
        read(json.dumps(document).encode())


@pytest.mark.parametrize(
    "data", [b"", b"{}", b"[" * 10**5, b'{"learner": 3}', b"{L" + b"\xff" * 9, b"\x80\x04K."]
)
def test_other_files_are_refused(data):
    with pytest.raises(ValueError, match="not a whole XGBoost model"):
        read(data)


@pytest.mark.parametrize("raw_format", ["json", "ubj", "deprecated"])
def test_a_damaged_file_is_refused_or_safe_to_score(raw_format):
    rng, refused = random.Random(1), 0
    data = bytes(trained(versions()[0], "dart", 1).save_raw(raw_format))
    for _ in range(200):
        at = rng.randrange(len(data))
        damaged = data[:at] + rng.choice([b"", bytes([rng.randrange(256)]) + data[at + 1 :]])
        try:
            booster = read(damaged)
        except ValueError:
            refused += 1
            continue
        assert booster.importances("gain")
        assert read(write(booster)).rounds == booster.rounds
    assert refused > 100


def test_a_summary_of_format_1_may_have_an_empty_history():
    """Jar 1.7 gave a gblinear model no rounds."""
    booster = replace(read(bytes(trained(NEWEST, "linear").save_raw("json"))), rounds=0)
    summary = XGBoostTrainingSummary({"mlogloss": []}).by_round_of(booster)
    assert summary == XGBoostTrainingSummary({"mlogloss": []})
