"""XGBoost's metrics as Spark SQL, over a whole frame. XGBoost's own cover one worker's rows."""
