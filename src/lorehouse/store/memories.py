"""Read and write rows of `memories`. Every write here expects its namespace to be locked."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    Executable,
    bindparam,
    case,
    delete,
    exists,
    func,
    literal,
    select,
    update,
)

from lorehouse.records.memories import NAMES
from lorehouse.store import namespaces, statements, texts
from lorehouse.store.database import chunks, insert_plain
from lorehouse.store.namespaces import Counters
from lorehouse.store.rows import FrequentQuery, read_all, read_first
from lorehouse.store.schema import access, memory
from lorehouse.store.schema.memory import derivations, memories, vectors


@dataclass(kw_only=True)
class _Revision:
    """The columns that a draft has before it is stored, and a row after."""

    id: str
    kind: str
    author: str
    at: int
    created_at: int
    valid_from: int
    fingerprint: bytes
    source: str | None = None
    speaker: str | None = None
    subject: str | None = None
    session: str | None = None
    turn_id: str | None = None
    key: str | None = None
    pinned: bool = False
    replaced_at: int | None = None
    expires_at: int | None = None
    supersedes: str | None = None
    lineage: str | None = None
    private_session: bool | None = None


@dataclass(kw_only=True)
class Draft(_Revision):
    """A revision that is ready to store: redacted, analysed and fingerprinted."""

    content: str
    analysis: bytes
    tags: Sequence[str] = ()
    metadata: dict[str, Any] = field(default_factory=dict)
    # The rest is not stored. It tells whether the same write came before.
    dated: bool = True
    occurrence: int | None = None
    given_text: str = field(default="", repr=False)
    given_labels: Mapping[str, str | None] = field(default_factory=dict, repr=False)


@dataclass(kw_only=True)
class MemoryRow(_Revision):
    """A stored revision, without its text."""

    row: int
    namespace_id: int
    version: int
    tags: str
    size: int
    text_id: int
    metadata_id: int | None


@dataclass(kw_only=True)
class WholeMemory(MemoryRow):
    """A stored revision with its text and names, as `WHOLE` selects it."""

    body: bytes = field(repr=False)
    metadata_body: bytes | None = field(repr=False)
    namespace: str
    retention: int | None
    author_name: str | None
    is_derived: bool


column = memories.c
_metadata = memory.texts.alias("metadata_texts")

WHOLE = select(
    memories,
    memory.texts.c.body,
    _metadata.c.body.label("metadata_body"),
    memory.namespaces.c.name.label("namespace"),
    memory.namespaces.c.retention,
    access.workspaces.c.name.label("author_name"),
    exists()
    .where(derivations.c.namespace_id == column.namespace_id, derivations.c.memory_id == column.id)
    .label("is_derived"),
).select_from(
    memories.join(memory.texts, memory.texts.c.id == column.text_id)
    .join(memory.namespaces, memory.namespaces.c.id == column.namespace_id)
    .outerjoin(_metadata, _metadata.c.id == column.metadata_id)
    .outerjoin(access.workspaces, access.workspaces.c.id == column.author)
)

_revision = memories.alias("revision").c
SORT_ROW = case(
    (column.lineage.is_(None) | (column.kind != "turn"), column.row),
    else_=select(func.min(_revision.row))
    .where(_revision.namespace_id == column.namespace_id, _revision.lineage == column.lineage)
    .correlate(memories)
    .scalar_subquery(),
)
"""Orders memories of one time. An edited or corrected turn is a new row in the old one's place."""

_COLUMNS = frozenset(column.keys())
_REVISIONS = select(memories).where(
    column.namespace_id == bindparam("namespace"), column.id == bindparam("id")
)
_LAST_WRITTEN = _REVISIONS.order_by(column.row.desc()).limit(1)
_BY_ROW = FrequentQuery(WholeMemory, WHOLE.where(column.row.in_(bindparam("values"))))
_CHANGE = update(memories).where(column.row == bindparam("chosen"))


