"""Recall for callers that take every hit for a match, as Molecule's do."""

from typing import Unpack

from lorehouse.core.access import READ
from lorehouse.core.call import Call
from lorehouse.core.operation import operation
from lorehouse.core.recalling import find
from lorehouse.core.selection import choose
from lorehouse.records import Filters, Hit
from lorehouse.records.fields import PageSize, Query


@operation(READ)
def search(
    call: Call, query: Query = "", *, limit: PageSize = 50, **filters: Unpack[Filters]
) -> list[Hit]:
    """Like `recall`, without the hits that are merely the least far from the query."""
    return find(call, query, choose(call, filters), limit, relevant_only=True)
