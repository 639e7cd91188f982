"""Decide which statements and sentences among the candidates answer the prompt."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

from lorehouse.briefing import trimming
from lorehouse.briefing.candidates import Candidates
from lorehouse.briefing.lines import Lines
from lorehouse.briefing.packing import Group, Line, is_note
from lorehouse.recall.search import Ranked
from lorehouse.statements.current import IndexedStatement
from lorehouse.statements.voices import is_agents
from lorehouse.statements.wording import Wording, telling_terms
from lorehouse.text.sentences import Span, overlap, without
from lorehouse.text.small_talk import is_filler

_WEAK_COSINE = 0.3
_FOR_A_SHARED_WORD, _FOR_WEIGHT = 0.1, 0.25
_SURE_CONSTRAINT, _DOUBTFUL = 0.66, 3
# Beside a statement that answers a question, others must come this near to it.
_NEAR, _NEAR_IF_SEVERAL = 0.24, 0.45


@dataclass(frozen=True)
class Match:
    """A statement, or else some sentences of a turn."""

    row: int
    relevance: float
    ranked: Ranked | None
    held: IndexedStatement | None = None
    spans: Sequence[Span] = ()


class Matcher:
    def __init__(self, found: Candidates, lines: Lines, *, marks_the_old: bool) -> None:
        """With `marks_the_old`, an outdated statement is told where what replaced it cannot be."""
        self._found, self._intent, self._lines = found, found.intent, lines
        self._marks_the_old = marks_the_old

    def matches(self, *, only_the_answer: bool = True) -> list[Match]:
        """The statements near the prompt, and what matters in the hits. The best come first."""
        ranked = self._found.ranked
        found = {
            (one.row, one.span): Match(one.row, self._found.relevance(one), None, one)
            for one in self._found.near
            if one.row in self._lines.hits
        }
        turns = []
        for hit in (hit for hit in ranked if hit.row in self._lines.hits):
            for match in self._in(hit):
                if match.row not in self._lines.hits:
                    continue
                if match.held:
                    known = found.get(key := (match.row, match.held.span))
                    if not (known and known.ranked and known.relevance >= match.relevance):
                        relevance = max(match.relevance, self._found.relevance(match.held))
                        found[key] = replace(match, relevance=relevance)
                else:
                    turns.append(match)
        statements = sorted(found.values(), key=lambda one: -self._worth(one))
        asks = self._intent.for_a_fact or self._intent.for_advice
        if self._intent.about_the_talk or not (asks and only_the_answer):
            order = {hit.row: place for place, hit in enumerate(ranked)}
            every = [*statements, *turns]
            return sorted(every, key=lambda one: order[one.ranked.row] if one.ranked else math.inf)
        return self._answering(statements, turns)

    def own_lines(self, match: Match) -> list[Line]:
        """The match alone, without what replaced it or the question that it answers."""
        spans = [match.held.span] if match.held else match.spans[:1]
        return [self._lines.part(match.row, span, "") for span in spans]

    def told(self, match: Match, reason: str) -> Group:
        if match.held and (section := self._section_of(match.held)):
            return [self._lines.part(match.row, section, reason)]
        if match.held:
            return self.statement(match.held, reason)
        parts = (self._lines.part(match.row, span, reason) for span in match.spans)
        return [*parts, *self._question_of(match)]

    def statement(self, one: IndexedStatement, reason: str) -> Group:
        is_alone = self._marks_the_old and not any(new.is_allowed for new in one.newer)
        with_old = self._intent.about_the_past or is_alone
        return self._lines.current(one, reason, with_old=with_old and one.is_outdated)

    def constraints(self) -> tuple[list[Group], list[Group]]:
        """Those that surely are constraints, or are near the prompt; and a few doubtful ones."""
        reason = "is a constraint, and the prompt asks for advice"
        sure, doubtful = list[Group](), list[Group]()
        for one in self._found.constraints:
            is_sure = one.weight + max(one.cosine, 0) / 2 >= _SURE_CONSTRAINT
            (sure if is_sure else doubtful).append(self._lines.current(one, reason))
        return sure, list(self._lines.first(doubtful, _DOUBTFUL, "it is not surely a constraint"))

    def tastes(self) -> list[Group]:
        reason = "is a preference that bears on the prompt"

        def worth(one: IndexedStatement) -> float:
            said = Wording(self._lines.hits[one.row].content[slice(*one.span)])
            shares = bool(said.terms & self._intent.wording.terms)
            return one.cosine + _FOR_A_SHARED_WORD * shares + _FOR_WEIGHT * one.weight

        tastes = [one for one in self._found.tastes if one.row in self._lines.hits]
        return [self._lines.current(one, reason) for one in sorted(tastes, key=worth, reverse=True)]

    def asked_for(self) -> list[Group]:
        return [
            self._lines.current(one, "is of the kind asked for") for one in self._found.asked_for
        ]

    def _section_of(self, one: IndexedStatement) -> Span | None:
        """A note's sentences belong together, as a recipe's do, until one no longer holds."""
        if not is_note(self._lines.hits[one.row]):
            return None
        beside = self._found.within.get(one.row, ())
        if any(other.is_outdated or other.perhaps_newer for other in beside):
            return None
        spans = (hit.span for hit in self._found.ranked if hit.row == one.row)
        return next((span for span in spans if overlap(span, one.span)), None)

    def _worth(self, match: Match) -> float:
        return (match.held.cosine if match.held else 0) + match.relevance / 4

    def _answering(self, statements: list[Match], turns: list[Match]) -> list[Match]:
        """For a question on what holds. Once a statement answers it, little else adds anything."""
        best = next((one for one in statements if one.relevance >= 0.5), None)
        if best is None or self._intent.for_advice:
            return sorted([*statements, *turns], key=lambda one: one.relevance < 0.5)
        kept = []
        is_for_several = self._intent.query.asks_several or "and" in self._intent.query.words
        near = _NEAR_IF_SEVERAL if is_for_several else _NEAR
        for one in (*statements, *turns):
            is_near = one.held and self._worth(one) >= self._worth(best) - near
            if is_near or self._is_as_strong(one, best) or self._may_change(one, best):
                kept.append(one)
            else:
                why = "another line answers the question better"
                self._lines.leave_out(
                    self.own_lines(one), "outranked", why, is_near=one.relevance >= 0.5
                )
        return kept

    def _may_change(self, one: Match, best: Match) -> bool:
        """A change that the links have missed must not be cut for being worded unlike the query."""
        if not (one.held and best.held and one.ranked and one.held.at > best.held.at):
            return False
        return Wording(self._lines.hits[one.row].content[slice(*one.held.span)]).announces_change

    def _is_as_strong(self, one: Match, best: Match) -> bool:
        if one.ranked is None or one.relevance < min(best.relevance, 0.9) - 0.1:
            return False
        hit = self._lines.hits[one.row]
        spans = [one.held.span] if one.held else one.spans
        said = Wording(" ".join(hit.content[slice(*span)] for span in spans))
        if one.held and one.row == one.ranked.row and not said.terms & self._intent.wording.terms:
            return False
        if hit.kind != "turn" or not self._intent.query.about_self:
            return True
        if "own" in self._intent.wording.cues:
            return not is_agents(hit) and not said.cues.isdisjoint(("own", "ours"))
        return True

    def _in(self, hit: Ranked) -> Iterator[Match]:
        """The statements of a hit that are the reason for it, and such other sentences as are."""
        memory = self._lines.hits[hit.row]
        text, held = memory.content, self._found.within[hit.row]
        here = [one for one in held if overlap(one.span, hit.span)]
        for lesson in self._found.lessons.get(hit.row, ()):
            yield Match(lesson.row, hit.relevance, hit, lesson)
        if (
            memory.kind != "turn"
            and len(here) != 1
            and not any(_needs_own_line(one) for one in here)
        ):
            yield Match(hit.row, hit.relevance, hit, spans=[hit.span])
            return
        spans = trimming.sentences_in(text, hit.span) or [hit.span]
        if memory.kind == "turn":
            spans = trimming.best_of(text, spans, self._shared, partial(self._tells, hit))
        best = max((one.cosine for one in here), default=0)
        for one in here:
            is_chosen = any(overlap(one.span, span) for span in spans)
            if (
                is_chosen
                or self._found.relevance(one) >= 0.5
                or (one.cosine == best > _WEAK_COSINE)
            ):
                yield Match(hit.row, hit.relevance, hit, one)
        rest = without(spans, [one.span for one in held])
        if any(self._found.relevance(one) >= 0.5 for one in here):
            rest = [span for span in rest if self._shared(text[slice(*span)])]
        for span in list(rest):
            if memory.kind == "turn" and (old := self._echoed(hit.row, span)):
                rest.remove(span)
                yield Match(old.row, hit.relevance, hit, old)
        if rest:
            yield Match(hit.row, hit.relevance, hit, spans=rest)
        elif not here:
            why = "it is only filler, a question or an echo of what is outdated"
            line = self._lines.part(hit.row, hit.span, why)
            self._lines.leave_out([line], "says_nothing", why)

    def _shared(self, sentence: str) -> int:
        return len(telling_terms(sentence) & self._intent.wording.terms)

    def _tells(self, hit: Ranked, span: Span) -> bool:
        memory = self._lines.hits[hit.row]
        sentence = memory.content[slice(*span)]
        held = self._found.within[hit.row]
        if any(overlap(span, one.span) for one in held):
            return True
        if is_filler(sentence, by_agent=is_agents(memory)):
            # "Yes, do that" and "No" mean what the question before them says.
            return (
                len(sentence) + 2 >= len(memory.content) and self._asked_before(hit.row) is not None
            )
        return self._intent.about_the_talk or not trimming.only_asks(sentence)

    def _echoed(self, row: int, span: Span) -> IndexedStatement | None:
        """The outdated statement whose value a sentence from before the change repeats."""
        hits = self._lines.hits
        said = telling_terms(hits[row].content[slice(*span)]) if self._gone else frozenset()
        for old, gone, values in self._gone:
            is_before = hits[row].at <= hits[old.newer[0].row].at and row != old.newer[0].row
            if is_before and (said & values or 2 * len(said & gone) > len(gone)):
                return old
        return None

    @cached_property
    def _gone(self) -> list[tuple[IndexedStatement, frozenset[str], frozenset[str]]]:
        """Each outdated statement, its terms that no longer hold, and the values among those."""
        hits, found, gone = self._lines.hits, self._found, []
        held = (
            *found.near,
            *found.outdated,
            *(one for own in found.within.values() for one in own),
        )
        for old in () if self._intent.about_the_past else dict.fromkeys(held):
            if old.newer and old.row in hits and old.newer[0].row in hits:
                before, after = (
                    Wording(hits[one.row].content[slice(*one.span)]) for one in (old, old.newer[0])
                )
                terms = before.held - after.held
                values = terms & before.values
                gone.append((old, values or terms - self._intent.wording.terms, values))
        return gone

    def _asked_before(self, row: int) -> Line | None:
        """The question that ends the turn before, if that turn was found too."""
        before = self._found.before.get(row)
        if before is None or before not in self._lines.hits or before not in self._found.within:
            return None
        text = self._lines.hits[before].content
        last = trimming.sentences_in(text, (max(len(text) - 400, 0), len(text)))[-1:]
        if not last or not trimming.only_asks(text[slice(*last[0])]):
            return None
        return self._lines.part(before, last[0], "is the question that the next line answers")

    def _question_of(self, match: Match) -> list[Line]:
        """An answer that shares no word with the prompt makes sense only with its question."""
        text = self._lines.hits[match.row].content
        if any(self._shared(text[slice(*span)]) for span in match.spans):
            return []
        return [question] if (question := self._asked_before(match.row)) else []


def _needs_own_line(one: IndexedStatement) -> bool:
    return one.is_outdated or bool(one.perhaps_newer) or one.kind in ("rule", "constraint", "task")
