"""Rows of peers and sessions. One also exists without a row, once a memory names it."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    delete,
    exists,
    insert,
    literal,
    or_,
    select,
    update,
)

from lorehouse.records.fields import UNOBSERVED
from lorehouse.store import audience, jobs, namespaces, texts, tombstones
from lorehouse.store.memories import column, has_tag
from lorehouse.store.rows import read_all, read_first, scan_by_time
from lorehouse.store.schema import memory
from lorehouse.store.schema.people import members, peers, sessions
from lorehouse.store.schema.subspaces import subspaces

Kind = Literal["peer", "session"]
Details = dict[str, dict[str, Any]]

KINDS: tuple[Kind, ...] = ("peer", "session")
TABLES = {"peer": peers, "session": sessions}
LABELS = {"peer": (column.speaker, column.subject), "session": (column.session,)}
"""The columns of `memories` that name one."""
member = members.c


@dataclass
class PeerOrSession:
    kind: Kind
    namespace_id: int
    name: str
    author: str
    created_at: int
    text_id: int | None = None
    body: bytes | None = None
    """Its details, as JSON."""


def find(connection: Connection, kind: Kind, namespace_id: int, name: str) -> PeerOrSession | None:
    named = _select(kind, namespace_id).where(TABLES[kind].c.name == name)
    return read_first(PeerOrSession, connection.execute(named))


def every(connection: Connection, kind: Kind, namespace_id: int) -> list[PeerOrSession]:
    return read_all(PeerOrSession, connection.execute(_select(kind, namespace_id)))


def scan(
    connection: Connection, kind: Kind, namespace_id: int, after: int | None
) -> Iterator[PeerOrSession]:
    """Those that were made after a time, oldest first."""
    made_at = TABLES[kind].c.created_at
    for some in scan_by_time(
        connection, PeerOrSession, _select(kind, namespace_id), made_at, after
    ):
        yield from sorted(some, key=lambda one: (one.created_at, one.name))


def is_named(connection: Connection, kind: Kind, namespace_id: int, name: str) -> bool:
    """Whether any memory names it, an old or expired revision included."""
    return bool(connection.scalar(select(_is_named(kind, namespace_id, name))))


def add(
    tx: Connection, kind: Kind, namespace_id: int, name: str, author: str, at: int
) -> PeerOrSession:
    row = {"namespace_id": namespace_id, "name": name, "author": author, "created_at": at}
    tx.execute(insert(TABLES[kind]).values(row))
    return PeerOrSession(kind, namespace_id, name, author, at)


def details_of(stored: PeerOrSession | None) -> Details:
    kept = json.loads(stored.body) if stored is not None and stored.body else {}
    return {"metadata": {}, "configuration": {}} | kept


def set_details(tx: Connection, stored: PeerOrSession, details: Details) -> None:
    _erase_details(tx, stored.namespace_id, [stored.text_id])
    table = TABLES[stored.kind]
    tx.execute(
        update(table)
        .where(table.c.namespace_id == stored.namespace_id, table.c.name == stored.name)
        .values(
            text_id=texts.put_json(tx, details),
            observe_me=details["configuration"].get("observe_me"),
        )
    )


def remove(tx: Connection, kind: Kind, namespace_id: int, name: str | None = None) -> None:
    """Erase one peer or session, or all of them, with the stays that name it.

    The caller has locked the namespace. A tombstone keeps each from coming back with an import.
    """
    table = TABLES[kind]
    chosen = [table.c.namespace_id == namespace_id]
    stays = [member.namespace_id == namespace_id]
    if name is not None:
        chosen.append(table.c.name == name)
        stays.append(member[kind] == name)
    gone = tx.execute(delete(table).where(*chosen).returning(table.c.name, table.c.text_id)).all()
    _erase_details(tx, namespace_id, [one.text_id for one in gone])
    left = tx.scalars(delete(members).where(*stays).returning(member.session)).all()
    audience.keep_private(tx, namespace_id, left)
    add_tombstones(tx, kind, namespace_id, [one.name for one in gone] if name is None else [name])


def remove_all(tx: Connection, namespace_id: int) -> None:
    remove(tx, "peer", namespace_id)
    remove(tx, "session", namespace_id)
    here = subspaces.c.namespace_id == namespace_id
    _erase_details(tx, namespace_id, list(tx.scalars(select(subspaces.c.text_id).where(here))))
    tx.execute(update(subspaces).where(here).values(text_id=None))


def remove_unused(tx: Connection, namespace_id: int) -> None:
    """Erase the peers and sessions that no memory names."""
    for kind in KINDS:
        row = TABLES[kind].c
        unused = select(row.name).where(
            row.namespace_id == namespace_id, ~_is_named(kind, namespace_id, row.name)
        )
        for name in tx.scalars(unused).all():
            remove(tx, kind, namespace_id, name)


def add_tombstones(tx: Connection, kind: Kind, namespace_id: int, names: Sequence[str]) -> None:
    (counters,) = namespaces.read(tx, [namespace_id])
    tombstones.add_fingerprints(tx, counters, [_fingerprint(kind, one) for one in names])


def was_forgotten(connection: Connection, kind: Kind, namespace_id: int, name: str) -> bool:
    """True even if it was saved again since: an old export may hold its forgotten details."""
    return bool(tombstones.find(connection, namespace_id, [_fingerprint(kind, name)]))


@lru_cache(maxsize=256)
def observable(namespace_id: int) -> ColumnElement[bool]:
    """Turns that are not `UNOBSERVED`, nor by one who set `observe_me` off, for good or there."""
    for_good = exists().where(
        peers.c.namespace_id == namespace_id,
        peers.c.name == column.speaker,
        peers.c.observe_me.is_(False),
    )
    stay = exists().where(
        member.namespace_id == namespace_id,
        member.session == column.session,
        member.peer == column.speaker,
    )
    is_on = ~for_good | stay.where(member.observe_me.is_(True))
    return is_on & ~stay.where(member.observe_me.is_(False)) & ~has_tag(UNOBSERVED)


def unobserved(connection: Connection, namespace_id: int, session: str | None) -> set[str]:
    """The peers that `observable` leaves out in one session, whether or not they have spoken."""
    stays = select(member.peer).where(
        member.namespace_id == namespace_id, member.session == session
    )
    for_good = select(peers.c.name).where(
        peers.c.namespace_id == namespace_id,
        peers.c.observe_me.is_(False),
        peers.c.name.not_in(stays.where(member.observe_me.is_(True))),
    )
    return set(connection.scalars(for_good.union(stays.where(member.observe_me.is_(False)))))


def _select(kind: Kind, namespace_id: int) -> Select[*tuple[Any, ...]]:
    table = TABLES[kind]
    joined = table.outerjoin(memory.texts, memory.texts.c.id == table.c.text_id)
    whole = select(literal(kind).label("kind"), table, memory.texts.c.body).select_from(joined)
    return whole.where(table.c.namespace_id == namespace_id)


def _is_named(kind: Kind, namespace_id: int, name: str | ColumnElement[str]) -> ColumnElement[bool]:
    naming = or_(*(label == name for label in LABELS[kind]))
    return exists().where(column.namespace_id == namespace_id, naming)


def _fingerprint(kind: Kind, name: str) -> bytes:
    """Tombstones rest on it, so it must never change."""
    return f"{kind}s:{name}".encode()


def _erase_details(tx: Connection, namespace_id: int, text_ids: list[int | None]) -> None:
    if present := [one for one in text_ids if one is not None]:
        texts.erase(tx, present)
        jobs.enqueue(tx, "erase", namespace_id, namespace_id)
