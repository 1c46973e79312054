"""XGBoost on Spark from Python, through the JVM."""