def join_tags(tags: Sequence[str]) -> str:
    """Each tag stands between newlines, which no tag holds, so a filter is a substring test."""
    return "\n" + "\n".join(dict.fromkeys(tags)) + "\n" if tags else ""


def has_tag(tag: str) -> ColumnElement[bool]:
    # LIKE ignores case on SQLite and not on PostgreSQL; `replace` is the same on both.
    return func.replace(column.tags, join_tags([tag]), "") != column.tags


def split_tags(joined: str) -> list[str]:
    return joined.split("\n")[1:-1]


def expiry(expires_at: int | None, created_at: int, retention: int | None) -> int | None:
    """When a memory lapses: at its own time, or at the end of its namespace's retention."""
    if retention is None:
        return expires_at
    return created_at + retention if expires_at is None else min(expires_at, created_at + retention)


def lapses_at(retention: int | None) -> ColumnElement[int]:
    """`expiry`, in SQL."""
    if retention is None:
        return column.expires_at
    retained = column.created_at + literal(retention, BigInteger)
    return case((column.expires_at < retained, column.expires_at), else_=retained)


def is_kept(stored: MemoryRow, retention: int | None, now: int) -> bool:
    end = expiry(stored.expires_at, stored.created_at, retention)
    return end is None or end > now


def kept(retention: int | None, now: int) -> ColumnElement[bool]:
    """`is_kept`, in SQL."""
    unexpired = column.expires_at.is_(None) | (column.expires_at > now)
    return unexpired if retention is None else unexpired & (column.created_at > now - retention)


def add(tx: Connection, counters: Counters, drafts: Sequence[Draft]) -> list[int]:
    """Append the drafts, count them, and give their rows. The caller saves `counters`."""
    bodies = [draft.content.encode() for draft in drafts]
    extras = [_encode(draft.metadata) for draft in drafts]
    pairs = [(draft.analysis, body) for draft, body in zip(drafts, bodies, strict=True)]
    text_ids = texts.put_many(tx, pairs + [(b"", extra) for extra in extras if extra])
    metadata_ids = iter(text_ids[len(drafts) :])
    rows: list[dict[str, Any]] = []
    for draft, body, extra, text_id in zip(drafts, bodies, extras, text_ids, strict=False):
        counters.last_number += 1
        counters.stored_rows += 1
        counters.stored_bytes += len(body) + len(extra)
        values = {name: value for name, value in vars(draft).items() if name in _COLUMNS} | {
            "row": counters.row(counters.last_number),
            "namespace_id": counters.id,
            "version": counters.version,
            "tags": join_tags(draft.tags),
            "size": len(body) + len(extra),
            "text_id": text_id,
            "metadata_id": next(metadata_ids) if extra else None,
        }
        rows.append(values)
    insert_plain(tx, memories, rows)
    return [values["row"] for values in rows]


def change(tx: Connection, counters: Counters, row: int, **values: object) -> None:
    tx.execute(_CHANGE, {"chosen": row, "version": counters.version, **values})


def change_metadata(
    tx: Connection, counters: Counters, whole: WholeMemory, metadata: dict[str, Any]
) -> None:
    if whole.metadata_id is not None:
        texts.erase(tx, [whole.metadata_id])
    extra = _encode(metadata)
    metadata_id = texts.put_many(tx, [(b"", extra)])[0] if extra else None
    size = len(whole.body) + len(extra)
    counters.stored_bytes += size - whole.size
    change(tx, counters, whole.row, metadata_id=metadata_id, size=size)


