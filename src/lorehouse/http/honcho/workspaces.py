"""Honcho's workspace ids. Each is a name, among a token's own, for one private namespace.

The first is the LOCAL namespace itself, so that both APIs see the same peers and sessions. Each
further one has a namespace apart, which LOCAL reads too.
"""

import hashlib
import json
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any

from pydantic import Field
from sqlalchemy import delete, exists, func, insert, or_, select, update

from lorehouse import times
from lorehouse.core import erasure, feed, tree
from lorehouse.core.access import READ, WRITE
from lorehouse.core.call import Call
from lorehouse.core.cleaning import clean_metadata
from lorehouse.core.operation import operation
from lorehouse.errors import LimitError, NotFoundError
from lorehouse.people.peers import PEERS
from lorehouse.people.sessions import SESSIONS
from lorehouse.records.fields import Metadata
from lorehouse.store import memories, namespaces, people, texts
from lorehouse.store.derivations import Ref
from lorehouse.store.memories import Stored, column
from lorehouse.store.schema import memory
from lorehouse.store.schema.honcho import honcho_workspaces as table

Id = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,512}$")]

# The source, or else a tag, of each memory that came through this API.
MARK = "honcho"
_MOST_NAMESPACES = 1_000
_LONGEST_NAME = 128


@dataclass(frozen=True, kw_only=True)
class HonchoWorkspace:
    id: str
    namespace: str
    created_at: datetime
    metadata: dict[str, Any]


@operation(READ)
def honcho_workspaces(call: Call, id: Id | None = None) -> list[HonchoWorkspace]:
    """The caller's Honcho workspaces, oldest first; or only the one with this id."""
    return [
        HonchoWorkspace(
            id=row.name,
            namespace=row.namespace,
            created_at=times.from_micros(row.created_at),
            metadata=json.loads(row.body or "{}"),
        )
        for row in _rows(call, id)
    ]


@operation(WRITE, secret=True)
def honcho_save_workspace(call: Call, id: Id, metadata: Metadata | None = None) -> HonchoWorkspace:
    """Get a Honcho workspace, making it if need be. `metadata` replaces what it had."""
    tree.change_access(call.tx)
    if not _rows(call, id):
        row = {"workspace_id": call.caller.id, "name": id, "created_at": call.now}
        call.tx.execute(insert(table).values(namespace_id=_namespace_for(call, id), **row))
    if metadata is not None:
        (stored,) = _rows(call, id)
        _erase_metadata(call, stored)
        text_id = texts.put(call.tx, json.dumps(clean_metadata(metadata), ensure_ascii=False))
        chosen = table.c.namespace_id == stored.namespace_id
        call.tx.execute(update(table).where(chosen).values(text_id=text_id))
    return honcho_workspaces(call, id)[0]


@operation(WRITE)
def honcho_forget_workspace(call: Call, id: Id) -> int:
    """Erase a Honcho workspace. In LOCAL itself, what came by another way stays."""
    tree.change_access(call.tx)
    stored = next(iter(_rows(call, id)), None)
    if stored is None:
        raise NotFoundError(f"there is no workspace {id!r}")
    namespace_id = call.destination(stored.namespace).id
    namespaces.lock_one(call.tx, namespace_id)
    chosen = select(column.id).where(column.namespace_id == namespace_id)
    if namespace_id == call.destination("LOCAL").id:
        chosen = chosen.where((column.source == MARK) | (column.tags == memories.join_tags([MARK])))
    doomed = {Ref(namespace_id, one) for one in call.tx.scalars(chosen)}
    gone = erasure.erase(call.tx, doomed)
    feed.note_forgetting(call, gone & doomed)
    for directory in (PEERS, SESSIONS):
        row = directory.table.c
        naming = or_(*(column[label] == row.name for label in directory.labels))
        in_use = exists().where(column.namespace_id == namespace_id, naming)
        unused = select(row.name).where(row.namespace_id == namespace_id, ~in_use)
        for name in call.tx.scalars(unused).all():
            people.remove(call.tx, directory.table, namespace_id, name)
    _erase_metadata(call, stored)
    call.tx.execute(delete(table).where(table.c.namespace_id == namespace_id))
    call.details["count"] = len(gone)
    call.wake_worker()
    call.commit(len(gone))
    erasure.scrub(call.core.database)
    return len(gone)


def _rows(call: Call, id: str | None) -> list[Stored]:
    chosen = (
        select(table, memory.namespaces.c.name.label("namespace"), memory.texts.c.body)
        .join(memory.namespaces, memory.namespaces.c.id == table.c.namespace_id)
        .outerjoin(memory.texts, memory.texts.c.id == table.c.text_id)
        .where(table.c.workspace_id == call.caller.id, *([table.c.name == id] if id else []))
        .order_by(table.c.created_at)
    )
    return list(call.reader.execute(chosen))


def _namespace_for(call: Call, id: str) -> int:
    (local,) = namespaces.read(call.tx, [call.destination("LOCAL").id])
    ending = id if len(id) <= _LONGEST_NAME else hashlib.sha256(id.encode()).hexdigest()
    name, known = f"{local.name}/{ending}", memory.namespaces.c
    # It is there already after a restore, and after the id was deleted.
    if (found := call.tx.scalar(select(known.id).where(known.name == name))) is not None:
        return int(found)
    if not call.tx.scalar(select(exists().where(table.c.namespace_id == local.id))):
        return local.id
    _check_room(call)
    row = {"name": name, "lead_id": call.caller.id, "retention": local.retention}
    made = insert(memory.namespaces).values(**row).returning(known.id)
    return int(call.tx.execute(made).scalar_one())


def _check_room(call: Call) -> None:
    led = select(func.count()).where(memory.namespaces.c.lead_id == call.caller.id)
    if call.tx.execute(led).scalar_one() >= _MOST_NAMESPACES:
        raise LimitError(f"a token can name about {_MOST_NAMESPACES:,} Honcho workspaces, no more")


def _erase_metadata(call: Call, stored: Stored) -> None:
    if stored.text_id is not None:
        texts.erase(call.tx, [stored.text_id])
        call.enqueue("erase", stored.namespace_id, stored.namespace_id)
