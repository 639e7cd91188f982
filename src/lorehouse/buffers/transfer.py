"""Export and restore buffers: their resources, messages and summaries."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from lorehouse import times
from lorehouse.buffers import forgetting, retention, summaries, windows
from lorehouse.buffers.admission import local_namespace, parse
from lorehouse.buffers.messages import decode, encode, hide, hide_within, tokens_of
from lorehouse.buffers.resources import as_stored
from lorehouse.buffers.summaries import Quote
from lorehouse.core.access import Grant
from lorehouse.core.call import Call
from lorehouse.core.export_parts import Numbered, Part
from lorehouse.errors import InvalidInputError, UnavailableError
from lorehouse.memories.cleaning import clean_label, clean_metadata
from lorehouse.records.buffers import BufferMessage
from lorehouse.records.exports import (
    BufferKeyRecord,
    BufferMessageRecord,
    BufferRecord,
    QuoteRecord,
)
from lorehouse.records.resources import BufferResource
from lorehouse.store import buffer_archive, buffer_definitions, buffers, memories, tombstones
from lorehouse.store.buffers import Window
from lorehouse.store.namespaces import Counters
from lorehouse.text.redaction import redact

_DIGITS = 14
_KEYS_READ = 200


def _export_resources(call: Call, counters: Counters, after: int | None) -> Numbered:
    if after is None and _is_local(counters):
        defined = map(json.loads, buffer_definitions.definitions(call.reader, counters.lead_id))
        for definition in sorted(defined, key=lambda one: str(one["id"])):
            yield 0, {"type": "buffer", "definition": definition}


def _export_messages(call: Call, counters: Counters, after: int | None) -> Numbered:
    settings = call.core.settings.buffers
    for number, window in _windows(call, counters, after):
        for body in buffers.bodies(call.reader, settings, window):
            message = {name: value for name, value in json.loads(body).items() if name != "tokens"}
            yield number, {"type": "buffer_message"} | _named(window) | message


def _export_keys(call: Call, counters: Counters, after: int | None) -> Numbered:
    for number, window in _windows(call, counters, after):
        if window.flushed_at is not None:
            quotes = summaries.load(call.reader, window, call.now)
            flushed = {
                "flushed_at": times.from_micros(window.flushed_at),
                "summary": [_quoted(call, quote) for quote in quotes],
                "discarded": window.discarded,
            }
            yield number, {"type": "buffer_key"} | _named(window) | flushed


def _is_local(counters: Counters) -> bool:
    return counters.name == f"workspace:{counters.lead_id}"


def _windows(call: Call, counters: Counters, after: int | None) -> Iterator[tuple[int, Window]]:
    """Numbered by the start of their generations."""
    last = "" if after is None else f"{after:0{_DIGITS}x}".ljust(32, "f")
    while _is_local(counters) and (
        some := buffers.of_workspace(call.reader, counters.lead_id, after=last, limit=_KEYS_READ)
    ):
        for window in some:
            last = window.generation
            if window.has_expired(call.now):
                window.empty()
            if counters.retention is not None:
                until = call.now - counters.retention
                retention.drop(call.reader, call.core.settings.buffers, window, until)
            yield int(last[:_DIGITS], 16), window


def _named(window: Window) -> dict[str, Any]:
    expires_at = times.optional_time(window.expires_at)
    return {"resource": window.resource, "key": window.key, "expires_at": expires_at}


def _quoted(call: Call, quote: Quote) -> dict[str, Any]:
    sources = memories.fetch(call.reader, [quote.row] if quote.row else [])
    record = {"role": quote.role, "text": quote.text, "memory": sources[0].id if sources else None}
    return {**record, "metadata": quote.metadata} if quote.metadata else record


def _restore_resources(call: Call, grant: Grant, lines: Sequence[BufferRecord], _: bool) -> None:
    """A resource that this store defines stays as it is."""
    for line in lines:
        if buffer_definitions.definition(call.tx, grant.lead_id, line.definition.id) is None:
            buffer_definitions.define(
                call.tx, grant.lead_id, line.definition.id, as_stored(line.definition)
            )


def _restore_messages(
    call: Call, grant: Grant, lines: Sequence[BufferMessageRecord], _: bool
) -> None:
    by_key: dict[tuple[str, str], list[BufferMessageRecord]] = defaultdict(list)
    for line in lines:
        if _is_alive(call, line):
            by_key[line.resource, line.key].append(line)
    with call.acting_as(grant.lead_id):
        # All first, as buffers' rows are locked before namespaces.
        found = [(_lock(call, some[0]), some) for _, some in sorted(by_key.items())]
        grown = [_add(call, window, some) for window, some in found]
        if any(grown):
            windows.check_quota(call)
            windows.schedule_sweep(call, call.now)


def _add(call: Call, window: Window, lines: Sequence[BufferMessageRecord]) -> bool:
    resource, held = _resource(call, window), _messages_in(call, window)
    known, policy = {message.id for message in held}, resource.privacy_policy
    new = {
        line.id: _message(resource, line)
        for line in lines
        if line.id not in known and line.role not in policy.non_persistable_message_types
    }
    if not (coming := _unflushed(call, window, list(new.values()))):
        return False
    ends = times.optional_micros(lines[0].expires_at)
    if not window.message_count:
        window.expires_at = ends
    elif window.expires_at is not None and ends is not None:
        window.expires_at = max(window.expires_at, ends)
    _refill(call, window, held, sorted([*held, *coming], key=lambda message: message.at))
    return True


def _restore_keys(call: Call, grant: Grant, lines: Sequence[BufferKeyRecord], _: bool) -> None:
    """After the memories, into which a summary points. A summary that is here stays."""
    with call.acting_as(grant.lead_id):
        sessions = [
            clean_label(buffer_archive.session_of(line.resource, line.key)) for line in lines
        ]
        archived: dict[str, set[str]] = defaultdict(set)
        for one in memories.having(call.tx, local_namespace(call), "session", sessions):
            if (
                one.kind == "turn"
                and one.source == buffer_archive.SOURCE
                and one.session
                and one.turn_id
            ):
                archived[one.session].add(one.turn_id)
        for line, session in zip(lines, sessions, strict=True):
            window = _lock(call, line)
            held, quotes = _messages_in(call, window), _summary(call, window, line)
            if not (held or quotes or archived[session]):
                continue
            if quotes and not window.quotes:
                summaries.keep(call.tx, window, quotes, {})
                if not held and line.expires_at is not None:
                    window.expires_at = times.to_micros(line.expires_at)
                    windows.schedule_sweep(call, window.expires_at)
            window.archived = max(window.archived, len(archived[session]))
            window.discarded = max(window.discarded, line.discarded)
            window.flushed_at = max(window.flushed_at or 0, times.to_micros(line.flushed_at))
            # An earlier export may have brought, unflushed, what this one has in long-term memory.
            _refill(call, window, held, [one for one in held if one.id not in archived[session]])


def _summary(call: Call, window: Window, line: BufferKeyRecord) -> list[Quote]:
    policy, namespace_id = _resource(call, window).privacy_policy, local_namespace(call)

    def restored(quote: QuoteRecord) -> Quote | None:
        metadata = hide_within(policy, clean_metadata(quote.metadata))
        copy = Quote(quote.role, hide(policy, redact(quote.text)), metadata=metadata)
        if quote.memory is None:
            was_forgotten = tombstones.find(
                call.tx, namespace_id, [forgetting.quote_fingerprint(window, copy.text)]
            )
            return None if was_forgotten else copy
        sources = memories.having(call.tx, namespace_id, "id", [quote.memory], current=True)
        for whole in memories.fetch(call.tx, [one.row for one in sources]):
            if (start := whole.body.decode().find(copy.text)) >= 0:
                return replace(copy, start=start, row=whole.row)
        return None

    return list(filter(None, map(restored, line.summary))) if _is_alive(call, line) else []


def _is_alive(call: Call, line: BufferMessageRecord | BufferKeyRecord) -> bool:
    return line.expires_at is None or times.to_micros(line.expires_at) > call.now


def _lock(call: Call, line: BufferMessageRecord | BufferKeyRecord) -> Window:
    """Lock the key's window. A new one is kept in SQL, so that it commits with the restore."""
    workspace_id, resource, key = call.caller.id, line.resource, line.key
    window = buffers.find(call.tx, workspace_id, resource, key, lock=True)
    if window is None:
        return Window(
            workspace_id=workspace_id, resource=resource, key=key, on_redis=False, updated_at=0
        )
    return window


