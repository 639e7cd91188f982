"""Rows of the activity feed, of heartbeats and of skill candidates."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, delete, func, insert, select, true, tuple_, update

from lorehouse.store import texts
from lorehouse.store.database import chunks, insert_new
from lorehouse.store.rows import read_all
from lorehouse.store.schema.access import workspaces
from lorehouse.store.schema.activity import activity, heartbeats, skill_candidates
from lorehouse.store.schema.memory import memories, namespaces
from lorehouse.store.workspaces import in_tree

_SHORTEST_PREFIX = 8

_entry = activity.c
_beat = heartbeats.c
_INSERT = insert(activity)
_ENTRIES = (
    select(activity, workspaces.c.name, namespaces.c.name.label("namespace"))
    .outerjoin(workspaces, workspaces.c.id == _entry.workspace_id)
    .outerjoin(namespaces, namespaces.c.id == _entry.namespace_id)
    .order_by(_entry.id.desc())
)


@dataclass(frozen=True, slots=True)
class ActivityRow:
    """An entry, with the names of its workspace and its namespace."""

    id: int
    at: int
    workspace_id: str
    type: str
    namespace_id: int | None
    memory_id: str | None
    row: int | None
    memories: int | None
    text_id: int | None
    name: str | None
    namespace: str | None


@dataclass(frozen=True, slots=True)
class HeartbeatRow:
    """A heartbeat, with the name and age of its workspace."""

    workspace_id: str
    at: int
    error_rate: float | None
    active_tasks: int | None
    uptime_seconds: float | None
    text_id: int | None
    namespace_id: int | None
    name: str
    created_at: int


def add(tx: Connection, entries: Sequence[Mapping[str, Any]]) -> None:
    tx.execute(_INSERT, entries)


def add_one(tx: Connection, entry: Mapping[str, Any]) -> int:
    return int(tx.execute(_INSERT.returning(_entry.id), entry).scalar_one())


def newest(
    connection: Connection,
    limit: int,
    *,
    seen_by: tuple[str, Collection[int]] | None = None,
    workspace_ids: Sequence[str] | None = None,
    types: Sequence[str] | None = None,
    before: int | None = None,
) -> list[ActivityRow]:
    """`seen_by` is a workspace and its namespaces: it sees its own posts, and writes to those."""
    page = _ENTRIES.limit(limit)
    if workspace_ids is not None:
        page = page.where(_entry.workspace_id.in_(workspace_ids))
    if types:
        page = page.where(_entry.type.in_(types))
    if before is not None:
        page = page.where(_entry.id < before)
    # One query a source, so that each walks an index.
    sources: list[ColumnElement[bool]] = [true()]
    if seen_by is not None:
        sources = [(_entry.namespace_id == id) & _entry.memories.is_not(None) for id in seen_by[1]]
        sources.append((_entry.workspace_id == seen_by[0]) & _entry.memories.is_(None))
    found = [
        row for one in sources for row in read_all(ActivityRow, connection.execute(page.where(one)))
    ]
    return sorted(found, key=lambda row: row.id, reverse=True)[:limit]


def newest_id(
    connection: Connection,
    workspace_id: str | None,
    *,
    about: tuple[int, str] | None = None,
    types: Sequence[str] | None = None,
    memory_prefix: str | None = None,
) -> int | None:
    """Of a workspace's entries, or anyone's. `about` is a namespace's id and a memory's."""
    chosen = [] if workspace_id is None else [_entry.workspace_id == workspace_id]
    if about is not None:
        chosen += [_entry.namespace_id == about[0], _entry.memory_id == about[1]]
    if types is not None:
        chosen.append(_entry.type.in_(types))
    if memory_prefix is not None:
        chosen.append(_starts(_entry.memory_id, memory_prefix))
    last = select(_entry.id).where(*chosen).order_by(_entry.id.desc()).limit(1)
    return connection.execute(last).scalar()


def quoted_id(connection: Connection, namespace_id: int, prefix: str) -> str | None:
    """The id of a memory that a post names by its start."""
    here = select(memories.c.id).where(memories.c.namespace_id == namespace_id)
    return connection.execute(here.where(_starts(memories.c.id, prefix)).limit(1)).scalar()


def keep_newest(tx: Connection, workspace_id: str, count: int) -> bool:
    """Drop a workspace's older entries, and say whether there were any."""
    own = _entry.workspace_id == workspace_id
    ids = select(_entry.id).where(own).order_by(_entry.id.desc())
    if (too_old := tx.scalar(ids.offset(count).limit(1))) is not None:
        _drop(tx, own & (_entry.id <= too_old))
    return too_old is not None


