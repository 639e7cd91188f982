"""The first stage of a search: one pass over everything, to find what is worth ranking.

Term statistics and the spread of cosines are pooled over the namespaces that are searched
together, and over no others. That makes a hit from a tiny namespace comparable with the rest.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lorehouse.recall.columns import Array, largest
from lorehouse.recall.index import NOBODY, NamespaceIndex
from lorehouse.recall.languages import foreign_terms
from lorehouse.recall.query import Query
from lorehouse.recall.restriction import Restriction
from lorehouse.text.dates import Period
from lorehouse.text.terms import term_hash, terms
from lorehouse.times import DAY

_MOST_TERMS = 32
# A small store says little about which words are rare or how cosines spread, so its figures are
# blended with those of this many imagined, unrelated passages.
_IMAGINED, _USUAL_COSINE, _USUAL_SPREAD = 30, 0.08, 0.09
_SAMPLE = 2_048
# A speaker's name is matched against who spoke. In the text it is mostly a form of address.
_NAME_WEIGHT = 0.05
_EVERYDAY_RARITY = 0.35
_FOREIGN_SHARE = 0.1
# An English word that more passages hold is not looked for in other forms: those only blur it.
_SELDOM = 3
# People tell of things some days after they happen, and seldom long before.
_DAYS_BEFORE, _DAYS_AFTER = 2.0, 7.0
_YEAR = 365.25
# What a passage's rough score gains, in standard deviations of the cosine.
_FOR_WORDS, _FOR_IDENTIFIER, _FOR_DATE, _FOR_SPEAKER = 4.5, 10.0, 2.5, 1.5
_FOR_ONLY_DATE = 20.0
# A memory that names a weekend is about its Sunday, but not one that names the whole week.
_PRECISE = 0.7


class Scan:
    """One namespace, measured against a query."""

    def __init__(
        self, index: NamespaceIndex, query: Query, vector: Array | None, restriction: Restriction
    ) -> None:
        self.index = index
        self.cosines = index.vectors.cosines(vector, index.passages.size)
        self.existing = restriction.existing(index)
        self.allowed = restriction.allowed(index, self.existing)
        self.named = index.people.named_in(query)
        self.dated = _dated(index, query) if query.periods else None
        self.holding, self.passage, self.mark = _postings(index, query)
        self.foreign = _foreign(index) if query.may_be_foreign else None
        self.passages = index.passages.size
        # Postings of what is gone make its words look common; too few to matter are left in.
        share = np.count_nonzero(self.existing) / len(self.existing)
        if share < 0.99:
            self.keep_postings(self.existing.take(index.passages["memory"].take(self.passage)))
            self.passages = math.ceil(self.passages * share)

    def keep_postings(self, kept: Array) -> None:
        term = np.arange(len(self.holding)).repeat(self.holding)
        self.holding = np.bincount(term[kept], minlength=len(self.holding))
        self.passage, self.mark = self.passage[kept], self.mark[kept]


def _postings(index: NamespaceIndex, query: Query) -> tuple[Array, Array, Array]:
    """As `Postings.find`, with a passage that has only another form of a term among the term's."""
    count = len(query.terms)
    holding, passage, mark = index.postings.find(query.terms)
    forms = query.forms([query.is_foreign or held <= _SELDOM for held in holding.tolist()])
    if not forms:
        return holding, passage, mark
    held, form_passage, form_mark = index.postings.find(np.fromiter(forms, np.uint64))
    if not len(form_passage):
        return holding, passage, mark
    term = np.concatenate((np.arange(count).repeat(holding), np.repeat([*forms.values()], held)))
    passage, mark = np.concatenate((passage, form_passage)), np.concatenate((mark, form_mark))
    _, firsts = np.unique(term * index.passages.size + passage, return_index=True)
    return np.bincount(term[firsts], minlength=count), passage[firsts], mark[firsts]


def _foreign(index: NamespaceIndex) -> Array:
    """For each memory, whether it has enough of another language's function words to be in it."""
    _, passage, _ = index.postings.find(foreign_terms())
    held = np.bincount(index.passages["memory"].take(passage), minlength=index.memories.size)
    foreign: Array = held > _FOREIGN_SHARE * index.memories["length"]
    return foreign


