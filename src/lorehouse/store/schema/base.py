"""What all tables share. Times are whole microseconds, UTC, so both databases compare alike."""

from typing import Any

from sqlalchemy import BigInteger, Column, Index, Integer, MetaData

metadata = MetaData(
    naming_convention={
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "pk": "pk_%(table_name)s",
    }
)

# Only the exact type INTEGER makes a SQLite key the row id, and that one has 64 bits too.
RowId = BigInteger().with_variant(Integer(), "sqlite")


def sparse_index(*columns: Column[Any]) -> Index:
    """An index that leaves out the many rows whose last column is NULL."""
    return Index(None, *columns, sqlite_where=columns[-1].is_not(None))


def add_postgres_options() -> None:
    """Apart from the tables, since naming a dialect imports it, and every cold start would wait."""
    for table in metadata.tables.values():
        for index in table.indexes:
            index.dialect_kwargs["postgresql_where"] = index.dialect_options["sqlite"]["where"]
