"""`add_turns` and `add_notes`. Sending a batch again adds nothing and revives nothing."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, cast

from lorehouse import times
from lorehouse.core.access import WRITE, Grant
from lorehouse.core.call import Call
from lorehouse.core.operation import operation
from lorehouse.errors import QuotaError
from lorehouse.memories import fingerprints, storing
from lorehouse.memories.capacity import check_room
from lorehouse.memories.cleaning import draft
from lorehouse.memories.editing import amend, content_hash
from lorehouse.memories.turn_repeats import align
from lorehouse.recall.analysis import analyse
from lorehouse.records import Added, Note, Turn
from lorehouse.records.fields import Batch, Label, check_batch_size
from lorehouse.records.metadata_filter import includes
from lorehouse.store import extraction, memories, namespaces, tombstones
from lorehouse.store.database import Connection
from lorehouse.store.memories import Draft, MemoryRow
from lorehouse.store.namespaces import Counters
from lorehouse.text.redaction import redact

NOTES = "notes"
Match = Callable[[Connection, int, Sequence[Draft]], list[str | None]]

# Callers may pass mappings; validation has made records of them by the time of use.
if TYPE_CHECKING:
    Turns = Iterable[Turn | Mapping[str, Any]]
    Notes = Iterable[Note | Mapping[str, Any]]
else:
    Turns = Batch[Turn]
    Notes = Batch[Note]


@operation(WRITE)
def add_turns(
    call: Call,
    turns: Turns,
    *,
    scope: Label | None = None,
    session: Label | None = None,
    source: Label | None = None,
    dry_run: bool = False,
) -> Added:
    """Store messages of conversations, all or none. `session` is for those that name none.

    A turn with an id is stored once. Those without are compared with what their session holds:
    a history that is sent again adds only its new turns, and a second "yes" is kept.
    """
    grant = call.destination(scope)
    drafts, edited = [], set[str]()
    for turn in _within_limit(cast(list[Turn], turns)):
        made = _draft(call, turn, "turn", source, session, speaker=turn.speaker, turn_id=turn.id)
        made.occurrence = turn.occurrence if turn.id is None else None
        drafts.append(made)
        edited |= {made.id} if turn.edited and turn.id else set()
    match = partial(align, may_be_retry=not call.marks_retries)
    return _add_once(call, grant, drafts, match, edited, dry_run=dry_run)


@operation(WRITE)
def add_notes(
    call: Call,
    notes: Notes,
    *,
    scope: Label | None = None,
    source: Label | None = NOTES,
    dry_run: bool = False,
) -> Added:
    """Store facts from a document, all or none. A note's `session` is its document.

    Unlike `remember`, this never brings back what was forgotten or corrected since.
    """
    grant = call.destination(scope)
    drafts = note_drafts(call, notes, source or NOTES)
    return _add_once(call, grant, drafts, _match_notes, dry_run=dry_run)


def note_drafts(
    call: Call, notes: Notes, source: str, session: str | None = None, subject: str | None = None
) -> list[Draft]:
    """With a `session`, they are all in that one. `subject` is for those that name none."""
    drafts = []
    for note in _within_limit(cast(list[Note], notes)):
        own = note.model_copy(
            update={"session": session or note.session, "subject": note.subject or subject}
        )
        drafts.append(made := _draft(call, own, note.kind, source))
        if note.title:  # Added after the fingerprint, so a new title brings back nothing forgotten.
            made.content = redact(f"# {redact(note.title)}\n{made.content}")
    return drafts


def _within_limit(items: Sequence[Any]) -> Sequence[Any]:
    check_batch_size(item.text for item in items)
    return items


def _draft(
    call: Call,
    item: Turn | Note,
    kind: str,
    source: str | None,
    session: str | None = None,
    **labels: Any,
) -> Draft:
    made = draft(
        call,
        item.text,
        kind=kind,
        at=item.at,
        tags=item.tags,
        metadata=item.metadata,
        expires_at=item.expires_at,
        session=item.session or session,
        subject=item.subject,
        source=source,
        analysed=False,
        **labels,
    )
    made.given_text = item.released_text or made.given_text
    return made


def _match_notes(tx: Connection, namespace_id: int, notes: Sequence[Draft]) -> list[str | None]:
    """For each note: the id that it has or will have, or None if it was forgotten."""
    earlier = list(zip(notes, earlier_writes(tx, namespace_id, notes), strict=True))
    compared = {one.row for note, (rows, _) in earlier if _counts_metadata(note) for one in rows}
    held = {one.row: memories.metadata_of(one) for one in memories.fetch(tx, sorted(compared))}
    new: dict[bytes, list[Draft]] = defaultdict(list)
    ids: list[str | None] = []
    for note, (rows, is_forgotten) in earlier:
        own = [
            (one.id, held.get(one.row) if one.fingerprint == note.fingerprint else None)
            for one in rows
        ]
        own += [(one.id, one.metadata) for one in new[note.fingerprint]]
        if _counts_metadata(note):
            own = [(id, old) for id, old in own if old is None or includes(old, note.metadata)]
        if not own and not is_forgotten:
            new[note.fingerprint].append(note)
        ids.append(own[-1][0] if own else None if is_forgotten else note.id)
    return ids


def earlier_writes(
    tx: Connection, namespace_id: int, notes: Sequence[Draft]
) -> list[tuple[list[MemoryRow], bool]]:
    """For each note: the revisions that the same write made, and whether one was forgotten."""
    marks = [fingerprints.every(note) for note in notes]
    values = [one for its in marks for one in its]
    alike: dict[bytes, list[MemoryRow]] = defaultdict(list)
    for stored in memories.having(tx, namespace_id, "fingerprint", values):
        alike[stored.fingerprint].append(stored)
    tombstoned = tombstones.find(tx, namespace_id, values)
    found = []
    for note, (present, released, unsourced) in zip(notes, marks, strict=True):
        same = [one for one in alike[present] if fingerprints.same_source(one, note)]
        same += [one for one in alike[released] if _was_released_as(one, note)]
        own = [one for one in same if one.author == note.author]
        found.append((own, not tombstoned.keys().isdisjoint([present, released, unsourced])))
    return found


def _counts_metadata(note: Draft) -> bool:
    """Whether different metadata makes it a different note. In a file, it does not."""
    return bool(note.metadata) and not (note.session and fingerprints.is_file(note.source))


def _was_released_as(stored: MemoryRow, note: Draft) -> bool:
    """Format 0001 named a file's session otherwise, and gave other notes no source."""
    if (stored.source or NOTES) == note.source:
        return stored.session == note.session or fingerprints.is_file(note.source)
    return stored.session == note.session and fingerprints.same_source(stored, note)