@dataclass(frozen=True)
class Background:
    """What is usual in the searched namespaces, and what the query's terms are worth there."""

    passages: int
    passage_length: float
    cosine: float
    spread: float
    query_weight: float  # The whole query's weight, where a term found only once weighs 1.
    only_names: bool  # The query names people, and says nothing else but everyday words.
    # The rest have a value for each term that is searched for.
    weights: Array  # Its share of the whole query's weight.
    exactness: Array  # Up to 1 for a rare identifier, 0 for a word.
    is_name: Array
    has_many_senses: Array
    followers: Array


def pool_statistics(scans: Sequence[Scan], query: Query) -> Background:
    """Pool the namespaces' statistics, and narrow the scans to the query's rarest terms."""
    passages = sum(scan.passages for scan in scans)
    holding = sum((scan.holding for scan in scans[1:]), scans[0].holding)
    rarest = math.log((passages + _IMAGINED + 1) / 1.5)
    rarity = np.log((passages + _IMAGINED + 1) / (np.maximum(holding, 1) + 0.5)) / rarest
    rarity = np.maximum(np.minimum(rarity, np.where(query.is_everyday, _EVERYDAY_RARITY, 1)), 0.01)
    names = {term_hash(term) for scan in scans for label in scan.named for term in terms(label)}
    is_name = np.array([term in names for term in query.terms.tolist()], bool)
    weights = np.where(is_name, _NAME_WEIGHT * rarity, rarity)
    query_weight = float(np.sort(weights)[-_MOST_TERMS:].sum()) or 1.0

    searched = holding > 0
    if np.count_nonzero(searched) > _MOST_TERMS:
        searched[(searched * (rarity + query.is_identifier)).argsort()[:-_MOST_TERMS]] = False
        for scan in scans:
            scan.keep_postings(searched.repeat(scan.holding))
    for scan in scans:
        scan.holding = scan.holding[searched]

    length = max(sum(scan.index.total_length for scan in scans), 1)
    cosine, spread = _usual_cosine(scans, passages)
    return Background(
        passages=passages,
        passage_length=length / sum(scan.index.passages.size for scan in scans),
        cosine=cosine,
        spread=spread,
        query_weight=query_weight,
        only_names=bool(names) and bool((is_name | query.is_everyday).all()),
        weights=weights[searched] / query_weight,
        exactness=(query.is_identifier * rarity)[searched],
        is_name=is_name[searched],
        has_many_senses=query.has_many_senses[searched],
        followers=query.followers[searched],
    )


