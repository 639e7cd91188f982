"""`restore`: store an export's records, adding only what is missing and was not forgotten."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BeforeValidator

from lorehouse import times
from lorehouse.core.access import OWN, WRITE, Grant
from lorehouse.core.call import Call
from lorehouse.core.export_parts import Part, parts
from lorehouse.core.operation import operation
from lorehouse.errors import InvalidInputError, LimitError
from lorehouse.memories import erasure
from lorehouse.memories.cleaning import clean_label, clean_metadata, draft
from lorehouse.memories.transfer.destinations import AnyRecordInNamespace, Destinations
from lorehouse.memories.transfer.merging_memories import MemoryMerge, link_sources
from lorehouse.memories.transfer.merging_people import PeopleMerge
from lorehouse.records import Added
from lorehouse.records.exports import (
    MemberRecord,
    MemoryRecord,
    NamespaceRecord,
    PeerOrSessionRecord,
    Record,
    RoleRecord,
    Source,
    TombstoneRecord,
    WorkspaceRecord,
    read_record,
)
from lorehouse.records.fields import batch, check_batch_size
from lorehouse.records.memories import NAMES
from lorehouse.records.origins import GuessedOrigins
from lorehouse.records.users import is_user
from lorehouse.store import (
    buffer_archive,
    buffer_facts,
    memories,
    namespaces,
    plugin_namespaces,
    tombstones,
    workspaces,
)
from lorehouse.store.derivations import Ref
from lorehouse.store.memories import Draft
from lorehouse.store.namespaces import Counters

if TYPE_CHECKING:
    Records = Iterable[Mapping[str, Any]]
else:
    Records = Annotated[list[dict[str, Any]], BeforeValidator(batch)]

# Each key is tried on every write to its namespace.
_TOMBSTONE_KEYS = 64


@operation(WRITE)
def restore(call: Call, records: Records, *, all: bool = False, dry_run: bool = False) -> Added:
    """Store records of an export, all or none, with their ids, dates, history and scopes.

    They go to the caller's own namespace of each scope, or to LOCAL where more could read that.
    With `all`, the store's owner restores the workspaces too, and every memory returns to the
    namespace and author that it had. Of all that is restored, the result counts the memories.
    """
    checked = [_read(number, record) for number, record in enumerate(records)]
    check_batch_size(one.content for one in checked if isinstance(one, MemoryRecord))
    if all:
        call.caller.require(OWN)
    drafts = [(one, _draft(call, one, all)) for one in checked if isinstance(one, MemoryRecord)]
    _restore_organisation(call, checked, all)
    destinations = Destinations(call, _with_namespace(checked), GuessedOrigins(records), all)
    incoming: dict[Grant, list[tuple[MemoryRecord, Draft]]] = defaultdict(list)
    drafts_here, forgotten = _without_duplicates(call, destinations, drafts)
    for record, made in drafts_here:
        if is_user(lead_id := destinations.of(record).lead_id):
            made.author = lead_id
        incoming[destinations.of(record)].append((record, made))
    destinations.warn_of_narrowing(record for record, _ in drafts_here)
    if dry_run:
        return _count(call, incoming, len(drafts), forgotten, all)
    digests_of: dict[tuple[Grant, str], list[bytes]] = defaultdict(list)
    for one in checked:
        if isinstance(one, TombstoneRecord):
            digests_of[destinations.of_setting(one), one.key].append(bytes.fromhex(one.digest))
    people = [
        (destinations.of_setting(one), one)
        for one in checked
        if isinstance(one, PeerOrSessionRecord | MemberRecord)
    ]
    for part, grant, lines in _lines_by_part(
        parts(call, before_memories=True), checked, destinations
    ):
        part.restore(call, grant, lines, all)
    later = _lines_by_part(parts(call, before_memories=False), checked, destinations)

    touched = [*incoming, *(grant for grant, _ in (*digests_of, *people))]
    touched += [grant for _, grant, _ in later]
    locked = namespaces.lock(call.tx, [grant.id for grant in touched])
    stored: list[Ref] = []
    derived: dict[Ref, MemoryRecord] = {}
    for grant, pairs in incoming.items():
        merge = MemoryMerge(call, grant, locked[grant.id], all)
        forgotten += merge.merge([made for _, made in pairs])
        for record, made in pairs:
            if merge.has_added(made):
                stored.append(Ref(grant.id, made.id))
                derived |= {stored[-1]: record} if record.bases else {}
    baseless = [
        ref for ref, record in derived.items() if not _link(call, destinations, ref, record)
    ]
    of_roles = [ref for ref, one in derived.items() if one.subject in buffer_facts.ROLES]
    for id in {ref.namespace_id for ref in of_roles}:
        buffer_facts.separate(call.tx, id, locked[id].version)
    for grant, person in people:
        PeopleMerge(call, grant, all).restore(person)
    for part, grant, lines in later:
        part.restore(call, grant, lines, all)
    for (grant, key), digests in digests_of.items():
        # Who may not write a namespace has no say in what is kept out of it.
        if grant.writable:
            _adopt(call, locked[grant.id], key, digests)
    # What rests only on memories that this store has forgotten goes the way that they did.
    gone = erasure.erase(call, baseless)
    destinations.list_users()
    added = call.details["count"] = sum(ref not in gone for ref in stored)
    forgotten += len(stored) - added
    repeated = len(drafts) - added - forgotten
    return Added(added=added, repeated=repeated, forgotten=forgotten)


def _count(
    call: Call,
    incoming: Mapping[Grant, list[tuple[MemoryRecord, Draft]]],
    total: int,
    forgotten: int,
    everywhere: bool,
) -> Added:
    """What a restore would do. It writes no text, and undoes all that it did to find out."""
    locked, added = namespaces.lock(call.tx, [grant.id for grant in incoming]), 0
    for grant, pairs in incoming.items():
        merge = MemoryMerge(call, grant, locked[grant.id], everywhere)
        forgotten += merge.merge([made for _, made in pairs], dry_run=True)
        added += sum(merge.has_added(made) for _, made in pairs)
    call.roll_back()
    return Added(added=added, repeated=total - added - forgotten, forgotten=forgotten)


def _with_namespace(records: Sequence[Record]) -> Iterator[AnyRecordInNamespace]:
    for record in records:
        if isinstance(record, AnyRecordInNamespace):
            yield record
        if isinstance(record, MemoryRecord):
            yield from (source for basis in record.bases for source in basis)


def _without_duplicates(
    call: Call, destinations: Destinations, drafts: list[tuple[MemoryRecord, Draft]]
) -> tuple[list[tuple[MemoryRecord, Draft]], int]:
    """Leave out what the caller reads, or has seen forgotten, elsewhere. Counts the latter."""
    elsewhere: dict[Grant, list[Draft]] = defaultdict(list)
    for record, made in drafts:
        if other := destinations.already_readable(record):
            elsewhere[other].append(made)
    left_out: set[int] = set()
    forgotten = 0
    for other, some in elsewhere.items():
        held = memories.having(call.tx, other.id, "id", [made.id for made in some])
        known = {(one.id, one.created_at) for one in held}
        gone = tombstones.find(call.tx, other.id, [made.fingerprint for made in some])
        for made in some:
            is_held = (made.id, made.created_at) in known
            if is_held or made.fingerprint in gone:
                left_out.add(id(made))
                forgotten += not is_held
    return [pair for pair in drafts if id(pair[1]) not in left_out], forgotten


def _lines_by_part(
    wanted: Sequence[Part[Any]], records: Sequence[Record], destinations: Destinations
) -> list[tuple[Part[Any], Grant, list[Any]]]:
    """Each part's lines, by the namespace that they go to."""
    found: dict[tuple[Part[Any], Grant], list[Any]] = defaultdict(list)
    for part in wanted:
        for one in records:
            if isinstance(one, part.record):
                found[part, destinations.of(one)].append(one)
    return [(part, grant, lines) for (part, grant), lines in found.items()]


