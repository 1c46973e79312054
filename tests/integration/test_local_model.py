"""A local model gives what `transform` gives."""

import datetime as dt
import json
import pickle
import random
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from pyspark.ml.linalg import DenseVector, VectorUDT
from pyspark.sql.types import StructType
from samples import COLUMNS, ROOT, close, outputs, run_python, settings, sparse
from scipy.sparse import csr_matrix

import sparkxgb
from sparkxgb import XGBoostClassifier, XGBoostRegressor

pytestmark = pytest.mark.usefixtures("clean")
TYPES = {
    "whole": "long",
    "money": "decimal(9, 2)",
    "flag": "boolean",
    "Größe.cm": "double",
    "word": "string",
    "shop": "int",
    "day": "date",
    "at": "timestamp",
    "array": "array<double>",
}


def records(rng, count, words):
    """Rows of every kind of feature, each of which is sometimes null."""
    noon = dt.datetime(2024, 3, 9, 12, tzinfo=dt.timezone.utc)
    rows = []
    for at in range(count):
        row = {
            "whole": rng.choice([-999, 0, 1, 2, 3]),
            "money": Decimal(rng.randrange(-300, 900)) / 100,
            "flag": rng.random() < 0.5,
            "Größe.cm": rng.choice([rng.gauss(0, 1), 0.0, float("nan")]),
            "word": rng.choice(words),
            "shop": rng.randrange(len(words)) * 1000,
            "day": dt.date(1969, 12, 20) + dt.timedelta(rng.randrange(30)),
            "at": noon + dt.timedelta(seconds=rng.randrange(3 * 86400)),
            "array": [rng.choice([rng.random(), None]) for _ in range(2)],
            "vector": rng.choice([sparse, DenseVector])(
                [rng.choice([0, rng.random()]) for _ in range(3)]
            ),
        }
        row = {name: None if rng.random() < 0.1 else value for name, value in row.items()}
        margins = {"base": rng.gauss(0, 1), "bases": [rng.gauss(0, 1) for _ in range(3)]}
        rows.append(
            {**row, **margins, "id": at, "y": rng.random(), "z": rng.random(), "label": at % 3}
        )
    return rows


def frame(spark, rows):
    types = {**TYPES, "base": "double", "bases": "array<double>", "id": "int"}
    types.update(y="double", z="double", label="int")
    plain = spark.createDataFrame([], ", ".join(f"`{name}` {kind}" for name, kind in types.items()))
    return spark.createDataFrame(rows, StructType(plain.schema.fields).add("vector", VectorUDT()))


MODELS = [
    (XGBoostClassifier, {"thresholds": [0.2, 0.5, 0.3], "base_margin_col": "bases"}),
    (XGBoostClassifier, {"iteration_range": (1, 3)}),
    (XGBoostClassifier, {"label_col": "is_one", "thresholds": [0.7, 0.3]}),
    (XGBoostRegressor, {"label_col": "y", "objective": "count:poisson", "base_margin_col": "base"}),
    (
        XGBoostRegressor,
        {"label_col": "y", "objective": "reg:quantileerror", "quantile_alpha": [0.45, 0.5]},
    ),
    (XGBoostRegressor, {"label_col": ["y", "z"]}),
]


@pytest.mark.parametrize("seed", range(len(MODELS)))
def test_every_form_of_rows_scores_as_transform_does(spark, needs, tmp_path, seed):
    needs(3, 0)
    rng, (cls, params) = random.Random(seed), MODELS[seed]
    features = rng.sample([*TYPES, "vector"], len(TYPES) + 1)
    missing = [np.nan, 0.0, -999.0][seed % 3]
    estimator = cls(features_col=features, categorical_cols=["shop"], missing=missing, numRound=6)
    training = frame(spark, records(rng, 300, ["a", "列", "", "d"]))
    model = estimator.setParams(**params).fit(training.selectExpr("*", "label = 1 as is_one"))
    model.setParams(pred_contrib_col="shap", missing=1.0 if seed == 1 else missing)
    rows = records(rng, 60, ["a", "列", "", "d", "unseen"])
    rows[0]["Größe.cm"] = float("inf")
    df = frame(spark, rows)
    with settings(spark, {"spark.sql.session.timeZone": "America/New_York"}):
        scored = model.transform(df).localCheckpoint()
    expected, shap = outputs(scored, "prediction", "shap")
    assert len(np.unique(shap, axis=0)) > 30

    model.save(tmp_path / "model")
    table = pd.DataFrame(rows)
    typed = table.astype({"whole": "Int64", "word": "category", "flag": "boolean", "day": "M8[s]"})
    forms = [
        rows,
        table,
        typed.rename(columns=str.upper, errors="ignore").rename(columns={"GRÖSSE.CM": "Größe.cm"}),
        {name: [row[name] for row in rows] for name in rows[0]},
    ]
    restored = pickle.loads(pickle.dumps(model.to_local()))
    for local in (model.to_local(), sparkxgb.load_local(tmp_path / "model"), restored):
        for form in forms:
            close(local.predict(form), expected)
        close(local.contributions(table), shap)
        close([local.predict(row)[0] for row in rows], expected)
        if cls is XGBoostClassifier:
            close(local.predict_proba(rows), outputs(scored, "probability"))
        assert local.predict(table[:0]).shape == expected[:0].shape
    close([model.predict(row) for row in df.head(10)], expected[:10])
    close([model.predict(row) for row in rows[:10]], expected[:10])
    scored._jdf.queryExecution().analyzed().rdd().unpersist(True)


