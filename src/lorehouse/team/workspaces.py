"""The workspace tree: add, list, move and remove. For admins of a tree, and the store's owner."""

import re
import uuid
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from lorehouse import limits, times
from lorehouse.core import disk, notices
from lorehouse.core.access import (
    DEFAULT_ROLE,
    DEFAULT_WORKSPACE,
    MANAGE,
    OWN,
    SELF,
    caller_for,
    find_workspace,
    roles_of_tree,
    user_grants,
)
from lorehouse.core.call import Call
from lorehouse.core.operation import operation
from lorehouse.errors import ConflictError, InvalidInputError, LimitError
from lorehouse.memories import erasure
from lorehouse.memories.batches import add_notes
from lorehouse.memories.editing import amend
from lorehouse.records import NewWorkspace, Workspace
from lorehouse.records.fields import Batch, Label, Labels, PageSize, Time, WorkspaceId
from lorehouse.records.organisation import InitialMemory
from lorehouse.store import (
    activity,
    buffers,
    memories,
    namespaces,
    people,
    replays,
    subspaces,
    tokens,
    workspaces,
)
from lorehouse.store.database import Connection
from lorehouse.store.derivations import Ref
from lorehouse.store.workspaces import WorkspaceRow
from lorehouse.team.paging import Listed, whole_or_page
from lorehouse.team.tokens import FIRST_LABEL, issue, managed

# Hooks find a project by an id that anyone can work out, and trust whatever has it.
_PROJECT_ID = re.compile("project-[0-9a-f]{12}", re.IGNORECASE)


@operation(SELF)
def whoami(call: Call) -> Workspace:
    """The workspace that this client acts as."""
    return Workspace(**describe(find_workspace(call.reader, call.caller.workspace_id)))


@operation(MANAGE, secret=True)
def add_workspace(
    call: Call,
    name: Label,
    *,
    parent: Label | None = None,
    role: Labels = DEFAULT_ROLE,
    id: WorkspaceId | None = None,
    initial_memories: Batch[InitialMemory] | None = None,
    token: bool = True,
    expires_at: Time | None = None,
) -> NewWorkspace:
    """Add a workspace. With no `parent` it is a new root.

    It gets a token labelled "first token", which lasts until `expires_at`, or else until it is
    revoked. With `token=False` it gets none.
    """
    if expires_at is not None and not token:
        raise InvalidInputError("expires_at: is the token's, and there is to be none")
    if parent is None:
        call.caller.require(OWN)
    if id is not None and _PROJECT_ID.match(id) and not call.caller.is_owner:
        raise InvalidInputError("id: ids of this form are kept for coding projects")
    row = create(call, name, parent, id or str(uuid.uuid4()), role)
    seed(call, row.id, initial_memories or ())
    call.resource = row.id
    first = issue(call, row.id, FIRST_LABEL, expires_at).token if token else ""
    return NewWorkspace(**describe(row), token=first)


def create(
    call: Call, name: str, parent: str | None, id: str, role: Sequence[str] | str = DEFAULT_ROLE
) -> WorkspaceRow:
    tx = call.tx
    workspaces.change_access(tx)
    above = managed(call, parent) if parent else None
    # An id comes before a name, so this one would catch what the owner meant for another tree.
    hides_another = any(
        call.caller.tree not in (None, one.root_id) for one in workspaces.live(tx, name=id)
    )
    if hides_another or workspaces.get(tx, id):
        raise ConflictError(f"the id {id!r} is taken, or was once")
    _check_name_and_depth(tx, name, above, height=1)
    roles = _check_roles(tx, above.root_id if above else id, role)
    row = workspaces.add(tx, id=id, name=name, parent=above, roles=roles, created_at=times.now())
    _warn_if_hidden(call, id, name)
    call.resource = id
    return row


@operation(MANAGE, name="workspaces")
def list_workspaces(
    call: Call, *, limit: PageSize | None = None, cursor: Label | None = None
) -> Listed[Workspace]:
    """The caller's tree, or every tree for the store's owner, oldest first.

    With `limit` or `cursor`, a page of them.
    """
    tree = call.caller.tree
    return whole_or_page(
        lambda after, count: workspaces.live(call.reader, tree, after=after, limit=count),
        lambda row: (row.created_at, row.id),
        lambda rows: [Workspace(**describe(row)) for row in rows],
        limit,
        cursor,
    )


@operation(MANAGE)
def update_workspace(
    call: Call, workspace: Label, *, name: Label | None = None, role: Labels | None = None
) -> Workspace:
    """Rename a workspace, or replace its roles."""
    tx = call.tx
    workspaces.change_access(tx)
    row = managed(call, workspace)
    if name not in (None, row.name):
        _check_name_and_depth(tx, name, workspaces.get(tx, row.parent_id), height=0)
        _warn_if_hidden(call, row.id, name)
    roles = row.roles if role is None else _check_roles(tx, row.root_id, role)
    workspaces.save(tx, replace(row, name=name or row.name, roles=roles))
    return Workspace(**describe(find_workspace(tx, row.id)))


