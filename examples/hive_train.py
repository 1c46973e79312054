"""Learn from the Hive table `flights` which flights arrive late, and save the pipeline.

docs/yarn.md has the spark-submit command.
"""

import argparse

from pyspark.ml import Pipeline
from pyspark.ml.evaluation import BinaryClassificationEvaluator
from pyspark.ml.feature import StringIndexer, VectorAssembler
from pyspark.sql import SparkSession

import sparkxgb

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("model", help="the folder to save to, such as hdfs:///models/late")
parser.add_argument("--workers", type=int, help="default: the rows and the cluster decide")
args = parser.parse_args()

builder = SparkSession.builder.appName("hive_train").enableHiveSupport()
spark = sparkxgb.configure(builder).getOrCreate()
flights = spark.table("flights")

features = ["carrier_index", "hour", "distance", "dep_delay", "rain", "snow", "holiday"]
pipeline = Pipeline(
    stages=[
        StringIndexer(inputCol="carrier", outputCol="carrier_index", handleInvalid="keep"),
        # "keep" turns a null into NaN, which XGBoost treats as missing.
        VectorAssembler(inputCols=features, outputCol="features", handleInvalid="keep"),
        sparkxgb.XGBoostClassifier(
            featuresCol="features",
            labelCol="late",
            missing=0.0,
            numWorkers=args.workers,
            numRound=30,
            maxDepth=4,
        ),
    ]
)
model = pipeline.fit(flights.where("month <= 4"))

held_out = model.transform(flights.where("month = 5"))
print(f"AUC {BinaryClassificationEvaluator(labelCol='late').evaluate(held_out):.3f}")

model.write().overwrite().save(args.model)
spark.stop()
