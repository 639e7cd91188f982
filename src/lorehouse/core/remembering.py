"""`remember`: store one memory, as a new one, a repeat, a correction or an upsert."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import BeforeValidator

from lorehouse import times
from lorehouse.core import storing
from lorehouse.core.access import WRITE, Grant
from lorehouse.core.call import Call
from lorehouse.core.cleaning import draft, fingerprint
from lorehouse.core.editing import amend, check_current, note_write, revise
from lorehouse.core.lookup import latest, locate, show
from lorehouse.core.operation import operation
from lorehouse.errors import InvalidInputError, NotFoundError
from lorehouse.records import Memory
from lorehouse.records.fields import Kind, Label, Metadata, Tags, Text, Time, batch
from lorehouse.store import derivations, memories, namespaces, tombstones
from lorehouse.store.derivations import Ref
from lorehouse.store.memories import Draft, Stored
from lorehouse.store.namespaces import Counters

# A repeat within this time is a retry. A later one says that the fact still holds.
_RESTATED = 60 * times.SECOND


@operation(WRITE)
def remember(
    call: Call,
    content: Text,
    *,
    scope: Label | None = None,
    kind: Kind = "fact",
    id: Label | None = None,
    key: Label | None = None,
    supersedes: Label | None = None,
    at: Time | None = None,
    speaker: Label | None = None,
    subject: Label | None = None,
    session: Label | None = None,
    source: Label | None = None,
    tags: Tags | None = None,
    metadata: Metadata | None = None,
    pinned: bool | None = None,
    expires_at: Time | None = None,
    derived_from: Annotated[list[Label], BeforeValidator(batch)] | None = None,
) -> Memory:
    """Store a memory. It is on disk when this returns.

    `scope` is LOCAL (the default), TEAM, GLOBAL or a namespace's name. An exact repeat gives the
    memory that is there. `supersedes` corrects another memory, and `key` corrects the last one
    with that key and subject. Your own `id` makes the call an upsert. A memory is forgotten along
    with the memories that it is `derived_from`.
    """
    grant = _destination(call, scope, supersedes)
    made = draft(
        call,
        content,
        kind=kind,
        id=id,
        at=at,
        tags=tags,
        metadata=metadata,
        pinned=bool(pinned),
        expires_at=expires_at,
        key=key,
        speaker=speaker,
        subject=subject,
        session=session,
        source=source,
    )
    sources = [_reference(call, one) for one in derived_from or ()]
    counters = namespaces.lock(call.tx, [grant.id, *(one.namespace_id for one in sources)])[
        grant.id
    ]
    _check_still_there(call, sources)
    corrected = locate(call, supersedes, grant.name)[1] if supersedes else []
    if corrected:
        _inherit(made, latest(corrected), pinned)

    own = memories.having(call.tx, grant.id, "id", [made.id]) if id else []
    if own:
        other = [latest(corrected)] if corrected and corrected[0].id != made.id else []
        row = _upsert(call, grant, counters, own, made, other, dated=at is not None, pinned=pinned)
    else:
        row = _add(call, grant, counters, made, corrected, may_repeat=id is None)
    memory = show(call, row)
    is_new = memory.id == made.id and not own
    is_revised = bool(own) and row not in {one.row for one in own}
    ref = Ref(grant.id, memory.id)
    if _record_sources(call, ref, sources, is_new=is_new, is_revised=is_revised):
        memory = show(call, row)
    note_write(call, grant, memory)
    return memory


def _destination(call: Call, scope: str | None, supersedes: str | None) -> Grant:
    if supersedes is None:
        return call.destination(scope)
    try:
        return call.caller.check_writable(locate(call, supersedes, scope)[0])
    except NotFoundError:
        grant, _ = locate(call, supersedes)
        raise InvalidInputError(
            f"supersedes: {supersedes} is in {grant.name}, and a correction must go there too"
        ) from None


def _reference(call: Call, id: str) -> Ref:
    grant, revisions = locate(call, id)
    return Ref(grant.id, revisions[0].id)


def _check_still_there(call: Call, sources: Sequence[Ref]) -> None:
    for namespace_id, ids in derivations.by_namespace(sources).items():
        found = {stored.id for stored in memories.having(call.tx, namespace_id, "id", ids)}
        if missing := set(ids) - found:
            raise NotFoundError(f"derived_from: {min(missing)} was forgotten just now")


def _inherit(made: Draft, old: Stored, pinned: bool | None) -> None:
    """A correction is about what the old memory was about, unless it says otherwise."""
    made.key = made.key or old.key
    made.subject = made.subject or old.subject
    made.pinned = old.pinned if pinned is None else pinned
    made.fingerprint = fingerprint(made)


def _add(
    call: Call,
    grant: Grant,
    counters: Counters,
    made: Draft,
    corrected: list[Stored],
    *,
    may_repeat: bool,
) -> int:
    alike = _current(call, counters, "fingerprint", made.fingerprint) if may_repeat else []
    repeats = [one for one in alike if one.author == made.author][:1]
    old = [latest(corrected)] if corrected else []
    if repeats and (not old or old[0].id in (repeats[0].id, repeats[0].supersedes)):
        _repeat(call, counters, repeats[0], made)
        return int(repeats[0].row)
    if old:
        check_current(old[0])
    old = _distinct([*old, *repeats, *_keyed(call, counters, made)])
    if old:
        _check_may_replace(call, grant, old)
        made.supersedes = old[0].id
        made.pinned = made.pinned or (not corrected and old[0].pinned)
        storing.replace(call, counters, old, made)
    tombstones.lift(call.tx, grant.id, made.fingerprint)
    return storing.store(call, counters, [made])[0]


def _current(call: Call, counters: Counters, name: str, value: object) -> list[Stored]:
    return [
        stored
        for stored in memories.having(call.tx, counters.id, name, [value], current=True)
        if memories.is_kept(stored, counters.retention, call.now)
    ]


def _keyed(call: Call, counters: Counters, made: Draft) -> list[Stored]:
    keyed = _current(call, counters, "key", made.key) if made.key else []
    return [one for one in keyed if one.subject == made.subject and one.id != made.id]


def _distinct(revisions: list[Stored]) -> list[Stored]:
    return list({one.row: one for one in revisions}.values())


def _check_may_replace(call: Call, grant: Grant, old: Sequence[Stored]) -> None:
    for one in old:
        call.caller.check_may_change(grant, memories.having(call.tx, grant.id, "id", [one.id]))


def _repeat(call: Call, counters: Counters, stored: Stored, made: Draft) -> None:
    """Keep whatever the repeat adds: a tag, a pin, metadata, a later date or a longer life."""
    (whole,) = memories.fetch(call.tx, [stored.row])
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
    own: list[Stored],
    made: Draft,
    corrected: list[Stored],
    *,
    dated: bool,
    pinned: bool | None,
) -> int:
    call.caller.check_may_change(grant, own)
    (whole,) = memories.fetch(call.tx, [latest(own).row])
    if whole.replaced_at is not None and whole.body.decode() == made.content:
        return int(whole.row)  # The same write again, after another has corrected it.
    check_current(whole)
    # Sent again, a correction finds that it has already taken the other's place.
    corrected = [one for one in corrected if not (one.replaced_at and one.id == whole.supersedes)]
    for one in corrected:
        check_current(one)
    made.pinned = any(one.pinned for one in (whole, *corrected)) if pinned is None else pinned
    made.at = made.at if dated else whole.at
    made.valid_from = made.at if dated and made.at != whole.at else call.now
    rivals = _distinct([*corrected, *_keyed(call, counters, made)])
    _check_may_replace(call, grant, rivals)
    return revise(call, counters, whole, made, rivals)


def _record_sources(
    call: Call, ref: Ref, sources: list[Ref], *, is_new: bool, is_revised: bool
) -> bool:
    """Gives whether that changed what the memory rests on."""
    bases = [] if is_new else list(derivations.bases(call.tx, [ref]).get(ref, {}).values())
    if is_new or is_revised:
        # Its history holds the old words too, so it needs the old sources as well as the new.
        if sources and bases:
            derivations.stand_alone(call.tx, [ref])
        for basis in (bases or [[]]) if sources else ():
            derivations.add_basis(call.tx, ref, [*basis, *sources])
        return bool(sources)
    # Said again from other sources, a memory rests on either; said with none, it stands alone.
    if bases and sources:
        derivations.add_basis(call.tx, ref, sources)
    elif bases:
        derivations.stand_alone(call.tx, [ref])
    return bool(bases)
