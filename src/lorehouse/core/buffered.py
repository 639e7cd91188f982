"""What `forget` matches among the messages that are still in buffers' windows.

Each is matched as the turn that a flush would make of it, so it does not matter when that comes.
"""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from sqlalchemy import select

from lorehouse import times
from lorehouse.core.call import Call
from lorehouse.core.cleaning import clean_label
from lorehouse.core.selection import Selection
from lorehouse.errors import UnavailableError
from lorehouse.store import buffers, redis, texts
from lorehouse.store.buffers import Window, column


@dataclass(frozen=True)
class _Cut:
    window: Window
    count: int
    kept: list[bytes] | None = None
    """The messages that stay. None: the whole key goes."""
    copies: tuple[int, ...] = ()
    """The texts that go from a summary whose resource archives nothing."""


class Buffered:
    """Make this before looking for memories: a flush in between would else hide a message."""

    def __init__(
        self,
        call: Call,
        selection: Selection,
        holds: Callable[[str], bool] | None,
        *,
        everywhere: bool,
        lock: bool,
    ) -> None:
        self._call, self._selection, self._holds = call, selection, holds
        self._namespaces = {
            grant.lead_id: grant.id
            for grant in selection.grants
            if grant.name == f"workspace:{grant.lead_id}"
            and (everywhere or call.caller.may_change(grant, [grant.lead_id]))
        }
        self._cuts = [cut for window in self._windows() if (cut := self._cut(window))]
        if lock and self._cuts:
            wanted = {cut.window.generation for cut in self._cuts}
            locked = buffers.lock_generations(call.tx, wanted)
            self._cuts = [cut for window in locked if (cut := self._cut(window))]
        self.count = sum(cut.count for cut in self._cuts if not cut.window.has_expired(call.now))

    def erase(self) -> None:
        """After the memories, because writers lock a namespace before its jobs."""
        call = self._call
        for cut in self._cuts:
            window, namespace_id = cut.window, self._namespaces[cut.window.workspace_id]
            if cut.kept is None:
                buffers.remove(call.tx, [window], namespace_id)
                continue
            texts.erase(call.tx, cut.copies)
            window.quotes = [one for one in window.quotes if one.get("text_id") not in cut.copies]
            window.summary_tokens *= bool(window.quotes)
            window.first, window.size = window.next, 0
            window.tokens = sum(json.loads(body)["tokens"] for body in cut.kept)
            life = window.expires_at and max(1, window.expires_at - call.now)
            buffers.extend(call.tx, call.core.settings.buffers, window, cut.kept, life)
            buffers.save(call.tx, window)
            call.enqueue("erase", namespace_id, namespace_id)
            buffers.trim(call.tx, window, namespace_id)

    def scrub(self) -> bool:
        """After the commit. False if Redis is away: the `buffer_trim` job then does it later."""
        settings = self._call.core.settings.buffers
        cuts = [cut for cut in self._cuts if cut.window.on_redis]
        if cuts and settings.redis_url is None:
            return False
        try:
            for cut in cuts:
                before = None if cut.kept is None else cut.window.first
                redis.connect(settings).trim(cut.window.generation, before)
        except UnavailableError:
            return False
        return True

    def _windows(self) -> Iterator[Window]:
        if self._selection.tags or self._selection.pinned or "subject" in self._selection.labels:
            return
        for workspace_id in self._namespaces:
            if not (self._has("kind", "turn") and self._has("author", workspace_id)):
                continue
            of_workspace = select(*column).where(column.workspace_id == workspace_id)
            for row in self._call.reader.execute(of_workspace).all():
                if self._has("session", clean_label(buffers.session_of(row.resource, row.key))):
                    yield Window(**row._asdict())

    def _cut(self, window: Window) -> _Cut | None:
        call, selection = self._call, self._selection
        bounds = (self._holds, selection.since, selection.until, selection.labels.get("speaker"))
        if all(bound is None for bound in bounds):
            return _Cut(window, window.held)
        settings = call.core.settings.buffers
        bodies = buffers.bodies(call.reader, settings, window, window.first, window.next)
        kept = [body for body in bodies if not self._matches_body(body)]
        roles = {one.get("text_id"): one["role"] for one in window.quotes}
        copies = tuple(
            id
            for id, text in buffers.quote_copies(call.reader, window).items()
            if self._matches(roles[id], text, None)
        )
        if len(kept) == len(bodies) and not copies:
            return None
        return _Cut(window, len(bodies) - len(kept) + bool(copies), kept, copies)

    def _matches_body(self, body: bytes) -> bool:
        message = json.loads(body)
        at = times.to_micros(times.parse_time(message["at"]))
        return self._matches(message["role"], message["content"], at)

    def _matches(self, role: str, text: str, at: int | None) -> bool:
        """A summary's sentence has no time, and might be from any."""
        since, until = self._selection.since, self._selection.until
        return (
            self._has("speaker", role)
            and (at is None or since is None or at >= since)
            and (at is None or until is None or at < until)
            and (self._holds is None or self._holds(text))
        )

    def _has(self, label: str, value: str | None) -> bool:
        return value in self._selection.labels.get(label, [value])
