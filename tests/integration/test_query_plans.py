"""A scored frame is an ordinary DataFrame: it acts as one whose scores are plain columns."""

import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyspark.sql
import pytest
from pyspark.sql import Window, functions
from samples import run_python, settings, train

from sparkxgb import XGBoostRegressionModel, XGBoostRegressor

pytestmark = [pytest.mark.contract, pytest.mark.usefixtures("clean")]
X = 7


@pytest.fixture(scope="module")
def booster(native):
    x = np.arange(X, dtype=float)[:, None]
    return train(native, {"min_child_weight": 0, "lambda": 0}, native.DMatrix(x, x[:, 0] ** 2), 3)


@pytest.fixture(scope="module")
def model(booster):
    return XGBoostRegressionModel.from_booster(booster, features_col=["x"])


@pytest.fixture(scope="module")
def plain(booster, native):
    """What `model.transform` gives, by a look-up of native XGBoost's scores."""
    scores = booster.predict(native.DMatrix(np.arange(X, dtype=float)[:, None])).tolist()
    assert len(set(scores)) == X
    table = functions.expr(f"array({', '.join(f'{score!r}d' for score in scores)})")
    return lambda df: df.withColumn("prediction", table[functions.col("x")])


def numbers(spark, start=0, end=40):
    columns = [f"int(id % {X}) as x", "string(id % 3) as kind", "struct(id % 4 as a) as nested"]
    return spark.range(start, end, 1, 2).selectExpr("id", *columns)


def rows_of(df):
    return sorted(map(str, df.collect()))


def test_overwriting_the_source_table_loses_nothing(tmp_path):
    program = """
        import json, os, sys, sparkxgb
        from pyspark.sql import SparkSession
        from sparkxgb.engine import Engine
        os.chdir(sys.argv[1])
        builder = SparkSession.builder.master("local[1]").enableHiveSupport()
        builder.config("spark.driver.extraJavaOptions", "-XX:TieredStopAtLevel=1")
        spark = sparkxgb.configure(builder.config("spark.ui.enabled", "false")).getOrCreate()
        rows = spark.range(50).selectExpr("id", "double(id % 2) as label")
        model = sparkxgb.XGBoostRegressor(features_col=["id"], n_estimators=1).fit(rows)

        def overwritten(route, score):
            found = []
            for form in ("parquet", "hive"):
                name = f"{route}_{form}"
                rows.write.format(form).saveAsTable(name)
                for how in ("saveAsTable", "insertInto"):
                    scored = score(spark.table(name)).selectExpr("id", "prediction as label")
                    try:
                        getattr(scored.write.mode("overwrite"), how)(name)
                        refused = False
                    except Exception as error:
                        refused = "read from" in str(error)
                    found.append([refused, spark.table(name).count()])
            return found

        found = {"plain": overwritten("plain", lambda df: df.selectExpr("*", "1d as prediction"))}
        for catalyst in ("false", "true"):
            spark.conf.set("spark.sparkxgb.catalyst", catalyst)
            found[catalyst] = overwritten(f"catalyst_{catalyst}", model.transform)
        engine = Engine(spark)
        if engine.can.has_new_api:
            # With no plugin the scores are wrong, but the plan is the same: it ends in an RDD.
            engine.can.rapids, sparkxgb.models.Engine = True, lambda _: engine
            found["rapids"] = overwritten("rapids", model.transform)
        print(json.dumps(found))
    """
    found = run_python(program, tmp_path)
    assert [count for _, count in found["plain"]] == [50] * 4
    assert found["plain"][0][0]
    assert found == dict.fromkeys(found, found["plain"])


def test_transform_starts_no_job(spark, model, plain, route):
    rows = numbers(spark)
    counts = functions.broadcast(rows.groupBy("kind").count())
    source = rows.join(counts, "kind").repartition(4).orderBy("id")
    context = spark.sparkContext._jsc.sc()
    jobs = context.dagScheduler().numTotalJobs()
    scored = model.transform(source)
    assert context.dagScheduler().numTotalJobs() == jobs
    assert scored.collect() == plain(source).collect()


def test_a_view_sees_later_inserts(spark, model, plain, route):
    numbers(spark).write.saveAsTable(f"growing_{route}")
    model.transform(spark.table(f"growing_{route}")).createOrReplaceTempView("scores")
    assert spark.table("scores").count() == 40
    numbers(spark, 40, 50).write.insertInto(f"growing_{route}")
    assert rows_of(spark.table("scores")) == rows_of(plain(numbers(spark, 0, 50)))


@pytest.mark.skipif(not hasattr(pyspark.sql, "Observation"), reason="needs Spark 3.3")
@pytest.mark.parametrize("use", ["fit", "transform"])
def test_an_observation_of_the_input_counts_each_row_once(spark, model, route, use):
    observation = pyspark.sql.Observation()
    df = numbers(spark).observe(observation, functions.count("id").alias("rows"))
    if use == "fit":
        XGBoostRegressor(features_col=["x"], label_col="id", n_estimators=1).fit(df)
    else:
        model.transform(df).collect()
    assert ThreadPoolExecutor(1).submit(lambda: observation.get).result(30) == {"rows": 40}


