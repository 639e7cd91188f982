"""Which of a workspace's private namespaces each of its Honcho workspace ids stands for.

The first id has LOCAL itself, and each further one a subspace. A namespace never passes to another
id: a deleted id keeps its row, under a hash of its name.
"""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

from lorehouse import limits, times
from lorehouse.core import disk
from lorehouse.core.access import WRITE, Grant
from lorehouse.core.call import Call
from lorehouse.core.export_parts import Numbered, Part
from lorehouse.core.operation import operation
from lorehouse.errors import InvalidInputError, LimitError, NotFoundError
from lorehouse.memories.cleaning import clean_metadata
from lorehouse.memories.forgetting import forget
from lorehouse.records.exports import HonchoWorkspaceRecord
from lorehouse.records.fields import Label
from lorehouse.records.origins import UNKNOWN
from lorehouse.records.people import reasoning_off
from lorehouse.store import (
    honcho,
    memories,
    namespaces,
    people,
    subspaces,
    texts,
    tombstones,
    workspaces,
)
from lorehouse.store.database import Connection, chunks
from lorehouse.store.namespaces import Counters
from lorehouse.store.people import Details
from lorehouse.store.subspaces import Subspace

_DELETED = "#"
"""How a deleted id's name begins."""
# Unlike its users' namespaces, a workspace reads all of these at once.
_MOST_NAMESPACES = 1_000
_LONGEST_NAME = 128


def in_use(connection: Connection, workspace_id: str) -> list[Subspace]:
    """Oldest first."""
    rows = subspaces.of_workspace(connection, workspace_id, "honcho")
    return sorted(filter(is_in_use, rows), key=lambda row: row.created_at)


def is_in_use(row: Subspace) -> bool:
    return not row.name.startswith((_DELETED, UNKNOWN))


def anonymous_namespace(row: Subspace) -> str | None:
    """A new name for a deleted id's namespace, if the present one has the id in it."""
    start, is_further, _ = row.namespace.partition("/")
    name = f"{start}/{row.name.removeprefix(_DELETED)}"
    return name if is_further and row.name.startswith(_DELETED) and name != row.namespace else None


def take(call: Call, id: str) -> None:
    """Give the caller this id, with the namespace that it had or with one that no id has had."""
    tx, workspace_id = call.tx, call.caller.id
    if row := _find(tx, workspace_id, id):
        if row.name != id:
            subspaces.change(tx, row.namespace_id, name=id, created_at=call.now)
        return
    # A subspace shows that there was a first id, though a released export does not say which.
    is_first = not any("/" in one.name for one in namespaces.led_by(tx, workspace_id))
    claim(call, workspace_id, id, None if is_first else _ending(id))


def claim(call: Call, workspace_id: str, id: str, ending: str | None) -> Grant:
    """The id's namespace. A new id gets the subspace `ending`, or for None LOCAL if it is free."""
    tx = call.tx
    if (row := _find(tx, workspace_id, id)) is None:
        workspaces.change_access(tx)
        row = _find(tx, workspace_id, id)
    if row is not None:
        return Grant(row.namespace_id, row.namespace, workspace_id, True)
    local = namespaces.local(tx, workspace_id)
    grant = Grant(local.id, local.name, workspace_id, True)
    if ending is not None:
        grant = subspace(tx, workspace_id, ending)
    elif (other := subspaces.get(tx, local.id)) is not None:
        if _can_share_local(tx, id, other):
            return grant
        grant = subspace(tx, workspace_id, _ending(id))
    if subspaces.get(tx, grant.id) is not None:
        raise InvalidInputError(f"{grant.name} belongs to another Honcho workspace")
    subspaces.add(tx, grant.id, workspace_id, "honcho", id, call.now)
    return grant


def subspace(tx: Connection, workspace_id: str, ending: str) -> Grant:
    """The namespace for a further id, made if need be."""
    name = f"workspace:{workspace_id}/{ending}"
    if namespaces.named(tx, name) is None:
        workspaces.change_access(tx)
        if len(namespaces.led_by(tx, workspace_id)) >= _MOST_NAMESPACES:
            raise LimitError(
                f"a token can name about {_MOST_NAMESPACES:,} Honcho workspaces, no more"
            )
    namespace_id = subspaces.add_namespace(tx, workspace_id, ending, workspace_id)
    return Grant(namespace_id, name, workspace_id, True)


def details_of(row: Subspace) -> Details:
    return _details(json.loads(row.metadata_json or "{}"))


def describe(call: Call, row: Subspace, details: Details | None) -> None:
    """Replace the id's metadata and configuration. None only erases them."""
    if row.text_id is not None:
        texts.erase(call.tx, [row.text_id])
        call.enqueue("erase", row.namespace_id, row.namespace_id)
    text_id = None if details is None else texts.put_json(call.tx, clean_metadata(_body(details)))
    subspaces.change(call.tx, row.namespace_id, text_id=text_id)


