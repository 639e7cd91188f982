"""A forget's part in buffers: erase matching messages from windows, and leave tombstones.

A message is matched as the turn that a flush would make of it, so it does not matter when that is.
"""

import hashlib
import json
import logging
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from lorehouse import times
from lorehouse.buffers import windows
from lorehouse.buffers.messages import decode
from lorehouse.core.call import Call
from lorehouse.core.text_holders import Matches
from lorehouse.errors import UnavailableError
from lorehouse.memories.cleaning import clean_label, draft
from lorehouse.memories.filtering import Selection
from lorehouse.memories.forget_request import ForgetRequest, private_namespaces
from lorehouse.records.buffers import BufferMessage
from lorehouse.store import buffer_archive, buffers, namespaces, texts, tombstones
from lorehouse.store.buffers import Window

logger = logging.getLogger(__name__)

_BACKUP = re.compile("^(?:backup:[0-9a-f]{12}:)+")


@dataclass(frozen=True)
class _Cut:
    """What is to be erased from one window."""

    window: Window
    count: int
    kept: list[bytes] | None = None
    """The messages that stay. None: the whole key goes."""
    copies: tuple[int, ...] = ()
    """The texts that go from a summary whose resource archives nothing."""


def find(call: Call, request: ForgetRequest, selection: Selection) -> Matches:
    """Find what matches, and lock it: a flush in between would hide a message from the forget."""
    owners = private_namespaces(call, request, selection)
    cuts = [
        cut
        for workspace_id in owners.keys() & selection.labels.get("author", owners)
        for window in _windows(call, request, workspace_id)
        if (cut := _cut(call, request, window))
    ]
    if cuts and not request.dry_run:
        locked = buffers.lock_generations(call.tx, {cut.window.generation for cut in cuts})
        cuts = [cut for window in locked if (cut := _cut(call, request, window))]

    def erase() -> None:
        for cut in cuts:
            _apply(call, cut, owners[cut.window.workspace_id])
        firsts = {
            cut.window.generation: None if cut.kept is None else cut.window.first
            for cut in cuts
            if cut.window.on_redis
        }
        windows.trim_after_commit(call, firsts)

    return Matches(
        erase,
        messages=sum(cut.count for cut in cuts if not cut.window.has_expired(call.now)),
        records=sum(cut.kept is None for cut in cuts),
    )


def _windows(call: Call, request: ForgetRequest, workspace_id: str) -> Iterator[Window]:
    labels = request.labels
    if request.tags or request.pinned or "subject" in labels:
        return
    if "turn" not in labels.get("kind", ["turn"]):
        return
    for window in buffers.of_workspace(call.reader, workspace_id):
        if _session_asked_for(request, window) is not None:
            yield window


def _session_asked_for(request: ForgetRequest, window: Window) -> str | None:
    """A backup goes by the session of the key that it copies, too."""
    keys = window.key, _BACKUP.sub("", window.key)
    sessions = (buffer_archive.session_of(window.resource, key) for key in keys)
    asked = request.labels.get("session")
    return next((one for one in sessions if asked is None or clean_label(one) in asked), None)


def _cut(call: Call, request: ForgetRequest, window: Window) -> _Cut | None:
    session = _session_asked_for(request, window) or ""
    if request.peer is not None:  # A key is one person's conversation, and so is its backup.
        key = _BACKUP.sub("", window.key)
        session = buffer_archive.session_of(window.resource, key)
        speaker = clean_label(buffer_archive.speaker_of("user", session))
        if request.given_peer in (key, window.key) or request.peer == speaker:
            return _Cut(window, window.held)
        if not request.peer.endswith(buffer_archive.speaker_of("", session)):
            return None
    bounds = (
        request.peer,
        request.since,
        request.until,
        request.metadata,
        request.labels.get("speaker"),
    )
    if all(bound is None for bound in bounds) and request.holds("", session):
        return _Cut(window, window.held)

    def matches(role: str, text: str, **more: Any) -> bool:
        turn = {"session": session, "text": text, **more}
        speakers = (role, buffer_archive.speaker_of(role, session))
        return any(request.takes(turn | {"speaker": speaker}) for speaker in speakers)

    settings = call.core.settings.buffers
    bodies = buffers.bodies(call.reader, settings, window)
    kept = [
        body
        for body, one in zip(bodies, map(json.loads, bodies), strict=True)
        if not matches(one["role"], one["content"], at=one["at"], metadata=one["metadata"])
    ]
    entries = {one.get("text_id"): one for one in window.quotes}
    copies = tuple(
        id
        for id, (text, metadata) in buffers.quote_copies(call.reader, window).items()
        if matches(
            entries[id]["role"],
            text,
            at=times.optional_time(entries[id].get("at")),
            metadata=metadata,
        )
    )
    if len(kept) == len(bodies) and not copies:
        return None
    return _Cut(window, len(bodies) - len(kept) + bool(copies), kept, copies)


def _apply(call: Call, cut: _Cut, namespace_id: int) -> None:
    window = cut.window
    if cut.kept is None:
        add_tombstones(call, window, namespace_id)
        buffers.remove(call.tx, [window], namespace_id)
        return
    add_tombstones(call, window, namespace_id, cut.kept, cut.copies)
    texts.erase(call.tx, cut.copies)
    window.quotes = [one for one in window.quotes if one.get("text_id") not in cut.copies]
    window.summary_tokens *= bool(window.quotes)
    window.tokens = sum(json.loads(body)["tokens"] for body in cut.kept)
    buffers.replace_messages(call.tx, call.core.settings.buffers, window, cut.kept, call.now)
    buffers.save(call.tx, window)
    buffers.trim(call.tx, window, namespace_id)


def message_fingerprint(call: Call, window: Window, message: BufferMessage) -> bytes:
    """The fingerprint of the turn that a flush makes of it, so one tombstone does for both."""
    session = buffer_archive.session_of(window.resource, window.key)
    return draft(
        call,
        message.content,
        kind="turn",
        at=message.at,
        turn_id=message.id,
        speaker=buffer_archive.speaker_of(message.role, session),
        session=session,
        source=buffer_archive.SOURCE,
    ).fingerprint


def quote_fingerprint(window: Window, text: str) -> bytes:
    named = f"quote\n{window.resource}\n{window.key}\n{text}"
    return hashlib.blake2b(named.encode(), digest_size=16).digest()


def add_tombstones(
    call: Call,
    window: Window,
    namespace_id: int,
    kept: Collection[bytes] = (),
    copies: Iterable[int] | None = None,
) -> None:
    """Tombstone the messages that are not `kept`, and the summary's `copies` (default: all)."""
    quoted = buffers.quote_copies(call.tx, window)
    going = quoted if copies is None else copies
    gone = [quote_fingerprint(window, quoted[id].text) for id in going]
    settings, staying = call.core.settings.buffers, set(kept)
    if settings.redis_url is not None or not window.on_redis:
        try:
            bodies = buffers.bodies(call.tx, settings, window)
        except UnavailableError as error:  # A forget must not wait for Redis.
            logger.warning("an earlier export can restore a key that was erased: %s", error)
        else:
            gone += [
                message_fingerprint(call, window, decode(one))
                for one in bodies
                if one not in staying
            ]
    if gone:
        tombstones.add_fingerprints(call.tx, namespaces.lock_one(call.tx, namespace_id), gone)
