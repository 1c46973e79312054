"""Score a month of the Hive table `flights` with the pipeline that hive_train.py saved.

docs/yarn.md has the spark-submit command.
"""

import argparse

from pyspark.ml import PipelineModel
from pyspark.sql import SparkSession
from pyspark.sql.functions import unwrap_udt

import sparkxgb

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("model", help="the folder that hive_train.py saved to")
parser.add_argument("table", help="the Hive table to write, which is replaced if it exists")
args = parser.parse_args()

builder = SparkSession.builder.appName("hive_score").enableHiveSupport()
spark = sparkxgb.configure(builder).getOrCreate()

scored = PipelineModel.load(args.model).transform(spark.table("flights").where("month = 6"))
# Hive has no vector type. Before Spark 3.4 use pyspark.ml.functions.vector_to_array, whose module
# needs pandas in Spark 3.4 and 3.5.
p_late = unwrap_udt("probability")["values"][1]
scores = scored.select("id", p_late.alias("p_late"), "prediction")
scores.write.saveAsTable(args.table, format="hive", mode="overwrite", fileFormat="parquet")

print(f"{args.table} has {spark.table(args.table).count()} rows")
spark.stop()
