"""Growable arrays, and the few array idioms that the index is made of."""

from collections.abc import Collection, Hashable, Sequence
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Label = TypeVar("Label", bound=Hashable)


class Table:
    """Named columns of one length. Appending takes amortised constant time."""

    def __init__(self, **types: type) -> None:
        self._buffers: dict[str, Array] = {name: np.zeros(0, kind) for name, kind in types.items()}
        self._views = dict(self._buffers)
        self._capacity = 0
        self.size = 0

    def __getitem__(self, name: str) -> Array:
        return self._views[name]

    def append(self, count: int, **values: Any) -> None:
        """Add `count` rows; columns that are not given hold zeros."""
        if not count:
            return
        start, end = self.size, self.size + count
        if end > self._capacity:
            self._capacity = max(end, self._capacity * 5 // 4)
            for name, old in self._buffers.items():
                self._buffers[name] = np.zeros(self._capacity, old.dtype)
                self._buffers[name][:start] = old[:start]
        self.size = end
        self._views = {name: buffer[:end] for name, buffer in self._buffers.items()}
        for name, value in values.items():
            self._buffers[name][start:end] = value

    @property
    def nbytes(self) -> int:
        return sum(buffer.nbytes for buffer in self._buffers.values())


class Labels(Generic[Label]):
    """Numbers for the distinct values of a field. Code 0 is the field's empty value."""

    def __init__(self, empty: Label) -> None:
        self.codes = {empty: 0}
        self.values = [empty]

    def __len__(self) -> int:
        return len(self.values)

    def encode(self, labels: Sequence[Label]) -> Array:
        for label in labels:
            if label not in self.codes:
                self.codes[label] = len(self.values)
                self.values.append(label)
        return np.fromiter(map(self.codes.__getitem__, labels), np.int32, len(labels))

    def matches(self, codes: Array, labels: Collection[Label]) -> Array:
        """For each of `codes`, whether its value is one of `labels`."""
        if len(labels) > 4:
            return np.isin(codes, [self.codes.get(label, -1) for label in labels])
        matching = np.zeros(len(codes), bool)
        for label in labels:
            matching |= codes == self.codes.get(label, -1)
        return matching


def starts_of(counts: Array) -> Array:
    """Where each run begins, when runs of these lengths are laid end to end."""
    starts: Array = counts.cumsum() - counts
    return starts


def ranges(starts: Array, counts: Array) -> Array:
    """`range(start, start + count)` for each pair, laid end to end."""
    shifts = (starts - starts_of(counts)).repeat(counts)
    joined: Array = shifts + np.arange(len(shifts))
    return joined


def run_starts(ordered: Array) -> Array:
    """Where each run of equal values begins."""
    differs = np.ones(len(ordered), bool)
    differs[1:] = ordered[1:] != ordered[:-1]
    return differs.nonzero()[0]


def largest(values: Array, count: int) -> Array:
    """The positions of the `count` largest values, in no order."""
    if len(values) <= count:
        return np.arange(len(values))
    stride = 32
    if len(values) < 4 * stride * count:
        return values.argpartition(-count)[-count:]
    # The largest values lie in the groups with the largest maxima, and maxima are cheap to find.
    groups = len(values) // stride
    best = largest(values[: groups * stride].reshape(stride, groups).max(axis=0), count)
    members = (best + groups * np.arange(stride)[:, None]).ravel()
    members = np.concatenate((members, np.arange(groups * stride, len(values))))
    return members[values[members].argpartition(-count)[-count:]]
