"""Queries for a forget's part outside memories: the feed, heartbeats, audit log and names."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any, Literal, TypeVarTuple

from sqlalchemy import ColumnElement, Connection, Row, Select, select, update

from lorehouse.store import texts
from lorehouse.store.audit import MEMORY_ID, MEMORY_IDS, SPANNED_ALL
from lorehouse.store.database import chunks
from lorehouse.store.schema.access import plugin_namespaces
from lorehouse.store.schema.activity import activity, heartbeats
from lorehouse.store.schema.memory import memories
from lorehouse.store.schema.subspaces import subspaces
from lorehouse.store.schema.work import audit
from lorehouse.store.workspaces import in_tree

Columns = TypeVarTuple("Columns")
Described = Literal["activity", "heartbeats", "subspaces", "plugin_namespaces"]
"""The tables whose rows point at JSON in `texts`."""

_WHOSE = {
    "activity": activity.c.workspace_id,
    "heartbeats": heartbeats.c.workspace_id,
    "subspaces": subspaces.c.namespace_id,
    "plugin_namespaces": plugin_namespaces.c.namespace_id,
}
_NAMING = select(*audit.c["id", "details"]).where(MEMORY_ID.is_not(None) | MEMORY_IDS.is_not(None))


@dataclass(frozen=True)
class Mention:
    """An entry of the feed that names a memory."""

    id: int
    workspace_id: str
    namespace_id: int
    memory_id: str


def text_ids(connection: Connection, name: Described, owners: Iterable[str | int]) -> list[int]:
    """`owners` are workspaces for the feed and heartbeats, and namespaces for the others."""
    text_id = _WHOSE[name].table.c.text_id
    described = select(text_id).where(text_id.is_not(None))
    return [row.text_id for row in _among(connection, described, _WHOSE[name], owners)]


def erase_texts(tx: Connection, name: Described, ids: Collection[int]) -> dict[int, int]:
    """Gives the namespace of each text that was erased: one may have been replaced meanwhile."""
    table = _WHOSE[name].table
    held = select(table.c.text_id, table.c.namespace_id).with_for_update()
    erased = {row.text_id: row.namespace_id for row in _among(tx, held, table.c.text_id, ids)}
    for some in chunks(list(erased)):
        texts.erase(tx, some)
        tx.execute(update(table).where(table.c.text_id.in_(some)).values(text_id=None))
    return erased


def mentions(connection: Connection, namespace_ids: Iterable[int]) -> list[Mention]:
    named = select(*activity.c["id", "workspace_id", "namespace_id", "memory_id"]).where(
        activity.c.memory_id.is_not(None)
    )
    rows = _among(connection, named, activity.c.namespace_id, namespace_ids)
    return [Mention(**row._asdict()) for row in rows]


def clear_mention(tx: Connection, id: int) -> None:
    tx.execute(update(activity).where(activity.c.id == id).values(memory_id=None))


def audit_details(
    connection: Connection, workspace_ids: Iterable[str]
) -> dict[int, dict[str, Any]]:
    """By id, of each of these workspaces' records that names a memory."""
    rows = _among(connection, _NAMING, audit.c.workspace_id, workspace_ids)
    return {row.id: row.details for row in rows}


def audit_details_of_tree(connection: Connection, root_id: str | None) -> dict[int, dict[str, Any]]:
    """The same of what happened in a tree, its members' calls elsewhere, and reads of all trees."""
    inside = (audit.c.root_id == root_id) | in_tree(audit.c.workspace_id, root_id)
    near = _NAMING.where(inside | (audit.c.root_id.is_(None) & SPANNED_ALL))
    return {row.id: row.details for row in connection.execute(near)}


def replace_audit_details(tx: Connection, id: int, details: dict[str, Any]) -> None:
    tx.execute(update(audit).where(audit.c.id == id).values(details=details))


def has_memory(connection: Connection, namespace_ids: Iterable[int], **equal: str | None) -> bool:
    any_row = select(memories.c.row).filter_by(**equal).limit(1)
    return bool(_among(connection, any_row, memories.c.namespace_id, namespace_ids))


def _among(
    connection: Connection,
    statement: Select[*Columns],
    field: ColumnElement[Any],
    values: Iterable[Any],
) -> list[Row[*Columns]]:
    some = chunks(list(values))
    return [row for chunk in some for row in connection.execute(statement.where(field.in_(chunk)))]
