"""Rows that keep a write's answer under its idempotency key."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, bindparam, delete, select, update

from lorehouse.store.database import chunks, insert_new
from lorehouse.store.rows import read_all, read_first
from lorehouse.store.schema.work import replays
from lorehouse.store.workspaces import in_tree

_column = replays.c
_NAMED = (_column.workspace_id == bindparam("whose")) & (_column.key == bindparam("named"))
_FIND = select(replays).where(_NAMED)


@dataclass(frozen=True)
class ReplayRow:
    workspace_id: str
    key: str
    request: bytes
    answer: dict[str, Any]
    at: int


def add(tx: Connection, row: ReplayRow) -> bool:
    """False if the key has an answer already."""
    return bool(insert_new(tx, replays, vars(row)))


def find(connection: Connection, workspace_id: str, key: str) -> ReplayRow | None:
    return read_first(ReplayRow, connection.execute(_FIND, {"whose": workspace_id, "named": key}))


def of_workspaces(connection: Connection, ids: Collection[str]) -> list[ReplayRow]:
    return [
        row
        for chunk in chunks(list(ids))
        for row in read_all(
            ReplayRow, connection.execute(select(replays).where(_column.workspace_id.in_(chunk)))
        )
    ]


def of_tree(connection: Connection, root_id: str | None) -> list[ReplayRow]:
    """With no tree, those of all."""
    chosen = select(replays).where(in_tree(_column.workspace_id, root_id))
    return read_all(ReplayRow, connection.execute(chosen))


def clear_backup_keys(tx: Connection, workspace_id: str, keys: set[str]) -> None:
    """Clear the answers that list any of these buffer keys as a backup."""
    has_backups = _column.answer["value", "backup_created"].as_boolean()
    chosen = select(replays).where(_column.workspace_id == workspace_id, has_backups)
    rows = read_all(ReplayRow, tx.execute(chosen))
    clear_answers(tx, [one for one in rows if keys & {*one.answer["value"]["backup_keys"]}])


def clear_answers(tx: Connection, rows: Collection[ReplayRow]) -> None:
    """The keys stay, so that no write is done twice."""
    if names := [{"whose": row.workspace_id, "named": row.key} for row in rows]:
        tx.execute(update(replays).where(_NAMED).values(answer={}), names)


def remove_workspace(tx: Connection, workspace_id: str) -> None:
    tx.execute(delete(replays).where(_column.workspace_id == workspace_id))


def prune(tx: Connection, before: int) -> None:
    tx.execute(delete(replays).where(_column.at < before))
