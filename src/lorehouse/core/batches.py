"""Store turns and notes by the batch. Sending a batch again adds nothing and revives nothing."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any, cast

from pydantic import BeforeValidator

from lorehouse import times
from lorehouse.core import storing
from lorehouse.core.access import WRITE, Grant
from lorehouse.core.call import Call
from lorehouse.core.cleaning import draft, fingerprint
from lorehouse.core.editing import content_hash
from lorehouse.core.operation import operation
from lorehouse.records import Added, Note, Turn
from lorehouse.records.fields import Label, batch, check_batch_size
from lorehouse.store import extraction, memories, namespaces, tombstones
from lorehouse.store.memories import Draft

# Callers may pass mappings; validation has made records of them by the time of use.
if TYPE_CHECKING:
    Turns = Iterable[Turn | Mapping[str, Any]]
    Notes = Iterable[Note | Mapping[str, Any]]
else:
    Turns = Annotated[list[Turn], BeforeValidator(batch)]
    Notes = Annotated[list[Note], BeforeValidator(batch)]


@operation(WRITE)
def add_turns(
    call: Call,
    turns: Turns,
    *,
    scope: Label | None = None,
    session: Label | None = None,
    source: Label | None = None,
) -> Added:
    """Store messages of conversations, all or none. `session` is for those that name none.

    A turn that comes again with the same id, speaker, time and text is the same turn, in any
    session. Without an id or a time, it matches within its session only.
    """
    grant = call.destination(scope)
    seen: Counter[bytes] = Counter()
    drafts = []
    for turn in _within_limit(cast(list[Turn], turns)):
        made = _draft(call, turn, "turn", source, session, speaker=turn.speaker, turn_id=turn.id)
        if turn.id is None:
            # Nothing else tells a conversation's second "ok" from its first.
            occurrence = max(seen[made.fingerprint], turn.occurrence)
            seen[made.fingerprint] = occurrence + 1
            made.fingerprint = fingerprint(made, dated=turn.at is not None, occurrence=occurrence)
        drafts.append(made)
    return _add_once(call, grant, drafts)


@operation(WRITE)
def add_notes(
    call: Call, notes: Notes, *, scope: Label | None = None, source: Label | None = None
) -> Added:
    """Store facts from a document, all or none.

    Unlike `remember`, this never brings back what was forgotten or corrected since.
    """
    grant = call.destination(scope)
    checked = _within_limit(cast(list[Note], notes))
    return _add_once(call, grant, [_draft(call, note, note.kind, source) for note in checked])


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
    return draft(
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
        **labels,
    )


def _add_once(call: Call, grant: Grant, drafts: list[Draft]) -> Added:
    if not drafts:
        return Added()
    counters = namespaces.lock_one(call.tx, grant.id)
    fingerprints = [made.fingerprint for made in drafts]
    ids = {
        stored.fingerprint: stored.id
        for stored in memories.having(call.tx, grant.id, "fingerprint", fingerprints)
        if stored.kind == "turn" or stored.author == call.caller.id
    }
    buried = tombstones.buried(call.tx, grant.id, fingerprints)
    new = []
    for made in drafts:
        if made.fingerprint not in ids and made.fingerprint not in buried:
            ids[made.fingerprint] = made.id
            new.append(made)
    storing.store(call, counters, new)
    _extract_when_idle(call, grant, new)
    given = [ids.get(one) for one in fingerprints]
    forgotten = given.count(None)
    call.details |= {"count": len(new), "content_length": sum(len(one.content) for one in new)}
    if grant.scope == "GLOBAL":
        call.details["content_sha256"] = [content_hash(made.content) for made in new]
    repeated = len(drafts) - len(new) - forgotten
    return Added(added=len(new), repeated=repeated, forgotten=forgotten, ids=given)


def _extract_when_idle(call: Call, grant: Grant, new: list[Draft]) -> None:
    llm = call.core.settings.llm
    if llm.extract:
        idle_at = call.now + llm.idle_seconds * times.SECOND
        for session in dict.fromkeys(made.session for made in new if made.kind == "turn"):
            extraction.schedule(call.tx, grant.id, session, idle_at)
