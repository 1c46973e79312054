"""The benchmark's tables: generated ones, and the flights."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pyspark.ml.feature import VectorAssembler
from pyspark.ml.linalg import SparseVector, VectorUDT
from pyspark.sql import SparkSession, functions
from scipy.sparse import csr_matrix

from examples.flights import read_flights

HELD_OUT = 10_000
HASHED, SET_PER_ROW = 2**18, 20


@dataclass(frozen=True)
class Shape:
    rows: int
    width: int


# Tables that are kept as plain columns only, with an id and a label.
RAW = {
    f"raw-{width}": Shape(rows, width)
    for rows, width in [
        (800_000, 10),
        (800_000, 35),
        (400_000, 50),
        (400_000, 70),
        (200_000, 90),
        (150_000, 120),
        (80_000, 250),
        (80_000, 300),
    ]
}
# Further tables of plain columns, for single cases.
_PLAIN = {"raw-15": Shape(30_000, 15), "raw-3000": Shape(5_000, 3_000)}
SHAPES = {
    **_PLAIN,
    "small": Shape(20_000, 20),
    "medium": Shape(200_000, 28),
    "tall": Shape(1_000_000, 28),
    "wide": Shape(100_000, 300),
    "sparse": Shape(1_000_000, HASHED),
    "flights": Shape(327_346 - HELD_OUT, 9),
    **RAW,
}


def is_plain(table: str) -> bool:
    return table in RAW or table in _PLAIN


def names(table: str) -> list[str]:
    return [f"c{at}" for at in range(SHAPES[table].width)]


def arrays(table: str, seed: int, scale: float) -> tuple[Any, pd.DataFrame]:
    """Features and other columns. The last HELD_OUT rows only ever judge a model."""
    rng, shape = np.random.default_rng(seed), SHAPES[table]
    rows = int(shape.rows * scale) + HELD_OUT
    if table == "flights":
        flights = read_flights().dropna(subset="arr_delay").sample(frac=1, random_state=seed)[:rows]
        for column in ("carrier", "origin", "dest"):
            flights[column] = flights[column].astype("category").cat.codes
        used = ["month", "day", "sched_dep_time", "sched_arr_time", "distance", "dep_delay"]
        x = flights[[*used, "carrier", "origin", "dest"]].to_numpy(float)
        signal, rows = flights.arr_delay.to_numpy(float) - 15, len(flights)
    elif table == "sparse":
        # As with words, a few features are common and most are rare.
        band = HASHED // SET_PER_ROW
        indices = (band * rng.random((rows, SET_PER_ROW)) ** 6).astype(int) + band * np.arange(
            SET_PER_ROW
        )
        values = 1.0 + rng.poisson(0.3, indices.size)
        x = csr_matrix((values, indices.ravel(), np.arange(rows + 1) * SET_PER_ROW), (rows, HASHED))
        signal = x @ rng.normal(size=HASHED)
    else:
        x = rng.normal(size=(rows, shape.width))
        signal = (
            x[:, 0] * x[:, 1]
            + np.sin(2 * x[:, 2])
            + x @ rng.normal(size=shape.width) / shape.width**0.5
        )
        signal += rng.normal(size=rows)
    at = np.arange(rows)
    others = {
        "id": at,
        "label": (signal > 0) * 1.0,
        "real": signal,
        "time": np.exp(signal / signal.std()),
        "grade": np.digitize(signal, np.quantile(signal, [0.2, 0.4, 0.6, 0.8])) * 1.0,
        "query": at // 25,
        "held": at % 5 == 0,
        "offset": rng.normal(size=rows) / 10,
        "code": rng.integers(0, 50, rows),
    }
    return x, pd.DataFrame(others)


def write(spark: SparkSession, table: str, seed: int, scale: float, folder: Path) -> None:
    """Parquet in two files for each form, with only `id` and the targets beside the features."""
    x, others = (part[:-HELD_OUT] for part in arrays(table, seed, scale))
    if table == "sparse":
        others = others.assign(
            indices=list(x.indices.reshape(-1, SET_PER_ROW)),
            values=list(x.data.reshape(-1, SET_PER_ROW)),
        )
    else:
        others = others[["id", "label"]] if is_plain(table) else others
        others = pd.concat([others, pd.DataFrame(x, columns=names(table))], axis=1)
    (folder / "columns").mkdir(parents=True, exist_ok=True)
    half = len(others) // 2
    for at, part in enumerate((others[:half], others[half:])):
        part.to_parquet(folder / f"columns/{at}.parquet", index=False)
    if is_plain(table):
        return
    df = spark.read.parquet(str(folder / "columns"))
    if table == "sparse":
        vector = functions.udf(lambda i, v: SparseVector(HASHED, i, v), VectorUDT())
        forms = {
            "vector": df.withColumn("features", vector("indices", "values")).drop(
                "indices", "values"
            )
        }
    else:
        assembler = VectorAssembler(
            inputCols=names(table), outputCol="features", handleInvalid="keep"
        )
        forms = {"vector": assembler.transform(df).drop(*names(table))}
    if table == "tall":
        strings = [f"concat('value ', (id * {at + 3}) % 1000) as s{at}" for at in range(20)]
        forms["array"] = df.withColumn("features", functions.array(*names(table))).drop(
            *names(table)
        )
        forms["strings"] = forms["vector"].selectExpr("*", *strings)
        days = forms["vector"].selectExpr("*", "id % 10 as day")
        days.write.mode("overwrite").partitionBy("day").parquet(str(folder / "days"))
    for form, rows in forms.items():
        rows.write.mode("overwrite").parquet(str(folder / form))
