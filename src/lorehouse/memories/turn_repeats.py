"""Tell which turns of a call are new, and which were stored or forgotten before.

A turn's id decides. Other turns are aligned with their session's, in order, and count as sent
again only where they repeat its history, are too many to be chance, or come sooner than they could
have been said again. A turn that is in doubt is stored.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from lorehouse import times
from lorehouse.memories.occurrences import Occurrence, Occurrences, agrees, is_by_writer_of
from lorehouse.store import memories, tombstones
from lorehouse.store.database import Connection
from lorehouse.store.memories import Draft

# So many equal turns in a row are no chance: anywhere; at the start of the call and the session.
_LONG_RUN, _OPENING_RUN = 5, 3
# Anything shorter, such as "yes", is said again and again.
_DISTINCTIVE_CHARS = 20
# Beyond the call's own length: how far back a session is read, and how many starts are tried.
_TURNS_READ, _STARTS_TRIED = 1_000, 16
# How long it takes to have an exchange again. What comes sooner is a retry.
_TIME_PER_CHAR, _LEAST_TIME, _MOST_TIME = times.SECOND // 10, 3 * times.SECOND, 120 * times.SECOND


def align(
    tx: Connection, namespace_id: int, turns: Sequence[Draft], *, may_be_retry: bool
) -> list[str | None]:
    """Each turn's memory: a stored one, None if it was forgotten, or its own id if it is new.

    The new ones are given their final fingerprints. The namespace is locked.
    """
    past = Occurrences(tx, namespace_id, turns)
    found = {turn.id: _by_id(past, turn) for turn in turns if turn.turn_id is not None}
    sessions: dict[str | None, list[Draft]] = defaultdict(list)
    for turn in turns:
        sessions[turn.session].append(turn)
    # Several conversations do not repeat themselves in one call.
    known = [turn for own in sessions.values() if all(map(past.of, own)) for turn in own]
    is_reload = len({turn.session for turn in known}) > 1
    is_reload &= len(known) >= min(len(turns), _LONG_RUN)
    for own in sessions.values():
        if _may_repeat(past, own):
            is_resent = is_reload and (len(own) > 1 or len(known) == len(turns))
            session = _Session(tx, namespace_id, past, own, is_resent, may_be_retry)
            for id, earlier in session.matches():
                found.setdefault(id, earlier)
    ids: list[str | None] = []
    named: dict[bytes, list[Draft]] = defaultdict(list)
    for turn in turns:
        if earlier := found.get(turn.id):
            ids.append(None if earlier.stored is None else earlier.stored.id)
            continue
        alike = named[turn.fingerprint] if turn.turn_id else []
        ids.append(next((one.id for one in alike if agrees(turn, one.metadata)), turn.id))
        if ids[-1] == turn.id:
            alike.append(turn)
            turn.fingerprint = past.take_fingerprint(turn)
    return ids


def _by_id(past: Occurrences, turn: Draft) -> Occurrence | None:
    same = (one for one in past.of(turn).values() if past.may_be(turn, one))
    return min(same, key=lambda one: one.stored is None, default=None)


def _may_repeat(past: Occurrences, turns: Sequence[Draft]) -> bool:
    """Whether any turn may be a repeat, so that the session has to be read."""
    known = [turn for turn in turns if past.of(turn)]
    is_marked = any(one.dated or one.turn_id or one.occurrence is not None for one in known)
    has_evidence = is_marked or len(known) >= _LONG_RUN or bool(past.of(turns[0]))
    return has_evidence and any(turn.turn_id is None for turn in known)


def _is_too_soon(turns: Sequence[Draft], earlier: Iterable[Occurrence | None]) -> bool:
    """Whether these words were stored so lately that nobody can have said them again."""
    last = max((one.stored.created_at for one in earlier if one and one.stored), default=0)
    needed = _TIME_PER_CHAR * sum(len(turn.content) for turn in turns)
    return turns[0].created_at - last < min(max(needed, _LEAST_TIME), _MOST_TIME)


def _is_distinctive(turn: Draft) -> bool:
    return len(turn.content) >= _DISTINCTIVE_CHARS


class _Session:
    """Aligns a call's `turns` of one session with those that the session had before."""

    def __init__(
        self,
        tx: Connection,
        namespace_id: int,
        past: Occurrences,
        turns: Sequence[Draft],
        is_resent: bool,
        may_be_retry: bool,
    ) -> None:
        self.tx, self.namespace_id, self.past, self.turns = tx, namespace_id, past, turns
        self.is_resent, self.may_be_retry = is_resent, may_be_retry
        first, most = turns[0], len(turns) + _TURNS_READ
        recent = memories.latest_turns(tx, namespace_id, first.session, most)
        self.last_at = recent[0].at if recent else None
        self.call_sizes = Counter(one.created_at for one in recent)
        others = {(one.row, 0): None for one in recent if is_by_writer_of(one, first)}
        by_row = others | _by_row(past, turns)
        # None stands for a turn that is not in the call.
        self.held = [by_row[key] for key in sorted(by_row)]
        kept = [n for n in range(len(self.held)) if not self._is_forgotten(n)]
        self.first_kept, self.last_kept = min(kept, default=len(self.held)), max(kept, default=-1)
        self.starts: dict[bytes, list[int]] = defaultdict(list)
        self.numbered: dict[tuple[bytes, int], int] = {}
        for position, one in enumerate(self.held):
            if one is not None:
                self.starts[one.first_fingerprint].append(position)
                self.numbered[one.first_fingerprint, one.number] = position
        self.used: set[int] = set()

    def matches(self) -> Iterator[tuple[str, Occurrence | None]]:
        at, behind = 0, None
        while at < len(self.turns):
            runs = (self._run(at, start) for start in self._starts(self.turns[at], behind))
            sure = (run for run in runs if run and self._is_sure(at, run, behind))
            run: list[int] = max(sure, key=self._worth, default=[])
            for position in run:
                yield self.turns[at].id, self.held[position]
                at += 1
            self.used.update(run)
            at, behind = (at, run[-1]) if run else (at + 1, None)

    def _worth(self, run: list[int]) -> tuple[int, bool]:
        return len(run), not self._is_forgotten(run[0])

    def _starts(self, turn: Draft, behind: int | None) -> list[int]:
        if turn.occurrence is not None:
            numbers = range(turn.occurrence, turn.occurrence + _STARTS_TRIED)
            positions = (self.numbered.get((turn.fingerprint, number)) for number in numbers)
            return [position for position in positions if position is not None]
        starts = self.starts[turn.fingerprint]
        ahead = bisect_left(starts, behind or 0)
        return sorted({*starts[ahead : ahead + _STARTS_TRIED], *starts[-_STARTS_TRIED:]})

    def _run(self, at: int, start: int) -> list[int]:
        """The positions from `start` on that hold the turns from `at` on."""
        run: list[int] = []
        for position in range(start, len(self.held)):
            if position in self.used or at + len(run) == len(self.turns):
                break
            one, turn = self.held[position], self.turns[at + len(run)]
            if (
                one
                and one.first_fingerprint == turn.fingerprint
                and one.number >= (turn.occurrence or 0)
                and self.past.may_be(turn, one)
            ):
                run.append(position)
            elif not self._is_forgotten(position):  # The caller may have dropped that one too.
                break
        return run

    def _is_sure(self, at: int, run: list[int], behind: int | None) -> bool:
        """Whether the turns from `at` on are these ones, and not the same words said again."""
        turns, held = self.turns[at : at + len(run)], self.held[run[0]]
        turn, stored = turns[0], held and held.stored
        is_distinctive = len(run) > 1 or _is_distinctive(turn)
        if len(run) >= _LONG_RUN or (behind is not None and run[0] > behind):
            return True  # The second: a history that leaves out a reply which was written anew.
        if any(one.turn_id is not None for one in turns):
            return True
        if turn.dated and turn.at != (self.turns[at - 1].at if at else self.last_at):
            return True
        if turn.occurrence is not None and (stored is None or stored.source == turn.source):
            # Format 0001 kept one of two files' equal turns, so a known file's are out of order.
            return at == 0 or is_distinctive or bool(self.used and held and held.is_released)
        return at == 0 and (self._is_history(run) or self._repeats_the_end(run))

    def _is_history(self, run: list[int]) -> bool:
        """Whether the call tells the session from its start, and is not one exchange said again."""
        if run[0] > self.first_kept:
            return False
        held = [one for position in run if (one := self.held[position])]
        closes, goes_on = run[-1] >= self.last_kept, len(self.turns) > len(run)
        if len(run) == 1:
            return closes and goes_on and (held[0].stored is not None or self._was_last(held[0]))
        calls = {one.stored and one.stored.created_at for one in held}
        # A numbered turn is from a file, and another file may hold the same exchange.
        is_named = self.turns[0].session is not None and self.turns[0].occurrence is None
        if is_named and closes and None not in calls and sum(map(_is_distinctive, self.turns)) > 1:
            return True
        if len(run) < _OPENING_RUN:
            return closes and (goes_on or (len(calls) > 1 and None not in calls))
        return goes_on or [self.call_sizes[at or 0] for at in calls] != [len(run)]

    def _was_last(self, forgotten: Occurrence) -> bool:
        """Otherwise the call has a prompt that was asked again, with a new reply."""
        return _is_distinctive(self.turns[0]) and not (
            forgotten.row and tombstones.went_with_later(self.tx, self.namespace_id, forgotten.row)
        )

    def _repeats_the_end(self, run: list[int]) -> bool:
        """Whether the call is a retry, or a window that overlaps the last one."""
        if run[-1] < self.last_kept:
            return False
        turns = self.turns[: len(run)]
        first, is_several = turns[0], len(turns) > 1
        # A date with no time of day does not tell one "yes" from the next.
        is_timed = first.dated and (first.at % times.DAY > 0 or any(map(_is_distinctive, turns)))
        overlaps = is_several and len(self.turns) > len(run)
        if is_timed or self.is_resent:
            return True
        if overlaps and (len(run) >= _OPENING_RUN or all(map(_is_distinctive, turns))):
            return True
        # A numbered turn that has come this far is from another file.
        may_be_retry = self.may_be_retry and first.occurrence is None
        held = (self.held[position] for position in run)
        return may_be_retry and (is_several or first.dated) and _is_too_soon(turns, held)

    def _is_forgotten(self, position: int) -> bool:
        one = self.held[position]
        return one is not None and one.stored is None


def _by_row(past: Occurrences, turns: Sequence[Draft]) -> dict[tuple[int, int], Occurrence | None]:
    """Earlier occurrences by row. One that another store forgot has none, and keeps call order."""
    distinct = {turn.fingerprint: past.of(turn) for turn in turns}
    every = chain.from_iterable(some.values() for some in distinct.values())
    by_row: dict[tuple[int, int], Occurrence | None] = {(o.row, 0): o for o in every if o.row}
    seen: Counter[bytes] = Counter()
    sent = []
    for turn in turns:
        number = seen[turn.fingerprint] if turn.occurrence is None else turn.occurrence
        seen[turn.fingerprint] += 1
        sent += [one] if (one := past.of(turn).get(number)) else []
    row, step = next((one.row for one in sent if one.row), 0), -len(sent) - 1
    for one in sent:
        row, step = (one.row, 0) if one.row else (row, step + 1)
        by_row[row, step] = one
    return by_row
