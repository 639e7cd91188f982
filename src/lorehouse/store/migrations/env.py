"""Alembic's entry point. It runs inside the transaction that `store.opening` holds."""

from alembic import context

from lorehouse.store.schema import VERSION_TABLE, metadata

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,
    version_table=VERSION_TABLE,
)
context.run_migrations()
