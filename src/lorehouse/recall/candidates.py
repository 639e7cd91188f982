"""The first stage of a search: one pass over everything, to find what is worth ranking.

Term statistics and the spread of cosines are pooled over the namespaces that are searched
together, and over no others. That makes a hit from a tiny namespace comparable with the rest.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lorehouse.recall.columns import Array, largest, ranges, starts_of
from lorehouse.recall.dates import DAY, Period
from lorehouse.recall.index import NOBODY, NamespaceIndex
from lorehouse.recall.query import Query
from lorehouse.recall.restriction import Restriction
from lorehouse.recall.terms import term_hash, terms

SEEDS = 96
_MOST_TERMS = 32
# BM25's saturation and length normalisation.
_K1, _B = 1.0, 0.5
# A small store says little about which words are rare or how cosines spread, so its figures are
# blended with those of this many imagined, unrelated passages.
_IMAGINED, _USUAL_COSINE, _USUAL_SPREAD = 30, 0.08, 0.09
_SAMPLE = 2_048
# A speaker's name is matched against who spoke. In the text it is mostly a form of address.
_NAME_WEIGHT = 0.05
# People tell of things some days after they happen, and seldom long before.
_DAYS_BEFORE, _DAYS_AFTER = 2.0, 7.0
_YEAR = 365.25
_SHUT_OUT = np.float32(-1e6)


def saturate(counts: Array, relative_lengths: Array) -> Array:
    """BM25's worth of a term that occurs so often: 1 for once, in a text of average length."""
    worth: Array = counts * (_K1 + 1) / (counts + (_K1 * (1 - _B) + _K1 * _B * relative_lengths))
    return worth


class Scan:
    """One namespace, measured against a query."""

    def __init__(
        self, index: NamespaceIndex, query: Query, vector: Array | None, restriction: Restriction
    ) -> None:
        self.index = index
        self.existing = restriction.existing(index)
        self.allowed = restriction.allowed(index, self.existing)
        self.named = index.people.named_in(query)
        self.term, self.passage, self.count = index.postings.find(query.terms)
        self.memory = self.owners(self.passage)
        if not self.existing.all():
            self.keep_postings(self.existing[self.memory])
        size = index.passages.size
        self.cosines = (
            np.full(size, np.nan, np.float32)
            if vector is None
            else index.vectors.cosines(vector, size)
        )
        self.keyword = np.zeros(size, np.float32)
        self.dated = _dated(index, query.periods) if query.periods else None

    def owners(self, passages: Array) -> Array:
        index = self.index
        if index.passages.size == index.memories.size:
            return passages
        return index.passages["memory"].take(passages).astype(np.intp)

    def keep_postings(self, kept: Array) -> None:
        self.term, self.passage = self.term[kept], self.passage[kept]
        self.count, self.memory = self.count[kept], self.memory[kept]

    def span(self, position: int) -> tuple[int, int]:
        """The characters of a memory's best passage."""
        memories, ends = self.index.memories, self.index.passages["end"]
        first, count = int(memories["first_passage"][position]), memories["passages"][position]
        best = first
        if count > 1:
            own = slice(first, first + count)
            best += int((np.fmax(self.cosines[own], 0.2) + self.keyword[own]).argmax())
        return int(ends[best - 1]) if best > first else 0, int(ends[best])


@dataclass(frozen=True)
class Background:
    """What is usual in the searched namespaces."""

    passages: int
    passage_length: float
    memory_length: float
    cosine: float
    spread: float
    columns: Array  # The query's terms that are searched for: found somewhere, and the rarest.
    weights: Array  # Each of those terms' share of the whole query's weight.
    rarity: Array  # From 0, for a term in every passage, to 1 for a term in one.
    is_name: Array
    query_weight: float


