"""Which memories are hidden from Molecule's routes: turns, and what was made of them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, func, select

from lorehouse.records.origins import HONCHO
from lorehouse.store import buffer_archive, extraction, memories
from lorehouse.store.filters import Conditions, MemoryFilter
from lorehouse.store.memories import column
from lorehouse.store.namespaces import Counters

_HIDDEN = (
    (column.kind == "turn")
    | func.coalesce(column.source, "").in_((HONCHO, extraction.SOURCE, buffer_archive.SOURCE))
    | (column.tags == memories.join_tags([HONCHO])) & column.subject.is_not(None)
)


@dataclass(frozen=True, kw_only=True)
class WithoutHidden(MemoryFilter):
    def visible(self, counters: Counters) -> Conditions:
        return [*super().visible(counters), ~_HIDDEN]


def hidden_rows(connection: Connection, namespace_ids: Sequence[int]) -> Sequence[int]:
    here = select(column.row).where(column.namespace_id.in_(namespace_ids))
    return connection.scalars(here.where(_HIDDEN)).all()


def hidden_ids(connection: Connection, namespace_id: int, ids: Collection[str]) -> Sequence[str]:
    chosen = select(column.id).where(column.namespace_id == namespace_id, column.id.in_(ids))
    return connection.scalars(chosen.where(_HIDDEN)).all()
