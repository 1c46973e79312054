"""Runs the contract tests on each Spark with each jar that fits. It needs micromamba.

python -m scripts.matrix [SPARK ...]
"""

from __future__ import annotations

import os
import subprocess
import sys
from pathlib import Path

OLD_JARS = ["3.4.0", "2.1.4", "1.7.3"]
NEW_JARS = ["3.1.1", "2.1.4"]
# By Spark version: the Java to run it on, and the jars.
MATRIX = {
    "3.0.3": ("11", OLD_JARS),
    "3.3.4": ("11", OLD_JARS),
    "3.4.4": ("11", OLD_JARS),
    "3.5.10": ("17", OLD_JARS),
    "4.0.1": ("17", NEW_JARS),
    "4.3.0": ("17", NEW_JARS),
}
# pyspark before 3.4 cannot pickle on Python 3.11, which the newest pyspark needs.
PYTHONS = {"11": "3.10", "17": "3.11"}
PACKAGES = [
    "numpy<2",
    "pandas<2.3",
    "scipy",
    "scikit-learn",
    "pytest",
    "pytest-timeout",
    "xgboost-cpu==2.1.4",
]
FOLDER = Path(".venv/matrix").resolve()


def environment(spark: str, java: str) -> dict[str, str]:
    """Each Java has one Python, and each Spark a folder on that Python's path."""
    base, own = FOLDER / f"java-{java}", FOLDER / f"spark-{spark}"
    install = [base / "bin/python", "-m", "pip", "install", "--quiet"]
    if not base.exists():
        tools = [f"python={PYTHONS[java]}", f"openjdk={java}", "pip"]
        subprocess.run(
            ["micromamba", "create", "-qy", "-p", base, "-c", "conda-forge", *tools], check=True
        )
        subprocess.run([*install, *PACKAGES], check=True)
    if not own.exists():
        subprocess.run([*install, "--target", own, f"pyspark=={spark}"], check=True)
    return {
        **os.environ,
        "JAVA_HOME": str(base / "lib/jvm"),
        "PATH": f"{base / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": str(own),
        "SPARK_HOME": str(own / "pyspark"),
    }


def main(sparks: list[str]) -> None:
    results = {}
    for spark in sparks:
        java, jars = MATRIX[spark]
        settings = environment(spark, java)
        for jar in jars:
            # This machine's own Java fills the cache, since it trusts this network's certificates.
            bundle = ["bundle", FOLDER / "bundle", "--spark", spark, "--xgboost", jar]
            subprocess.run(
                [sys.executable, "-m", "sparkxgb", *bundle], check=True, stdout=subprocess.DEVNULL
            )
            tests = ["pytest", "-q", "-m", "contract", "--every", "3", "tests/integration"]
            done = subprocess.run(
                ["python", "-m", *tests], env={**settings, "SPARKXGB_XGBOOST": jar}
            )
            results[f"Spark {spark}, Java {java}, jar {jar}"] = done.returncode
    for name, code in results.items():
        print(f"{name}: {'FAILED' if code else 'passed'}")
    sys.exit(any(results.values()))


if __name__ == "__main__":
    main(sys.argv[1:] or list(MATRIX))