def test_caches_of_the_input_and_of_the_result_are_used(spark, model, plain, route):
    calls = spark.sparkContext.accumulator(0)

    @functions.udf("int")
    def counted(x):
        calls.add(1)
        return x

    source = numbers(spark).withColumn("x", counted("x"))
    scored, expected = model.transform(source), rows_of(plain(numbers(spark)))
    for cached in (source, scored):
        cached.cache().count()
        before = calls.value
        assert rows_of(scored.union(scored.select("*"))) == sorted(expected * 2)
        assert calls.value == before > 0
        cached.unpersist(blocking=True)


def test_a_small_scored_frame_is_broadcast(spark, model, route):
    with settings(spark, {"spark.sql.adaptive.enabled": False}):
        joined = spark.range(10**9).join(model.transform(numbers(spark)), "id")
        assert "BroadcastHashJoin" in joined._jdf.queryExecution().executedPlan().toString()


def joined_by_alias(source, score):
    left, right = score(source).alias("l"), score(source).alias("r")
    on = functions.expr("l.id = r.id + 1")
    return left.join(right, on).select("l.id", "l.prediction", "r.prediction", "r.nested.a")


def joined_with_itself(source, score):
    scored = score(source)
    return scored.join(scored, "id")


def joined_with_another(source, score):
    other = source.withColumn("next", source.id + 1)
    left, right = score(source), score(other)
    return left.join(right, "id").select(left.prediction, right.prediction, other.next)


def scored_twice(source, score):
    twice = score(score(source).withColumnRenamed("prediction", "first"))
    return twice.where(source.id > 3).select(source.nested.a, source["kind"], "first", "prediction")


REFERENCES = {
    "aliases": joined_by_alias,
    "self-join": joined_with_itself,
    "two scored frames": joined_with_another,
    "scored twice": scored_twice,
    "source first": lambda source, score: source.join(score(source), ["id", "kind"]),
    "source last": lambda source, score: score(source).join(source, "id", "left"),
    "source's alias": lambda source, score: score(source.alias("s")).select("s.*", "s.nested.a"),
    "a Python UDF": lambda source, score: score(source).where(functions.udf(bool, "boolean")("x")),
    "a dropped column": lambda source, score: score(source).select("prediction").where("id > 3"),
}


def test_references_resolve_as_in_a_plain_frame(spark, model, plain, route):
    for name, query in REFERENCES.items():
        ours, theirs = (query(numbers(spark), score) for score in (model.transform, plain))
        assert (ours.dtypes, rows_of(ours)) == (theirs.dtypes, rows_of(theirs)), name


def in_sql(df, query):
    df.createOrReplaceTempView("rows")
    return pyspark.sql.SparkSession.builder.getOrCreate().sql(query)


# Each keeps the columns of `numbers`, and takes the name of a numeric one.
STEPS = [
    lambda df, c: df.where(f"{c} > 2"),
    lambda df, c: df.where("nested.a < 3 or kind = '1'"),
    lambda df, c: df.where(df.id % 5 > 0),
    lambda df, c: df.withColumn("kind", functions.expr(f"if({c} > 4, null, kind)")),
    lambda df, c: df.withColumn("nested", functions.expr(f"struct(bigint({c}) as a)")),
    lambda df, c: df.repartition(2, c),
    lambda df, c: df.coalesce(1),
    lambda df, c: df.orderBy(c, *df.columns).limit(25),
    lambda df, c: df.distinct(),
    lambda df, c: df.union(df.where(f"{c} > 3")),
    lambda df, c: df.exceptAll(df.where(f"{c} < 2")),
    lambda df, c: df.join(df.where(f"{c} > 1").select("id"), "id", "left_semi"),
    lambda df, c: df.withColumn("id", functions.rank().over(Window.partitionBy("x").orderBy(c))),
    lambda df, c: df.alias("named"),
    lambda df, c: in_sql(df, f"select * from rows where {c} >= (select min({c}) + 1 from rows)"),
]
ENDS = [
    lambda df: df,
    lambda df: df.select("nested.a", "prediction"),
    lambda df: df.select(functions.udf(str)("prediction").alias("text")),
    lambda df: df.groupBy().count(),
    lambda df: df.rollup("kind").max("prediction"),
    lambda df: df.selectExpr("id", "explode(array(prediction, x))"),
]


def test_random_queries_equal_those_over_plain_columns(spark, model, plain, route):
    def query(seed, score):
        rng, df = random.Random(f"{route} {seed}"), numbers(spark)
        for step in rng.choices(STEPS, k=rng.randrange(3)):
            df = step(df, "x")
        df = score(df)
        for step in rng.choices(STEPS, k=rng.randrange(1, 4)):
            df = step(df, rng.choice(["prediction", "prediction", "x"]))
        return rng.choice(ENDS)(df)

    found = 0
    for seed in range(10):
        ours, theirs = query(seed, model.transform), query(seed, plain)
        rows = rows_of(ours)
        assert (ours.dtypes, rows) == (theirs.dtypes, rows_of(theirs)), seed
        found += len(rows)
    assert found > 50
