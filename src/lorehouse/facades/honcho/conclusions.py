"""Honcho's conclusions, which are facts about a peer, and its peer cards."""

from dataclasses import replace
from typing import cast

from pydantic import BaseModel

from lorehouse.core.access import READ, WRITE
from lorehouse.core.call import Call
from lorehouse.core.operation import operation
from lorehouse.facades.honcho import filters, shapes
from lorehouse.facades.honcho.messages import listing, rows_passing
from lorehouse.memories.editing import update
from lorehouse.memories.filtering import selection_for
from lorehouse.people.facts import observe, set_card
from lorehouse.people.view import View
from lorehouse.records import Filters, Memory
from lorehouse.records.fields import Count, Label, Metadata, PageSize, Query, Text
from lorehouse.records.origins import HONCHO
from lorehouse.records.people import Listing
from lorehouse.statements.recalling import Relevance, find
from lorehouse.store import memories
from lorehouse.store.honcho import Conclusions, Paging


class Conclusion(BaseModel):
    content: Text
    observer_id: Label
    observed_id: Label
    session_id: Label | None = None


class Among(BaseModel):
    """Which conclusions are meant."""

    workspace: Label
    scope: Label
    observer: Label | None = None
    """Whose view it is."""
    where: Metadata
    """Honcho's other filters."""


@operation(WRITE, secret=True)
def honcho_add_conclusions(call: Call, conclusions: list[Conclusion], scope: Label) -> list[Memory]:
    """Store all of them or none. One that its observer has from that session is a repeat."""
    return [
        observe(
            call,
            one.observed_id,
            one.content,
            observer=one.observer_id,
            session=one.session_id,
            source=HONCHO,
            scope=scope,
        )
        for one in conclusions
    ]


@operation(WRITE)
def honcho_set_card(
    call: Call, peer: Label, lines: list[Text], *, observer: Label | None, scope: Label
) -> Memory | None:
    """`set_card`, marked so that deleting the Honcho workspace takes the card along."""
    card = set_card(call, peer, lines, observer=observer, scope=scope)
    return card and update(call, card.id, scope=scope, tags=[HONCHO])


@operation(READ)
def honcho_list_conclusions(
    call: Call, among: Among, *, newest_first: bool, offset: Count, limit: PageSize
) -> Listing[Memory]:
    if (chosen := _conclusions(call, among)) is None:
        return listing(call, [], 0)
    return listing(call, *chosen.page(call.reader, Paging(newest_first, offset, limit)))


@operation(READ)
def honcho_search_conclusions(
    call: Call, query: Query, among: Among, *, limit: PageSize, min_relevance: Relevance = 0
) -> list[Memory]:
    chosen = _conclusions(call, among)
    rows = chosen.rows(call.reader) if chosen else []
    selection = replace(selection_for(call, {"scope": among.scope, "kind": "fact"}), only_rows=rows)
    return [hit for hit in find(call, query, selection, limit) if hit.relevance >= min_relevance]


@operation(READ)
def honcho_relevance(call: Call, query: Query, ids: list[Label], scope: Label) -> dict[str, float]:
    """How well each of these memories matches, however many others match better."""
    selection = selection_for(call, {"scope": scope})
    stored = memories.having(call.reader, selection.grants[0].id, "id", ids, current=True)
    chosen = replace(selection, only_rows=[one.row for one in stored])
    return {hit.id: hit.relevance for hit in find(call, query, chosen, len(stored) or 1)}


def _conclusions(call: Call, among: Among) -> Conclusions | None:
    """None if the namespace is empty."""
    filters.shape_test(among.where, filters.CONCLUSION)
    indexed, rest = filters.native(among.where, observed_id="subject", session_id="session")
    observed = indexed.get("subject", [])
    about = observed[0] if len(observed) == 1 else None
    view = View(call, among.scope, among.observer, None, about)
    if not view.evidence:
        return None
    evidence = replace(view.evidence[0], wanted=view.selection(cast(Filters, indexed)))
    if rest:
        test = filters.shape_test(rest, filters.CONCLUSION)

        def passes(fact: Memory) -> bool:
            unshown = {"workspace_id": among.workspace, "metadata": fact.metadata}
            return test(shapes.conclusion(fact, among.observer) | unshown)

        rows = rows_passing(call, Conclusions(evidence, view.observer).rows(call.reader), passes)
        evidence = replace(evidence, wanted=replace(evidence.wanted, only_rows=rows))
    return Conclusions(evidence, view.observer)
