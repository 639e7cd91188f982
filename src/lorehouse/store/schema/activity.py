"""The activity feed, heartbeats and skill candidates."""

from sqlalchemy import BigInteger, Column, Float, Index, Integer, Table, Text

from lorehouse.store.schema.base import RowId, metadata, sparse_index

# An entry for a write holds no text: its preview is made from the memory whenever it is read.
activity = Table(
    "activity",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("at", BigInteger, nullable=False),
    Column("workspace_id", Text, nullable=False),
    Column("type", Text, nullable=False),
    Column("namespace_id", Integer),
    Column("memory_id", Text),
    Column("row", BigInteger),
    # How many memories the write held. NULL for an entry that a client posted.
    Column("memories", Integer),
    # All that a client posted, as JSON in `texts`.
    Column("text_id", BigInteger),
)
Index(None, activity.c.workspace_id, activity.c.id)
Index(None, activity.c.namespace_id, activity.c.id)
sparse_index(activity.c.namespace_id, activity.c.memory_id, activity.c.text_id)

heartbeats = Table(
    "heartbeats",
    metadata,
    Column("workspace_id", Text, primary_key=True),
    Column("at", BigInteger, nullable=False),
    Column("error_rate", Float),
    Column("active_tasks", BigInteger),
    Column("uptime_seconds", Float),
    # The current task and the sample error, as JSON in `texts`, and the memory that they quote.
    Column("text_id", BigInteger),
    Column("namespace_id", Integer),
    Column("memory_id", Text),
)
sparse_index(heartbeats.c.namespace_id, heartbeats.c.memory_id)

# The revisions that are packets with `promote_to_skill`. They outlive the feed's retention.
skill_candidates = Table(
    "skill_candidates",
    metadata,
    Column("row", RowId, primary_key=True, autoincrement=False),
)
