"""`prompt_context`: what is worth telling, unasked, beside a prompt."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any

from lorehouse import times
from lorehouse.briefing.confidence import confidence, confidence_of_answer
from lorehouse.briefing.context import COMPANION
from lorehouse.briefing.injection import Ids, Injection, injection
from lorehouse.briefing.lines import Lines, Outcome, under_bar
from lorehouse.briefing.packing import Group, Line, pack
from lorehouse.core.access import READ
from lorehouse.core.call import Call
from lorehouse.core.operation import operation
from lorehouse.memories.cleaning import clean_labels
from lorehouse.memories.filtering import Selection, selection_for
from lorehouse.records import Asker
from lorehouse.records.fields import Label, Labels, Query, Time
from lorehouse.statements.ids import split_id
from lorehouse.statements.index_view import IndexView, with_indexes
from lorehouse.statements.recalling import Relevance, TokenBudget
from lorehouse.store import filters, memories
from lorehouse.store.filters import MemoryFilter
from lorehouse.text.small_talk import names_nothing

if TYPE_CHECKING:
    from lorehouse.briefing.candidates import Candidates
    from lorehouse.briefing.matching import Match
    from lorehouse.statements.current import IndexedStatement

CANDIDATES, _MOST_MATCHES, _NEAR_MISSES, _TASTES = 12, 4, 3, 2
_RULE_BEARS, _FEW_RULES = 0.12, 20


@operation(READ, secret=True)
def prompt_context(
    call: Call,
    prompt: Query,
    *,
    session: Labels | None = None,
    compacted_at: Time | None = None,
    exclude: Ids | None = None,
    max_tokens: TokenBudget = 500,
    min_confidence: Relevance = 0.5,
    known_to: Label | Asker | None = None,
) -> Injection:
    """The few lines worth showing unasked beside a prompt; for most prompts, none.

    What the agent still has is left out: its `session` since it was `compacted_at`, and the
    memories and statements in `exclude`. Rules that the briefing had no room for come here.
    """
    selection = selection_for(call, {"known_to": known_to})
    held = _still_held(call, selection, clean_labels(session), compacted_at)
    outcome = unasked(call, selection, prompt, exclude, max_tokens, min_confidence, **held)
    return injection(call, outcome)


def unasked(
    call: Call,
    selection: Selection,
    prompt: str,
    exclude: Sequence[str] | None,
    max_tokens: int,
    min_confidence: float,
    **exclusions: Any,
) -> Outcome:
    from lorehouse.briefing.candidates import gather
    from lorehouse.briefing.matching import Matcher

    if names_nothing(prompt):
        return Outcome(why_none="the prompt names nothing to look for")
    call.query = prompt
    call.details["query_length"] = len(prompt)

    def gathered(seen: IndexView) -> Candidates:
        return gather(seen, seen.ranked(CANDIDATES), rules=bool(exclude))

    if (found := with_indexes(call, selection, prompt, gathered, **exclusions)) is None:
        return Outcome(why_none="there is nothing in memory yet")
    weak = _drop_hopeless(found, COMPANION * min_confidence)
    lines = found.lines(call)
    matcher = Matcher(found, lines, marks_the_old=False)
    heard = _Heard(call, selection, exclude, found, lines)
    rated = [(one, _confidence(one, found, lines)) for one in matcher.matches()]
    rated.sort(key=lambda pair: -pair[1])
    matched: list[Group] = []
    best = 0.0
    for match, sure in rated:
        bar = COMPANION * min_confidence if matched else min_confidence
        told = [
            line._replace(strength=sure, bar=bar, explanation=match.ranked and match.ranked.parts)
            for line in matcher.told(match, "matches the prompt")
        ]
        if not (news := heard.news(told)):
            continue
        best = max(best, sure)
        if sure < bar:
            lines.leave_out(news, "under_bar", under_bar(sure, bar), is_near=sure >= bar / 5)
        elif len(matched) < _MOST_MATCHES:
            matched.append(news)
        else:
            lines.leave_out(news, "outranked", f"{_MOST_MATCHES} others match better")
    constraints, doubtful = matcher.constraints()
    by_kind = [*constraints, *(matcher.asked_for() if exclude else ())]
    tastes = lines.first(matcher.tastes(), _TASTES, f"{_TASTES} other preferences are nearer")
    standing = [*tastes, *_overflow(found, lines, heard)]
    groups = [*matched[:1], *by_kind, *standing, *doubtful, *matched[1:]]
    why_none = f"the best match has confidence {best:.2f}, and needs {min_confidence:.2f}"
    packed = pack(list(map(heard.news, groups)), max_tokens)
    bar = COMPANION * min_confidence if matched else min_confidence
    unread = {row: (sure, bar) for row, sure in weak.items()}
    return Outcome(packed, lines.left_out, why_none, unread)


def _drop_hopeless(found: Candidates, bar: float) -> dict[int, float]:
    """Leave unread what cannot reach the bar, whatever its text, but for the nearest misses.

    It gives their rows, each with the most confidence that it could have had.
    """
    most = {
        hit.row: confidence(hit.relevance, hit.score, hit.span[1], found.stored)
        for hit in found.ranked
    }
    held = [(one.row, one) for one in found.near]
    for by_hit in (found.within, found.lessons):
        held += ((row, one) for row, own in by_hit.items() for one in own)
    for row, one in held:
        most[row] = max(most.get(row, 0), _as_answer(one, one.span[1], found))
    weak = sorted((row for row in most if most[row] < bar), key=lambda row: -most[row])
    return {row: most[row] for row in found.drop(set(weak[_NEAR_MISSES:]))}


def _confidence(match: Match, found: Candidates, lines: Lines) -> float:
    """By its turn, or by a statement's own nearness. A long turn is often near by chance."""
    by_turn = 0.0
    if hit := match.ranked:
        by_turn = confidence(
            hit.relevance, hit.score, len(lines.hits[hit.row].content), found.stored
        )
    if match.held is None:
        return by_turn
    return max(by_turn, _as_answer(match.held, len(lines.hits[match.row].content), found))


