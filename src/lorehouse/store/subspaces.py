"""Subspaces: a workspace's further private namespaces, each standing for an id from outside.

One is named `workspace:<workspace id>/<ending>`, begins with LOCAL's retention and shares its
quota. A Honcho workspace's is led by the workspace, which reads it as LOCAL. A user's is led by
that user, so no query for a workspace's own namespaces grows with the number of its users.
"""

import json
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import ColumnElement, Connection, bindparam, exists, func, select, update

from lorehouse.records.users import USER_MARK
from lorehouse.store import namespaces, texts
from lorehouse.store.database import chunks, insert_new
from lorehouse.store.rows import read_all, read_first
from lorehouse.store.schema import memory
from lorehouse.store.schema.buffers import buffer_resources, buffer_windows
from lorehouse.store.schema.people import peers, sessions
from lorehouse.store.schema.subspaces import subspaces, user_totals

Kind = Literal["user", "honcho"]

_column = subspaces.c
_namespace = memory.namespaces.c
_metadata, _user = memory.texts.alias(), memory.texts.alias()
_ROWS = (
    select(subspaces, _namespace.name.label("namespace"), _namespace.lead_id)
    .add_columns(_metadata.c.body.label("metadata_json"), _user.c.body.label("user_json"))
    .join(memory.namespaces, _namespace.id == _column.namespace_id)
    .outerjoin(_metadata, _metadata.c.id == _column.text_id)
    .outerjoin(_user, _user.c.id == _column.user_text_id)
    .order_by(_column.namespace_id)
)
_AMONG = _ROWS.where(_column.namespace_id.in_(bindparam("ids")))
_IS_LISTED = select(_column.user_text_id).where(_column.namespace_id == bindparam("id"))
_HOLDS_ANYTHING = select(
    (_namespace.stored_rows > 0)
    | exists().where(peers.c.namespace_id == _namespace.id)
    | exists().where(sessions.c.namespace_id == _namespace.id)
    | exists().where(buffer_windows.c.workspace_id == _namespace.lead_id)
    | exists().where(buffer_resources.c.workspace_id == _namespace.lead_id)
).where(_namespace.id == bindparam("id"))


@dataclass(frozen=True)
class Subspace:
    namespace_id: int
    workspace_id: str
    kind: Kind
    name: str
    created_at: int
    text_id: int | None
    user_text_id: int | None
    namespace: str
    lead_id: str
    metadata_json: bytes | None
    user_json: bytes | None

    @property
    def user(self) -> str | None:
        """The id that the app gave. None for a user of whom nothing is stored."""
        return None if self.user_json is None else str(json.loads(self.user_json))


def get(connection: Connection, namespace_id: int) -> Subspace | None:
    return next(iter(among(connection, [namespace_id])), None)


def among(connection: Connection, namespace_ids: Collection[int]) -> list[Subspace]:
    results = (connection.execute(_AMONG, {"ids": ids}) for ids in chunks(sorted(namespace_ids)))
    return [row for result in results for row in read_all(Subspace, result)]


def by_namespace(connection: Connection, name: str) -> Subspace | None:
    return read_first(Subspace, connection.execute(_ROWS.where(_namespace.name == name)))


def of_workspace(connection: Connection, workspace_id: str, kind: Kind) -> list[Subspace]:
    """Those whose id was erased too."""
    return read_all(Subspace, connection.execute(_ROWS.where(_of(workspace_id, kind))))


def add_namespace(tx: Connection, workspace_id: str, ending: str, lead_id: str) -> int:
    """Make a subspace's namespace if need be, and give its id."""
    name, local = f"workspace:{workspace_id}/{ending}", f"workspace:{workspace_id}"
    retention = tx.scalar(select(_namespace.retention).where(_namespace.name == local))
    insert_new(tx, memory.namespaces, {"name": name, "lead_id": lead_id, "retention": retention})
    return int(tx.execute(select(_namespace.id).where(_namespace.name == name)).scalar_one())


def add(
    tx: Connection, namespace_id: int, workspace_id: str, kind: Kind, name: str, now: int
) -> None:
    row = {"namespace_id": namespace_id, "workspace_id": workspace_id, "kind": kind, "name": name}
    insert_new(tx, subspaces, row | {"created_at": now})


def change(tx: Connection, namespace_id: int, **values: object) -> None:
    tx.execute(update(subspaces).where(_column.namespace_id == namespace_id).values(values))


def rename_namespace(tx: Connection, namespace_id: int, name: str) -> None:
    tx.execute(update(memory.namespaces).where(_namespace.id == namespace_id).values(name=name))


def add_user(tx: Connection, caller_id: str, now: int) -> int:
    """Make a user's namespace if need be, and give its id. `list_user` then records whose it is."""
    workspace_id, _, ending = caller_id.partition("/")
    namespace_id = add_namespace(tx, workspace_id, ending, caller_id)
    add(tx, namespace_id, workspace_id, "user", caller_id.partition(USER_MARK)[2], now)
    return namespace_id


def list_user(tx: Connection, namespace_id: int, user: str, now: int) -> None:
    """Keep the user's id, if anything of theirs is stored."""
    if tx.scalar(_IS_LISTED, {"id": namespace_id}) is not None:
        return
    namespaces.lock_one(tx, namespace_id)
    is_new = tx.scalar(_IS_LISTED, {"id": namespace_id}) is None
    if is_new and tx.scalar(_HOLDS_ANYTHING, {"id": namespace_id}):
        text_id = texts.put(tx, json.dumps(user, ensure_ascii=False))
        change(tx, namespace_id, user_text_id=text_id, created_at=now)


def unlist_empty_users(tx: Connection, namespace_ids: Collection[int]) -> None:
    """Erase the ids of those of whom nothing is left. The caller has locked the namespaces."""
    for one in among(tx, namespace_ids):
        if one.user_text_id and not tx.scalar(_HOLDS_ANYTHING, {"id": one.namespace_id}):
            texts.erase(tx, [one.user_text_id])
            change(tx, one.namespace_id, user_text_id=None)


def users(connection: Connection, workspace_id: str, *, after: int, limit: int) -> list[Subspace]:
    """Those of whom something is stored, by their namespaces' ids."""
    listed = _column.user_text_id.is_not(None), _column.namespace_id > after
    page = _ROWS.where(_of(workspace_id, "user"), *listed).limit(limit)
    return read_all(Subspace, connection.execute(page))


def users_total(tx: Connection, workspace_id: str) -> tuple[int, int]:
    """The rows and bytes of a workspace's users. From now on `namespaces.save` keeps count."""
    kept = select(user_totals.c.stored_rows, user_totals.c.stored_bytes)
    kept = kept.where(user_totals.c.workspace_id == workspace_id)
    while (row := tx.execute(kept).first()) is None:
        names = ("stored_rows", "stored_bytes")
        sums = select(*(func.coalesce(func.sum(_namespace[one]), 0).label(one) for one in names))
        summed = tx.execute(sums.where(_namespace.id.in_(namespaces.of_users(workspace_id)))).one()
        insert_new(tx, user_totals, {"workspace_id": workspace_id, **summed._asdict()})
    return row.stored_rows, row.stored_bytes


def _of(workspace_id: str, kind: Kind) -> ColumnElement[bool]:
    return (_column.workspace_id == workspace_id) & (_column.kind == kind)
