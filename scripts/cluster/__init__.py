"""A throwaway HDFS, YARN and Hive metastore on one Linux machine, without Docker."""
