"""Find what a peer has said about itself, for its profile."""

from __future__ import annotations

from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from lorehouse.memories.by_id import show_by_row
from lorehouse.people.view import View
from lorehouse.records import Memory
from lorehouse.statements.index_view import IndexView, with_indexes
from lorehouse.store.profiles import extracted_from
from lorehouse.text.sentences import Span

if TYPE_CHECKING:
    from lorehouse.statements.current import IndexedStatement

_NEAREST = 8


class OwnStatement(NamedTuple):
    turn: Memory
    words: str
    lasts: bool
    """It is a constraint, or says who someone is."""
    cosine: float


class Statements(NamedTuple):
    current: list[OwnStatement]
    """The peer's own words that still hold."""
    outdated: dict[tuple[str, str], list[Span]]
    """By namespace and id, what no longer holds in memories about the peer."""


def statements_of(view: View, peer: str, query: str, most: int) -> Statements:
    def gather(seen: IndexView) -> list[IndexedStatement]:
        held: list[IndexedStatement] = []
        for current in seen.by_namespace.values():
            theirs = current.of_people([peer]) & current.of_kind("constraint", "preference", "fact")
            held += current.nearest(_NEAREST, among=theirs)
            for among in (current.of_kind("constraint"), current.saying_who, theirs):
                held += islice(current.newest(theirs & among), most)
        return list(dict.fromkeys(held))

    held = with_indexes(view.call, view.selection({}), query, gather) or []
    found = show_by_row(view.call, {each.row for one in held for each in (one, *one.newer)})
    admitted = set(map(id, view.admitted(list(found.values()), observable=True)))
    shown = {row: memory for row, memory in found.items() if id(memory) in admitted}
    # Facts that an LLM made of a turn, and their corrections, speak for it. They are in no session.
    extracted = extracted_from(view.call.reader, list(shown) if view.sessions is None else [])
    result = Statements([], {})
    for one in (one for one in held if one.row in shown):
        # In a view of one session, what was said in another changes nothing.
        newer = [new for new in one.newer if new.row in shown]
        if is_outdated := one.is_outdated and bool(newer or not one.newer):
            memory = shown[one.row]
            result.outdated.setdefault((memory.namespace, memory.id), []).append(one.span)
        for told in newer if is_outdated else [one]:
            turn, lasts = shown[told.row], one.kind == "constraint" or one.says_who
            if turn.kind == "turn" and turn.speaker == peer and turn.id not in extracted:
                result.current.append(
                    OwnStatement(turn, turn.content[slice(*told.span)], lasts, one.cosine)
                )
    return result