def survey(scans: Sequence[Scan], query: Query) -> Background:
    """Pool the namespaces' statistics, and give each passage its keyword score."""
    passages = sum(scan.index.passages.size for scan in scans)
    length = max(sum(scan.index.total_length for scan in scans), 1)
    holding = np.sum([np.bincount(s.term, minlength=len(query.terms)) for s in scans], axis=0)
    idf = np.log((passages + _IMAGINED + 1) / (holding + 0.5))
    rarest = np.log((passages + _IMAGINED + 1) / 1.5)
    idf = np.minimum(idf, rarest)

    names = {term_hash(term) for scan in scans for label in scan.named for term in terms(label)}
    is_name = np.array([term in names for term in query.terms.tolist()], bool)
    weights = np.where(is_name, _NAME_WEIGHT * idf, idf)
    columns = holding.nonzero()[0]
    columns = columns[largest(idf[columns] + query.is_identifier[columns], _MOST_TERMS)]
    query_weight = float(np.sort(weights)[-_MOST_TERMS:].sum()) or 1.0
    shares = (weights[columns] / query_weight).astype(np.float32)

    column_of = np.full(len(query.terms), NOBODY)
    column_of[columns] = np.arange(len(columns))
    for scan in scans:
        scan.term = column_of[scan.term]
        if len(columns) == _MOST_TERMS:
            scan.keep_postings(scan.term != NOBODY)
        lengths = scan.index.passages["length"][scan.passage] * (passages / length)
        np.add.at(scan.keyword, scan.passage, shares[scan.term] * saturate(scan.count, lengths))

    cosine, spread = _usual_cosine(scans, passages)
    return Background(
        passages=passages,
        passage_length=length / passages,
        memory_length=length / sum(scan.index.memories.size for scan in scans),
        cosine=cosine,
        spread=spread,
        columns=columns,
        weights=shares,
        rarity=idf[columns] / rarest,
        is_name=is_name[columns],
        query_weight=query_weight / float(rarest),
    )


