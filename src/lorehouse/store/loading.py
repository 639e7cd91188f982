"""Run the queries that catch an index up. A long load has the database work ahead of the index."""

from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any

from sqlalchemy import Connection

from lorehouse.store import changes
from lorehouse.store.changes import Piece, Query
from lorehouse.store.database import Database
from lorehouse.store.namespaces import Counters

_READ_AHEAD_ROWS = 10_000
# Pieces differ in what they cost each side, so several are kept in hand.
_READ_AHEAD_PIECES = 15


def pieces(
    database: Database, connection: Connection, now: Counters, known: Counters | None
) -> Generator[dict[str, Any], None, None]:
    """What changed since `known`, as columns. Close this before `connection`'s snapshot ends."""
    queries = changes.queries(connection, now, known)
    with ExitStack() as held:
        if now.last_number - (known.embedded_number if known else 0) <= _READ_AHEAD_ROWS:
            read: Iterator[Piece] = (query.read(connection) for query in queries)
        else:
            second = held.enter_context(database.same_snapshot(connection))
            read = _ahead(queries, connection, second, held)
        yield from (changes.columns(piece) for piece in read if piece["row"] is not None)


def _ahead(
    queries: Iterator[Query], first: Connection, second: Connection | None, held: ExitStack
) -> Iterator[Piece]:
    """Each connection has a thread. The first also plans; a second takes the vectors off it."""
    # The first thread gives work to the second, so it has to end before that one.
    on_second, on_first = (held.enter_context(ThreadPoolExecutor(1)) for _ in range(2))

    def start() -> Callable[[], Piece] | None:
        if (query := next(queries, None)) is None:
            return None
        if query.of_vectors and second is not None:
            return on_second.submit(query.read, second).result
        piece = query.read(first)
        return lambda: piece

    coming = deque(on_first.submit(start) for _ in range(_READ_AHEAD_PIECES))
    while (finish := coming.popleft().result()) is not None:
        coming.append(on_first.submit(start))
        yield finish()
