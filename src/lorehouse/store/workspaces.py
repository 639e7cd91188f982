"""Rows of workspaces, which form trees, and of each tree's custom roles."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import ColumnElement, Connection, delete, func, insert, select, true, tuple_, update

from lorehouse.records.users import USER_MARK
from lorehouse.store import namespaces
from lorehouse.store.database import chunks, insert_new
from lorehouse.store.namespaces import Counters
from lorehouse.store.rows import read_all, read_first
from lorehouse.store.schema import memory
from lorehouse.store.schema.access import roles, state, workspaces
from lorehouse.store.schema.subspaces import subspaces

_column = workspaces.c
_OLDEST_FIRST = select(workspaces).order_by(_column.created_at, _column.id)
_LIVE = _column.removed_at.is_(None)
_namespace = memory.namespaces.c
_NAMESPACES = (
    select(*_namespace["id", "name", "lead_id"], _column.name.label("lead_name"))
    .outerjoin(workspaces, _column.id == _namespace.lead_id)
    .order_by(_namespace.id)
)
_SUBSPACE = select(subspaces.c.workspace_id).where(subspaces.c.namespace_id == _namespace.id)
LEAD = func.coalesce(_SUBSPACE.correlate(memory.namespaces).scalar_subquery(), _namespace.lead_id)
"""The workspace that a namespace belongs to, also where an end user leads it."""


@dataclass(frozen=True)
class WorkspaceRow:
    id: str
    name: str
    parent_id: str | None
    root_id: str
    roles: list[str]
    created_at: int
    removed_at: int | None


@dataclass(frozen=True)
class LedNamespaceRow:
    id: int
    name: str
    lead_id: str
    lead_name: str | None


def change_access(tx: Connection) -> None:
    """Call this first in any change of access. It makes them take turns, and drops caches."""
    tx.execute(update(state).values(access_version=state.c.access_version + 1))


def in_tree(workspace_id: ColumnElement[Any], root_id: str | None) -> ColumnElement[bool]:
    """Whether a column names a workspace of this tree. With no tree, any will do."""
    members = select(_column.id).where(_column.root_id == root_id)
    return true() if root_id is None else workspace_id.in_(members)


def get(connection: Connection, id: str | None) -> WorkspaceRow | None:
    """Removed or not."""
    return next(iter(_read(connection, _column.id == id)), None)


def live(
    connection: Connection,
    root_id: str | None = None,
    *,
    id: str | None = None,
    name: str | None = None,
    after: tuple[int, str] | None = None,
    limit: int | None = None,
) -> list[WorkspaceRow]:
    """Those not removed, oldest first. `after` is the time and id of the last one already read."""
    equal = {"root_id": root_id, "id": id, "name": name}
    chosen = [_column[field] == value for field, value in equal.items() if value is not None]
    if after is not None:
        chosen.append(tuple_(_column.created_at, _column.id) > after)
    return _read(connection, _LIVE, *chosen, limit=limit)


def every(connection: Connection, root_id: str | None = None) -> list[WorkspaceRow]:
    """Of one tree or of all, removed ones too, oldest first."""
    return _read(connection, in_tree(_column.id, root_id))


def children(
    connection: Connection, parent_id: str | None, *, name: str | None = None
) -> list[WorkspaceRow]:
    """The live workspaces directly under this one. With no parent, the roots."""
    named = true() if name is None else _column.name == name
    return _read(connection, _LIVE, _column.parent_id == parent_id, named)


def with_id_prefix(connection: Connection, prefix: str) -> list[WorkspaceRow]:
    return _read(connection, _column.id.startswith(prefix))


def levels(connection: Connection, top: WorkspaceRow) -> list[list[WorkspaceRow]]:
    """A workspace and all below it, level by level. Removed ones stay in their parent's tree."""
    found = [[top]]
    while level := _read(connection, _column.parent_id.in_([one.id for one in found[-1]])):
        found.append(level)
    return found


def ids_named(connection: Connection, *names: str) -> Sequence[str]:
    return connection.scalars(select(_column.id).where(_column.name.in_(names))).all()


def by_id(connection: Connection, ids: Collection[str]) -> dict[str, WorkspaceRow]:
    some = chunks(list(ids))
    return {one.id: one for chunk in some for one in _read(connection, _column.id.in_(chunk))}


