"""What extraction has read, and what the LLM has spent."""

from sqlalchemy import BigInteger, Column, Integer, Table, Text

from lorehouse.store.schema.base import metadata

# The last turn that was read of each session. `key` is a hash, so no name outlives a forget.
extracted = Table(
    "extracted",
    metadata,
    Column("key", Text, primary_key=True),
    Column("last_row", BigInteger, nullable=False),
)

# Tokens spent or set aside on each day, UTC. Locking a day's row puts its spenders in order.
llm_days = Table(
    "llm_days",
    metadata,
    Column("day", Integer, primary_key=True, autoincrement=False),
    Column("tokens", BigInteger, nullable=False),
)

# Requests in flight. One whose process died stops counting at `until`.
llm_requests = Table(
    "llm_requests",
    metadata,
    Column("id", Text, primary_key=True),
    Column("until", BigInteger, nullable=False),
)
