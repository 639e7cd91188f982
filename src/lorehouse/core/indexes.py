"""The namespaces' indexes in this process: caught up before each use, and kept within a budget."""

from __future__ import annotations

import threading
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from lorehouse import interpreter
from lorehouse.store import namespaces, statements, store_state, vectors
from lorehouse.store.database import Connection, Database, chunks
from lorehouse.store.namespaces import Counters

if TYPE_CHECKING:
    from lorehouse.core.call import Call
    from lorehouse.recall.index import NamespaceIndex

_USUAL_WAIT_SECONDS = 0.25
# A read embeds so many waiting rows itself.
_SHORT_BACKLOG = 32
# What an index's Python objects take beside its arrays. For a user's, that is a fifth of it.
_OBJECT_BYTES = 24_000


class ReindexedError(Exception):
    """The store's vectors are no longer those of the model that the caller knows of."""


@dataclass
class _Slot:
    epoch: str
    # One lock a namespace, so that a cold load holds up no other workspace.
    lock: threading.RLock = field(default_factory=threading.RLock)
    index: NamespaceIndex | None = None
    known: Counters | None = None
    removed: int = 0
    nbytes: int = 0

    @contextmanager
    def held_by(self, call: Call) -> Iterator[None]:
        """Ctrl-C can come just as a wait ends, and then only an RLock knows if it was taken."""
        try:
            if not self.lock.acquire(blocking=False):
                with interpreter.letting_others_run():
                    is_cold = self.known is None
                    if not self.lock.acquire(timeout=0 if is_cold else _USUAL_WAIT_SECONDS):
                        with call.waiting():
                            self.lock.acquire()
            yield
        finally:
            try:  # noqa: SIM105 - Ctrl-C could land inside `suppress`
                self.lock.release()
            except RuntimeError:  # It was not taken.
                pass


class Indexes:
    def __init__(self, database: Database, budget: int) -> None:
        self._database = database
        self._budget = budget
        self._lock = threading.Lock()
        self._epoch = ""
        self._slots: OrderedDict[int, _Slot] = OrderedDict()
        self.nbytes = 0

    @contextmanager
    def holding(self, call: Call, spanned: Sequence[Counters]) -> Iterator[list[NamespaceIndex]]:
        """The indexes of these namespaces, at least as new as `spanned`, which is in id order."""
        spanned = [counters for counters in spanned if counters.stored_rows]
        slots = self._take(call.state.epoch, [counters.id for counters in spanned])
        pairs = list(zip(spanned, slots, strict=True))
        # Catch up one at a time first: a shared namespace is not held while a large one loads.
        for counters, slot in pairs:
            with slot.held_by(call):
                self._ready(call, slot, counters, exact=True)
            self._evict(len(slots))
        with ExitStack() as held:
            for slot in slots:
                held.enter_context(slot.held_by(call))
            yield [self._ready(call, slot, counters) for counters, slot in pairs]

    def is_loaded(self, namespace_id: int) -> bool:
        slot = self._slots.get(namespace_id)
        return slot is not None and slot.index is not None

    def clear(self) -> None:
        with self._lock:
            self._slots.clear()
            self.nbytes = 0

    def _take(self, epoch: str, ids: Sequence[int]) -> list[_Slot]:
        with self._lock:
            if epoch != self._epoch:
                self._epoch, self._slots, self.nbytes = epoch, OrderedDict(), 0
            for namespace_id in ids:
                if namespace_id not in self._slots:
                    self._slots[namespace_id] = _Slot(epoch)
                self._slots.move_to_end(namespace_id)
            return [self._slots[namespace_id] for namespace_id in ids]

    def _evict(self, needed: int) -> None:
        """The `needed` that were used last stay, even if they alone are over the budget."""
        with self._lock:
            while self.nbytes > self._budget and len(self._slots) > needed:
                self.nbytes -= self._slots.popitem(last=False)[1].nbytes

    def _ready(
        self, call: Call, slot: _Slot, wanted: Counters, *, exact: bool = False
    ) -> NamespaceIndex:
        if slot.index is not None and (not exact or slot.known == wanted):
            return slot.index
        index = self._catch_up(call.reader, slot, wanted.id)
        with self._lock:
            if self._slots.get(wanted.id) is slot:
                nbytes = index.nbytes + _OBJECT_BYTES
                self.nbytes += nbytes - slot.nbytes
                slot.nbytes = nbytes
        return index

    def _catch_up(self, connection: Connection, slot: _Slot, namespace_id: int) -> NamespaceIndex:
        from lorehouse.recall.index import NamespaceIndex
        from lorehouse.store import index_loading

        # Until this succeeds the slot is empty, so half a change is never taken for a whole one.
        index, known, slot.index = slot.index, slot.known, None
        with self._database.snapshot(connection):
            if store_state.read(connection).epoch != slot.epoch:
                raise ReindexedError
            (now,) = namespaces.read(connection, [namespace_id])
            if index is None or known is None or _is_outdated(known, now, slot.removed):
                index, known, slot.removed = NamespaceIndex(), None, 0
                slot.known = None
            with closing(index_loading.pieces(connection, now, known)) as pieces:
                for piece in pieces:
                    if "packed" in piece:
                        index.add_vectors(piece["row"], piece["packed"], piece["sizes"])
                    else:
                        index.upsert(piece)
            if known is not None and (removed := index_loading.removed(connection, known)):
                index.remove(removed)
                slot.removed += len(removed)
            stated = statements.between(connection, now, known.stated_number if known else 0)
            index.statements.settle(stated, now.row(now.stated_number), index.positions)
            if now.last_number - now.stated_number > _SHORT_BACKLOG:
                _add_rows_ahead(connection, now, index)
            index.statements.apply_choices(statements.choices_in(connection, now.id), index.extent)
        slot.index, slot.known = index, now
        return index


def _add_rows_ahead(connection: Connection, now: Counters, index: NamespaceIndex) -> None:
    """The vectors and provisional statements of recent rows, which the jobs took out of turn."""
    ahead = set(vectors.rows_ahead(connection, now))
    for rows in chunks(sorted(ahead - index.rows_ahead)):
        index.add_fresh_vectors(vectors.read(connection, rows))
        index.statements.propose(statements.read(connection, rows), index.positions)
    index.rows_ahead = ahead


def _is_outdated(known: Counters, now: Counters, removed: int) -> bool:
    went_back = now.version < known.version or now.embedded_number < known.embedded_number
    went_back |= now.stated_number < known.stated_number
    # Removed rows only hide in an index, and still count in its word statistics.
    mostly_removed = removed + known.stored_rows - now.stored_rows > now.stored_rows // 4
    return went_back or mostly_removed or now.retention != known.retention