def names_in_tree(connection: Connection, root_id: str) -> set[str]:
    return {one.name for one in _read(connection, _column.root_id == root_id)}


def namespace_named(connection: Connection, name: str, root_id: str | None) -> Counters | None:
    table = memory.namespaces
    named = select(table).where(table.c.name == name, in_tree(table.c.lead_id, root_id))
    return read_first(Counters, connection.execute(named))


def add(
    tx: Connection,
    *,
    id: str,
    name: str,
    parent: WorkspaceRow | None,
    roles: Sequence[str],
    created_at: int,
    removed_at: int | None = None,
) -> WorkspaceRow:
    """Add a workspace, with the namespaces that it needs."""
    parent_id, root_id = (parent.id, parent.root_id) if parent else (None, id)
    row = WorkspaceRow(id, name, parent_id, root_id, list(roles), created_at, removed_at)
    tx.execute(insert(workspaces).values(vars(row)))
    namespaces.ensure(tx, f"workspace:{id}", id)
    _add_shared_namespaces(tx, id, parent)
    return row


def save(tx: Connection, row: WorkspaceRow) -> None:
    tx.execute(update(workspaces).where(_column.id == row.id).values(vars(row)))


def move(tx: Connection, moving: Sequence[WorkspaceRow], parent: WorkspaceRow | None) -> None:
    """Put the first of these under `parent`. The others are all that lie below it."""
    top = moving[0]
    root_id = parent.root_id if parent else top.id
    save(tx, replace(top, parent_id=parent.id if parent else None))
    for chunk in chunks([one.id for one in moving]):
        tx.execute(update(workspaces).where(_column.id.in_(chunk)).values(root_id=root_id))
    _add_shared_namespaces(tx, top.id, parent)


def namespaces_in_tree(
    connection: Connection,
    root_id: str | None,
    *,
    users: bool = True,
    after: int = 0,
    limit: int | None = None,
) -> list[LedNamespaceRow]:
    """Those that its workspaces lead. With no tree, all of the store's; `users` is end users'."""
    chosen = _NAMESPACES.where(in_tree(_namespace.lead_id, root_id), _namespace.id > after)
    if not users:
        chosen = chosen.where(~_namespace.lead_id.contains(USER_MARK, autoescape=True))
    chosen = chosen.limit(limit)
    return read_all(LedNamespaceRow, connection.execute(chosen))


def namespaces_named_or_led(
    connection: Connection, names: Collection[str], lead_id: str
) -> list[LedNamespaceRow]:
    chosen = _NAMESPACES.where(_namespace.name.in_(names) | (_namespace.lead_id == lead_id))
    return read_all(LedNamespaceRow, connection.execute(chosen))


def custom_roles(connection: Connection, root_id: str) -> dict[str, list[str]]:
    defined = select(roles).where(roles.c.root_id == root_id).order_by(roles.c.name)
    return {row.name: row.actions for row in connection.execute(defined)}


def every_role(connection: Connection) -> list[tuple[str, str, list[str]]]:
    """The root's id, the name and the actions of each custom role."""
    return [(row.root_id, row.name, row.actions) for row in connection.execute(select(roles))]


def add_role(tx: Connection, root_id: str, name: str, actions: Sequence[str]) -> None:
    """A role that the tree already has stays as it is."""
    insert_new(tx, roles, {"root_id": root_id, "name": name, "actions": list(actions)})


def remove_role(tx: Connection, root_id: str, name: str) -> bool:
    chosen = (roles.c.root_id == root_id) & (roles.c.name == name)
    return bool(tx.execute(delete(roles).where(chosen)).rowcount)


def _add_shared_namespaces(tx: Connection, id: str, parent: WorkspaceRow | None) -> None:
    lead_id = parent.id if parent else id
    namespaces.ensure(tx, f"team:{lead_id}", lead_id)
    if parent is None:
        namespaces.ensure(tx, f"org:{id}", id)


def _read(
    connection: Connection, *chosen: ColumnElement[bool], limit: int | None = None
) -> list[WorkspaceRow]:
    return read_all(WorkspaceRow, connection.execute(_OLDEST_FIRST.where(*chosen).limit(limit)))
