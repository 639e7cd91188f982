"""`recall` and `list`: rank in the index, add what replaced a hit, then read the hits' text."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any, Unpack

from pydantic import Field

from lorehouse.core.access import READ
from lorehouse.core.call import Call
from lorehouse.core.operation import operation
from lorehouse.memories.browsing import Order, browse
from lorehouse.memories.by_id import describe
from lorehouse.memories.filtering import Selection, selection_for
from lorehouse.records import Filters, Hit, Memory, Page
from lorehouse.records.fields import Label, LocalTime, PageSize, Query, Time
from lorehouse.statements import stored_links
from lorehouse.statements.index_view import IndexView, with_indexes
from lorehouse.store import memories, namespaces
from lorehouse.text.sentences import overlap

if TYPE_CHECKING:
    from lorehouse.recall.search import Ranked
    from lorehouse.statements.current import IndexedStatement

Relevance = Annotated[float, Field(ge=0, le=1)]
TokenBudget = Annotated[int, Field(ge=1, le=10_000_000)]


@operation(READ)
def recall(
    call: Call,
    query: Query = "",
    *,
    limit: PageSize = 10,
    now: LocalTime | None = None,
    as_of: Time | None = None,
    **filters: Unpack[Filters],
) -> list[Hit]:
    """The memories that answer `query` best, from every namespace that the caller may read.

    What replaced an outdated hit stands above it. An empty query lists the newest, pinned first.
    `now` is when the question is asked, for words like "yesterday". `as_of` gives what was held
    true at that time.
    """
    selection = selection_for(call, filters, as_of=as_of, now=now)
    hits = find(call, query, selection, limit, now=now)
    return hits if query.strip() else with_outdated(call, selection, hits)


@operation(READ)
def search(
    call: Call, query: Query = "", *, limit: PageSize = 50, **filters: Unpack[Filters]
) -> list[Hit]:
    """Like `recall`, without the hits that are merely the least far from the query."""
    return find(call, query, selection_for(call, filters), limit, relevant_only=True)


@operation(READ, name="list")
def list_memories(
    call: Call,
    *,
    limit: PageSize = 50,
    cursor: Label | None = None,
    order: Order = "newest",
    as_of: Time | None = None,
    **filters: Unpack[Filters],
) -> Page[Hit]:
    """A page of memories: the newest, pinned first; or the oldest, as a conversation reads."""
    selection = selection_for(call, filters, as_of=as_of)
    page = browse(call, selection, limit, cursor, order)
    return Page(with_outdated(call, selection, page.items), page.next_cursor)


def find(
    call: Call,
    query: str,
    selection: Selection,
    limit: int,
    *,
    now: datetime | None = None,
    relevant_only: bool = False,
    **exclusions: Any,
) -> list[Hit]:
    """`exclusions` are a `Restriction`'s. Call this before the call's transaction begins."""
    call.query = query
    call.details |= {"query_length": len(query), "result_count": 0}
    if not query.strip():
        return browse(call, selection, limit).items

    def ranked_in(seen: IndexView) -> list[tuple[Ranked, list[IndexedStatement]]]:
        from lorehouse.recall.search import relevant

        ranked = seen.ranked(limit)
        return _with_newer(seen, relevant(ranked) if relevant_only else ranked)[:limit]

    found = with_indexes(call, selection, query, ranked_in, now=now, **exclusions) or []
    newer = [new.row for _, outdated in found for old in outdated for new in old.newer]
    # The text comes from the database, so a hit that was forgotten a moment ago is not there.
    described = describe(call.reader, [*(one.row for one, _ in found), *newer])
    hits = [
        Hit(
            **described[one.row],
            score=one.score,
            relevance=one.relevance,
            span=one.span,
            explanation=one.parts,
            outdated=bool(outdated),
            outdated_by=_ids([new for old in outdated for new in old.newer], described),
        )
        for one, outdated in found
        if one.row in described
    ]
    call.details["result_count"] = len(hits)
    return hits


def with_outdated(
    call: Call, selection: Selection, listed: Sequence[Hit], *, as_searched: bool = False
) -> list[Hit]:
    """Mark the outdated among memories that came from the database alone.

    It loads no model and no index, unless `as_searched` asks for the changes that no job has read.
    """
    rows = rows_of(call, selection, listed)
    spanned = set(map(namespaces.namespace_of, rows.values()))
    held = {id for id in spanned if as_searched or call.core.indexes.is_loaded(id)}
    indexed = {row for row in rows.values() if namespaces.namespace_of(row) in held}

    def outdated_in(seen: IndexView) -> dict[int, list[IndexedStatement]]:
        return {row: seen.statements_for(row).outdated_in(row) for row in indexed}

    found = stored_links.outdated_in(call, selection, set(rows.values()) - indexed)
    needed = replace(selection, grants=[one for one in selection.grants if one.id in held])
    found |= with_indexes(call, needed, "", outdated_in, catches_up=as_searched) or {}
    newer = [new.row for own in found.values() for old in own for new in old.newer]
    described = describe(call.reader, newer)

    def marked(hit: Hit) -> Hit:
        own = found.get(rows.get((hit.namespace, hit.id), 0), [])
        if not (own := [old for old in own if not hit.span or overlap(old.span, hit.span)]):
            return hit
        by = _ids([new for old in own for new in old.newer], described)
        return replace(hit, outdated=True, outdated_by=by)

    return list(map(marked, listed))


def rows_of(
    call: Call, selection: Selection, listed: Sequence[Memory]
) -> dict[tuple[str, str], int]:
    """By namespace and id, the rows of those that are current, in the selection's namespaces."""
    return {
        (grant.name, stored.id): stored.row
        for grant in selection.grants
        if (ids := [hit.id for hit in listed if hit.namespace == grant.name])
        for stored in memories.having(call.reader, grant.id, "id", ids, current=True)
    }


def _with_newer(
    seen: IndexView, ranked: Sequence[Ranked]
) -> list[tuple[Ranked, list[IndexedStatement]]]:
    """Each hit with its outdated statements, below the memories that replaced those."""
    own = {one.row: one for one in ranked}
    found: dict[int, tuple[Ranked, list[IndexedStatement]]] = {}

    def outdated(one: Ranked) -> list[IndexedStatement]:
        held = seen.statements_for(one.row).outdated_in(one.row)
        return [old for old in held if overlap(old.span, one.span)]

    def take(one: Ranked, depth: int = 0) -> None:
        if one.row in found:
            return
        stale = outdated(one)
        for new in (new for old in stale for new in old.newer if new.is_allowed and depth < 3):
            ranked_itself = own.get(new.row, one._replace(row=new.row, span=new.span, parts={}))
            lift = sum(one.parts.values()) - sum(ranked_itself.parts.values())
            parts = ranked_itself.parts | {"replaces": round(lift, 3)}
            relevance = max(one.relevance, ranked_itself.relevance)
            take(
                ranked_itself._replace(score=one.score, relevance=relevance, parts=parts), depth + 1
            )
        found.setdefault(one.row, (one, stale))

    for one in ranked:
        take(one)
    return list(found.values())


def _ids(held: Sequence[IndexedStatement], described: dict[int, dict[str, Any]]) -> list[str]:
    return list(dict.fromkeys(described[one.row]["id"] for one in held if one.row in described))