def _resource(call: Call, window: Window) -> BufferResource:
    definition = buffer_definitions.definition(call.tx, window.workspace_id, window.resource)
    if definition is None:
        raise InvalidInputError(
            f"the buffer resource {window.resource!r} is in neither this store nor the export"
        )
    return parse(definition)


def _messages_in(call: Call, window: Window) -> list[BufferMessage]:
    if window.has_expired(call.now):
        buffers.erase_quotes(call.tx, window)
        window.empty()
        buffers.trim(call.tx, window, local_namespace(call))
        buffers.save(call.tx, window)
    settings = call.core.settings.buffers
    return list(map(decode, buffers.bodies(call.tx, settings, window)))


def _message(resource: BufferResource, line: BufferMessageRecord) -> BufferMessage:
    content = hide(resource.privacy_policy, redact(line.content))
    return BufferMessage(
        id=clean_label(line.id),
        role=line.role,
        content=content,
        at=line.at,
        tokens=tokens_of(line.role, content),
        metadata=hide_within(resource.privacy_policy, clean_metadata(line.metadata)),
    )


def _unflushed(call: Call, window: Window, messages: list[BufferMessage]) -> list[BufferMessage]:
    """Those that this store has neither moved to long-term memory nor forgotten."""
    marks = [forgetting.message_fingerprint(call, window, message) for message in messages]
    archived = memories.having(call.tx, local_namespace(call), "fingerprint", marks)
    tombstoned = tombstones.find(call.tx, local_namespace(call), marks)
    left = {*tombstoned, *(one.fingerprint for one in archived)}
    return [message for message, mark in zip(messages, marks, strict=True) if mark not in left]