def _usual_cosine(scans: Sequence[Scan], passages: int) -> tuple[float, float]:
    sample = np.concatenate([scan.cosines[:: passages // _SAMPLE | 1] for scan in scans])
    sample = sample[~np.isnan(sample)]
    count = len(sample) + _IMAGINED
    mean = (float(sample.sum()) + _IMAGINED * _USUAL_COSINE) / count
    sample -= mean
    return mean, ((float(sample @ sample) + _IMAGINED * _USUAL_SPREAD**2) / count) ** 0.5


def _dated(index: NamespaceIndex, periods: Sequence[Period]) -> Array:
    """For each memory: how near to the periods it was written, and whether it names one."""
    dated = np.zeros((2, index.memories.size), np.float32)
    days = (index.memories["at"] // DAY).astype(np.float32)
    starts, ends = index.periods["start"], index.periods["end"]
    for period in periods:
        reach = (period.end - period.start - 1) / 2
        late = _offsets(days, period)
        distance = np.maximum((late - reach) / _DAYS_AFTER, (-late - reach) / _DAYS_BEFORE)
        np.maximum(dated[0], np.exp(-distance.clip(0, 20)), out=dated[0])
        apart = np.abs(_offsets((starts + ends - 1) / 2, period))
        near = (apart <= reach + (ends - starts - 1) / 2).nonzero()[0]
        # "Last year" overlaps 6 May, but says little about it.
        precision = np.sqrt(np.minimum((2 * reach + 1) / (ends[near] - starts[near]), 1))
        np.maximum.at(dated[1], index.periods["memory"][near], precision.astype(np.float32))
    return dated


def _offsets(days: Array, period: Period) -> Array:
    """Days after the middle of a period; of the nearest year's, if no year was named."""
    offsets = days - (period.start + period.end - 1) / 2
    if period.yearly:
        offsets -= np.rint(np.rint(offsets / _YEAR) * _YEAR)
    return offsets


def choose(scan: Scan, query: Query, background: Background, count: int) -> Array:
    """The positions of the `count` most promising memories and their neighbours, in order."""
    index = scan.index
    promise = _promise(scan, query, background)
    wanted = count
    while True:
        best = largest(promise, wanted)
        best = best[promise[best] > _SHUT_OUT / 2]
        chosen = np.zeros(index.memories.size + 1, bool)  # The extra place takes NOBODY.
        chosen[seeds := scan.owners(best)] = True
        # The passages of a few long memories must not crowd out all the others.
        if len(best) < wanted or np.count_nonzero(chosen) * 2 >= count:
            break
        wanted *= 4
    for direction in ("previous", "next"):
        near = index.memories[direction][seeds]
        chosen[near] = True
        chosen[index.memories[direction][near[near != NOBODY]]] = True
    positions = chosen[:-1].nonzero()[0]
    return positions[scan.existing[positions]]


def _promise(scan: Scan, query: Query, background: Background) -> Array:
    """A rough score for every passage, in standard deviations of the cosine."""
    index, memories = scan.index, scan.index.memories
    promise: Array = scan.cosines * np.float32(1 / background.spread)
    missing = np.isnan(promise)
    if missing.any():
        promise[missing] = background.cosine / background.spread + 3 * scan.keyword[missing]
    promise += scan.keyword * np.float32(3.5 / max(scan.keyword.max(), 0.2))
    exact = query.is_identifier[background.columns]
    if exact.any():
        found = exact[scan.term]
        promise[scan.passage[found]] += 10 * background.rarity[scan.term[found]]

    bonus = (~scan.allowed) * _SHUT_OUT
    if scan.named or (index.people.assistants and not query.asks_assistant):
        speakers = index.labels["speaker"]
        liking = 1.5 * speakers.among([*scan.named, None] if scan.named else ())
        liking -= 1.5 * speakers.among(() if query.asks_assistant else index.people.assistants)
        bonus += liking.astype(np.float32).take(memories["speaker"])
    if scan.dated is not None:
        bonus += 2.5 * scan.dated.max(axis=0)
    promise += bonus if len(bonus) == len(promise) else bonus.take(index.passages["memory"])
    return promise


def describe(scan: Scan, positions: Array, background: Background) -> dict[str, Array]:
    """What the second stage needs of the chosen memories: arrays with a row for each."""
    index, memories, count = scan.index, scan.index.memories, len(positions)
    slots = np.full(memories.size + 1, count, np.int32)  # Slot `count` is for all the others.
    slots[positions] = np.arange(count)
    found = {
        name: memories[name][positions]
        for name in ("row", "at", "shape", "chars", "length", "pinned", "thread", "passages")
    }
    before, after = memories["previous"][positions], memories["next"][positions]
    found |= {"position": positions, "allowed": scan.allowed[positions], "opens": before == NOBODY}
    found |= {"previous": slots[before], "next": slots[after]}
    found["alone"] = found["opens"] & (after == NOBODY)

    firsts = memories["first_passage"][positions]
    own, starts = ranges(firsts, found["passages"]), starts_of(found["passages"])
    found["cosine"] = np.fmax.reduceat(scan.cosines[own], starts)
    found["opening_cosine"] = scan.cosines[firsts]
    found["keyword"] = np.maximum.reduceat(scan.keyword[own], starts)
    found["dated"] = np.zeros((count, 2)) if scan.dated is None else scan.dated[:, positions].T

    width = len(background.columns)
    found["counts"] = _tally(scan, slots.take(scan.memory), count, width)[:count]
    thread_slots = np.full(index.threads.size, count, np.int32)
    thread_slots[found["thread"]] = np.arange(count)
    found["thread_slot"] = thread_slots[found["thread"]]
    in_threads = _tally(scan, thread_slots.take(memories["thread"].take(scan.memory)), count, width)
    found["thread_counts"] = in_threads[found["thread_slot"]]
    found["thread_length"] = index.threads["length"][found["thread"]]

    speakers, said_by = index.labels["speaker"], memories["speaker"][positions]
    found["spoken"] = said_by > 0
    found["assistant"] = speakers.among(index.people.assistants)[said_by]
    found["named"] = speakers.among(scan.named)[said_by]
    found["named_first"] = speakers.among(scan.named[:1])[said_by]
    found["about"] = index.labels["subject"].among(scan.named)[memories["subject"][positions]]
    return found


def _tally(scan: Scan, slots: Array, count: int, width: int) -> Array:
    """How often each term occurs in each slot, given the slot of each posting."""
    cells = np.bincount(slots * width + scan.term, scan.count, (count + 1) * width)
    return cells.reshape(count + 1, width)
