"""`export`: what the caller may read, as records that `restore` takes back."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from sqlalchemy import Connection, select

from lorehouse import times
from lorehouse.core import plugin_namespaces
from lorehouse.core.access import PLUGIN_HOST, READ
from lorehouse.core.call import Call
from lorehouse.core.lookup import fields_of
from lorehouse.core.operation import operation
from lorehouse.core.reading import read_cursor, write_cursor
from lorehouse.core.selection import reach
from lorehouse.records import Page, as_json
from lorehouse.records.exports import FORMAT
from lorehouse.records.fields import Label
from lorehouse.store import derivations, memories, namespaces, tombstones
from lorehouse.store.derivations import Ref
from lorehouse.store.memories import Stored
from lorehouse.store.namespaces import Counters
from lorehouse.store.schema.access import roles, workspaces

Record = dict[str, Any]
Position = tuple[int, int, int]

_PAGE_RECORDS = 1_000
_PAGE_CHARS = 4_000_000
# Tombstones come last, so that none can keep out a memory of the same export.
_MEMORIES, _TOMBSTONES = range(2)


@operation(READ)
def export(
    call: Call, *, cursor: Label | None = None, scope: Label | None = None, all: bool = False
) -> Page[dict[str, Any]]:
    """A page of records: every revision of every memory, then the tombstones.

    With `all`, the workspaces, roles and quotas come first. Tokens and the audit log never do.
    """
    grants = reach(call, scope, everywhere=all)
    after = (0, 0, 0) if cursor is None else read_cursor(cursor, 3)
    records: list[Record] = []
    size, more = 0, None
    with call.snapshot() as connection:
        spanned = namespaces.read(connection, [grant.id for grant in grants])
        if cursor is None:
            records.append({"type": "lorehouse", "format": FORMAT, "all": all})
            records += _organisation(connection, spanned) if all else []
        for count, (position, record) in enumerate(_contents(call, spanned, after), 1):
            records.append(record)
            size += len(record.get("content", ""))
            if count == _PAGE_RECORDS or size >= _PAGE_CHARS:
                more = write_cursor(*position)
                break
    call.details["result_count"] = len(records)
    return Page(as_json(records), more)


def _organisation(connection: Connection, spanned: list[Counters]) -> Iterator[Record]:
    children: dict[str | None, list[Stored]] = {}
    for row in connection.execute(select(workspaces).order_by(workspaces.c.created_at)):
        children.setdefault(row.parent_id, []).append(row)
    parents_first = list(children[None])
    for row in parents_first:
        parents_first += children.get(row.id, [])
        yield {
            "type": "workspace",
            "id": row.id,
            "name": row.name,
            "parent": row.parent_id,
            "roles": row.roles,
            "created_at": times.from_micros(row.created_at),
            "removed_at": times.optional_time(row.removed_at),
        }
    for row in connection.execute(select(roles)).all():
        yield {"type": "role", "root": row.root_id, "name": row.name, "actions": row.actions}
    for counters in spanned:
        declared = counters.lead_id == PLUGIN_HOST and plugin_namespaces.read(
            connection, counters.id
        )
        yield {
            "type": "namespace",
            "name": counters.name,
            "lead": counters.lead_id,
            "retention_days": counters.retention and counters.retention / times.DAY,
            "max_memories": counters.max_rows,
            "max_bytes": counters.max_bytes,
        } | ({"plugin": declared} if declared else {})


def _contents(
    call: Call, spanned: list[Counters], after: tuple[int, ...]
) -> Iterator[tuple[Position, Record]]:
    readable = {counters.id for counters in spanned} | {grant.id for grant in call.caller.grants}
    readers: dict[int, Callable[[Call, Counters, int], Iterator[tuple[int, Record]]]] = {
        _MEMORIES: partial(_memories, readable=readable),
        _TOMBSTONES: _tombstones,
    }
    for part, read in readers.items():
        for counters in spanned:
            if (part, counters.id) >= after[:2]:
                last = after[2] if (part, counters.id) == after[:2] else 0
                for number, record in read(call, counters, last):
                    yield (part, counters.id, number), record


def _memories(
    call: Call, counters: Counters, after: int, readable: set[int]
) -> Iterator[tuple[int, Record]]:
    kept = memories.kept(counters.retention, call.now)
    for whole in memories.scan(call.reader, counters, kept, after=after):
        ref = Ref(counters.id, whole.id)
        record = {"type": "memory"} | fields_of(whole)
        record |= {
            "expires_at": times.optional_time(whole.expires_at),
            "valid_from": times.from_micros(whole.valid_from),
            "lineage": whole.lineage,
            "fingerprint": whole.fingerprint.hex(),
            "bases": _bases(call.reader, ref, readable) if whole.is_derived else [],
        }
        yield whole.row, record


def _bases(connection: Connection, ref: Ref, readable: set[int]) -> list[list[Record]]:
    """Without the sources that the caller may not read, since even an id can be telling."""
    bases = derivations.bases(connection, [ref]).get(ref, {}).values()
    used = derivations.by_namespace({source for basis in bases for source in basis})
    shown: dict[Ref, Record] = {}
    for counters in namespaces.read(connection, used.keys() & readable):
        for id in used[counters.id]:
            shown[Ref(counters.id, id)] = {"namespace": counters.name, "id": id}
        for stored in memories.having(connection, counters.id, "id", used[counters.id]):
            shown[Ref(counters.id, stored.id)]["fingerprint"] = stored.fingerprint.hex()
    listed = ([shown[one] for one in basis if one in shown] for basis in bases)
    return [basis for basis in listed if basis]


def _tombstones(call: Call, counters: Counters, after: int) -> Iterator[tuple[int, Record]]:
    for number, digest, secret in tombstones.page(call.reader, counters.id, after, _PAGE_RECORDS):
        record = {"namespace": counters.name, "key": secret.hex(), "digest": digest.hex()}
        yield number, {"type": "tombstone"} | record
