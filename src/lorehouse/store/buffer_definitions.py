"""The definitions of a workspace's buffer resources."""

from collections.abc import Sequence

from sqlalchemy import Connection, bindparam, delete, select

from lorehouse.records.users import is_user, workspace_of
from lorehouse.store import texts
from lorehouse.store.database import insert_new
from lorehouse.store.schema import memory
from lorehouse.store.schema.buffers import buffer_resources

_resource = buffer_resources.c
_text = memory.texts.c

_DEFINITIONS = (
    select(_text.body)
    .join_from(buffer_resources, memory.texts, _text.id == _resource.text_id)
    .where(_resource.workspace_id == bindparam("workspace_id"))
)
_DEFINITION = _DEFINITIONS.where(_resource.id == bindparam("id"))


def definition(connection: Connection, workspace_id: str, id: str) -> bytes | None:
    """An end user has its workspace's resources, but for any that it defines itself."""
    body: bytes | None = connection.scalar(_DEFINITION, {"workspace_id": workspace_id, "id": id})
    if body is None and is_user(workspace_id):
        return definition(connection, workspace_of(workspace_id), id)
    return body


def definitions(connection: Connection, workspace_id: str) -> Sequence[bytes]:
    named = _DEFINITIONS.add_columns(_resource.id)
    found = {
        id: body
        for owner in dict.fromkeys((workspace_of(workspace_id), workspace_id))
        for body, id in connection.execute(named, {"workspace_id": owner})
    }
    return list(found.values())


def own(connection: Connection, workspace_id: str) -> Sequence[bytes]:
    """Without those that an end user has from its workspace."""
    return connection.scalars(_DEFINITIONS, {"workspace_id": workspace_id}).all()


def define(tx: Connection, workspace_id: str, id: str, body: str) -> None:
    row = {"workspace_id": workspace_id, "id": id, "text_id": texts.put(tx, body)}
    while not insert_new(tx, buffer_resources, row):
        undefine(tx, workspace_id, id)


def undefine(tx: Connection, workspace_id: str, id: str | None = None) -> None:
    statement = delete(buffer_resources).where(_resource.workspace_id == workspace_id)
    if id is not None:
        statement = statement.where(_resource.id == id)
    texts.erase(tx, tx.scalars(statement.returning(_resource.text_id)).all())
