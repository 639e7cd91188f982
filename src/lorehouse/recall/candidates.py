"""The memories that a scan chose, from all namespaces, with all that is known of their match."""

from collections.abc import Sequence

import numpy as np

from lorehouse.recall.analysis import COUNT_BITS, FOLLOWER_BITS
from lorehouse.recall.columns import Array, ranges, starts_of
from lorehouse.recall.index import NOBODY, NamespaceIndex
from lorehouse.recall.query import Query
from lorehouse.recall.restriction import Restriction
from lorehouse.recall.scan import Background, Scan, best_candidates, pool_statistics

_SEEDS = 72
# BM25's saturation and length normalisation.
_K1, _B = 1.0, 0.5
_COPIED = "row", "at", "shape", "chars", "length", "pinned", "thread", "passages", "speaker"


def _saturate(counts: Array, relative_lengths: Array) -> Array:
    """BM25's worth of a term that occurs so often: 1 for once, in a text of average length."""
    worth: Array = counts * (_K1 + 1) / (counts + (_K1 * (1 - _B) + _K1 * _B * relative_lengths))
    return worth


class Pool:
    """Arrays with a row for each candidate; or, under `passage_*`, for each of their passages."""

    def __init__(self, parts: Sequence[dict[str, Array]], background: Background) -> None:
        self.background = background
        fields = parts[0]
        if len(parts) > 1:
            fields = {name: np.concatenate([part[name] for part in parts]) for name in fields}
        self._fields = fields
        starts = fields["first_passage"] = starts_of(fields["passages"])
        lengths = fields["passage_length"][:, None] / background.passage_length
        fields["passage_keyword"] = (
            _saturate(fields["passage_counts"], lengths) @ background.weights
        )
        fields["cosine"] = np.fmax.reduceat(fields["passage_cosine"], starts)
        fields["keyword"] = np.maximum.reduceat(fields["passage_keyword"], starts)
        fields["held"] = np.add.reduceat(fields["passage_counts"], starts) > 0

    def __getitem__(self, name: str) -> Array:
        return self._fields[name]

    def beside(self, values: Array, direction: str) -> Array:
        """For each candidate, its `previous` or `next` candidate's value, or zero."""
        padded = np.zeros((len(values) + 1, *values.shape[1:]), values.dtype)
        padded[:-1] = values
        return padded.take(self[direction], axis=0)

    def has(self, bit: int) -> Array:
        return (self["shape"] & bit).astype(bool)

    def span(self, candidate: int) -> tuple[int, int]:
        """The characters of a candidate's best passage."""
        first, count = self["first_passage"][candidate], self["passages"][candidate]
        if count == 1:
            return 0, int(self["chars"][candidate])
        own = slice(first, first + count)
        meaning = np.fmax(self["passage_cosine"][own], self.background.cosine)
        exact = (self["passage_counts"][own] > 0) @ self.background.exactness
        best = int((meaning + self["passage_keyword"][own] + exact).argmax())
        ends = self["passage_end"][own]
        return int(ends[best - 1]) if best else 0, int(ends[best])


def gather(
    indexes: Sequence[NamespaceIndex],
    query: Query,
    vector: Array | None,
    restriction: Restriction,
    limit: int,
) -> Pool | None:
    """The candidates for `limit` hits; None if the restriction allows no memory at all."""
    scans = [Scan(index, query, vector, restriction) for index in indexes if index.memories.size]
    scans = [scan for scan in scans if scan.allowed.any()]
    if not scans:
        return None
    background = pool_statistics(scans, query)
    parts, offset = [], 0
    for scan in scans:
        seeds = max(_SEEDS * scan.passages // background.passages, 2 * limit, 20)
        positions = best_candidates(scan, query, background, seeds)
        parts.append(_describe(scan, positions, offset, background))
        offset += len(positions)
    return Pool(parts, background)


def _describe(
    scan: Scan, positions: Array, offset: int, background: Background
) -> dict[str, Array]:
    """One namespace's share of the pool, in which its candidates start at `offset`."""
    index, memories, count = scan.index, scan.index.memories, len(positions)
    found = {name: memories[name].take(positions) for name in _COPIED}
    found["allowed"] = scan.allowed.take(positions)
    found["foreign"] = np.zeros(count, bool) if scan.foreign is None else scan.foreign[positions]
    found["dated"] = np.zeros((count, 2)) if scan.dated is None else scan.dated[:, positions].T

    slots = np.full(memories.size + 1, NOBODY, np.int32)
    slots[positions] = np.arange(offset, offset + count)
    before, after = memories["previous"].take(positions), memories["next"].take(positions)
    found["previous"], found["next"] = slots.take(before), slots.take(after)
    found["opens"] = before == NOBODY
    found["alone"] = found["opens"] & (after == NOBODY)

    own = ranges(memories["first_passage"].take(positions), found["passages"])
    found["passage_cosine"] = scan.cosines.take(own)
    found["passage_length"] = index.passages["length"].take(own)
    found["passage_end"] = index.passages["end"].take(own)
    found |= _term_counts(scan, found["thread"], own, background)
    found["thread_slot"] += offset

    speakers, subjects = index.labels["speaker"], index.labels["subject"]
    found["assistant"] = speakers.matches(found["speaker"], index.people.assistants)
    found["named"] = speakers.matches(found["speaker"], scan.named)
    found["named_first"] = speakers.matches(found["speaker"], scan.named[:1])
    found["about"] = subjects.matches(memories["subject"].take(positions), scan.named)
    return found


def _term_counts(
    scan: Scan, threads: Array, passages: Array, background: Background
) -> dict[str, Array]:
    """How often each term occurs in the candidates' passages and whether in their threads."""
    index, width = scan.index, len(scan.holding)
    # A thread's slot is that of one of its candidates.
    slots = np.full(index.threads.size, NOBODY)
    slots[threads] = np.arange(len(threads))
    owners = index.passages["memory"].take(scan.passage)
    slot = slots.take(index.memories["thread"].take(owners))
    near = (slot != NOBODY).nonzero()[0]
    near = near[scan.existing.take(owners.take(near))]
    term = scan.holding.cumsum().searchsorted(near, "right")
    mark, passage = scan.mark.take(near), scan.passage.take(near)
    in_threads = np.zeros((len(threads), width), bool)
    in_threads[slot.take(near), term] = True

    places = np.full(index.passages.size, len(passages), np.int32)  # The others go to a spare row.
    places[passages] = np.arange(len(passages))
    place = places.take(passage)
    in_passages = np.zeros((len(passages) + 1, width), np.float32)
    in_passages[place, term] = mark & COUNT_BITS
    in_phrase = mark & FOLLOWER_BITS == background.followers.take(term)
    own_slots = slots.take(threads)
    return {
        "thread_slot": own_slots,
        "in_thread": in_threads.take(own_slots, axis=0),
        "passage_counts": in_passages[:-1],
        "passage_phrases": np.bincount(place[in_phrase], minlength=len(passages) + 1)[:-1],
    }