def _refill(
    call: Call, window: Window, held: list[BufferMessage], wanted: list[BufferMessage]
) -> None:
    """Make the window hold `wanted` in place of `held`, and save it."""
    tx, namespace_id = call.tx, local_namespace(call)
    if is_rewritten := wanted[: len(held)] != held:
        window.first, window.size = window.next, 0
    bodies = list(map(encode, wanted if is_rewritten else wanted[len(held) :]))
    is_new = not window.updated_at
    buffers.extend(tx, call.core.settings.buffers, window, bodies, window.life_left(call.now))
    window.tokens = sum(message.tokens for message in wanted)
    written = (times.to_micros(message.at) for message in wanted)
    window.updated_at = max(window.updated_at, window.flushed_at or 1, *written)
    if not is_new:
        buffers.save(tx, window)
    elif not buffers.create(tx, window):
        raise UnavailableError("a buffer's key was first written during the restore; try again")
    if is_rewritten:
        buffers.trim(tx, window, namespace_id)
        call.enqueue("erase", namespace_id, namespace_id)


RESOURCES = Part(
    record=BufferRecord, export=_export_resources, restore=_restore_resources, before_memories=True
)
# Before the memories, or a flush in the middle of an export would hide a message from both.
MESSAGES = Part(
    record=BufferMessageRecord,
    export=_export_messages,
    restore=_restore_messages,
    before_memories=True,
)
KEYS = Part(record=BufferKeyRecord, export=_export_keys, restore=_restore_keys)
