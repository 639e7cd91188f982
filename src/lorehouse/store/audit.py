"""The rows of the audit log."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    Text,
    and_,
    bindparam,
    delete,
    func,
    insert,
    literal_column,
    not_,
    or_,
    select,
    true,
    update,
)

from lorehouse.records.users import USER_MARK, workspace_of
from lorehouse.store.rows import read_all
from lorehouse.store.schema.access import workspaces
from lorehouse.store.schema.work import audit

# The inspector's trace ids begin so. Its searches are audited, but are no agent's recalls.
INSPECTOR_TRACE = "inspector-"

TOKEN_DETAILS = ("token_id", "replaced_token_id")
MEMORY_ID = audit.c.details["memory_id"].as_string()
MEMORY_IDS = audit.c.details["memory_ids"].as_string()
SPANNED_ALL = audit.c.details["all_workspaces"].as_boolean().is_not(None)

_WRITE, _MANAGE = "memory.write", "access.manage"
_column = audit.c
_ROOT_OF = select(workspaces.c.root_id).where(workspaces.c.id == bindparam("root_of", type_=Text))
_INSERT = insert(audit).values(
    root_id=func.coalesce(bindparam("root", type_=Text), _ROOT_OF.scalar_subquery())
)
_SUCCEEDED = _column.outcome == "success"
_WROTE = (
    _SUCCEEDED & (_column.action == _WRITE) & _column.details["dry_run"].as_boolean().is_not(True)
)
_RECALLED = (
    _SUCCEEDED
    & _column.details["query_length"].as_integer().is_not(None)
    & ~_column.trace_id.startswith(INSPECTOR_TRACE)
)
_DENIED = _column.outcome == "denied"
_ONLY_LOOKED = (
    _column.action.not_in([_WRITE, _MANAGE])
    | _column.operation.in_(["workspaces", "tokens", "roles"])
    | _column.details["dry_run"].as_boolean().is_(True)
)
# The inspector's Health makes these when a mark changes, so they must not change one in turn.
_WATCHING = ("audit", "health", "traffic", "jobs", "activity", "skills", "heartbeats")


@dataclass(frozen=True)
class AuditRow:
    id: int
    at: int
    event_type: str
    workspace_id: str | None
    actor: str
    action: str
    operation: str
    resource: str
    outcome: str
    trace_id: str
    details: dict[str, Any]
    root_id: str | None


@dataclass(frozen=True, kw_only=True)
class Filter:
    """Which records. What is None keeps all."""

    equal: Mapping[str, str | None]
    """The values that columns must have."""
    outcomes: Sequence[str] | None
    root_id: str | None
    workspace_ids: Sequence[str] | None
    """What these did, and what was done to them, their tokens and their namespaces."""
    token_id: str | None
    """What it did, and what was done to it."""
    memory_id: str | None
    since: int | None
    until: int | None
    without_reads: tuple[str, str] | None
    """An actor and the start of a trace id: its reads that succeeded under those are left out."""


class Callers(NamedTuple):
    """Whose calls: one workspace's, one tree's, or with neither, everyone's."""

    workspace_id: str | None = None
    root_id: str | None = None


def add(tx: Connection, records: Sequence[Mapping[str, Any]]) -> None:
    """Each names its tree by `root`, or else by a workspace that it is `root_of`."""
    tx.execute(_INSERT, records)