def _add_once(
    call: Call,
    grant: Grant,
    drafts: list[Draft],
    match: Match,
    edited: Container[str] = (),
    *,
    dry_run: bool,
) -> Added:
    if not drafts:
        return Added()
    if dry_run:
        given = match(call.reader, grant.id, drafts)
        new = [made for made, id in zip(drafts, given, strict=True) if id == made.id]
        edits = _edits(call.reader, grant.id, new, edited)
        return answer(given, new, updated=len(edits), dry_run=True)
    # Analysis is most of the work. It is done before the lock, unless the batch may be refused.
    with suppress(QuotaError):
        _analyse_if_room(call, namespaces.read(call.reader, [grant.id])[0], drafts)
    counters = namespaces.lock_one(call.tx, grant.id)
    given = match(call.tx, grant.id, drafts)
    new = [made for made, id in zip(drafts, given, strict=True) if id == made.id]
    _analyse_if_room(call, counters, [made for made in new if not made.analysis])
    _keep_metadata(call, counters, drafts, given)
    edits = _edits(call.tx, grant.id, new, edited)
    for old, made in edits:
        made.valid_from, made.pinned = call.now, old.pinned
        storing.replace(call, counters, [old], made)
    storing.store(call, counters, new)
    _extract_when_idle(call, grant, new)
    note_writes(call, grant, new)
    return answer(given, new, updated=len(edits), dry_run=False)


def _edits(
    connection: Connection, namespace_id: int, new: list[Draft], edited: Container[str]
) -> list[tuple[MemoryRow, Draft]]:
    """Each stored turn that a new one is an edit of, with that one."""
    sessions: dict[str | None, dict[object, Draft]] = defaultdict(dict)
    for made in (one for one in new if one.id in edited and not has_expired(one)):
        sessions[made.session][made.turn_id, made.speaker, made.at, made.author] = made
    return [
        (old, own.pop(key))
        for session, own in sessions.items()
        for old in memories.turns_at(
            connection, namespace_id, session, [one.at for one in own.values()]
        )
        if (key := (old.turn_id, old.speaker, old.at, old.author)) in own
    ]


def _keep_metadata(
    call: Call, counters: Counters, drafts: list[Draft], ids: list[str | None]
) -> None:
    """Give each turn the metadata of its repeats, unless it was edited since or is a file's."""
    unstored = {made.id: made for made in drafts}
    added: dict[str, dict[str, Any]] = defaultdict(dict)
    for made, id in zip(drafts, ids, strict=True):
        is_repeat = made.kind == "turn" and id != made.id and not fingerprints.is_file(made.source)
        if id and is_repeat and made.metadata:
            (unstored[id].metadata if id in unstored else added[id]).update(made.metadata)
    revisions = memories.having(call.tx, counters.id, "id", list(added))
    edited = {one.id for one in revisions if one.replaced_at is not None}
    for whole in memories.fetch(call.tx, [one.row for one in revisions if one.id not in edited]):
        metadata = memories.metadata_of(whole) | added[whole.id]
        amend(call, counters, whole, tags=memories.split_tags(whole.tags), metadata=metadata)


def note_writes(call: Call, grant: Grant, new: list[Draft]) -> None:
    call.details |= {"count": len(new), "content_length": sum(len(one.content) for one in new)}
    if grant.scope == "GLOBAL":
        call.details["content_sha256"] = [content_hash(made.content) for made in new]


def has_expired(made: Draft) -> bool:
    return made.expires_at is not None and made.expires_at <= made.created_at


def answer(ids: list[str | None], new: list[Draft], *, updated: int, dry_run: bool) -> Added:
    expired = {one.id for one in new if has_expired(one)}
    ids = [None if id in expired else id for id in ids]
    new = [made for made in new if made.id not in expired]
    forgotten, unstored = ids.count(None), {made.id for made in new if dry_run}
    repeated = len(ids) - len(new) - forgotten
    ids = ["" if id in unstored else id for id in ids]
    return Added(
        added=len(new) - updated, updated=updated, repeated=repeated, forgotten=forgotten, ids=ids
    )


def _analyse_if_room(call: Call, counters: Counters, drafts: list[Draft]) -> None:
    if not drafts:
        return
    rows = counters.stored_rows + len(drafts)
    size = counters.stored_bytes + sum(len(made.content) for made in drafts)
    check_room(call.reader, replace(counters, stored_rows=rows, stored_bytes=size))
    for made in drafts:
        made.analysis = analyse(made.content, made.at)


def _extract_when_idle(call: Call, grant: Grant, new: list[Draft]) -> None:
    llm = call.core.settings.llm
    if llm.extract:
        idle_at = call.now + llm.idle_seconds * times.SECOND
        for session in dict.fromkeys(made.session for made in new if made.kind == "turn"):
            extraction.schedule(call.tx, grant.id, session, idle_at)