def lock_heartbeat(tx: Connection, workspace_id: str, now: int) -> tuple[bool, int | None]:
    """Whether this is the workspace's first heartbeat, and the id of its last one's text."""
    is_first = insert_new(tx, heartbeats, {"workspace_id": workspace_id, "at": now}) == 1
    own = select(_beat.text_id).where(_beat.workspace_id == workspace_id)
    return is_first, tx.scalar(own.with_for_update())


def save_heartbeat(tx: Connection, workspace_id: str, **values: object) -> None:
    tx.execute(update(heartbeats).where(_beat.workspace_id == workspace_id).values(values))


def find_heartbeats(
    connection: Connection,
    root_id: str | None,
    workspace_ids: Collection[str] | None,
    after: tuple[int, str] | None,
    limit: int | None,
) -> list[HeartbeatRow]:
    """In the order of their workspaces' age, which a new heartbeat does not change."""
    keys = workspaces.c.created_at, workspaces.c.id
    statement = (
        select(heartbeats, *workspaces.c["name", "created_at"])
        .join(workspaces, workspaces.c.id == _beat.workspace_id)
        .where(
            _beats_of(root_id, workspace_ids), true() if after is None else tuple_(*keys) > after
        )
    )
    return read_all(HeartbeatRow, connection.execute(statement.order_by(*keys).limit(limit)))


def last_heartbeat(
    connection: Connection, root_id: str | None, workspace_ids: Collection[str] | None
) -> int | None:
    last = select(func.max(_beat.at)).where(_beats_of(root_id, workspace_ids))
    return connection.execute(last).scalar()


def _beats_of(root_id: str | None, ids: Collection[str] | None) -> ColumnElement[bool]:
    named = true() if ids is None else _beat.workspace_id.in_(ids)
    return named & in_tree(_beat.workspace_id, root_id)


def add_skill(tx: Connection, row: int) -> None:
    tx.execute(insert(skill_candidates), {"row": row})


def skills(
    connection: Connection, first_row: int, last_row: int, *visible: ColumnElement[bool]
) -> list[tuple[int, int]]:
    """The time and row of each skill candidate between these rows."""
    here = select(skill_candidates.c.row).where(skill_candidates.c.row.between(first_row, last_row))
    found = select(memories.c.at, memories.c.row).where(memories.c.row.in_(here), *visible)
    return [(at, row) for at, row in connection.execute(found)]


def erase_about(tx: Connection, namespace_id: int, ids_by_row: Mapping[int, str]) -> None:
    """Erase all that clients posted about these memories. That there was an entry stays known."""
    for rows in chunks(list(ids_by_row)):
        ids = {ids_by_row[row] for row in rows}
        for table in (activity, heartbeats):
            about = (table.c.namespace_id == namespace_id) & table.c.memory_id.in_(ids)
            quoting = about & table.c.text_id.is_not(None)
            if text_ids := tx.scalars(select(table.c.text_id).where(quoting)).all():
                texts.erase(tx, text_ids)
                tx.execute(update(table).where(quoting).values(text_id=None))
        tx.execute(delete(skill_candidates).where(skill_candidates.c.row.in_(rows)))


def remove_workspace(tx: Connection, workspace_id: str) -> None:
    """What a removed workspace posted goes with it."""
    _drop(tx, (_entry.workspace_id == workspace_id) & _entry.memories.is_(None))
    _drop_heartbeats(tx, _beat.workspace_id == workspace_id)


def remove_namespace(tx: Connection, namespace_id: int) -> None:
    _drop(tx, _entry.namespace_id == namespace_id)


def prune(tx: Connection, before: int) -> None:
    _drop(tx, _entry.at < before)
    _drop_heartbeats(tx, _beat.at < before)


def _drop(tx: Connection, chosen: ColumnElement[bool]) -> None:
    posted = select(_entry.text_id).where(chosen, _entry.text_id.is_not(None))
    texts.discard(tx, tx.scalars(posted).all())
    tx.execute(delete(activity).where(chosen))


def _drop_heartbeats(tx: Connection, chosen: ColumnElement[bool]) -> None:
    texts.discard(tx, tx.scalars(delete(heartbeats).where(chosen).returning(_beat.text_id)).all())


def _starts(field: ColumnElement[str], prefix: str) -> ColumnElement[bool]:
    if len(prefix) < _SHORTEST_PREFIX:
        return field == prefix
    return func.substr(field, 1, len(prefix)) == prefix
