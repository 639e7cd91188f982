"""`context`: text for a prompt, for a caller who asks for it."""

from datetime import datetime
from typing import Unpack

from lorehouse.briefing.lines import Outcome, under_bar
from lorehouse.briefing.packing import Group, cost, pack, whole
from lorehouse.core.access import READ
from lorehouse.core.call import Call
from lorehouse.core.operation import operation
from lorehouse.memories.filtering import Selection, selection_for
from lorehouse.records import Filters, Hit
from lorehouse.records.fields import LocalTime, PageSize, Query, Time
from lorehouse.statements.index_view import IndexView, with_indexes
from lorehouse.statements.recalling import Relevance, TokenBudget, recall
from lorehouse.text.small_talk import is_filler

# Once one memory shows that the matter is known, others need only this share of the threshold.
COMPANION = 0.6
_CONSTRAINTS_FIRST = 0.35
TOKENS, HITS = 800, 20


@operation(READ)
def context(
    call: Call,
    query: Query = "",
    *,
    max_tokens: TokenBudget = TOKENS,
    limit: PageSize = HITS,
    min_relevance: Relevance | None = None,
    now: LocalTime | None = None,
    as_of: Time | None = None,
    **filters: Unpack[Filters],
) -> str:
    """Text for a prompt: what holds now and bears on `query`, dated, attributed and quoted.

    It is "" when nothing is relevant. A higher `min_relevance` makes that more often so.
    """
    if not query.strip():
        listed = recall(call, limit=limit, now=now, as_of=as_of, **filters)
        return pack([[whole(hit)] for hit in listed if _says_something(hit)], max_tokens, now).text
    selection = selection_for(call, filters, as_of=as_of, now=now)
    return when_asked(call, selection, query, max_tokens, limit, min_relevance, now).packed.text


def when_asked(
    call: Call,
    selection: Selection,
    query: str,
    max_tokens: int = TOKENS,
    limit: int = HITS,
    min_relevance: float | None = None,
    now: datetime | None = None,
) -> Outcome:
    from lorehouse.briefing.candidates import Candidates, gather
    from lorehouse.briefing.matching import Matcher
    from lorehouse.recall.search import RELEVANT, relevant

    call.query = query
    call.details |= {"query_length": len(query), "result_count": 0}
    least = RELEVANT if min_relevance is None else min_relevance

    def gathered(seen: IndexView) -> tuple[Candidates, dict[int, float]]:
        ranked = seen.ranked(limit)
        found = gather(seen, relevant(ranked, least))
        return found, {one.row: one.relevance for one in ranked if one.row not in found.within}

    if (looked := with_indexes(call, selection, query, gathered, now=now)) is None:
        return Outcome(why_none="there is nothing in memory yet")
    found, weak = looked
    lines = found.lines(call)
    matcher = Matcher(found, lines, marks_the_old=True)
    matches = matcher.matches(only_the_answer=least >= RELEVANT)
    is_known = any(one.relevance >= least or one.ranked for one in matches)
    bar = COMPANION * least if is_known else least
    matched: list[Group] = []
    for match in matches:
        is_strong = match.relevance >= bar
        own = matcher.told(match, "matches the query") if is_strong else matcher.own_lines(match)
        measured = [line._replace(strength=match.relevance, bar=bar) for line in own]
        if is_strong:
            matched.append(measured)
        else:
            lines.leave_out(measured, "under_bar", under_bar(match.relevance, bar))
    best = lines.first(matched, limit, f"{limit} others match better")
    constraints, doubtful = matcher.constraints()
    first, later = share(constraints, int(_CONSTRAINTS_FIRST * max_tokens))
    tastes = matcher.tastes() if least <= RELEVANT else []
    groups = [*matcher.asked_for(), *first, *tastes[:1], *best[:1], *tastes[1:], *later]
    packed = pack([*groups, *doubtful, *best[1:]], max_tokens, now)
    call.details["result_count"] = len(packed.lines)
    call.returned = [(line.hit.namespace, line.hit.id) for line in packed.lines]
    hits_bar = COMPANION * least if found.ranked else least
    unread = {row: (relevance, hits_bar) for row, relevance in weak.items()}
    return Outcome(packed, lines.left_out, "nothing matches well enough", unread)


def _says_something(hit: Hit) -> bool:
    return hit.kind != "turn" or not is_filler(hit.content, by_agent=False)


def share(groups: list[Group], tokens: int) -> tuple[list[Group], list[Group]]:
    """The first groups that fit in so many tokens, one at least; and the others."""
    for count, group in enumerate(groups):
        if (tokens := tokens - cost(group)) < 0 and count:
            return groups[:count], groups[count:]
    return groups, []
