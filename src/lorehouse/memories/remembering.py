"""`remember`: store one memory, as a new one, a repeat, a correction or an upsert."""

from collections.abc import Container, Sequence
from operator import attrgetter
from typing import Any, Unpack

from lorehouse import times
from lorehouse.core.access import WRITE, Grant
from lorehouse.core.call import Call
from lorehouse.core.operation import operation
from lorehouse.errors import InvalidInputError, NotFoundError
from lorehouse.memories import copies, fingerprints, storing
from lorehouse.memories.by_id import check_may_change, find_latest, show
from lorehouse.memories.cleaning import check_expiry, draft
from lorehouse.memories.editing import amend, check_current, note_write, revise
from lorehouse.memories.occurrences import Occurrences
from lorehouse.recall.analysis import analyse
from lorehouse.records import Memory
from lorehouse.records.fields import Batch, Kind, Label, Metadata, Tags, Text, Time
from lorehouse.records.memories import NAMES, Names
from lorehouse.records.metadata_filter import includes
from lorehouse.store import derivations, memories, namespaces, tombstones
from lorehouse.store.derivations import Ref
from lorehouse.store.memories import Draft, MemoryRow, WholeMemory
from lorehouse.store.namespaces import Counters
from lorehouse.text.redaction import redact

# A repeat within this time is a retry. A later one says that the fact still holds.
_RESTATED = 60 * times.SECOND
_LABELS = ("kind", *NAMES)
_DETAILS = ("tags", "metadata", "pinned", "expires_at")


@operation(WRITE)
def remember(
    call: Call,
    content: Text,
    *,
    scope: Label | None = None,
    kind: Kind | None = None,
    id: Label | None = None,
    supersedes: Label | None = None,
    at: Time | None = None,
    tags: Tags | None = None,
    metadata: Metadata | None = None,
    pinned: bool | None = None,
    expires_at: Time | None = None,
    derived_from: Batch[Label] | None = None,
    **names: Unpack[Names],
) -> Memory:
    """Store a memory: a fact, unless `kind` says otherwise. It is on disk when this returns.

    `scope` is LOCAL (the default), TEAM, GLOBAL or a namespace's name. The same write again gives
    the memory that is there. `supersedes` corrects another memory, and `key` corrects the last one
    with that key and subject; a correction inherits all that is not given. Your own `id` makes the
    call an upsert. A memory is forgotten along with the memories that it is `derived_from`.
    """
    grant = _destination(call, scope, supersedes)
    check_expiry(call, expires_at)
    given: dict[str, Any] = {
        "at": at,
        **names,
        "tags": tags,
        "metadata": metadata,
        "pinned": pinned,
        "expires_at": expires_at,
    }
    given = {name: value for name, value in given.items() if value is not None}
    made = draft(call, content, id=id, kind=kind or "fact", **given)
    given |= {"kind": kind} if kind else {}
    sources = [_reference(call, one) for one in derived_from or ()]
    counters = namespaces.lock(call.tx, [grant.id, *(one.namespace_id for one in sources)])[
        grant.id
    ]
    _check_still_there(call, sources)
    corrected = [find_latest(call, supersedes, grant.name)[1]] if supersedes else []
    own = memories.latest(call.tx, grant.id, made.id) if id else None
    corrected = [one for one in corrected if one.id != made.id]
    for old in corrected or _keyed(call, counters, made)[-1:]:
        # Another speaker's fact with the same key inherits only the pin.
        is_same_speaker = bool(corrected) or made.speaker in (None, old.speaker)
        _inherit(call, made, old, given, _LABELS + _DETAILS if is_same_speaker else ["pinned"])

    if own is None:
        row = _add(call, grant, counters, made, corrected, may_repeat=id is None)
    else:
        # An upsert states its details anew, unless it calls itself a correction.
        kept = _LABELS + _DETAILS if supersedes else (*_LABELS, "pinned")
        _inherit(call, made, own, given, kept)
        row = _upsert(call, grant, counters, own, made, corrected, given)
    (stored,) = memories.fetch(call.tx, [row])
    ref = Ref(grant.id, stored.id)
    if own is None and stored.id == made.id:
        _link_sources(call, ref, sources, corrected if derived_from is None else [])
    else:
        _add_sources(call, stored, sources, is_revised=own is not None and bool(stored.lineage))
    memory = show(call, row)
    note_write(call, grant, memory)
    return memory


def _destination(call: Call, scope: str | None, supersedes: str | None) -> Grant:
    if supersedes is None:
        return call.destination(scope)
    try:
        return call.caller.check_writable(find_latest(call, supersedes, scope)[0])
    except NotFoundError:
        grant, _ = find_latest(call, supersedes)
        raise InvalidInputError(
            f"supersedes: {supersedes} is in {grant.name}, and a correction must go there too"
        ) from None


def _reference(call: Call, id: str) -> Ref:
    grant, stored = find_latest(call, id)
    return Ref(grant.id, stored.id)


def _check_still_there(call: Call, sources: Sequence[Ref]) -> None:
    for namespace_id, ids in derivations.by_namespace(sources).items():
        current = memories.having(call.tx, namespace_id, "id", ids, current=True)
        others = set(ids) - {stored.id for stored in current}
        if missing := [id for id in others if memories.latest(call.tx, namespace_id, id) is None]:
            raise NotFoundError(f"derived_from: {min(missing)} was forgotten just now")


def _inherit(
    call: Call, made: Draft, old: MemoryRow, given: Container[str], names: Sequence[str]
) -> None:
    """Copy these fields from the old memory to the draft, except those that the caller gave."""
    (whole,) = memories.fetch(call.tx, [old.row])
    values = vars(whole) | {
        "tags": memories.split_tags(whole.tags),
        "metadata": memories.metadata_of(whole),
    }
    for name in names:
        if name not in given and values[name]:
            setattr(made, name, values[name])
    if made.kind == old.kind == "turn" and "at" not in given:
        # It was still said then, so it keeps its place in its conversation.
        made.at, made.dated = old.at, True
        made.analysis = analyse(made.content, made.at)
    made.fingerprint = fingerprints.fingerprint(made)