def _adopt(call: Call, counters: Counters, key: str, digests: list[bytes]) -> None:
    if tombstones.adopt(call.tx, counters, bytes.fromhex(key), digests) > _TOMBSTONE_KEYS:
        raise LimitError(f"{counters.name} would have tombstones of over {_TOMBSTONE_KEYS} stores")


def _read(number: int, record: Mapping[str, Any]) -> Record:
    try:
        return read_record(record)
    except InvalidInputError as error:
        raise type(error)(f"records.{number}: {error}") from None


def _draft(call: Call, record: MemoryRecord, everywhere: bool) -> Draft:
    made = draft(
        call,
        record.content,
        kind=record.kind,
        id=record.id,
        at=record.at,
        tags=record.tags,
        metadata=record.metadata,
        pinned=record.pinned,
        expires_at=record.expires_at,
        **{name: getattr(record, name) for name in NAMES},
    )
    if made.source == buffer_archive.SOURCE and made.speaker in buffer_facts.ROLES and made.session:
        made.speaker = buffer_archive.speaker_of(str(made.speaker), made.session)
    made.created_at = times.to_micros(record.created_at)
    if not everywhere and made.created_at > call.now + times.DAY:  # It would outlast any retention.
        raise InvalidInputError(f"memory {record.id}: created_at is in the future")
    made.valid_from = times.to_micros(record.valid_from or record.at)
    made.replaced_at = times.optional_micros(record.replaced_at)
    made.supersedes, made.lineage = clean_label(record.supersedes), clean_label(record.lineage)
    made.private_session = record.private_session or None
    if everywhere and record.author:
        made.author = record.author
    # A fingerprint depends on how and when the memory first came, which its fields no longer show.
    if record.fingerprint:
        made.fingerprint = bytes.fromhex(record.fingerprint)
    return made


