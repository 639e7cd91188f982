"""Which passages hold which terms."""

from typing import NamedTuple

import numpy as np

from lorehouse.recall.columns import Array, run_starts

# Segments below the first size are always merged, and none is merged past the second. So a write
# never sorts much, and a query visits few segments.
_SMALL = 2_048
_LARGE = 200_000


class _Segment(NamedTuple):
    terms: Array  # Distinct and sorted.
    edges: Array  # Term i owns the postings from edges[i] to edges[i + 1].
    passages: Array
    counts: Array


def _segment(terms: Array, passages: Array, counts: Array) -> _Segment:
    order = terms.argsort()
    ordered = terms[order]
    starts = run_starts(ordered)
    edges = np.append(starts, len(terms)).astype(np.int32)
    return _Segment(ordered[starts], edges, passages[order], counts[order])


class Postings:
    def __init__(self) -> None:
        self._segments: list[_Segment] = []

    def add(self, terms: Array, passages: Array, counts: Array) -> None:
        if not len(terms):
            return
        while self._segments:
            last = self._segments[-1]
            size = len(last.passages)
            if size > max(_SMALL, 2 * len(terms)) or size + len(terms) > _LARGE:
                break
            terms = np.concatenate((last.terms.repeat(np.diff(last.edges)), terms))
            passages = np.concatenate((last.passages, passages))
            counts = np.concatenate((last.counts, counts))
            self._segments.pop()
        self._segments.append(_segment(terms, passages, counts))

    def find(self, terms: Array) -> tuple[Array, Array, Array]:
        """Each posting of these terms: the term's position in `terms`, the passage, the count."""
        numbers, sizes = [0], [0]
        passages: list[Array] = [np.zeros(0, np.int32)]
        counts: list[Array] = [np.zeros(0, np.uint8)]
        for segment in self._segments:
            places = segment.terms.searchsorted(terms)
            found = (segment.terms.take(places, mode="clip") == terms).nonzero()[0]
            for number, place in zip(found.tolist(), places[found].tolist(), strict=True):
                start, end = segment.edges[place : place + 2].tolist()
                numbers.append(number)
                sizes.append(end - start)
                passages.append(segment.passages[start:end])
                counts.append(segment.counts[start:end])
        return (
            np.array(numbers).repeat(sizes),
            np.concatenate(passages, dtype=np.intp),
            np.concatenate(counts, dtype=np.float32),
        )

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for segment in self._segments for array in segment)