def rewrite(tx: Connection, counters: Counters, whole: WholeMemory, made: Draft) -> None:
    """Give a revision the draft's text, metadata and labels in place, and erase the old ones."""
    texts.erase(tx, [n for n in (whole.text_id, whole.metadata_id) if n is not None])
    body, extra = made.content.encode(), _encode(made.metadata)
    ids = texts.put_many(tx, [(made.analysis, body), *([(b"", extra)] if extra else [])])
    counters.stored_bytes += len(body) + len(extra) - whole.size
    change(
        tx,
        counters,
        whole.row,
        text_id=ids[0],
        metadata_id=ids[1] if extra else None,
        size=len(body) + len(extra),
        tags=join_tags(made.tags),
        **{name: getattr(made, name) for name in (*NAMES, "fingerprint")},
    )


def metadata_of(whole: WholeMemory) -> dict[str, Any]:
    return json.loads(whole.metadata_body) if whole.metadata_body else {}


def remove(tx: Connection, counters: Counters, stored: Sequence[MemoryRow]) -> None:
    text_ids = [n for one in stored for n in (one.text_id, one.metadata_id) if n is not None]
    texts.erase(tx, text_ids)
    for some in chunks(stored):
        rows = [one.row for one in some]
        tx.execute(delete(memories).where(column.row.in_(rows)))
        statements.remove(tx, counters.id, rows, [one.id for one in some])
        tx.execute(delete(vectors).where(vectors.c.row.in_(rows)))
    counters.stored_rows -= len(stored)
    counters.stored_bytes -= sum(one.size for one in stored)
    namespaces.save(tx, counters)


def fetch(connection: Connection, rows: Sequence[int]) -> list[WholeMemory]:
    """The whole memories, in the order asked for, without those that are gone."""
    found = {
        whole.row: whole for chunk in chunks(rows) for whole in _BY_ROW.read(connection, chunk)
    }
    return [found[row] for row in rows if row in found]


def having(
    connection: Connection,
    namespace_id: int,
    name: str,
    values: Sequence[object],
    *,
    current: bool = False,
) -> list[MemoryRow]:
    """The revisions whose id, fingerprint, key or lineage is one of `values`, oldest first."""
    statement = _by_value(name, current)
    found = (
        stored
        for chunk in chunks(values)
        for stored in read_all(
            MemoryRow, connection.execute(statement, {"namespace": namespace_id, "values": chunk})
        )
    )
    return sorted(found, key=lambda stored: stored.row)


def of_document(connection: Connection, namespace_id: int, like: Draft) -> list[MemoryRow]:
    """The current facts that have this one's author, session and source, and any subject."""
    names = ("kind", "author", "session", "source", *(["subject"] if like.subject else []))
    same = (column[name] == getattr(like, name) for name in names)
    here = column.namespace_id == namespace_id, column.replaced_at.is_(None)
    return read_all(MemoryRow, connection.execute(select(memories).where(*here, *same)))


def latest(connection: Connection, namespace_id: int, id: str) -> MemoryRow | None:
    """The current revision of a memory, or else its last, without reading all the others."""
    last = read_first(
        MemoryRow, connection.execute(_LAST_WRITTEN, {"namespace": namespace_id, "id": id})
    )
    if last is None or last.replaced_at is None:
        return last
    return next(iter(having(connection, namespace_id, "id", [id], current=True)), last)


def ids_in(connection: Connection, namespace_id: int) -> set[str]:
    return set(connection.scalars(select(column.id).where(column.namespace_id == namespace_id)))


def latest_turns(
    connection: Connection, namespace_id: int, session: str | None, limit: int
) -> list[MemoryRow]:
    """A session's turns, newest first, each as its first revision."""
    turns = select(memories).where(
        column.namespace_id == namespace_id,
        column.session == session,
        column.kind == "turn",
        column.row == SORT_ROW,
    )
    newest = turns.order_by(column.at.desc(), column.row.desc()).limit(limit)
    return read_all(MemoryRow, connection.execute(newest))


