"""Collect from the locked indexes every hit and statement that may bear on a prompt."""

import math
from dataclasses import dataclass, field
from itertools import chain, islice

from lorehouse.briefing.intent import Intent, read_intent
from lorehouse.briefing.lines import Lines
from lorehouse.core.call import Call
from lorehouse.recall.index import NamespaceIndex
from lorehouse.recall.search import Ranked
from lorehouse.statements.current import CurrentStatements, IndexedStatement
from lorehouse.statements.index_view import IndexView

_NEAREST, _TASTES, _OF_A_KIND, _RULES = 10, 24, 40, 100
# Only around these is it worth looking for lessons, and for what is outdated.
_FIRST_HITS = 5
# The cosine that chance gives the nearest statement. It grows with their number.
_CHANCE, _CHANCE_GROWTH, _MANY = 0.3, 0.025, 2_000
# A question on what holds is worded unlike its answer, and mostly has one.
_FOR_A_QUESTION = 0.1
_PER_COSINE, _NEAR_MISS = 15, 0.1
# Advice should fit someone's tastes even where those share little with the request.
_TASTE_BEARS = 0.2


@dataclass
class Candidates:
    """Rows and spans only. `lines` reads their text from the database."""

    intent: Intent
    stored: int
    chance: float
    """The cosine at which a statement is as likely to bear on the prompt as not."""
    ranked: list[Ranked]
    within: dict[int, list[IndexedStatement]]
    lessons: dict[int, list[IndexedStatement]] = field(default_factory=dict)
    """For a hit, those of the reply to it."""
    before: dict[int, int] = field(default_factory=dict)
    near: list[IndexedStatement] = field(default_factory=list)
    tastes: list[IndexedStatement] = field(default_factory=list)
    constraints: list[IndexedStatement] = field(default_factory=list)
    asked_for: list[IndexedStatement] = field(default_factory=list)
    rules: list[IndexedStatement] = field(default_factory=list)
    outdated: list[IndexedStatement] = field(default_factory=list)
    """In the conversations of the hits, which may echo them."""

    def relevance(self, one: IndexedStatement) -> float:
        return 1 / (1 + math.exp(_PER_COSINE * (self.chance - one.cosine)))

    def drop(self, rows: set[int]) -> set[int]:
        """Stop weighing these rows as matches, as far as the others allow. It gives those."""
        # The nearest statement decides what else answers a question, and a hit may echo an
        # outdated one, or answer the turn before it.
        rows = rows - {one.row for one in self.near[:1]}
        own = chain(self.near, *self.within.values())
        self.outdated += [one for one in own if one.row in rows and one.is_outdated]
        self.ranked = [one for one in self.ranked if one.row not in rows]
        self.near = [one for one in self.near if one.row not in rows]
        unread = rows - {self.before.get(one.row) for one in self.ranked}
        self.within = {row: own for row, own in self.within.items() if row not in unread}
        self.lessons = {row: own for row, own in self.lessons.items() if row not in rows}
        return rows

    def lines(self, call: Call) -> Lines:
        by_kind = chain(self.tastes, self.constraints, self.asked_for, self.rules)
        by_hit = chain(*self.within.values(), *self.lessons.values(), self.outdated)
        return Lines(call, chain(self.near, by_kind, by_hit), self.within)


def gather(seen: IndexView, ranked: list[Ranked], *, rules: bool = False) -> Candidates:
    """`rules` is for an agent that has had its briefing."""
    asked = read_intent(seen.query, seen.parsed, seen.vector, seen.model)
    statements = min(sum(index.statements.table.size for index in seen.indexes), _MANY)
    found = Candidates(
        asked,
        stored=sum(index.memories.size for index in seen.indexes),
        chance=_CHANCE
        + _CHANCE_GROWTH * math.log(statements or 1)
        - _FOR_A_QUESTION * asked.for_a_fact,
        ranked=ranked,
        within={one.row: seen.within(one.row) for one in ranked},
    )
    for index, current in zip(seen.indexes, seen.by_namespace.values(), strict=True):
        found.before |= current.rows_beside(list(found.within), "previous")
        if index.statements.table.size:
            _add_statements(found, index, current, rules=rules)
    for listed in (found.near, found.tastes, found.rules):
        listed.sort(key=lambda one: -one.cosine)
    found.constraints.sort(key=lambda one: -one.cosine - one.weight)
    return found


def _add_statements(
    found: Candidates, index: NamespaceIndex, current: CurrentStatements, *, rules: bool
) -> None:
    asked, first = found.intent, list(found.within)[:_FIRST_HITS]
    found.lessons |= current.lessons_after(first)
    found.outdated += current.outdated_near(first)
    if asked.is_understood and not asked.query.only_dates:
        found.near += current.nearest(_NEAREST, least=found.chance - _NEAR_MISS)
    if not (asked.for_advice or asked.for_kinds or rules):
        return
    theirs = current.of_askers | current.of_people(index.people.named_in(asked.query))
    newest = current.newest(theirs & current.of_kind(*asked.for_kinds))
    found.asked_for += islice((one for one in newest if not one.is_outdated), _OF_A_KIND)
    if asked.for_advice:
        found.constraints += islice(
            current.newest(theirs & current.of_kind("constraint")), _OF_A_KIND
        )
    if asked.for_advice or rules:
        tastes = theirs & current.of_kind("preference")
        found.tastes += current.nearest(_TASTES, among=tastes, least=_TASTE_BEARS)
    if rules:
        found.rules += current.nearest(_RULES, among=current.of_kind("rule"))
