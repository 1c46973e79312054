"""A job for executors whose Python does not exist; test_yarn.py submits it."""

from py4j.protocol import Py4JJavaError
from pyspark.sql import SparkSession

from sparkxgb import XGBoostClassificationModel, XGBoostClassifier

spark = SparkSession.builder.enableHiveSupport().getOrCreate()
flights = spark.table("flights")

classifier = XGBoostClassifier(
    featuresCol=["hour", "dep_delay", "rain", "snow"], labelCol="late", numWorkers=2, numRound=10
)
classifier.fit(flights).save("hdfs:///models/no_python")
scored = XGBoostClassificationModel.load("hdfs:///models/no_python").transform(flights)
print("accuracy", scored.where("prediction = late").count() / flights.count())

try:
    spark.sparkContext.parallelize([1]).map(str).collect()
except Py4JJavaError as error:
    print("A Python task failed:", error.java_exception.getMessage())