def turns_at(
    connection: Connection, namespace_id: int, session: str | None, ats: Sequence[int]
) -> list[MemoryRow]:
    """A session's current turns that were said at one of these times."""
    here = column.namespace_id == namespace_id, column.session == session, column.kind == "turn"
    turns = select(memories).where(*here, column.replaced_at.is_(None))
    found = (connection.execute(turns.where(column.at.in_(some))) for some in chunks(ats))
    return [one for some in found for one in read_all(MemoryRow, some)]


def corrections_of(
    connection: Connection, namespace_id: int, ids: Sequence[str]
) -> list[MemoryRow]:
    """The revisions that supersede one of these."""
    with_history = select(memories).where(
        column.namespace_id == namespace_id, column.lineage.is_not(None)
    )
    found = (with_history.where(column.supersedes.in_(some)) for some in chunks(ids))
    return [one for some in found for one in read_all(MemoryRow, connection.execute(some))]


def first_and_last_row(connection: Connection, counters: Counters, id: str, now: int) -> list[int]:
    """Of a memory's unexpired revisions."""
    rows = select(func.min(column.row), func.max(column.row)).where(
        column.namespace_id == counters.id, column.id == id, kept(counters.retention, now)
    )
    return list(connection.execute(rows).one())


def is_revised(connection: Connection, namespace_id: int, id: str) -> bool:
    second = connection.execute(
        _REVISIONS.offset(1).limit(1), {"namespace": namespace_id, "id": id}
    )
    return second.first() is not None


def uuids_from(connection: Connection, namespace_id: int, start: str) -> list[str]:
    """The ids that are UUIDs with these first eight characters."""
    # Only a UUID fits between these, so a caller's own id is never completed to another.
    lowest, highest = (f"{start}-{c * 4}-{c * 4}-{c * 4}-{c * 12}" for c in "0f")
    fits = select(column.id).distinct().where(column.id.between(lowest, highest))
    ids = connection.scalars(fits.where(column.namespace_id == namespace_id))
    return [id for id in ids if len(id) == len(lowest) and id.startswith(start)]


def in_histories(
    tx: Connection, namespace_id: int, lineages: Sequence[str], joined: str, at: int
) -> list[MemoryRow]:
    """Of these histories, the revisions that are not yet in `joined`, or that held after `at`."""
    if not lineages:
        return []
    held_later = (column.replaced_at > at) & (column.replaced_at > column.valid_from)
    statement = select(memories).where(
        column.namespace_id == namespace_id,
        column.lineage.in_(lineages),
        (column.lineage != joined) | held_later,
    )
    return read_all(MemoryRow, tx.execute(statement))


def is_copy(stored: MemoryRow) -> bool:
    """Whether `clone_session` made it. Such a turn has its id as its fingerprint."""
    return stored.kind == "turn" and stored.fingerprint.hex() == stored.id.replace("-", "")


def are_rivals(one: MemoryRow | Draft, other: MemoryRow | Draft) -> bool:
    """Whether two facts with one key compete: same subject, or no subject and not two speakers."""
    two_people = one.subject is None and len({one.speaker, other.speaker} - {None}) == 2
    return one.subject == other.subject and not two_people


@cache
def _by_value(name: str, current: bool) -> Executable:
    statement = select(memories).where(
        column.namespace_id == bindparam("namespace"), column[name].in_(bindparam("values"))
    )
    return statement.where(column.replaced_at.is_(None)) if current else statement


def scan(
    connection: Connection, counters: Counters, *conditions: ColumnElement[bool], after: int = 0
) -> Iterator[WholeMemory]:
    """The whole memories of a namespace in write order, read a piece at a time."""
    last = max(after, counters.row(0))
    while piece := read_all(
        WholeMemory,
        connection.execute(
            WHOLE.where(
                column.row > last, column.row <= counters.row(counters.last_number), *conditions
            )
            .order_by(column.row)
            .limit(200)
        ),
    ):
        yield from piece
        last = piece[-1].row


def _encode(metadata: dict[str, Any]) -> bytes:
    return json.dumps(metadata, ensure_ascii=False).encode() if metadata else b""
