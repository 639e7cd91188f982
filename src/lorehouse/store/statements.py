"""The index of turns in which speakers describe themselves. It holds no text."""

import hashlib
from collections.abc import Mapping, Sequence

from sqlalchemy import Connection, Select, bindparam, delete, select

from lorehouse.store import namespaces
from lorehouse.store.database import insert_new
from lorehouse.store.schema.memory import memories
from lorehouse.store.schema.people import statements

_entry = statements.c


def add(tx: Connection, found: Sequence[tuple[int, str, str, int]]) -> None:
    """Each is a turn's row, its speaker, the matter and the time."""
    entries = [
        {
            "row": row,
            "peer": _hash(namespaces.namespace_of(row), speaker),
            "matter": _hash(namespaces.namespace_of(row), matter),
            "at": at,
        }
        for row, speaker, matter, at in found
    ]
    if entries:
        insert_new(tx, statements, *entries)


def remove(tx: Connection, rows: Sequence[int]) -> None:
    tx.execute(delete(statements).where(_entry.row.in_(rows)))


def newest(namespace_id: int, peer: str) -> Select[int]:
    """The rows of a peer's statements, newest first. Conditions on `memories` may be added."""
    return (
        select(_entry.row)
        .join(memories, memories.c.row == _entry.row)
        .where(_entry.peer == _hash(namespace_id, peer))
        .order_by(_entry.at.desc(), _entry.row.desc())
    )


def latest_on(
    connection: Connection, among: Select[int], namespace_id: int, matters: Mapping[str, int]
) -> list[int]:
    """The first rows of `newest` on each matter: as many as its number says."""
    chosen = among.where(_entry.matter == bindparam("wanted")).limit(bindparam("most"))
    return [
        row
        for matter, most in matters.items()
        for row in connection.scalars(chosen, {"wanted": _hash(namespace_id, matter), "most": most})
    ]


def _hash(namespace_id: int, label: str) -> int:
    digest = hashlib.blake2b(f"{namespace_id}:{label}".encode(), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)