def _as_answer(one: IndexedStatement, chars: int, found: Candidates) -> float:
    if not (found.intent.for_a_fact or one.kind == "lesson"):
        return 0.0
    return confidence_of_answer(found.relevance(one), chars, found.stored)


def _overflow(found: Candidates, lines: Lines, heard: _Heard) -> list[Group]:
    """The rules that the briefing had no room for.

    A rule seldom resembles the work that it bears on. So if only a few are left, work gets all.
    """
    reason = "is a rule that the briefing had no room for"
    told = [(one, heard.news(lines.current(one, reason))) for one in found.rules]
    left = [(one, group) for one, group in told if group]
    are_few = found.intent.for_work and sum(one.is_weighty for one, _ in left) <= _FEW_RULES
    left.sort(key=lambda pair: -pair[0].cosine - pair[0].weight)
    return [
        group for one, group in left if one.cosine >= _RULE_BEARS or (are_few and one.is_weighty)
    ]


def _still_held(
    call: Call, selection: Selection, sessions: list[str], compacted_at: datetime | None
) -> dict[str, Any]:
    if compacted_at is None:
        return {"exclude_sessions": sessions}
    held = MemoryFilter(
        now=call.now, labels={"session": sessions}, since=times.to_micros(compacted_at)
    )
    return {"exclude_rows": filters.rows(call.reader, selection.namespace_ids, held)}


class _Heard:
    """What the agent has been told. People repeat themselves, and the same words are no news."""

    def __init__(
        self,
        call: Call,
        selection: Selection,
        ids: Sequence[str] | None,
        found: Candidates,
        lines: Lines,
    ) -> None:
        self._found, self._lines = found, lines
        self._call, self._ids = call, set(ids or ())
        self._digests = {digest for _, digest in map(split_id, self._ids)} - {0}
        self._sizes: dict[int, list[int]] = {}
        for grant in selection.grants if self._ids else ():
            for one in memories.having(call.reader, grant.id, "id", list(self._ids), current=True):
                self._sizes.setdefault(one.size, []).append(one.row)

    def news(self, group: Group) -> Group:
        if not self._ids:
            return group
        had = [line for line in group if self._has(line)]
        self._lines.leave_out(had, "already_shown", "it was shown already", is_near=False)
        return [line for line in group if line not in had]

    def _has(self, line: Line) -> bool:
        if line.statement and split_id(line.statement)[1] in self._digests:
            return True
        if line.hit.id in self._ids:
            return not self._was_passed_over(line)
        content = line.hit.content.encode()
        alike = memories.fetch(self._call.reader, self._sizes.get(len(content), ()))
        return any(one.body == content for one in alike)

    def _was_passed_over(self, line: Line) -> bool:
        """The briefing gives the rule of a turn, and not the fact that was said along with it."""
        found = self._found
        beside = (one for own in found.within.values() for one in own if one.span == line.span)
        fact = next((one for one in beside if one.kind in ("fact", "lesson")), None)
        return fact is not None and any(one.kind == "rule" for one in found.within[fact.row])
