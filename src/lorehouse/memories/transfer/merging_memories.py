"""Merge restored memories with a store's own, keeping its corrections and its forgets."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from lorehouse.core.access import Grant
from lorehouse.core.call import Call
from lorehouse.memories import fingerprints, storing
from lorehouse.memories.editing import content_hash
from lorehouse.store import derivations, memories, namespaces, tombstones
from lorehouse.store.database import Connection
from lorehouse.store.derivations import Ref
from lorehouse.store.memories import Draft, MemoryRow
from lorehouse.store.namespaces import Counters

Basis = Sequence[tuple[Ref, bytes | None]]
"""Each source as an export names it, with its fingerprint."""
Identity = tuple[str, bytes, int]


def _identity(one: Draft | MemoryRow) -> Identity:
    return one.id, one.fingerprint, one.created_at


class MemoryMerge:
    """Adds restored revisions to one locked namespace."""

    def __init__(self, call: Call, grant: Grant, counters: Counters, everywhere: bool) -> None:
        self._call, self._grant, self._counters = call, grant, counters
        self._everywhere = everywhere
        self._revisions: dict[str, list[MemoryRow]] = defaultdict(list)
        self._allowed: set[str] = set()
        self._new: dict[Identity, Draft] = {}
        self._current: dict[str, Draft] = {}

    def merge(self, drafts: Sequence[Draft], *, dry_run: bool = False) -> int:
        """Store those that are missing. Gives how many had been forgotten."""
        tx, namespace_id = self._call.tx, self._grant.id
        held: dict[Identity, MemoryRow] = {}
        for stored in memories.having(tx, namespace_id, "id", list({one.id for one in drafts})):
            self._revisions[stored.id].append(stored)
            held.setdefault(_identity(stored), stored)
        marks = [{made.fingerprint, fingerprints.of_today(made)} for made in drafts]
        values = list(set().union(*marks))
        alike = memories.having(tx, namespace_id, "fingerprint", values)
        turn_ids = {stored.fingerprint: stored.id for stored in alike if stored.kind == "turn"}
        gone = tombstones.find(tx, namespace_id, values)

        forgotten = 0
        for made, its in zip(drafts, marks, strict=True):
            if same := held.get(_identity(made)):
                ended = same.replaced_at
                if made.replaced_at is not None and (ended is None or made.replaced_at < ended):
                    self._end(same, made.replaced_at, made)
            elif not its.isdisjoint(gone):
                forgotten += 1
            elif any(turn_ids.get(one, made.id) != made.id for one in its):
                continue  # This store took the same turn from its transcript.
            elif self._new.setdefault(_identity(made), made) is made:
                self._settle(made)
        if self._new and not dry_run:
            self._store(list(self._new.values()))
        return forgotten

    def has_added(self, made: Draft) -> bool:
        return self._new.get(_identity(made)) is made

    def _settle(self, made: Draft) -> None:
        """Where a memory was edited on both sides, the later edit is current."""
        is_here = bool(self._revisions[made.id])
        if is_here:
            self._check_may_change(made.id)
        if made.replaced_at is not None:
            return
        if (earlier := self._current.get(made.id)) is not None:
            earlier.replaced_at = made.valid_from
        self._current[made.id] = made
        ids = [made.id] if is_here else []
        for rival in memories.having(self._call.tx, self._grant.id, "id", ids, current=True):
            if rival.created_at > made.created_at:
                made.replaced_at = max(made.valid_from, rival.valid_from)
            else:
                self._end(rival, made.valid_from, made)

    def _end(self, stored: MemoryRow, at: int, made: Draft) -> None:
        self._check_may_change(stored.id)
        lineage = made.lineage or stored.lineage
        memories.change(self._call.tx, self._counters, stored.row, replaced_at=at, lineage=lineage)
        namespaces.save(self._call.tx, self._counters)

    def _store(self, new: list[Draft]) -> None:
        call = self._call
        call.caller.check_writable(self._grant)
        storing.store(call, self._counters, new)
        _settle_corrections(call, self._counters, new, lambda old: self._check_may_change(old.id))
        if self._grant.scope == "GLOBAL":
            hashes = [content_hash(made.content) for made in new]
            call.details.setdefault("content_sha256", []).extend(hashes)

    def _check_may_change(self, id: str) -> None:
        if not self._everywhere and id not in self._allowed:
            revisions = self._revisions[id] or memories.having(
                self._call.tx, self._grant.id, "id", [id]
            )
            self._call.caller.check_may_change(self._grant, revisions)
            self._allowed.add(id)


def _settle_corrections(
    call: Call, counters: Counters, new: Sequence[Draft], check: Callable[[MemoryRow], None]
) -> None:
    """Of a fact and its correction, or of two with one key, leave only the later one current.

    `new` were just stored. `check` refuses a memory that the caller may not replace.
    """
    for old_id, later in [*_superseded(call.tx, counters, new), *_outdated(call, counters, new)]:
        old = memories.having(call.tx, counters.id, "id", [old_id], current=True)
        if old := [one for one in old if one.id != later.id]:
            check(old[0])
            # Read again, since an earlier round may have given it a history.
            (winner,) = memories.fetch(call.tx, [later.row])
            lineage = storing.end(call, counters, old, winner.valid_from, winner.lineage)
            memories.change(call.tx, counters, winner.row, lineage=lineage)
    namespaces.save(call.tx, counters)


def _superseded(
    tx: Connection, counters: Counters, new: Sequence[Draft]
) -> list[tuple[str, MemoryRow]]:
    """Each current memory that has a correction, where either of the two was just restored."""
    restored = {made.id for made in new if made.supersedes}
    corrections = memories.having(tx, counters.id, "id", sorted(restored))
    current_ids = [made.id for made in new if made.replaced_at is None]
    corrections += memories.corrections_of(tx, counters.id, current_ids)
    first: dict[str, MemoryRow] = {}
    for one in sorted(corrections, key=lambda one: one.created_at):
        if one.supersedes:
            first.setdefault(one.supersedes, one)
    current = {one.id for one in memories.having(tx, counters.id, "id", list(first), current=True)}
    # A caller's id can be used again after a forget, for a memory that nothing has corrected.
    return [
        (one.id, first[one.id])
        for one in memories.having(tx, counters.id, "id", sorted(current))
        if one.created_at <= first[one.id].created_at
    ]


def _outdated(call: Call, counters: Counters, new: Sequence[Draft]) -> list[tuple[str, MemoryRow]]:
    wanted = {(made.key, made.subject) for made in new if made.key and made.replaced_at is None}
    keys = sorted({key for key, _ in wanted})
    rivals: dict[tuple[str | None, str | None], list[MemoryRow]] = defaultdict(list)
    for one in memories.having(call.tx, counters.id, "key", keys, current=True):
        if (one.key, one.subject) in wanted and memories.is_kept(one, counters.retention, call.now):
            rivals[one.key, one.subject].append(one)
    ordered = (sorted(some, key=lambda one: one.created_at) for some in rivals.values())
    outdated = []
    for some in ordered:
        current: list[MemoryRow] = []
        for one in reversed(some):
            if later := next((it for it in current if memories.are_rivals(one, it)), None):
                outdated.append((one.id, later))
            else:
                current.append(one)
    return outdated


def link_sources(tx: Connection, derived: Ref, bases: Sequence[Basis]) -> bool:
    """Link a restored memory to its sources here. False if every basis has a forgotten one."""
    found = [[_source_here(tx, ref, fingerprint) for ref, fingerprint in one] for one in bases]
    whole = [[ref for ref in basis if ref] for basis in found if all(basis)]
    # Its history holds the words that it had here too, so it needs their sources as well.
    had = list(map(set, derivations.bases(tx, [derived]).get(derived, {}).values()))
    if whole and had:
        derivations.stand_alone(tx, [derived])
    for sources in map(set, whole):
        is_enough = not had or any(basis <= sources for basis in had)
        derivations.add_basis(tx, derived, sources if is_enough else sources | had[0])
    return bool(whole)


def _source_here(tx: Connection, ref: Ref, fingerprint: bytes | None) -> Ref | None:
    if fingerprint is None or memories.having(tx, ref.namespace_id, "id", [ref.id]):
        return ref
    # The same turn has another id in each store that took it from its transcript.
    if alike := memories.having(tx, ref.namespace_id, "fingerprint", [fingerprint]):
        return Ref(ref.namespace_id, alike[-1].id) if alike[-1].kind == "turn" else ref
    return None if tombstones.find(tx, ref.namespace_id, [fingerprint]) else ref
