"""One namespace's statements as a reader sees them: which hold, and what outdates the others."""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lorehouse.core.access import Grant
from lorehouse.recall import statements
from lorehouse.recall.calibration import Calibration
from lorehouse.recall.columns import Array, largest
from lorehouse.recall.index import NOBODY, NamespaceIndex
from lorehouse.recall.restriction import Restriction
from lorehouse.records.users import workspace_of
from lorehouse.text.english import role_of
from lorehouse.text.sentences import Span

_LONGEST_CHAIN = 200
_MOST_NEWER, _MOST_ECHOED = 3, 6


class IndexedStatement(NamedTuple):
    """A statement, without its text."""

    row: int
    span: Span
    digest: int
    kind: str
    """A rule that does not bind this reader is a "fact"."""
    at: int
    weight: float
    cosine: float
    is_allowed: bool
    """Whether it passes the read's filters. One that does not may still outdate another."""
    is_askers: bool
    may_rule: bool
    is_unverified: bool
    says_who: bool
    is_dismissed: bool
    is_outdated: bool
    newer: tuple["IndexedStatement", ...] = ()
    """What holds in its place. There may be none, if a user only said that it is outdated."""
    perhaps_newer: tuple["IndexedStatement", ...] = ()

    @property
    def is_weighty(self) -> bool:
        return self.weight >= 0.5


def _kept(compute: Callable[["CurrentStatements"], Array]) -> cached_property[Array]:
    """A property that depends on no query or filter, and so serves the reader's next calls too."""

    def kept(self: "CurrentStatements") -> Array:
        if compute.__name__ not in self._columns:
            self._columns[compute.__name__] = compute(self)
        return self._columns[compute.__name__]

    return cached_property(kept)


