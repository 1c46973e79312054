"""Fill the Hive table `flights`, partitioned by month, with made-up flights to learn from."""

from pyspark.sql import SparkSession

spark = SparkSession.builder.appName("hive_fill").enableHiveSupport().getOrCreate()
spark.conf.set("hive.exec.dynamic.partition.mode", "nonstrict")

spark.sql("""
    CREATE TABLE IF NOT EXISTS flights (
        id BIGINT, carrier STRING, hour INT, distance INT,
        dep_delay INT, rain DOUBLE, snow DOUBLE, holiday INT, late INT
    ) PARTITIONED BY (month INT) STORED AS PARQUET
""")

# Zeros are common and some delays are unknown, so the assembled vectors will be a mixture of
# sparse and dense ones, with NaN among their values, as they are with real tables.
spark.sql("""
    WITH conditions AS (
        SELECT
            id,
            element_at(array('AA', 'B6', 'DL', 'EV', 'UA'), int(rand(1) * 5) + 1) AS carrier,
            int(5 + rand(2) * 18) AS hour,
            int(100 + rand(3) * 2400) AS distance,
            if(rand(4) < 0.05, NULL, int(greatest(0, randn(5) * 25))) AS dep_delay,
            greatest(0, randn(6) - 0.5) AS rain,
            greatest(0, randn(7) - 1.5) AS snow,
            int(rand(8) < 0.1) AS holiday
        FROM range(0, 20000, 1, 2)
    )
    INSERT OVERWRITE TABLE flights PARTITION (month)
    SELECT
        *,
        int(
            coalesce(dep_delay, 20) + 10 * rain + 30 * snow + 8 * holiday + hour
            + if(carrier = 'EV', 10, 0) - distance / 250 + randn(9) * 10 > 35
        ) AS late,
        int(id % 6 + 1) AS month
    FROM conditions
""")
spark.stop()
