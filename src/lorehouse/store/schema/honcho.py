"""What the Honcho API keeps beyond peers, sessions and memories."""

from sqlalchemy import JSON, BigInteger, Column, Integer, Table, Text, UniqueConstraint

from lorehouse.store.schema.base import metadata

# The ids that a workspace's Honcho clients have named, each with the namespace that it stands for.
honcho_workspaces = Table(
    "honcho_workspaces",
    metadata,
    Column("namespace_id", Integer, primary_key=True, autoincrement=False),
    Column("workspace_id", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("created_at", BigInteger, nullable=False),
    # Its metadata, as JSON in `texts`.
    Column("text_id", BigInteger),
    UniqueConstraint("workspace_id", "name"),
)

# The latest batch of messages in each session, for the moments in which it may be sent again.
honcho_batches = Table(
    "honcho_batches",
    metadata,
    Column("namespace_id", Integer, primary_key=True),
    Column("session_hash", BigInteger, primary_key=True),
    Column("connection_hash", BigInteger),
    Column("arrived_at", BigInteger, nullable=False),
    Column("stored_at", BigInteger, nullable=False),
    Column("memory_ids", JSON, nullable=False),
)
