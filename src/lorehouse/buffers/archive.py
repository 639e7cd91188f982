"""Store, read and erase a key's flushed messages, which are LOCAL turns in a session per key."""

from collections.abc import Iterable, Sequence

from lorehouse import times
from lorehouse.buffers.admission import local_namespace
from lorehouse.buffers.messages import tokens_of
from lorehouse.core.call import Call
from lorehouse.memories import erasure, storing
from lorehouse.memories.batches import add_turns
from lorehouse.memories.cleaning import clean_label
from lorehouse.records.buffers import BufferMessage
from lorehouse.store import buffer_archive, memories, namespaces
from lorehouse.store.buffer_archive import SOURCE, role_of, session_of, speaker_of
from lorehouse.store.buffers import Window
from lorehouse.store.database import chunks
from lorehouse.store.derivations import Ref
from lorehouse.store.memories import MemoryRow

_BATCH = 250


def add(call: Call, window: Window, messages: Sequence[BufferMessage]) -> dict[str, MemoryRow]:
    """Archive in the call's transaction. Gives each message's memory, by the message's id."""
    ids: list[str | None] = []
    session = session_of(window.resource, window.key)
    for some in chunks(messages, _BATCH):
        turns = [
            {"id": m.id, "at": m.at, "text": m.content, "metadata": m.metadata}
            | {"speaker": speaker_of(m.role, session)}
            for m in some
        ]
        ids += add_turns(call, turns, session=session, source=SOURCE).ids
    window.archived += len(messages)
    stored = memories.having(call.tx, local_namespace(call), "id", [id for id in ids if id])
    if stored:
        _backdate(call, stored)
    return {one.turn_id: one for one in stored if one.turn_id}


def _backdate(call: Call, stored: Sequence[MemoryRow]) -> None:
    buffer_archive.backdate_flushed(call.tx, [one.row for one in stored])
    (counters,) = namespaces.read(call.tx, [local_namespace(call)])
    first = min(one.at for one in stored)
    storing.schedule_sweep(call, counters, memories.expiry(None, first, counters.retention))


def read(call: Call, resource_id: str, key: str) -> list[BufferMessage]:
    current = (one for one in _stored(call, resource_id, [key]) if one.replaced_at is None)
    rows = sorted(one.row for one in current if not _is_summary(one))
    return [
        BufferMessage(
            id=whole.turn_id or whole.id,
            role=role_of(whole.speaker),
            content=whole.body.decode(),
            at=times.from_micros(whole.at),
            tokens=tokens_of(role_of(whole.speaker), whole.body.decode()),
            metadata=memories.metadata_of(whole),
        )
        for whole in sorted(memories.fetch(call.reader, rows), key=lambda one: (one.at, one.row))
        if memories.is_kept(whole, whole.retention, call.now)
    ]


def erase(call: Call, resource_id: str, of_keys: Iterable[str]) -> int:
    """Gives how many messages went."""
    stored = {Ref(one.namespace_id, one.id): one for one in _stored(call, resource_id, of_keys)}
    gone = erasure.erase(call, stored.keys()) if stored else set()
    return sum(ref in gone and not _is_summary(one) for ref, one in stored.items())


def _is_summary(one: MemoryRow) -> bool:
    """Whether it is an LLM's summary. One that a workflow remembered has a subject."""
    return bool(one.kind == "summary" and one.subject is None)


def _stored(call: Call, resource_id: str, of_keys: Iterable[str]) -> list[MemoryRow]:
    sessions = [clean_label(session_of(resource_id, key)) for key in of_keys]
    found = memories.having(call.reader, local_namespace(call), "session", sessions)
    return [one for one in found if one.source == SOURCE]