def find(
    connection: Connection, wanted: Filter, *, newest: bool, after: int | None, limit: int
) -> list[AuditRow]:
    chosen = [_column[name] == value for name, value in wanted.equal.items() if value is not None]
    chosen.append(_of_tree(wanted.root_id))
    if wanted.outcomes:
        chosen.append(_column.outcome.in_(wanted.outcomes))
    if (ids := wanted.workspace_ids) is not None:
        managed = [kind + id for id in ids for kind in ("", "workspace:", "team:", "org:")]
        done_to = (_column.action == _MANAGE) & _column.resource.in_(managed)
        chosen.append(or_(done_to, *map(_is_by, ids)))
    if (id := wanted.token_id) is not None:
        named = (_column.details[name].as_string() == id for name in TOKEN_DETAILS)
        also = _column.details["also_revoked"].as_string().contains(json.dumps(id), autoescape=True)
        chosen.append(or_(_column.actor == f"token:{id}", also, *named))
    if (id := wanted.memory_id) is not None:
        # LIKE ignores case on SQLite and not on PostgreSQL; `replace` is the same on both.
        is_listed = func.replace(MEMORY_IDS, json.dumps(id), "") != MEMORY_IDS
        chosen.append((id == MEMORY_ID) | is_listed)
    if wanted.without_reads is not None:
        actor, trace = wanted.without_reads
        own = (_column.actor == actor) & _column.trace_id.startswith(trace, autoescape=True)
        chosen.append(~(own & _SUCCEEDED & _ONLY_LOOKED))
    if wanted.since is not None:
        chosen.append(_column.at >= wanted.since)
    if wanted.until is not None:
        chosen.append(_column.at < wanted.until)
    if after is not None:
        chosen.append(_column.id < after if newest else _column.id > after)
    ordered = select(audit).order_by(_column.id.desc() if newest else _column.id)
    return read_all(AuditRow, connection.execute(ordered.where(*chosen).limit(limit)))


def count_calls(
    connection: Connection, callers: Callers, start: int, step: int
) -> dict[int, dict[str, int]]:
    """Writes, recalls and denials in each step of time from `start`, by the step's number."""
    counts = (func.count().filter(kind) for kind in (_WROTE, _RECALLED, _DENIED))
    counted = (
        select(((_column.at - start) // step).label("number"), *counts)
        .where(_column.at >= start, _column.outcome != "allowed", _made_by(callers))
        .group_by(literal_column("number"))
    )
    return {
        number: {"writes": writes, "recalls": recalls, "denials": denials}
        for number, writes, recalls, denials in connection.execute(counted)
    }


def last_counted(connection: Connection, callers: Callers, since: int) -> int | None:
    """The id of the newest record that `count_calls` would count."""
    counted = select(_column.id).where(_WROTE | _RECALLED | _DENIED, _made_by(callers))
    newest = counted.where(_column.at > since).order_by(_column.at.desc()).limit(1)
    return connection.execute(newest).scalar()


def last_notable(connection: Connection, root_id: str | None, since: int) -> int | None:
    """The id of the tree's newest record, but for those that come of watching it."""
    watching = _column.trace_id.startswith(INSPECTOR_TRACE) & _column.operation.in_(_WATCHING)
    notable = select(_column.id).where(_column.at > since, _of_tree(root_id), ~watching)
    return connection.execute(notable.order_by(_column.at.desc()).limit(1)).scalar()


def rename_users(tx: Connection, names: Mapping[str, str]) -> None:
    """Replace these callers' ids, in their own records and in their workspaces' about them."""
    renamed = update(audit).where(_column.workspace_id == bindparam("old"))
    pairs = [{"old": old, "new": new} for old, new in names.items()]
    tx.execute(renamed.values(workspace_id=bindparam("new")), pairs)
    about = select(_column.id, _column.details).where(
        _column.workspace_id.in_({workspace_of(id) for id in names}),
        _column.operation.in_(["export_user", "forget_user"]),
    )
    for id, details in tx.execute(about).all():
        if new := names.get(details.get("user")):
            tx.execute(
                update(audit).where(_column.id == id).values(details=details | {"user": new})
            )


def prune(tx: Connection, before: int) -> None:
    tx.execute(delete(audit).where(_column.at < before))


def _of_tree(root_id: str | None) -> ColumnElement[bool]:
    """A move between trees shows in both. The owner has a read of all trees once, and whole."""
    if root_id is None:
        return not_(and_(SPANNED_ALL, _column.actor == "owner", _column.root_id.is_not(None)))
    moved = (_column.operation == "move_workspace") & _SUCCEEDED
    arrived = moved & (_column.details["to_root"].as_string() == root_id)
    return or_(_column.root_id == root_id, arrived)


def _made_by(callers: Callers) -> ColumnElement[bool]:
    if callers.workspace_id is not None:
        return _is_by(callers.workspace_id)
    return true() if callers.root_id is None else _column.root_id == callers.root_id


def _is_by(workspace_id: str) -> ColumnElement[bool]:
    """Or by one of its end users. The planner cannot use this, so it walks the newest first."""
    start = workspace_id + USER_MARK
    return func.substr(_column.workspace_id.concat(USER_MARK), 1, len(start)) == start