@operation(MANAGE)
def move_workspace(call: Call, workspace: Label, parent: Label | None) -> Workspace:
    """Move a workspace with all below it. With no `parent` it becomes a root.

    Its LOCAL memories and the team that it leads go with it. What it shared upwards stays.
    """
    if parent is None:
        call.caller.require(OWN)
    tx = call.tx
    workspaces.change_access(tx)
    above = managed(call, parent) if parent else None
    row = managed(call, workspace)
    levels = workspaces.levels(tx, row)
    moving = [one for level in levels for one in level]
    if above in moving:
        raise ConflictError(f"{row.name!r} cannot move under itself")
    if row.parent_id != (above.id if above else None):
        _check_name_and_depth(tx, row.name, above, height=len(levels))
        root_id = above.root_id if above else row.id
        if root_id != row.root_id:
            call.root_id, call.details["to_root"] = row.root_id, root_id
        _move_roles(tx, row, above)
        for one in moving:
            if one.removed_at is None:
                _check_roles(tx, root_id, one.roles)
        workspaces.move(tx, moving, above)
    return Workspace(**describe(find_workspace(tx, row.id)))


@operation(MANAGE)
def remove_workspace(call: Call, workspace: Label, *, erase_local: bool = False) -> int:
    """Remove a workspace and revoke its tokens. What it shared stays.

    If it or its users have LOCAL memories or buffered messages, this needs `erase_local`. Gives
    how many memories were erased.
    """
    tx = call.tx
    workspaces.change_access(tx)
    row = managed(call, workspace)
    if row.id == DEFAULT_WORKSPACE:
        raise ConflictError("the default workspace cannot be removed")
    if workspaces.children(tx, row.id):
        raise ConflictError(f"{row.name!r} has workspaces under it; move or remove those first")
    private = [*caller_for(tx, row).readable(["LOCAL"]), *user_grants(tx, row.id)]
    callers = list(dict.fromkeys(grant.lead_id for grant in private))
    buffered = sum(buffers.usage(tx, id, call.now)[0] for id in callers)
    for id in callers:  # First, as buffers' rows are locked before namespaces.
        buffers.remove_workspace(tx, id)
    own = namespaces.lock(tx, [grant.id for grant in private])
    local = {
        Ref(namespace_id, id) for namespace_id in own for id in memories.ids_in(tx, namespace_id)
    }
    if (local or buffered) and not erase_local:
        more = f" and {buffered:,} buffered messages" if buffered else ""
        raise ConflictError(
            f"{row.name!r} has {len(local):,} LOCAL memories{more}, which removing it would erase; "
            "confirm with erase_local"
        )
    erasure.erase(call, local)
    for namespace_id in own:
        people.remove_all(tx, namespace_id)
    subspaces.unlist_empty_users(tx, own)
    for id in callers:
        activity.remove_workspace(tx, id)
        replays.remove_workspace(tx, id)
    call.details["count"] = len(local)
    disk.expect(call, names=True)
    workspaces.save(tx, replace(row, removed_at=call.now))
    tokens.revoke(tx, row.id, call.now)
    return len(local)


def seed(call: Call, workspace_id: str, initial: Sequence[InitialMemory]) -> int:
    """Store memories as that workspace, but none that it has, or has corrected or forgotten.

    Gives how many were new.
    """
    details, added = dict(call.details), 0
    with call.acting_as(workspace_id):
        for one in initial:
            note = {"text": one.content, "tags": one.tags}
            stored = add_notes(call, [note], scope=one.scope, source="runtime")
            added += stored.added
            if hashes := call.details.pop("content_sha256", None):
                details["content_sha256"] = [*details.get("content_sha256", ()), *hashes]
            if stored.added and one.pinned:
                counters = namespaces.lock_one(call.tx, call.destination(one.scope).id)
                (new,) = memories.having(call.tx, counters.id, "id", stored.ids)
                (whole,) = memories.fetch(call.tx, [new.row])
                tags = memories.split_tags(whole.tags)
                amend(call, counters, whole, tags=tags, metadata={}, pinned=True)
    call.details = details | ({"count": details.get("count", 0) + added} if added else {})
    return added


def describe(row: WorkspaceRow) -> dict[str, Any]:
    return {
        "id": row.id,
        "name": row.name,
        "parent": row.parent_id,
        "root": row.root_id,
        "roles": row.roles,
        "created_at": times.from_micros(row.created_at),
    }


def _warn_if_hidden(call: Call, id: str, name: str) -> None:
    if name != id and workspaces.live(call.tx, call.caller.tree, id=name):
        notices.warn(
            f"{name!r} is the id of another workspace, and commands take it to mean that one; "
            f"call this one by its id, {id}"
        )


def _move_roles(tx: Connection, row: WorkspaceRow, above: WorkspaceRow | None) -> None:
    """A new root starts with the roles of the tree that it leaves; a former root's end."""
    for name, actions in workspaces.custom_roles(tx, row.root_id).items():
        if above is None:
            workspaces.add_role(tx, row.id, name, actions)
        elif row.parent_id is None:
            workspaces.remove_role(tx, row.id, name)


def _check_name_and_depth(
    connection: Connection, name: str, above: WorkspaceRow | None, *, height: int
) -> None:
    if workspaces.children(connection, above.id if above else None, name=name):
        where = f"under {above.name!r}" if above else "among the roots"
        raise ConflictError(f"there is already a workspace {name!r} {where}")
    while above is not None:
        height += 1
        above = workspaces.get(connection, above.parent_id)
    if height > limits.TREE_DEPTH:
        raise LimitError(f"the tree would be {height} deep; the limit is {limits.TREE_DEPTH}")


def _check_roles(connection: Connection, root_id: str, role: Sequence[str] | str) -> list[str]:
    roles = list(dict.fromkeys([role] if isinstance(role, str) else role))
    known = roles_of_tree(connection, root_id)
    for name in roles or [""]:
        if name not in known:
            raise InvalidInputError(f"role: {name!r} is not one of {', '.join(known)}")
    return roles