def note_forgotten(call: Call, namespace_id: int, body: object, *, by_phrase: bool) -> None:
    """A forget has erased an id's details."""
    counters = namespaces.lock_one(call.tx, namespace_id)
    tombstones.add_fingerprints(call.tx, counters, [_fingerprint(body)])
    kept = reasoning_off(_details(body)["configuration"])
    if by_phrase and kept and (row := subspaces.get(call.tx, namespace_id)):
        describe(call, row, {"metadata": {}, "configuration": kept})


@operation(WRITE, for_users=False)
def honcho_forget_workspace(call: Call, id: Label) -> int:
    """Erase a Honcho workspace. In LOCAL itself, what came by another way stays."""
    workspaces.change_access(call.tx)
    row = next((one for one in in_use(call.tx, call.caller.id) if one.name == id), None)
    if row is None:
        raise NotFoundError(f"there is no workspace {id!r}")
    namespaces.lock_one(call.tx, row.namespace_id)
    is_local = row.namespace_id == call.destination("LOCAL").id
    ids = honcho.memory_ids(call.tx, row.namespace_id, only_honchos=is_local)
    batches = chunks(ids, limits.BATCH_ITEMS)
    count = sum(forget(call, ids=list(some), scope=row.namespace).count for some in batches)
    call.details["count"] = count
    people.remove_unused(call.tx, row.namespace_id)
    describe(call, row, None)
    subspaces.change(call.tx, row.namespace_id, name=_deleted_name(row.name))
    disk.expect(call, names=True)
    return count


def _body(details: Details) -> Any:
    """As stored: the metadata, or a pair if there is a configuration too."""
    metadata, configuration = details["metadata"], details["configuration"]
    return [metadata, configuration] if configuration else metadata


def _details(body: Any) -> Details:
    metadata, configuration = body if isinstance(body, list) else (body or {}, {})
    return {"metadata": metadata, "configuration": configuration}


def _fingerprint(body: object) -> bytes:
    """For the tombstone that keeps an id's forgotten details from coming back with an import."""
    return b"honcho_workspace:" + json.dumps(body, sort_keys=True).encode()


def _find(connection: Connection, workspace_id: str, id: str) -> Subspace | None:
    """The id's row, whether it is in use or deleted."""
    rows, wanted = subspaces.of_workspace(connection, workspace_id, "honcho"), _deleted_name(id)
    return next((row for row in rows if _deleted_name(row.name) == wanted), None)


def _deleted_name(id: str) -> str:
    return id if id.startswith(_DELETED) else _DELETED + hashlib.sha256(id.encode()).hexdigest()


def _ending(id: str) -> str:
    return id if len(id) <= _LONGEST_NAME else hashlib.sha256(id.encode()).hexdigest()


def _can_share_local(tx: Connection, id: str, holder: Subspace) -> bool:
    """Whether what was in another store's LOCAL under `id` can go to this one's."""
    if not id.startswith(UNKNOWN):
        return id.startswith(_DELETED)  # Only what came by another way is left of it.
    sample, local_id = [bytes.fromhex(id.removeprefix(UNKNOWN))], holder.namespace_id
    is_same = memories.having(tx, local_id, "fingerprint", sample)
    return bool(holder.name.startswith(UNKNOWN) or is_same or tombstones.find(tx, local_id, sample))


def _export(call: Call, counters: Counters, after: int | None) -> Numbered:
    row = subspaces.get(call.reader, counters.id) if after is None else None
    if row is not None and row.kind == "honcho":
        made = {"type": "honcho_workspace", "created_at": times.from_micros(row.created_at)}
        yield 0, made | details_of(row)


def _restore(
    call: Call, grant: Grant, lines: Sequence[HonchoWorkspaceRecord], everywhere: bool
) -> None:
    """Placing a line has claimed its id. What this store says of the id is kept."""
    for line in lines:
        row = subspaces.get(call.tx, grant.id)
        if row is None or line.origin is None or row.name != line.origin.honcho_id:
            continue
        if row.created_at == call.now:
            subspaces.change(call.tx, grant.id, created_at=times.to_micros(line.created_at))
        details = {"metadata": line.metadata, "configuration": line.configuration}
        is_wanted = _body(details) and row.text_id is None and not row.name.startswith(_DELETED)
        if is_wanted and not tombstones.find(call.tx, grant.id, [_fingerprint(_body(details))]):
            describe(call, row, details)


PART = Part(record=HonchoWorkspaceRecord, export=_export, restore=_restore, before_memories=True)
