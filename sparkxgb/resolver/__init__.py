"""Gives a Spark session the XGBoost jar that fits it, or says why none does."""

from sparkxgb.resolver.builder import configure
from sparkxgb.resolver.databricks import on_databricks
from sparkxgb.resolver.identify import LiveJar
from sparkxgb.resolver.session import active_session, ensure_jar

__all__ = ["LiveJar", "active_session", "configure", "ensure_jar", "on_databricks"]
