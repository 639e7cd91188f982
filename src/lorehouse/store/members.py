"""Rows of session members. A peer is one by a saved stay, or by having spoken there."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, exists, func, insert, select, union_all, update

from lorehouse.records.people import SCOPE_PREFIX
from lorehouse.store.database import chunks
from lorehouse.store.memories import column
from lorehouse.store.rows import read_all, scan_by_time
from lorehouse.store.schema.people import members

_member = members.c


@dataclass
class Stay:
    """One peer's time in one session."""

    namespace_id: int
    session: str
    peer: str
    joined_at: int
    left_at: int | None = None
    observe_me: bool | None = None
    observe_others: bool | None = None


def stays(
    connection: Connection, namespace_id: int, session: str, peer: str | None = None
) -> list[Stay]:
    """Oldest first."""
    chosen = select(members).where(_member.namespace_id == namespace_id, _member.session == session)
    if peer is not None:
        chosen = chosen.where(_member.peer == peer)
    return read_all(Stay, connection.execute(chosen.order_by(_member.joined_at)))


def present(connection: Connection, namespace_id: int, peers: Sequence[str]) -> list[Stay]:
    """These peers' saved stays that have not ended, oldest first."""
    chosen = select(members).where(
        _member.namespace_id == namespace_id, _member.peer.in_(peers), _member.left_at.is_(None)
    )
    return read_all(Stay, connection.execute(chosen.order_by(_member.joined_at, _member.session)))


def scan(connection: Connection, namespace_id: int, after: int | None) -> Iterator[Stay]:
    """The stays that began after a time, oldest first."""
    here = select(members).where(_member.namespace_id == namespace_id)
    for some in scan_by_time(connection, Stay, here, _member.joined_at, after):
        yield from sorted(some, key=lambda one: (one.joined_at, one.session, one.peer))


def add(tx: Connection, stay: Stay) -> None:
    tx.execute(insert(members).values(vars(stay)))


def save(tx: Connection, stay: Stay) -> None:
    """Change a stay. A member who only spoke has no row yet, and gets one."""
    same = (key == getattr(stay, key.name) for key in members.primary_key)
    if not tx.execute(update(members).where(*same).values(vars(stay))).rowcount:
        add(tx, stay)


def has_spoken(
    connection: Connection, namespace_id: int, peer: str, session: str | None = None
) -> bool:
    spoke = exists().where(column.namespace_id == namespace_id, column.speaker == peer)
    if session is not None:
        spoke = spoke.where(column.session == session)
    return bool(connection.scalar(select(spoke)))


def has_replied(connection: Connection, namespace_id: int, peer: str) -> bool:
    """Whether the peer is the `aiPeer` of a `Conversations`, whose turn ids end in ":reply"."""
    replied = exists().where(
        column.namespace_id == namespace_id,
        column.speaker == peer,
        column.turn_id.endswith(":reply"),
    )
    return bool(connection.scalar(select(replied)))


def others_by_session(connection: Connection, namespace_id: int, peer: str) -> dict[str, set[str]]:
    """The sessions that a peer spoke in or joined, each with who else did."""
    parties = union_all(
        select(column.session, column.speaker.label("peer")).where(
            column.namespace_id == namespace_id, column.kind + "" == "turn"
        ),
        select(_member.session, _member.peer).where(
            _member.namespace_id == namespace_id,
            func.substr(_member.peer, 1, len(SCOPE_PREFIX)) != SCOPE_PREFIX,
        ),
    ).subquery()
    own = select(parties.c.session).where(parties.c.peer == peer, parties.c.session.is_not(None))
    found: dict[str, set[str]] = defaultdict(set)
    for some in chunks(connection.scalars(own.distinct()).all()):
        present = select(parties).where(parties.c.session.in_(some)).distinct()
        for session, party in connection.execute(present):
            found[session] |= {party} - {peer, None}
    return found
