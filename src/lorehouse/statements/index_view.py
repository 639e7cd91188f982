"""Lock and catch up the indexes that a read spans, and give it a view of them."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from lorehouse import times
from lorehouse.core.call import Call
from lorehouse.core.indexes import ReindexedError
from lorehouse.memories import language
from lorehouse.memories.embedding import fresh_vectors
from lorehouse.memories.filtering import Selection
from lorehouse.store import namespaces

if TYPE_CHECKING:
    from lorehouse.recall.calibration import Calibration
    from lorehouse.recall.columns import Array
    from lorehouse.recall.index import NamespaceIndex
    from lorehouse.recall.query import Query
    from lorehouse.recall.search import Ranked, Restriction
    from lorehouse.statements.current import CurrentStatements, IndexedStatement

Result = TypeVar("Result")


@dataclass(frozen=True)
class IndexView:
    query: str
    parsed: Query
    vector: Array | None
    restriction: Restriction
    indexes: list[NamespaceIndex]
    by_namespace: dict[int, CurrentStatements]
    model: Calibration
    is_multilingual: Callable[[], bool]

    def ranked(self, limit: int) -> list[Ranked]:
        from lorehouse.recall.search import search

        return search(
            self.indexes,
            self.parsed,
            self.vector,
            model=self.model,
            multilingual=self.is_multilingual,
            restriction=self.restriction,
            limit=limit,
        )

    def statements_for(self, row: int) -> CurrentStatements:
        return self.by_namespace[namespaces.namespace_of(row)]

    def allows(self, row: int) -> bool:
        """Whether the memory passes the read's filters."""
        return self.statements_for(row).allows(row)

    def within(self, row: int) -> list[IndexedStatement]:
        return self.statements_for(row).within(row)


def with_indexes(
    call: Call,
    selection: Selection,
    query: str,
    use: Callable[[IndexView], Result],
    *,
    now: datetime | None = None,
    catches_up: bool = True,
    **exclusions: Any,
) -> Result | None:
    """Call `use` while the indexes are locked, and give its result; None if they are empty.

    `exclusions` are a `Restriction`'s. Call this before the call's transaction begins.
    """
    assert not call.is_writing, "an index must never see what is not committed"
    grants = {grant.id: grant for grant in selection.grants}
    spanned = [one for one in namespaces.read(call.reader, grants) if one.stored_rows]
    if not spanned:
        return None

    from lorehouse.recall.calibration import MULTILINGUAL, UNKNOWN
    from lorehouse.recall.query import parse, query_text
    from lorehouse.statements.current import CurrentStatements

    asked_at = times.local(now)
    parsed = parse(query, times.to_micros(asked_at), times.utc_offset(asked_at))
    if parsed.is_foreign:
        language.warn_once(call, spanned, selection)
    caller, askers = call.caller.id, _askers(selection)
    while True:
        vector = None
        if query.strip():
            vector = call.core.models.embed_query(call.state.embedder, query_text(query))
        model = UNKNOWN
        if vector is not None:
            model = call.core.models.calibration(call.state.embedder)
            if model == MULTILINGUAL:
                from lorehouse.statements.multilingual import for_query

                model = for_query(vector)
        fresh = [{} if vector is None else fresh_vectors(call, one) for one in spanned]
        try:
            for counters in spanned if catches_up else ():
                if counters.stated_number != counters.last_number:
                    from lorehouse.statements.indexing import catch_up

                    catch_up(call, counters, embeds=vector is not None or not query.strip())
            with call.core.indexes.holding(call, spanned) as indexes:
                restriction = selection.restriction(**exclusions)
                by_namespace = {}
                for counters, index, packed in zip(spanned, indexes, fresh, strict=True):
                    index.add_fresh_vectors(packed)
                    grant = grants[counters.id]
                    by_namespace[grant.id] = CurrentStatements(
                        index, grant, restriction, vector, model, caller=caller, askers=askers
                    )
                multilingual = partial(call.core.models.is_multilingual, call.state.embedder)
                return use(
                    IndexView(
                        query,
                        parsed,
                        vector,
                        restriction,
                        indexes,
                        by_namespace,
                        model,
                        multilingual,
                    )
                )
        except ReindexedError:  # One model's query says nothing about another's vectors.
            call.read_state()
            spanned = namespaces.read(call.reader, [one.id for one in spanned])
            spanned = [one for one in spanned if one.stored_rows]


def _askers(selection: Selection) -> Collection[str]:
    if selection.audience:
        return [selection.audience.peer]
    named = [*selection.labels.get("speaker", ()), *selection.labels.get("subject", ())]
    return named if len(set(named)) == 1 else ()