class CurrentStatements:
    """One namespace. It is valid only while its index is held."""

    def __init__(
        self,
        index: NamespaceIndex,
        grant: Grant,
        restriction: Restriction,
        vector: Array | None,
        model: Calibration,
        *,
        caller: str,
        askers: Collection[str],
    ) -> None:
        self._index, self._indexed, self._table = index, index.statements, index.statements.table
        self._grant, self._restriction, self._vector = grant, restriction, vector
        self._model, self._caller, self._askers = model, caller, askers
        self._columns = index.derived_for((caller, grant.lead_id, *askers))

    def within(self, row: int, *, changes: bool = False) -> list[IndexedStatement]:
        return [
            self.held(one) for one in self._indexed.within(row) if changes or self._is_shown(one)
        ]

    def outdated_in(self, row: int) -> list[IndexedStatement]:
        own = self._indexed.within(row) if row in self._indexed.links.old_rows else []
        return [self.held(one) for one in own if self._is_outdated(one)]

    def allows(self, row: int) -> bool:
        allowed = self._restriction.allowed(self._index, self._restriction.existing(self._index))
        (position,) = self._index.positions(np.array([row]))
        return bool(position != NOBODY and allowed[position])

    def replaced(self, one: IndexedStatement) -> list[IndexedStatement]:
        """The last few statements that this one outdates directly."""
        indexed = self._indexed
        own = indexed.within(one.row)
        new = next(at for at in own if self._table["digest"][at] == one.digest)
        # What a whole memory replaced is shown under its first statement.
        news = {at for at in own if at == new or (new == own[0] and not self._table["digest"][at])}
        linked = map(indexed.position, indexed.links.older(indexed.key(new)))
        chosen = (old for old, by in indexed.outdated_by.items() if by in news)
        older = {old for old in (*linked, *chosen) if old is not None and self._known[old]}
        sure = [old for old in sorted(older) if news.intersection(self._later(old, sure=True))]
        return [self.held(old, followed=False) for old in sure[-_MOST_NEWER:]]

    @property
    def maybe_set_aside(self) -> Array:
        """All that are outdated or dismissed, and some that are only in doubt."""
        mask: Array = np.isin(self._table["row"], list(self._indexed.links.old_rows))
        mask[list(self._indexed.dismissed)] = True
        return mask

    def linked_at(self, row: int) -> list[int]:
        """When each statement was said that outdates one of this row's, or may."""
        own = map(self._indexed.key, self._indexed.within(row))
        later = [new for key in own for new, _ in self._indexed.links.newer(key)]
        positions = self._index.positions(np.array(later, np.int64))
        said_at: list[int] = self._index.memories["at"][positions[positions != NOBODY]].tolist()
        return said_at

    def nearest(
        self, count: int, *, among: Array | None = None, dismissed: bool = False, least: float = -1
    ) -> list[IndexedStatement]:
        """The nearest first."""
        positions = (self._listed(among, dismissed) & (self._cosines >= least)).nonzero()[0]
        positions = positions[largest(self._cosines[positions], count)]
        return list(map(self.held, positions[np.argsort(-self._cosines[positions])].tolist()))

    def newest(
        self, among: Array | None = None, *, dismissed: bool = False
    ) -> Iterator[IndexedStatement]:
        positions = self._listed(among, dismissed).nonzero()[0]
        order = np.lexsort((-positions, self._table["row"][positions], self._of("at")[positions]))
        return map(self.held, positions[order[::-1]].tolist())

    def of_kind(self, *kinds: str) -> Array:
        mask: Array = np.logical_or.reduce(
            [self._kinds == statements.KINDS.index(k) for k in kinds]
        )
        return mask

    def of_people(self, people: Collection[str | None]) -> Array:
        return self._index.statements_of(people)

    @property
    def saying_who(self) -> Array:
        return self._marked(statements.SAYS_WHO)

    @_kept
    def of_askers(self) -> Array:
        """The asker's own words, and facts that were written about no one else."""
        people, is_turn = self._index.people, self._of("thread") > 0
        speakers = np.bincount(self._of("speaker")[is_turn & ~self._marked(_UNTRUSTED)]).nonzero()[
            0
        ]
        named = [self._index.labels["speaker"].values[code] for code in speakers[speakers > 0][:2]]
        asking = self._askers or people.users or (named if len(named) == 1 else [])
        if not self._askers:  # Notes on "user" are the asker's, even if no "user" has spoken.
            asking = [*asking, "user"]
        # "I take lithium", written about no one, is the store's own user's and not any peer's.
        is_nobodys = self._for_all.copy()
        if self._askers and any(role_of(name) != "user" for name in self._askers):
            is_nobodys &= ~self._marked(statements.PERSONAL)
        authors = self._index.labels["author"]
        is_here = authors.matches(self._of("author"), [self._caller])
        mask: Array = (self.of_people(asking) | is_nobodys) & is_here & ~self._marked(_UNTRUSTED)
        return mask

    def held(self, position: int, *, followed: bool = True) -> IndexedStatement:
        table = self._table
        row, marks = table["row"].item(position), table["marks"].item(position)
        is_linked = row in self._indexed.links.old_rows
        is_outdated = is_linked and self._is_outdated(position)
        later: list[int] = []
        if is_linked and followed:
            later = self._later(position, sure=is_outdated)
            # A change that is known to be of something else casts no doubt here.
            later = [one for one in later if is_outdated or not self._points_elsewhere(one)]
        ends = self._ends(later) if later else ()
        return IndexedStatement(
            row=row,
            span=(table["start"].item(position), table["end"].item(position)),
            digest=table["digest"].item(position),
            kind=statements.KINDS[self._kinds.item(position)],
            at=self._index.memories["at"].item(table["memory"].item(position)),
            weight=table["weight"].item(position) / 100,
            cosine=float(
                self._model.comparable(self._indexed.vectors.cosine(self._vector, position))
            ),
            is_allowed=self._allowed.item(position),
            is_askers=self.of_askers.item(position),
            may_rule=bool(marks & statements.MAY_RULE),
            is_unverified=bool(marks & statements.FROM_AGENT),
            says_who=bool(marks & statements.SAYS_WHO),
            is_dismissed=position in self._indexed.dismissed,
            is_outdated=is_outdated,
            newer=ends if is_outdated else (),
            perhaps_newer=() if is_outdated else ends,
        )

    def outdated_near(self, rows: Sequence[int]) -> list[IndexedStatement]:
        """The last few outdated statements of these turns' conversations."""
        if not self._indexed.links.old_rows:
            return []
        positions = self._index.positions(np.array(rows, np.int64))
        threads = self._index.memories["thread"][positions[positions != NOBODY]]
        is_theirs = np.zeros(self._index.threads.size, bool)
        is_theirs[threads] = threads > 0
        beside = (is_theirs.take(self._of("thread")) & self._known).nonzero()[0][-_LONGEST_CHAIN:]
        rows_beside = zip(beside.tolist(), self._table["row"][beside].tolist(), strict=True)
        linked = [one for one, row in rows_beside if row in self._indexed.links.old_rows]
        return list(
            map(self.held, [one for one in linked if self._is_outdated(one)][-_MOST_ECHOED:])
        )

    def lessons_after(self, rows: Sequence[int]) -> dict[int, list[IndexedStatement]]:
        """What the reply to each of these turns found out."""
        return {
            row: [
                self.held(one)
                for one in self._indexed.within(reply)
                if self._kinds[one] == statements.LESSON and self._allowed[one]
            ]
            for row, reply in self.rows_beside(rows, "next").items()
        }

    def rows_beside(self, rows: Sequence[int], side: str) -> dict[int, int]:
        """The `previous` or `next` turn of each of these, where it is here and has one."""
        memories, positions = self._index.memories, self._index.positions(np.array(rows, np.int64))
        beside = np.where(positions == NOBODY, NOBODY, memories[side][positions])
        found = zip(rows, beside.tolist(), memories["row"][beside].tolist(), strict=True)
        return {row: other for row, position, other in found if position != NOBODY}

    def _of(self, name: str) -> Array:
        if name not in self._columns:
            self._columns[name] = self._index.memories[name].take(self._table["memory"])
        return self._columns[name]

    def _marked(self, bits: int) -> Array:
        return (self._table["marks"] & bits).astype(bool)

    @cached_property
    def _cosines(self) -> Array:
        cosines = self._indexed.vectors.cosines(self._vector, self._table.size)
        comparable: Array = self._model.comparable(cosines)
        return comparable

    @cached_property
    def _known(self) -> Array:
        """What the reader could know, whatever the other filters. Nothing else outdates."""
        known = self._restriction.known(self._index, self._restriction.existing(self._index))
        mask: Array = known.take(self._table["memory"]) & self._table["is_live"]
        return mask

    @cached_property
    def _allowed(self) -> Array:
        allowed = self._restriction.allowed(self._index, self._restriction.existing(self._index))
        mask: Array = allowed.take(self._table["memory"]) & self._table["is_live"]
        return mask

    @_kept
    def _for_all(self) -> Array:
        """Facts that are about no one."""
        mask: Array = (self._of("thread") | self._of("speaker") | self._of("subject")) == 0
        return mask

    def _listed(self, among: Array | None, dismissed: bool) -> Array:
        mask: Array = self._allowed & (self._table["kind"] != statements.CHANGE)
        if not dismissed:
            mask[list(self._indexed.dismissed)] = False
        return mask if among is None else mask & among

    @_kept
    def _kinds(self) -> Array:
        """A rule binds if it is the asker's, or was written on purpose by someone who may."""
        kinds = self._table["kind"]
        in_charge = [self._caller, workspace_of(self._caller), self._grant.lead_id]
        is_leads = self._index.labels["author"].matches(self._of("author"), in_charge)
        binds = self.of_askers | (self._for_all & (is_leads | self._marked(statements.MADE_A_RULE)))
        return np.where((kinds == statements.RULE) & ~binds, statements.FACT, kinds)

    def _is_shown(self, position: int) -> bool:
        return self._table["kind"][position] != statements.CHANGE or self._is_outdated(position)

    def _points_elsewhere(self, position: int) -> bool:
        is_change = self._table["kind"][position] == statements.CHANGE
        return bool(is_change and self._indexed.links.older(self._indexed.key(position)))

    def _is_outdated(self, position: int) -> bool:
        return position in self._indexed.outdated_by or bool(self._later(position, sure=True))

    def _later(self, position: int, *, sure: bool) -> list[int]:
        """The statements that outdate this one directly, as far as the reader could know."""
        indexed = self._indexed
        links = indexed.links.newer(indexed.key(position))
        later = [indexed.position(key) for key, is_sure in links.items() if is_sure == sure]
        if sure and position in indexed.outdated_by:
            later = [by] if (by := indexed.outdated_by[position]) is not None else later
        times, through = self._index.memories["at"], indexed.current_through.get(position)
        return [
            one
            for one in later
            if one is not None and self._known[one] and one not in indexed.dismissed
            if through is None or times[self._table["memory"][one]] > through
        ]

    def _ends(self, starts: Sequence[int]) -> tuple[IndexedStatement, ...]:
        """Where the links from these statements end, newest first."""
        seen, waiting, ends = set(starts), list(starts), []
        while waiting and len(seen) < _LONGEST_CHAIN:
            # The last noted is nearest to the end of a long chain.
            waiting.sort()
            position = waiting.pop()
            if not self._is_outdated(position):
                ends.append(self.held(position, followed=False))
            waiting += (later := set(self._later(position, sure=True)) - seen)
            seen |= later
        return tuple(sorted(ends, key=lambda one: (-one.at, -one.row))[:_MOST_NEWER])


_UNTRUSTED = statements.FROM_DOCUMENT | statements.FROM_AGENT
