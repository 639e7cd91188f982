"""The store's own row, and who may use it."""

from sqlalchemy import JSON, BigInteger, Column, Integer, LargeBinary, Table, Text

from lorehouse.store.schema.base import metadata

state = Table(
    "store_state",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    # A new epoch drops every process's caches: after a reindex, and in a backup.
    Column("epoch", Text, nullable=False),
    # Every change to workspaces, roles or tokens raises this, which drops cached permissions.
    Column("access_version", BigInteger, nullable=False),
    Column("embedder", Text, nullable=False),
)

workspaces = Table(
    "workspaces",
    metadata,
    Column("id", Text, primary_key=True),
    Column("name", Text, nullable=False, index=True),
    Column("parent_id", Text, index=True),
    Column("root_id", Text, nullable=False, index=True),
    Column("roles", JSON, nullable=False),
    Column("created_at", BigInteger, nullable=False),
    # The row stays, so that its shared memories keep their author and its id is never reused.
    Column("removed_at", BigInteger),
)

roles = Table(
    "roles",
    metadata,
    Column("root_id", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("actions", JSON, nullable=False),
)

tokens = Table(
    "tokens",
    metadata,
    Column("id", Text, primary_key=True),
    Column("hash", LargeBinary, nullable=False, unique=True),
    Column("workspace_id", Text, nullable=False, index=True),
    Column("label", Text),
    Column("created_at", BigInteger, nullable=False),
    Column("expires_at", BigInteger),
    Column("revoked_at", BigInteger),
)

# What a plugin host has said about one of its namespaces. With no row, the namespace is deleted.
plugin_namespaces = Table(
    "plugin_namespaces",
    metadata,
    Column("namespace_id", Integer, primary_key=True, autoincrement=False),
    Column("kind", Text, nullable=False),
    Column("created_at", BigInteger, nullable=False),
    Column("expires_at", BigInteger),
    # Its metadata, as JSON in `texts`.
    Column("text_id", BigInteger),
)