@pytest.mark.contract
@pytest.mark.parametrize("params", [{"missing": 0.0}, {"missing": -999.0}, {"booster": "gblinear"}])
def test_vectors_arrays_and_matrices(sample, params):
    model = XGBoostRegressor(features_col="sparse", label_col="real", numRound=4, **params).fit(
        sample.df
    )
    expected, local = outputs(model.transform(sample.df), "prediction"), model.to_local()
    vectors = [sparse(row) for row in sample.x]
    from_udf = [
        dict(zip(["type", "size", "indices", "values"], VectorUDT().serialize(v))) for v in vectors
    ]
    for rows in (
        sample.x,
        sample.x.tolist(),
        csr_matrix(sample.x),
        vectors,
        pd.DataFrame({"sparse": from_udf}),
        {"sparse": vectors},
        {"sparse": sample.x},
    ):
        close(local.predict(rows), expected)
    for row in (sample.x[3], vectors[3], {"sparse": vectors[3]}, {"sparse": sample.x[3].tolist()}):
        close(local.predict(row), expected[3:4])
    close(local.contributions(csr_matrix(sample.x)).sum(axis=1), expected, 1e-4)


def test_struct_fields_and_times_with_no_zone(spark):
    df = spark.range(200).selectExpr(
        "id", "named_struct('at', timestamp(1700000000 + id * 1800)) as trip", "id % 7 as label"
    )
    model = XGBoostRegressor(features_col=["trip.at"], n_estimators=20).fit(df)
    expected = outputs(model.transform(df), "prediction")
    instants = pd.to_datetime(1700000000 + np.arange(200) * 1800, unit="s", utc=True)
    paris = instants.tz_convert("Europe/Paris").tz_localize(None)
    close(model.to_local().predict([{"trip": {"at": at.isoformat()}} for at in instants]), expected)
    close(model.to_local("Europe/Paris").predict(pd.DataFrame({"trip.at": paris})), expected)
    close(
        model.to_local("UTC").predict(pd.DataFrame({"trip.at": instants.tz_localize(None)})),
        expected,
    )
    with pytest.raises(ValueError, match=r"names no time zone.*pass time_zone"):
        model.to_local().predict(pd.DataFrame({"trip.at": paris}))


def test_bad_rows_are_refused_by_name(spark, needs):
    needs(3, 0)
    df = spark.range(40).selectExpr(
        "id as x", "string(id % 2) as word", "array(id, id) as pair", "id as label"
    )
    model = XGBoostRegressor(features_col=["x", "word", "pair"], n_estimators=1).fit(df)
    good = {"x": 1, "word": "0", "pair": [1, 2]}
    for rows, message in [
        ([good, {"x": 1, "wort": "0", "pair": [1, 2]}], "'word' is not a column of every row"),
        ({**good, "x": "1"}, "'x' holds '1'; it must be a number"),
        ({**good, "word": 0}, "'word' holds 0; it must be a string"),
        ({**good, "pair": [1]}, "'pair' has a row whose length is not 2"),
        ({"X": 1, "`x`": 1, "Word": "0", "WORD": "1", "pair": None}, "'word' matches 2 columns"),
        (np.zeros((1, 3)), "has 3 features, but the model was trained on 4"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.to_local().predict(rows)
    with pytest.raises(TypeError, match="regressor has no probabilities"):
        model.to_local().predict_proba(good)
    assert model.predict([1, "0", 1, 2]) == model.predict(good) == model.predict([1, 0, 1, 2])


@pytest.mark.parametrize(
    "folder", sorted((ROOT / "tests/saved").glob("format-*")), ids=lambda p: p.name
)
def test_every_format_scores_with_no_pyspark_and_no_java(sample, folder):
    program = """
        import json, sys
        sys.modules["pyspark"] = sys.modules["py4j"] = None
        import sparkxgb
        local = sparkxgb.load_local(sys.argv[1])
        print(json.dumps(local.predict_proba(json.loads(sys.argv[2])).tolist()))
    """
    rows = json.dumps([dict(zip(COLUMNS, row)) for row in sample.x[:8].tolist()])
    found = run_python(program, folder, rows, PATH="", JAVA_HOME="")
    close(found, json.loads((folder / "probabilities.json").read_text()))


def test_a_format_2_model_keeps_its_times_vectors_and_categories(spark):
    folder = ROOT / "tests/saved/raw-table-2"
    rows = json.loads((folder / "rows.json").read_text())
    expected = [row["prediction"] for row in rows]
    close(sparkxgb.load_local(folder).predict(rows), expected)
    close([sparkxgb.load(folder).predict(row) for row in rows], expected)
