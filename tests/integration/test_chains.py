"""Many models in one query."""

import numpy as np
import pytest
from pyspark.ml import PipelineModel
from pyspark.ml.classification import OneVsRestModel
from pyspark.ml.feature import VectorAssembler
from pyspark.sql import functions
from samples import COLUMNS, close, outputs, streamed, train

from sparkxgb import XGBoostClassificationModel, XGBoostRegressionModel
from sparkxgb._jvm.chains import LONGEST_RUN

pytestmark = pytest.mark.usefixtures("clean")
HUNDRED = pytest.param(100, marks=[pytest.mark.slow, pytest.mark.timeout(900)])


def boosters(sample, native, count, objective):
    labels = np.random.default_rng(0).integers(0, 2, (count, len(sample.x)))
    params = {"objective": objective, "max_depth": 2}
    found = [train(native, params, native.DMatrix(sample.x, label), 2) for label in labels]
    return found, np.transpose(
        [b.predict(sample.matrix(native), output_margin=True) for b in found]
    )


def pipeline(sample, native, count):
    found, margins = boosters(sample, native, count, "reg:squarederror")
    stages = [
        XGBoostRegressionModel.from_booster(booster, features_col=COLUMNS, prediction_col=f"p{at}")
        for at, booster in enumerate(found)
    ]
    return PipelineModel(stages), margins


@pytest.mark.parametrize(
    "count", [HUNDRED, pytest.param(LONGEST_RUN + 1, marks=pytest.mark.contract)]
)
def test_a_long_pipeline_is_still_an_ordinary_frame(spark, sample, native, route, count):
    model, expected = pipeline(sample, native, count)
    name = f"chain_{route}_{count}"
    rows = sample.df.selectExpr("id", *COLUMNS, "date'1582-10-10' as day")
    rows.where("id < 100").selectExpr("id", *COLUMNS).write.saveAsTable(name)
    source = spark.table(name).join(rows.select("id", "day"), "id").orderBy("id")
    scheduler = spark.sparkContext._jsc.sc().dagScheduler()
    jobs = scheduler.numTotalJobs()
    scored = model.transform(source)
    assert scheduler.numTotalJobs() == jobs
    assert scored._jdf.queryExecution().analyzed().toString().count("MapPartitions") < 20
    with pytest.raises(Exception, match="read from"):
        scored.write.mode("overwrite").saveAsTable(name)

    rows.where("id >= 100").drop("day").write.insertInto(name)
    found = scored.select(source.id, source.day.cast("string"), *scored.columns[-count:]).collect()
    assert [row[:2] for row in found] == [(at, "1582-10-10") for at in range(len(sample.x))]
    close([row[2:] for row in found], expected)


@pytest.mark.parametrize("count", [HUNDRED])
def test_one_vs_rest(sample, native, route, count):
    found, margins = boosters(sample, native, count, "binary:logistic")
    models = [XGBoostClassificationModel.from_booster(b, features_col="dense") for b in found]
    scored = OneVsRestModel(models).transform(sample.df.select("id", "dense").coalesce(1))
    np.testing.assert_array_equal(outputs(scored, "prediction"), margins.argmax(axis=1))


@pytest.mark.slow
def test_steps_between_the_models_keep_their_meaning(spark, sample, native):
    model, expected = pipeline(sample, native, LONGEST_RUN + 2)
    first, rest = PipelineModel(model.stages[:1]), PipelineModel(model.stages[1:])
    source = sample.df.select("id", *COLUMNS)
    numbered = first.transform(source).withColumn("part", functions.spark_partition_id())
    part, last = outputs(rest.transform(numbered), "part", f"p{LONGEST_RUN + 1}")
    np.testing.assert_array_equal(part, np.arange(len(sample.x)) // 120)
    close(last, expected[:, -1])

    cached = first.transform(source).cache()
    plan = rest.transform(cached)._jdf.queryExecution().optimizedPlan().toString()
    cached.unpersist()
    assert "InMemoryRelation" in plan

    timed = first.transform(source).selectExpr("*", "now() as at")
    scored = rest.transform(timed)
    assert scored.select("at").first() < scored.select("at").first()
    assert rest.transform(first.transform(source).where("false")).count() == 0


@pytest.mark.slow
def test_a_stream_through_assemblers_and_models(spark, sample, native, tmp_path):
    model, expected = pipeline(sample, native, LONGEST_RUN + 1)
    stages = []
    for at, stage in enumerate(model.stages):
        assembler = VectorAssembler(inputCols=COLUMNS, outputCol=f"v{at}", handleInvalid="keep")
        stages += [assembler, stage.setFeaturesCol(f"v{at}").setMissing(np.nan)]

    def score(rows):
        scored = PipelineModel(stages).transform(rows)
        assert scored._jdf.queryExecution().analyzed().toString().count("MapPartitions") == 2
        return scored

    found = streamed(spark, sample.df.select("id", *COLUMNS), tmp_path, score)
    close(np.transpose(outputs(found, *(f"p{at}" for at in range(len(model.stages))))), expected)