def _usual_cosine(scans: Sequence[Scan], passages: int) -> tuple[float, float]:
    sample = np.concatenate([scan.cosines[:: passages // _SAMPLE | 1] for scan in scans])
    sample = sample[~np.isnan(sample)]
    count = len(sample) + _IMAGINED
    mean = (float(sample.sum()) + _IMAGINED * _USUAL_COSINE) / count
    sample -= mean
    return mean, ((float(sample @ sample) + _IMAGINED * _USUAL_SPREAD**2) / count) ** 0.5


def _dated(index: NamespaceIndex, query: Query) -> Array:
    """For each memory: how near to the periods it was written, and whether it names one."""
    dated = np.zeros((2, index.memories.size), np.float32)
    at = index.memories["at"]
    days = at // DAY
    if query.utc_offset:  # A date with no time is that day in every zone.
        days = np.where(days * DAY == at, days, (at + query.utc_offset) // DAY)
    # Most memories share their day with many, so nearness is worked out once for each day.
    first, last = days.min(), days.max()
    if last - first < len(days):
        calendar, places = np.arange(first, last + 1), days - first
    else:
        calendar, places = np.unique(days, return_inverse=True)
    written = np.zeros(len(calendar))
    starts, ends = _named_days(index, days)
    for period in query.periods:
        reach = (period.end - period.start - 1) / 2
        late = _offsets(calendar, period)
        nearness = np.minimum((reach - late) / _DAYS_AFTER, (reach + late) / _DAYS_BEFORE)
        written = np.maximum(written, np.exp(nearness.clip(-20, 0)))
        apart = np.abs(_offsets((starts + ends - 1) / 2, period))
        near = (apart <= reach + (ends - starts - 1) / 2).nonzero()[0]
        # "Last year" overlaps 6 May, but says little about it.
        precision = np.sqrt(np.minimum((2 * reach + 1) / (ends[near] - starts[near]), 1))
        np.maximum.at(dated[1], index.periods["memory"][near], precision.astype(np.float32))
    dated[0] = written.astype(np.float32).take(places)
    return dated


def in_period(written: Array, named: Array) -> Array:
    """Whether a memory was written within a period of the query, or names it."""
    within: Array = (written >= 1) | (named >= _PRECISE)
    return within


def _named_days(index: NamespaceIndex, local_days: Array) -> tuple[Array, Array]:
    """The starts and ends of the periods that memories name.

    A memory's "today" or "yesterday" was counted from its day in UTC. So a single day that close
    to its writing is counted again, from its day in the asker's zone.
    """
    starts, ends, owners = (index.periods[name] for name in ("start", "end", "memory"))
    written = index.memories["at"].take(owners) // DAY
    close = (ends - starts == 1) & (np.abs(starts - written) <= 1)
    shift = close * (local_days.take(owners) - written)
    return starts + shift, ends + shift


def _offsets(days: Array, period: Period) -> Array:
    """Days after the middle of a period; of the nearest year's, if no year was named."""
    offsets = days - (period.start + period.end - 1) / 2
    if period.yearly:
        offsets -= np.rint(np.rint(offsets / _YEAR) * _YEAR)
    return offsets


def best_candidates(scan: Scan, query: Query, background: Background, count: int) -> Array:
    """The positions of about `count` promising memories and of their neighbours, in order."""
    memories, owners = scan.index.memories, scan.index.passages["memory"]
    scores = _rough_scores(scan, query, background)
    wanted = count
    while True:
        best = largest(scores, wanted)
        seeds = owners[best[scores[best] > -np.inf]]
        # The passages of a few long memories must not crowd out all the others.
        if len(seeds) < wanted or len(set(seeds.tolist())) * 3 >= count * 2:
            break
        wanted *= 2
    before, after = memories["previous"][seeds], memories["next"][seeds]
    chosen = np.zeros(memories.size + 1, bool)  # The extra place takes NOBODY.
    chosen[np.concatenate((seeds, before, after, memories["next"][after[after != NOBODY]]))] = True
    positions = chosen[:-1].nonzero()[0]
    return positions[scan.existing[positions]]


def _rough_scores(scan: Scan, query: Query, background: Background) -> Array:
    """A rough score for every passage, on the scale of the cosine."""
    index, spread = scan.index, background.spread
    scores: Array = np.fmax(scan.cosines, np.float32(background.cosine - spread))
    # A good match seldom holds more of the query than its three rarest terms.
    attainable = max(sum(sorted(background.weights.tolist())[-3:]), 0.2)
    worth = _FOR_WORDS / attainable * background.weights + _FOR_IDENTIFIER * background.exactness
    gains = (worth * spread).astype(np.float32).repeat(scan.holding)
    # Words count double where they stand in for a missing vector.
    if (missing := np.isnan(scan.cosines)).any():
        gains[missing.take(scan.passage)] *= 2
    np.add.at(scores, scan.passage, gains)

    speakers, said_by = index.labels["speaker"], index.memories["speaker"]
    favour = (index.memories["thread"] == 0).view(np.int8)
    if scan.named:
        favour += speakers.matches(said_by, [*scan.named, None]).view(np.int8)
    if index.people.assistants and not query.asks_assistant:
        favour -= speakers.matches(said_by, index.people.assistants).view(np.int8)
    bonus = favour * np.float32(_FOR_SPEAKER * spread)
    if scan.dated is not None:
        bonus += np.float32(_FOR_DATE * spread) * np.maximum(*scan.dated)
        if query.only_dates:
            bonus += np.float32(_FOR_ONLY_DATE * spread) * in_period(*scan.dated)
    if not scan.allowed.all():
        bonus[~scan.allowed] = -np.inf
    scores += bonus if len(bonus) == len(scores) else bonus.take(index.passages["memory"])
    return scores
