"""`find_items`: read a framework's items by key, by path, by filter or by meaning."""

import math
from dataclasses import replace

from lorehouse.core.access import READ
from lorehouse.core.call import Call
from lorehouse.core.operation import operation
from lorehouse.memories.filtering import Selection, selection_for
from lorehouse.memories.items import id_of, item_of, readable, renew
from lorehouse.records.fields import ITEM, Count, Label, MetadataFilter, Query
from lorehouse.records.items import Item, Name, Path
from lorehouse.statements.index_view import with_indexes
from lorehouse.store import filters, items, memories, namespaces

# As many are ranked for every page within these, so that the pages fit together.
_RANKED = 1_000


@operation(READ, secret=True)
def find_items(
    call: Call,
    collection: Label,
    path: Path,
    *,
    key: Name | None = None,
    query: Query = "",
    metadata: MetadataFilter | None = None,
    newest: bool = False,
    limit: Count | None = None,
    offset: Count = 0,
    refresh: bool = False,
    scope: Label | None = None,
) -> list[Item]:
    """The items whose path begins with `path`, oldest first; or with a `key`, that one item.

    A `query` puts the best matches first. `metadata` filters, as in `{"value.colour": "red"}`.
    `refresh` starts the time to live of those found again.
    """
    grant, start = readable(call, scope), id_of(collection, *path)
    selection = selection_for(call, {"scope": grant.name, "kind": ITEM})
    end = None if limit is None else offset + limit
    call.query = query

    def matching(most: int | None) -> list[int]:
        (counters,) = namespaces.read(call.reader, [grant.id])
        if key is None:
            rows = items.rows_under(
                call.reader, counters, start, call.now, newest=newest, limit=most
            )
        else:
            held = memories.having(call.reader, grant.id, "id", [start + id_of(key)], current=True)
            rows = [one.row for one in held if memories.is_kept(one, counters.retention, call.now)]
        if not (metadata and rows):
            return rows
        wanted = replace(selection, metadata=metadata, only_rows=rows)
        passing = set(filters.rows_with_metadata(call.reader, [counters], wanted))
        return [row for row in rows if row in passing]

    scores = _scores(selection, matching(None), query, end) if query.strip() else {}
    # In one snapshot, since an item that is overwritten gets a new row.
    with call.snapshot() as connection:
        rows = matching(None if metadata or scores else end)
        rows.sort(key=lambda row: -scores.get(row, -math.inf))
        found = memories.fetch(connection, rows[offset:end])
    call.details["result_count"] = len(found)
    if refresh:
        renew(call, grant, found)
    return [replace(item_of(whole), score=scores.get(whole.row)) for whole in found]


def _scores(selection: Selection, rows: list[int], query: str, end: int | None) -> dict[int, float]:
    call, most = selection.call, max(_RANKED, end or 0)
    if not (indexed := items.indexed(call.reader, rows)):
        return {}
    selection = replace(selection, only_rows=indexed)
    ranked = with_indexes(call, selection, query, lambda seen: seen.ranked(most))
    return {one.row: one.score for one in ranked or ()}