def _add(
    call: Call,
    grant: Grant,
    counters: Counters,
    made: Draft,
    corrected: list[MemoryRow],
    *,
    may_repeat: bool,
) -> int:
    alike = _alike(call, counters, made) if may_repeat else []
    repeats = _repeated(alike, made)
    if repeats and (not corrected or corrected[0].id in (repeats[0].id, repeats[0].supersedes)):
        _repeat(call, counters, repeats[0], made)
        return repeats[0].row
    for one in corrected:
        check_current(one)
    # A turn that differs only in its metadata keeps the fingerprint by which a retry finds it.
    if made.kind == "turn" and (repeats or not alike):
        made.fingerprint = Occurrences(call.tx, grant.id, [made]).take_fingerprint(made)
        repeats = []
    if old := _distinct([*corrected, *repeats, *_keyed(call, counters, made)]):
        for one in old:
            check_may_change(call, grant, one)
        made.supersedes = old[0].id
        storing.replace(call, counters, old, made)
    tombstones.lift(call.tx, grant.id, made.fingerprint)
    (row,) = storing.store(call, counters, [made])
    copies.follow(call, counters, old, made)
    return row


def _alike(call: Call, counters: Counters, made: Draft) -> list[WholeMemory]:
    """The current memories that the same write made, leaving metadata aside."""
    if made.kind == "turn" and not made.dated:
        return []  # Nothing tells it from the same words said again.
    same = attrgetter("author", *Names.__annotations__.keys() - {"key"})
    alike = _current(call, counters, "fingerprint", fingerprints.every(made))
    wholes = memories.fetch(call.tx, [one.row for one in alike if same(one) == same(made)])
    # An edited turn keeps the fingerprint of its first words.
    return [one for one in wholes if redact(one.body.decode()) == made.content]


def _repeated(alike: list[WholeMemory], made: Draft) -> list[WholeMemory]:
    """The one that has the draft's metadata already, or else can take it and lose no value."""
    held = [(one, memories.metadata_of(one)) for one in alike]
    retried = [one for one, old in held if includes(old, made.metadata)]
    return (retried or [one for one, old in held if includes(old | made.metadata, old)])[:1]


def _current(
    call: Call, counters: Counters, name: str, values: Sequence[object]
) -> list[MemoryRow]:
    return [
        stored
        for stored in memories.having(call.tx, counters.id, name, values, current=True)
        if memories.is_kept(stored, counters.retention, call.now)
    ]


def _keyed(call: Call, counters: Counters, made: Draft) -> list[MemoryRow]:
    keyed = _current(call, counters, "key", [made.key]) if made.key else []
    return [one for one in keyed if memories.are_rivals(one, made) and one.id != made.id]


def _distinct(revisions: list[MemoryRow]) -> list[MemoryRow]:
    return list({one.row: one for one in revisions}.values())


def _repeat(call: Call, counters: Counters, whole: WholeMemory, made: Draft) -> None:
    """Keep whatever the repeat adds: a tag, a pin, metadata, a later date or a longer life."""
    amend(
        call,
        counters,
        whole,
        tags=[*memories.split_tags(whole.tags), *made.tags],
        metadata=memories.metadata_of(whole) | made.metadata,
        pinned=whole.pinned or made.pinned,
        expires_at=made.expires_at and whole.expires_at and max(whole.expires_at, made.expires_at),
        at=made.at if made.at > whole.at + _RESTATED else whole.at,
    )


def _upsert(
    call: Call,
    grant: Grant,
    counters: Counters,
    own: MemoryRow,
    made: Draft,
    corrected: list[MemoryRow],
    given: Container[str],
) -> int:
    check_may_change(call, grant, own)
    (whole,) = memories.fetch(call.tx, [own.row])
    if whole.replaced_at is not None and whole.body.decode() == made.content:
        return whole.row  # The same write again, after another has corrected it.
    check_current(whole)
    # Sent again, a correction finds that it has already taken the other's place.
    corrected = [one for one in corrected if not (one.replaced_at and one.id == whole.supersedes)]
    for one in corrected:
        check_current(one)
    made.at = made.at if "at" in given else whole.at
    made.valid_from = made.at if made.at != whole.at else call.now
    rivals = _distinct([*corrected, *_keyed(call, counters, made)])
    for one in rivals:
        check_may_change(call, grant, one)
    return revise(call, counters, whole, made, rivals)


def _link_sources(call: Call, new: Ref, sources: list[Ref], corrected: list[MemoryRow]) -> None:
    """A correction that names no sources has those of what it corrects."""
    inherited = derivations.bases(call.tx, [Ref(new.namespace_id, one.id) for one in corrected])
    for basis in [basis for its in inherited.values() for basis in its.values()] or [sources]:
        if basis:
            derivations.add_basis(call.tx, new, basis)


def _add_sources(call: Call, whole: WholeMemory, sources: list[Ref], *, is_revised: bool) -> None:
    ref = Ref(whole.namespace_id, whole.id)
    if is_revised:
        # Its history holds the old words too, so it needs the old sources as well as the new.
        if sources:
            derivations.extend(call.tx, ref, sources)
    # Said again from other sources, a memory rests on either; said with none, it stands alone.
    elif whole.is_derived and sources:
        derivations.add_basis(call.tx, ref, sources)
    elif whole.is_derived and whole.supersedes is None:
        derivations.stand_alone(call.tx, [ref])
