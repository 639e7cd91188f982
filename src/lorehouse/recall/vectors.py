"""Vectors as int8: their stored form, and the exact scan over them."""

import math
from itertools import pairwise

import numpy as np

# isort: split
# After numpy, a part of which it imports: that fails while another thread is importing the whole.
import numkong

from lorehouse.recall.columns import Array, run_starts, starts_of

# Vectors are held in blocks, so that growing never copies more than one block.
_BLOCK = 16_384


def _record(dimensions: int) -> np.dtype[np.void]:
    return np.dtype([("dimensions", "<u4"), ("scale", "<f4"), ("values", "i1", (dimensions,))])


def to_unit(vectors: Array) -> Array:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    unit: Array = vectors / np.maximum(lengths, np.float32(1e-12))
    return unit


def _quantise(vectors: Array) -> tuple[Array, Array]:
    scales = np.maximum(np.abs(vectors).max(axis=1), 1e-12) / 127
    return np.rint(vectors / scales[:, None]).astype(np.int8), scales


def pack(vectors: Array) -> bytes:
    """The stored form of a memory's unit vectors, given as an (n, dimensions) array."""
    records = np.empty(len(vectors), _record(vectors.shape[1]))
    records["dimensions"] = vectors.shape[1]
    records["values"], records["scale"] = _quantise(vectors)
    return records.tobytes()


def unpack(packed: bytes, sizes: Array, newest: int) -> tuple[Array, Array]:
    """The records in packed values that lie end to end, and how many came from each value.

    An endpoint may change its model. Values of another dimension than the newest one's give none.
    """
    octets = np.frombuffer(packed, np.uint8)
    dimensions = octets[starts_of(sizes)[:, None] + np.arange(4)].view("<u4").ravel()
    record, current = _record(int(dimensions[newest])), dimensions == dimensions[newest]
    if not current.all():
        octets = octets[current.repeat(sizes)]
    return octets.view(record), sizes * current // record.itemsize


class Vectors:
    """A vector for each passage, by its position. A passage with none has a scale of NaN."""

    def __init__(self, dimensions: int = 0) -> None:
        self.dimensions = dimensions
        self._values: list[Array] = []
        self._scales: list[Array] = []

    def put(self, positions: Array, records: Array) -> None:
        self._reserve(int(positions.max()) + 1)
        blocks, inside = np.divmod(positions, _BLOCK)
        for start, end in pairwise([*run_starts(blocks).tolist(), len(blocks)]):
            block, run = blocks[start], slice(start, end)
            self._values[block][inside[run]] = records["values"][run]
            self._scales[block][inside[run]] = records["scale"][run]

    def get(self, position: int) -> Array | None:
        block, inside = divmod(position, _BLOCK)
        if block >= len(self._scales) or inside >= len(self._scales[block]):
            return None
        scale = self._scales[block][inside]
        return None if math.isnan(scale) else self._values[block][inside] * scale

    def cosine(self, vector: Array | None, position: int) -> float:
        """With one passage; 0 if either has no vector."""
        own = self.get(position)
        if own is None or vector is None or len(vector) != len(own):
            return 0.0
        return float(own.dot(vector))

    def cosines(self, vector: Array | None, count: int, *, since: int = 0) -> Array:
        """The cosine of `vector` with each of the first `count` passages; NaN for no vector.

        Whole blocks before the position `since` are not scanned, and count as having none.
        """
        skipped = max(since, 0) // _BLOCK
        cosines, done = np.empty(count, np.float32), skipped * _BLOCK
        cosines[:done] = np.nan
        if vector is not None and len(vector) == self.dimensions:
            query, (query_scale,) = _quantise(vector[None])
            for values, scales in zip(self._values[skipped:], self._scales[skipped:], strict=True):
                out = cosines[done : done + len(scales)]
                numkong.cdist(query, values[: len(out)], metric="dot", out=out[None])
                out *= scales[: len(out)]
                out *= query_scale
                done += len(out)
        cosines[done:] = np.nan
        return cosines

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self._values + self._scales)

    def _reserve(self, count: int) -> None:
        for block in range(max(len(self._values) - 1, 0), -(-count // _BLOCK)):
            if block == len(self._values):
                self._values.append(np.zeros((0, self.dimensions), np.int8))
                self._scales.append(np.zeros(0, np.float32))
            held, needed = len(self._scales[block]), min(count - block * _BLOCK, _BLOCK)
            if needed > held:
                size = _BLOCK if block else min(max(needed, held * 3 // 2), _BLOCK)
                values = np.zeros((size, self.dimensions), np.int8)
                scales = np.full(size, np.nan, np.float32)
                values[:held], scales[:held] = self._values[block], self._scales[block]
                self._values[block], self._scales[block] = values, scales
