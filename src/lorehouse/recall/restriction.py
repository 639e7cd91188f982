"""Which memories a search may return."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

import numpy as np

from lorehouse.recall.columns import Array
from lorehouse.recall.index import NEVER, NOBODY, NamespaceIndex
from lorehouse.records.fields import ITEM
from lorehouse.records.memories import Criteria


@dataclass(frozen=True)
class IndexAudience:
    """One peer's part of an index. `store/audience.py` states the rule, and gives `exceptions`."""

    peer: str
    names: Collection[str]
    exceptions: Callable[[int], tuple[Collection[str], Mapping[int, bool]]]
    """Takes a namespace's id."""

    def knows(self, index: NamespaceIndex) -> Array:
        memories, labels = index.memories, index.labels
        speaker, subject, session = (memories[name] for name in ("speaker", "subject", "session"))
        joined, verdicts = self.exceptions(int(memories["row"][0]) >> 32)
        is_turn = labels["kind"].matches(memories["kind"], ["turn"])
        is_own = labels["speaker"].matches(speaker, [self.peer])
        spoken = is_turn & (speaker != 0) & (session != 0) & (memories["expires_at"] != -NEVER)

        def in_sessions_of(turns: Array) -> Array:
            chosen = np.zeros(len(labels["session"]), bool)
            chosen[session[turns]] = True
            return chosen.take(session)

        heard = in_sessions_of(spoken & is_own) | labels["session"].matches(session, joined)
        is_summary = labels["kind"].matches(memories["kind"], ["summary"]) & (session != 0)
        is_nobodys = ~in_sessions_of(spoken) & ~is_summary
        turn = heard | (is_nobodys & (speaker == 0))
        private = turn & is_turn & (subject != 0) & ~labels["subject"].matches(subject, [self.peer])
        if private.any():
            exchange = session.astype(np.int64) << 32 | subject
            turn[private] = np.isin(exchange[private], exchange[spoken & is_own])
        fact = heard | is_nobodys
        for name in ("speaker", "subject"):
            fact &= labels[name].matches(memories[name], [None, *self.names])
        mask: Array = is_own | np.where(is_turn, turn, fact)
        positions = index.positions(np.fromiter(verdicts, np.int64))
        found = positions != NOBODY
        mask[positions[found]] = np.fromiter(verdicts.values(), bool)[found]
        return mask


@dataclass(frozen=True)
class Restriction(Criteria):
    """A filter as an index applies it. `store/filters.py` does the same in the database."""

    now: int
    as_of: int | None = None
    audience: IndexAudience | None = None
    known_sessions: Collection[str] | None = None
    exclude_sessions: Collection[str] = ()
    exclude_rows: Collection[int] = ()
    _known: dict[int, Array] = field(default_factory=dict)

    def existing(self, index: NamespaceIndex) -> Array:
        """For each memory, whether it is in force. The others have no effect on any hit."""
        memories, kinds = index.memories, index.labels["kind"]
        mask: Array = np.ones(memories.size, bool)
        if ITEM in kinds.codes and ITEM not in self.labels.get("kind", ()):
            mask = ~kinds.matches(memories["kind"], [ITEM])
        if self.as_of is None and self.now < index.all_current_until:
            return mask
        mask &= memories["expires_at"] > self.now
        if self.as_of is None:
            mask &= memories["replaced_at"] == NEVER
        else:
            mask &= (memories["valid_from"] <= self.as_of) & (memories["replaced_at"] > self.as_of)
        return mask

    def known(self, index: NamespaceIndex, existing: Array) -> Array:
        """For each memory, whether the reader could know of it."""
        if self.known_sessions is not None:
            sessions = index.memories["session"]
            existing = existing & index.labels["session"].matches(sessions, self.known_sessions)
        if self.audience is None:
            return existing.copy()
        if id(index) not in self._known:
            self._known[id(index)] = self.audience.knows(index)
        mask: Array = existing & self._known[id(index)]
        return mask

    def allowed(self, index: NamespaceIndex, existing: Array) -> Array:
        """For each memory, whether it may be returned."""
        memories, labels, mask = index.memories, index.labels, self.known(index, existing)
        for name, wanted in self.labels.items():
            mask &= labels[name].matches(memories[name], wanted)
        if self.exclude_sessions:
            mask &= ~labels["session"].matches(memories["session"], self.exclude_sessions)
        if self.tags:
            tagged = np.array(list(map(set(self.tags).issubset, labels["tags"].values)))
            mask &= tagged.take(memories["tags"])
        if self.since is not None:
            mask &= memories["at"] >= self.since
        if self.until is not None:
            mask &= memories["at"] < self.until
        if self.pinned is not None:
            mask &= memories["pinned"] == self.pinned
        if self.only_rows is not None:
            mask &= _among(index, self.only_rows)
        if self.exclude_rows:
            mask &= ~_among(index, self.exclude_rows)
        return mask


def _among(index: NamespaceIndex, rows: Collection[int]) -> Array:
    """For each memory, whether it is one of these rows."""
    positions = index.positions(np.fromiter(rows, np.int64))
    mask = np.zeros(index.memories.size, bool)
    mask[positions[positions != NOBODY]] = True
    return mask
