"""Throwaway clusters on one Linux machine, without Docker: Hive on YARN, and Spark standalone."""
