"""`knowledge`: what an agent knows, line by line, for a person to check and put right."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from lorehouse.briefing.opening import opening_context
from lorehouse.core.access import READ, WRITE
from lorehouse.core.call import Call
from lorehouse.core.operation import operation
from lorehouse.errors import InvalidInputError
from lorehouse.memories.by_id import find_latest, has_lapsed, show_all, show_by_row
from lorehouse.memories.cleaning import clean_label
from lorehouse.memories.filtering import selection_for
from lorehouse.records import Memory
from lorehouse.records.fields import Label, PageSize
from lorehouse.records.inspection import Knowledge, Known
from lorehouse.records.memories import Quote
from lorehouse.records.statements import StatementKind
from lorehouse.statements.choices import as_statement
from lorehouse.statements.index_view import IndexView, with_indexes
from lorehouse.store import filters, memories
from lorehouse.store.audience import Audience

if TYPE_CHECKING:
    from lorehouse.recall.columns import Array
    from lorehouse.statements.current import CurrentStatements, IndexedStatement

_KINDS = ("rule", "constraint", "task", "fact", "preference", "lesson")


class _Found(NamedTuple):
    held: IndexedStatement
    older: Sequence[IndexedStatement]


@operation(READ, secret=True)
def knowledge(
    call: Call,
    *,
    peer: Label | None = None,
    memory: Label | None = None,
    kind: StatementKind | None = None,
    set_aside: bool = False,
    limit: PageSize = 10,
    scope: Label | None = None,
) -> Knowledge:
    """The newest `limit` statements of each kind, each with what it replaced, and the briefing.

    `peer` keeps those of one person, and gives that person's briefing. `set_aside` gives those
    that are outdated or dismissed instead. `memory` gives all of one memory's, and no briefing.
    """
    if memory is not None:
        if peer or kind or set_aside:
            raise InvalidInputError("give a memory, or else a peer, a kind or set_aside")
        return Knowledge(lines=_within(call, memory, scope), more=[], briefing="")

    @cache
    def peers(current: CurrentStatements) -> Array:
        return current.of_people([clean_label(peer)])

    def newest(seen: IndexView, kind: str) -> list[_Found]:
        found: list[IndexedStatement] = []
        for current in seen.by_namespace.values():
            among = current.of_kind(kind)
            if peer is not None:
                among &= peers(current)
            if set_aside:
                among &= current.maybe_set_aside
            listed = current.newest(among, dismissed=set_aside)
            chosen = (one for one in listed if (one.is_outdated or one.is_dismissed) == set_aside)
            found += islice(chosen, limit + 1)
        found.sort(key=lambda one: (-one.at, -one.row, one.span))
        return [
            _Found(one, seen.statements_for(one.row).replaced(one)) for one in found[: limit + 1]
        ]

    selection = selection_for(call, {"scope": scope, "known_to": peer})
    kinds = [kind] if kind else _KINDS
    by_kind = (
        with_indexes(call, selection, "", lambda seen: {one: newest(seen, one) for one in kinds})
        or {}
    )
    budget = call.core.settings.hooks.start_tokens
    told = opening_context(call, max_tokens=budget, known_to=peer) if budget else None
    return Knowledge(
        lines=_known(
            call,
            [one for own in by_kind.values() for one in own[:limit]],
            {(one.namespace, one.statement or one.id) for one in told.memories} if told else set(),
            selection.audience,
        ),
        more=[kind for kind, own in by_kind.items() if len(own) > limit],
        briefing=told.text if told else "",
    )


def _within(call: Call, id: str, scope: str | None) -> list[Known]:
    grant, stored = find_latest(call, id, scope)

    def own(seen: IndexView) -> list[_Found]:
        current = seen.statements_for(stored.row)
        shown = current.within(stored.row) or current.within(stored.row, changes=True)[:1]
        found = (_Found(one, current.replaced(one)) for one in shown)
        return [
            one for one in found if one.older or one.held.is_outdated or one.held.kind != "change"
        ]

    return _known(
        call, with_indexes(call, selection_for(call, {"scope": grant.name}), "", own) or [], set()
    )


def _known(
    call: Call,
    found: Sequence[_Found],
    briefed: set[tuple[str, str]],
    audience: Audience | None = None,
) -> list[Known]:
    rows = {each.row for one, older in found for each in (one, *one.newer, *older)}
    shown = show_by_row(call, rows)
    grants = {grant.name: grant for grant in call.caller.grants}

    def quotes(held: Sequence[IndexedStatement]) -> list[Quote]:
        return [_quote(shown[one.row], one.span) for one in held if one.row in shown]

    def corrected(memory: Memory) -> list[Quote]:
        grant = grants[memory.namespace]
        old = (
            memories.latest(call.reader, grant.id, memory.supersedes) if memory.supersedes else None
        )
        if old is None or has_lapsed(call, grant, old):
            return []
        if audience and not filters.is_known(call.reader, old, audience):
            return []
        return [_quote(one, (0, None)) for one in show_all(call, [old.row])]

    lines = []
    for one, older in found:
        if (memory := shown.get(one.row)) is None:
            continue
        statement = as_statement(one, shown)
        ids = {(memory.namespace, id) for id in (memory.id, statement.id)}
        is_theirs = call.caller.may_change(grants[memory.namespace], [memory.author])
        lines.append(
            Known(
                statement=statement,
                may_change=is_theirs and WRITE in call.caller.actions,
                in_briefing=not ids.isdisjoint(briefed) and not one.is_outdated,
                replaced=[*quotes(older), *corrected(memory)],
                replaced_by=quotes(one.newer),
            )
        )
    call.details["result_count"] = len(lines)
    for line in lines:
        quoted: list[Memory | Quote] = [line.statement.memory, *line.replaced, *line.replaced_by]
        call.returned += [(one.namespace, one.id) for one in quoted]
    return lines


def _quote(memory: Memory, span: tuple[int, int | None]) -> Quote:
    text = memory.content[slice(*span)]
    return Quote(id=memory.id, namespace=memory.namespace, text=text, at=memory.at)
