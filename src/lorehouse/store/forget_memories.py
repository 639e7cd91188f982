"""Queries for the memories that a forget or an expiry erases. `memories.remove` erases them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from sqlalchemy import ColumnElement, Connection, func, or_, select

from lorehouse.records.memories import Names
from lorehouse.store import buffer_archive, memories
from lorehouse.store.database import chunks
from lorehouse.store.filters import Conditions, MemoryFilter
from lorehouse.store.memories import MemoryRow, WholeMemory, column
from lorehouse.store.namespaces import Counters
from lorehouse.store.rows import read_all

_NAMES = tuple(Names.__annotations__)
_NAMES_LOOKED_UP = 20


def matching_ids(connection: Connection, namespace_id: int, wanted: MemoryFilter) -> set[str]:
    """Those of which any revision matches, an old or expired one too."""
    return _ids(connection, namespace_id, *_matching(wanted))


def scan_matching(
    connection: Connection, counters: Counters, wanted: MemoryFilter
) -> Iterator[WholeMemory]:
    return memories.scan(connection, counters, *_matching(wanted))


def naming_peer(
    connection: Connection, namespace_id: int, peer: str
) -> set[tuple[str, str | None]]:
    """The id and session of each memory whose speaker or subject is the peer."""
    naming = select(column.id, column.session).where(
        column.namespace_id == namespace_id, (column.speaker == peer) | (column.subject == peer)
    )
    return {(id, session) for id, session in connection.execute(naming)}


def in_sessions(connection: Connection, namespace_id: int, sessions: Sequence[str]) -> set[str]:
    """The ids of these sessions' memories, but for facts about someone."""
    # What a workflow remembers under a buffer's key has the session as its subject.
    own = column.subject.is_(None) | (column.subject == column.session) | (column.kind == "turn")
    found = (
        _ids(connection, namespace_id, column.session.in_(some), own) for some in chunks(sessions)
    )
    return set().union(*found)


def replies_to(connection: Connection, namespace_id: int, peer: str) -> set[str]:
    """`Conversations` saves a prompt and its reply under one id, also in a shared session."""
    here = select(column.id, column.session, column.turn_id).where(
        column.namespace_id == namespace_id
    )
    prompts = here.where(column.speaker == peer, column.turn_id.endswith(":prompt"))
    expected = defaultdict(set)
    for _, session, turn_id in connection.execute(prompts):
        expected[session].add(turn_id.removesuffix("prompt") + "reply")
    return {
        one.id
        for some in chunks([session for session in expected if session])
        for one in connection.execute(here.where(column.session.in_(some)))
        if one.turn_id in expected[one.session]
    }


def expired(connection: Connection, counters: Counters, now: int, limit: int) -> list[MemoryRow]:
    over = select(*column).where(
        column.namespace_id == counters.id, ~memories.kept(counters.retention, now)
    )
    return read_all(MemoryRow, connection.execute(over.limit(limit)))


def next_expiry(connection: Connection, counters: Counters) -> int | None:
    first = select(func.min(column.expires_at), func.min(column.created_at))
    expires_at, oldest = connection.execute(first.where(column.namespace_id == counters.id)).one()
    return None if oldest is None else memories.expiry(expires_at, oldest, counters.retention)


def were_last_of_a_name(tx: Connection, namespace_id: int, removed: Sequence[MemoryRow]) -> bool:
    """Whether no memory now has one of their labels or tags. With many, assume so. SQLite only."""
    names = {(name, getattr(one, name)) for one in removed for name in _NAMES}
    tags = {memories.join_tags([tag]) for one in removed for tag in memories.split_tags(one.tags)}
    if len(names) + len(tags) > _NAMES_LOOKED_UP:
        return True
    uses: list[ColumnElement[bool]] = [column[name] == value for name, value in names if value]
    uses += [func.instr(column.tags, tag) > 0 for tag in tags]
    here = select(column.row).where(column.namespace_id == namespace_id).limit(1)
    return any(tx.scalar(here.where(use)) is None for use in uses)


def _matching(wanted: MemoryFilter) -> Conditions:
    """As a speaker, a role also stands for its flushed messages under any buffer's key."""
    labels = dict(wanted.labels)
    speakers = labels.pop("speaker", None)
    matching = replace(wanted, labels=labels).matching()
    if speakers:
        roles = (func.substr(column.speaker, 1, len(one) + 1) == f"{one}@" for one in speakers)
        flushed = (column.source == buffer_archive.SOURCE) & or_(*roles)
        matching.append(column.speaker.in_(speakers) | flushed)
    return matching


def _ids(connection: Connection, namespace_id: int, *conditions: ColumnElement[bool]) -> set[str]:
    chosen = select(column.id).where(column.namespace_id == namespace_id, *conditions)
    return set(connection.scalars(chosen))
