"""Rows of bearer tokens, which hold only each token's hash."""

from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, func, insert, select, tuple_, update

from lorehouse.store.database import chunks
from lorehouse.store.rows import read_all, read_first
from lorehouse.store.schema.access import tokens
from lorehouse.store.workspaces import in_tree

_column = tokens.c


@dataclass(frozen=True)
class TokenRow:
    id: str
    hash: bytes
    workspace_id: str
    label: str | None
    created_at: int
    expires_at: int | None
    revoked_at: int | None = None


def add(tx: Connection, row: TokenRow) -> None:
    tx.execute(insert(tokens).values(vars(row)))


def by_hash(connection: Connection, hash: bytes) -> TokenRow | None:
    return read_first(TokenRow, connection.execute(select(tokens).where(_column.hash == hash)))


def find(
    connection: Connection,
    root_id: str | None = None,
    *,
    id: str | None = None,
    workspace_id: str | None = None,
    after: tuple[int, str] | None = None,
    limit: int | None = None,
    newest: bool = False,
) -> list[TokenRow]:
    """`after` is the time and id of the last one already read."""
    chosen = [in_tree(_column.workspace_id, root_id), *_matching(id, workspace_id)]
    keys = _column.created_at, _column.id
    if after is not None:
        chosen.append(tuple_(*keys) < after if newest else tuple_(*keys) > after)
    statement = select(tokens).where(*chosen).order_by(*(k.desc() if newest else k for k in keys))
    return read_all(TokenRow, connection.execute(statement.limit(limit)))


def totals(connection: Connection, root_id: str | None, now: int) -> tuple[int, ...]:
    """Numbers that change whenever one of a tree's tokens is issued, revoked or runs out."""
    expired = func.count().filter(_column.expires_at <= now)
    counts = select(func.count(), func.count(_column.revoked_at), expired)
    return tuple(connection.execute(counts.where(in_tree(_column.workspace_id, root_id))).one())


def labels(connection: Connection, ids: Collection[str]) -> dict[str, str]:
    """Of those that have one."""
    labelled = select(_column.id, _column.label).where(_column.label.is_not(None))
    return {
        row.id: row.label
        for chunk in chunks(list(ids))
        for row in connection.execute(labelled.where(_column.id.in_(chunk)))
    }


def erase_labels(tx: Connection, ids: Collection[str]) -> None:
    for chunk in chunks(list(ids)):
        tx.execute(update(tokens).where(_column.id.in_(chunk)).values(label=None))


def revoke(tx: Connection, workspace_id: str, now: int, *, id: str | None = None) -> None:
    """Revoke one of a workspace's tokens, or all. An earlier revocation keeps its time."""
    chosen = _column.revoked_at.is_(None), *_matching(id, workspace_id)
    tx.execute(update(tokens).where(*chosen).values(revoked_at=now))


def _matching(id: str | None, workspace_id: str | None) -> list[ColumnElement[bool]]:
    equal = {"id": id, "workspace_id": workspace_id}
    return [_column[field] == value for field, value in equal.items() if value is not None]
