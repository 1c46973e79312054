"""Packs the input columns that a transform returns into one struct, which passes the scorer."""

from pyspark.sql.types import DataType, StructField, StructType

from sparkxgb.data.rows import CARRY
from sparkxgb.data.table import Column, Table

_COLUMNS = "columns"
_FEW_FIELDS = 50
# Where spark.sql.codegen.maxFields is higher still, padding would cost more than it saves.
_MOST_PADDING = 1_000


def packed(table: Table, kept: list[int], features: list[Column]) -> str:
    """SQL for the struct.

    Whole-stage code generation writes one method for a scan and the selects above it. From about
    55 columns on, that passes the 8,000 bytes that the JVM will compile, and runs several times
    slower. Spark writes small methods for a select of more than spark.sql.codegen.maxFields
    fields, so a null with enough of them is added.
    """
    types = {f"_{at}": table.fields[at].dataType for at in kept}
    fields = [f"struct({', '.join(types) or 0}) as {_COLUMNS}"]
    used = types | {column.sql: column.type for column in features}
    most = int(str(table.spark.conf.get("spark.sql.codegen.maxFields")))
    lacking = most + 1 - sum(map(_field_count, types.values()))
    if sum(map(_field_count, used.values())) > _FEW_FIELDS and 0 < lacking <= _MOST_PADDING:
        padding = ", ".join(f"_{at}: int" for at in range(lacking))
        fields.append(f"cast(null as struct<{padding}>) as padding")
    return f"struct({', '.join(fields)})"


def unpacked(struct: str, kept: list[int]) -> list[str]:
    """What selects the columns again."""
    return [f"{struct}.{_COLUMNS}.*"] if kept else []


def flattened(row: StructField) -> tuple[list[str], str]:
    """SQL for each value in a struct that holds the carry, and SQL that builds it again."""
    values: list[str] = []

    def rebuilt(path: str, field: StructField) -> str:
        if field.name in (row.name, CARRY, _COLUMNS) and isinstance(field.dataType, StructType):
            members = (f"{rebuilt(f'{path}.{f.name}', f)} as {f.name}" for f in field.dataType)
            return f"struct({', '.join(members)})"
        values.append(f"{path} as value{len(values)}")
        return f"value{len(values) - 1}"

    return values, rebuilt(row.name, row)


def _field_count(kind: DataType) -> int:
    if isinstance(kind, StructType):
        return sum(_field_count(field.dataType) for field in kind.fields)
    return 1
