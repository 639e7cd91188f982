"""`View`: the memories that a profile or an answer may use, for one observer and some sessions."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import TypeVar

from lorehouse.core.call import Call
from lorehouse.memories.cleaning import clean_label, clean_labels
from lorehouse.memories.filtering import Selection, audience_of, selection_for
from lorehouse.records import Asker, Filters, Memory
from lorehouse.store import namespaces
from lorehouse.store.profiles import Evidence

AnyMemory = TypeVar("AnyMemory", bound=Memory)


class View:
    def __init__(
        self,
        call: Call,
        scope: list[str] | str | None,
        observer: str | Asker | None,
        session: str | None,
        about: str | None = None,
        sessions: Sequence[str] | None = None,
    ) -> None:
        self.call = call
        self.scope = scope
        self._audience = audience_of(observer, about)
        self.observer = self._audience.peer if self._audience else None
        self.session = clean_label(session)
        self.sessions = None if sessions is None else clean_labels(sessions)
        """If given, nothing else is known: not even a fact that belongs to no session."""
        selection = self.selection({})
        spanned = namespaces.read(call.reader, selection.namespace_ids)
        self.evidence = [
            Evidence(one, selection, self.session) for one in spanned if one.stored_rows
        ]
        """One for each namespace that holds anything."""

    def selection(self, filters: Filters, now: datetime | None = None) -> Selection:
        """What a search may find of what the observer could know."""
        chosen = selection_for(self.call, filters | {"scope": self.scope}, now=now)
        return replace(chosen, audience=self._audience, known_sessions=self.sessions)

    def admitted(self, found: Sequence[AnyMemory], *, observable: bool = False) -> list[AnyMemory]:
        """Those of a search's hits that are in this view."""
        if not found or not (self.session or observable):
            return list(found)
        allowed: set[tuple[str, str]] = set()
        for evidence in self.evidence:
            name = evidence.counters.name
            ids = [one.id for one in found if one.namespace == name]
            known = evidence.among(self.call.reader, ids, observable=observable)
            allowed.update((name, id) for id in known)
        return [one for one in found if (one.namespace, one.id) in allowed]
