"""Which passages hold which terms."""

from operator import itemgetter
from typing import NamedTuple

import numpy as np

from lorehouse.recall.columns import Array, run_starts

# Segments below the first size are always merged, and none is merged past the second. So a write
# never sorts much, and a query visits few segments.
_SMALL = 512
_LARGE = 200_000


class _Segment(NamedTuple):
    terms: Array  # Distinct and sorted.
    edges: Array  # Term i owns the postings from edges[i] to edges[i + 1].
    passages: Array
    marks: Array


def _segment(terms: Array, passages: Array, marks: Array) -> _Segment:
    # Sorting is several times as fast as `argsort`. So each term's place goes in its low bits, and
    # the order is mended in the rare case that two terms differ only there.
    low = np.uint64((1 << len(terms).bit_length()) - 1)
    keys = terms & ~low
    keys |= np.arange(len(terms), dtype=np.uint64)
    keys.sort()
    keys &= low
    order = keys.view(np.int64)
    ordered = terms.take(order)
    if (ordered[1:] < ordered[:-1]).any():
        mended = ordered.argsort(kind="stable")
        order, ordered = order[mended], ordered[mended]
    starts = run_starts(ordered)
    edges = np.append(starts, len(terms)).astype(np.int32)
    return _Segment(ordered[starts], edges, passages.take(order), marks.take(order))


class Postings:
    def __init__(self) -> None:
        self._segments: list[_Segment] = []

    def add(self, terms: Array, passages: Array, marks: Array) -> None:
        if not len(terms):
            return
        while self._segments:
            last = self._segments[-1]
            size = len(last.passages)
            if size > max(_SMALL, 2 * len(terms)) or size + len(terms) > _LARGE:
                break
            terms = np.concatenate((last.terms.repeat(np.diff(last.edges)), terms))
            passages = np.concatenate((last.passages, passages))
            marks = np.concatenate((last.marks, marks))
            self._segments.pop()
        self._segments.append(_segment(terms, passages, marks))

    def find(self, terms: Array) -> tuple[Array, Array, Array]:
        """How many postings each term has; then their passages and marks, term after term."""
        runs = []
        for segment in self._segments:
            places = segment.terms.searchsorted(terms)
            found = (segment.terms.take(places, mode="clip") == terms).nonzero()[0]
            for number, place in zip(found.tolist(), places[found].tolist(), strict=True):
                runs.append((number, slice(*segment.edges[place : place + 2].tolist()), segment))
        runs.sort(key=itemgetter(0))
        sizes = [0] * len(terms)
        passages: list[Array] = [np.zeros(0, np.int32)]
        marks: list[Array] = [np.zeros(0, np.uint16)]
        for number, run, segment in runs:
            sizes[number] += run.stop - run.start
            passages.append(segment.passages[run])
            marks.append(segment.marks[run])
        return (
            np.array(sizes, np.intp),
            np.concatenate(passages, dtype=np.intp),
            np.concatenate(marks),
        )

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for segment in self._segments for array in segment)
