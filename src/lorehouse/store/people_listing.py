"""List and count peers and sessions: those with a row, and those that memories name."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, Select, func, select, union, union_all

from lorehouse.records.people import SCOPE_PREFIX
from lorehouse.store.filters import MemoryFilter
from lorehouse.store.memories import column
from lorehouse.store.namespaces import Counters
from lorehouse.store.people import LABELS, TABLES, Kind, member
from lorehouse.store.rows import read_all


def page(
    connection: Connection,
    counters: Counters,
    wanted: MemoryFilter,
    kind: Kind,
    *,
    prefix: str | None,
    with_member: str | None,
    newest_first: bool,
    offset: int,
    limit: int | None,
) -> tuple[dict[str, int], int]:
    """Some names, each with when it appeared, in that order; and how many there are in all."""
    saved = _saved(counters, kind, scopes=prefix == SCOPE_PREFIX)
    named = union_all(saved, *_named(counters, wanted, kind)).subquery()
    first = func.min(named.c.created_at)
    chosen = select(named.c.name, first, func.count().over()).group_by(named.c.name)
    if prefix:
        chosen = chosen.where(func.substr(named.c.name, 1, len(prefix)) == prefix)
    if with_member is not None:
        chosen = chosen.where(named.c.name.in_(_sessions_with(counters, wanted, with_member)))
    order = [key.desc() if newest_first else key for key in (first, named.c.name)]
    found = connection.execute(chosen.order_by(*order).offset(offset).limit(limit)).all()
    # Past the end there is no row to carry the total.
    counted = found or connection.execute(chosen.limit(1)).all()
    return {name: at for name, at, _ in found}, counted[0][2] if counted else 0


def first_named(
    connection: Connection, counters: Counters, wanted: MemoryFilter, kind: Kind, name: str
) -> int | None:
    """When the first memory that names it was stored."""
    found = (
        connection.execute(named.where(label == name)).first()
        for label, named in zip(LABELS[kind], _named(counters, wanted, kind), strict=True)
    )
    return min((row[1] for row in found if row is not None), default=None)


def speakers(
    connection: Connection, counters: Counters, wanted: MemoryFilter, session: str
) -> dict[str, int]:
    """Who has spoken in a session, and when first."""
    # Grouped by the column itself, SQLite would walk the speakers' index of the whole namespace.
    spoke = (
        select((column.speaker + "").label("who"), func.min(column.created_at))
        .where(*wanted.visible(counters), column.session == session, column.kind == "turn")
        .group_by("who")
    )
    return {speaker: at for speaker, at in connection.execute(spoke) if speaker is not None}


def _named(counters: Counters, wanted: MemoryFilter, kind: Kind) -> list[Select[str, int]]:
    return [
        select(label, func.min(column.created_at))
        .where(*wanted.visible(counters), label.is_not(None))
        .group_by(label)
        for label in LABELS[kind]
    ]


def _sessions_with(counters: Counters, wanted: MemoryFilter, peer: str) -> Select[str]:
    stays = select(member.session).where(member.namespace_id == counters.id, member.peer == peer)
    spoke = select(column.session).where(
        *wanted.visible(counters),
        column.speaker == peer,
        column.kind == "turn",
        column.session.not_in(stays),
    )
    return select(union(stays.where(member.left_at.is_(None)), spoke).subquery().c[0])


@dataclass(frozen=True)
class Counted:
    name: str
    memories: int
    first_at: int
    last_at: int


def count_by(
    connection: Connection, counters: Counters, wanted: MemoryFilter, by: Kind
) -> list[Counted]:
    """A peer is counted as a speaker, and again as the subject of what others hold."""
    labels: list[tuple[ColumnElement[str], ColumnElement[bool]]]
    labels = [(column.session, column.session.is_not(None))]
    if by == "peer":
        is_about_another = column.subject.is_distinct_from(column.speaker)
        labels = [
            (column.speaker, column.speaker.is_not(None)),
            (column.subject, column.subject.is_not(None) & is_about_another),
        ]
    parts = [
        select(label.label("name"), func.count().label("memories"))
        .add_columns(func.min(column.at).label("first_at"), func.max(column.at).label("last_at"))
        .where(*wanted.visible(counters), condition)
        .group_by(label)
        for label, condition in labels
    ]
    return read_all(Counted, connection.execute(union_all(*parts)))


def saved(connection: Connection, counters: Counters, kind: Kind) -> list[Counted]:
    """Those with a row. Each counts 0, at the time when it was saved."""
    return [Counted(name, 0, at, at) for name, at in connection.execute(_saved(counters, kind))]


def _saved(counters: Counters, kind: Kind, *, scopes: bool = False) -> Select[str, int]:
    row = TABLES[kind].c
    chosen = select(row.name, row.created_at).where(row.namespace_id == counters.id)
    is_scope = func.substr(row.name, 1, len(SCOPE_PREFIX)) == SCOPE_PREFIX
    return chosen if scopes or kind == "session" else chosen.where(~is_scope)