def _restore_organisation(call: Call, records: Sequence[Record], everywhere: bool) -> None:
    outline = [
        one for one in records if isinstance(one, WorkspaceRecord | RoleRecord | NamespaceRecord)
    ]
    if not outline:
        return
    if not everywhere:
        raise InvalidInputError("this export covers every workspace, so restore it with `all`")
    tx = call.tx
    workspaces.change_access(tx)
    for record in outline:
        if isinstance(record, WorkspaceRecord):
            _restore_workspace(call, record)
        elif isinstance(record, RoleRecord):
            workspaces.add_role(tx, record.root, record.name, record.actions)
        else:
            _restore_namespace(call, record)


def _restore_namespace(call: Call, record: NamespaceRecord) -> None:
    namespaces.ensure(call.tx, record.name, record.lead)
    days, plugin = record.retention_days, record.plugin
    retention = None if days is None else round(days * times.DAY)
    quota = record.max_memories, record.max_bytes
    id = namespaces.set_limits_if_unused(call.tx, record.name, retention, *quota)
    if plugin and id is not None:
        metadata = plugin.metadata and clean_metadata(plugin.metadata)
        plugin_namespaces.write(call.tx, id, plugin.model_copy(update={"metadata": metadata}))


def _restore_workspace(call: Call, record: WorkspaceRecord) -> None:
    found = workspaces.by_id(call.tx, {record.id, record.parent or record.id})
    if record.id in found:
        return
    if record.parent is not None and record.parent not in found:
        raise InvalidInputError(f"workspace {record.id} comes before its parent {record.parent}")
    workspaces.add(
        call.tx,
        id=record.id,
        name=record.name,
        parent=found.get(record.parent or ""),
        roles=record.roles,
        created_at=times.to_micros(record.created_at),
        removed_at=times.optional_micros(record.removed_at),
    )


def _link(call: Call, destinations: Destinations, ref: Ref, record: MemoryRecord) -> bool:
    def find(source: Source) -> tuple[Ref, bytes | None]:
        grant, other = destinations.of(source), destinations.already_readable(source)
        if other and not memories.having(call.tx, grant.id, "id", [source.id]):
            grant = other
        fingerprint = bytes.fromhex(source.fingerprint) if source.fingerprint else None
        return Ref(grant.id, source.id), fingerprint

    return link_sources(call.tx, ref, [list(map(find, basis)) for basis in record.bases])
