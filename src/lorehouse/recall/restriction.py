"""Which memories a search may return."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from lorehouse.recall.columns import Array
from lorehouse.recall.index import NEVER, NOBODY, NamespaceIndex


@dataclass(frozen=True)
class Restriction:
    """An empty field is no filter. A memory needs all `tags`, and `since <= at < until`."""

    now: int
    kinds: Collection[str] = ()
    authors: Collection[str] = ()
    speakers: Collection[str] = ()
    subjects: Collection[str] = ()
    sessions: Collection[str] = ()
    exclude_sessions: Collection[str] = ()
    tags: Collection[str] = ()
    since: int | None = None
    until: int | None = None
    as_of: int | None = None
    pinned: bool | None = None
    exclude_rows: Collection[int] = ()

    def existing(self, index: NamespaceIndex) -> Array:
        """For each memory, whether it is in force. The others have no effect on any hit."""
        memories = index.memories
        if self.as_of is None and self.now < index.whole_until:
            return np.ones(memories.size, bool)
        mask: Array = memories["expires_at"] > self.now
        if self.as_of is None:
            mask &= memories["replaced_at"] == NEVER
        else:
            mask &= (memories["valid_from"] <= self.as_of) & (memories["replaced_at"] > self.as_of)
        return mask

    def allowed(self, index: NamespaceIndex, existing: Array) -> Array:
        """For each memory, whether it may be returned."""
        memories, labels, mask = index.memories, index.labels, existing.copy()
        for field, wanted in (
            ("kind", self.kinds),
            ("author", self.authors),
            ("speaker", self.speakers),
            ("subject", self.subjects),
            ("session", self.sessions),
        ):
            if wanted:
                mask &= labels[field].matches(memories[field], wanted)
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
        if self.exclude_rows:
            positions = index.positions(np.fromiter(self.exclude_rows, np.int64))
            mask[positions[positions != NOBODY]] = False
        return mask
