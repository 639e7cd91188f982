"""`users`, `export_user` and `forget_user`. All else for end users is `Client.for_user`."""

from typing import Any

from lorehouse import times
from lorehouse.core.access import READ, WRITE
from lorehouse.core.call import Call
from lorehouse.core.operation import operation
from lorehouse.core.text_holders import Matches
from lorehouse.memories.browsing import read_cursor, write_cursor
from lorehouse.memories.filtering import Selection
from lorehouse.memories.forget_request import ForgetRequest, private_namespaces
from lorehouse.memories.forgetting import forget
from lorehouse.memories.transfer.exporting import export
from lorehouse.records import Forgotten, Page, User
from lorehouse.records.fields import Label, PageSize
from lorehouse.records.users import UserId, caller_id, erased_id, is_user
from lorehouse.store import activity, audit, buffer_definitions, namespaces, subspaces


@operation(READ, name="users", for_users=False)
def list_users(call: Call, *, limit: PageSize = 100, cursor: Label | None = None) -> Page[User]:
    """A page of the workspace's end users, in the order of their first writes."""
    (after,) = (0,) if cursor is None else read_cursor(cursor, 1)
    with call.snapshot() as connection:
        found = subspaces.users(connection, call.caller.id, after=after, limit=limit + 1)
        sizes = namespaces.read(connection, [one.namespace_id for one in found[:limit]])
    users = [
        User(
            id=str(one.user),
            namespace=one.namespace,
            memories=size.stored_rows,
            bytes=size.stored_bytes,
            created_at=times.from_micros(one.created_at),
        )
        for one, size in zip(found, sizes, strict=False)
    ]
    call.details["result_count"] = len(users)
    return Page(users, write_cursor(sizes[-1].id) if len(found) > limit else None)


@operation(READ, for_users=False)
def export_user(call: Call, user: UserId, *, cursor: Label | None = None) -> Page[dict[str, Any]]:
    """A page of all that is stored of one end user, as records that `restore` takes back."""
    call.details["user"] = caller_id(call.caller.id, user)
    with call.acting_as(call.details["user"]):
        return export(call, cursor=cursor)


@operation(WRITE, for_users=False)
def forget_user(call: Call, user: UserId, *, dry_run: bool = False) -> Forgotten:
    """Erase one end user entirely: memories, sessions, buffers, unsent turns and the id itself."""
    id = call.details["user"] = caller_id(call.caller.id, user)
    with call.acting_as(id):
        gone = forget(call, everything=True, dry_run=dry_run)
        if not dry_run:
            call.details["user"] = _erase_from_logs(call, {id: call.caller.grants[0].id})[id]
    return gone


def _erase_from_logs(call: Call, users: dict[str, int]) -> dict[str, str]:
    """Given their namespaces by their ids, which hold hashes. Gives what now stands for each."""
    names = {id: erased_id(id, namespace_id) for id, namespace_id in users.items()}
    audit.rename_users(call.tx, names)
    for namespace_id in users.values():
        activity.remove_namespace(call.tx, namespace_id)
    return names


def find_ids(call: Call, request: ForgetRequest, selection: Selection) -> Matches:
    """The last step of a forget: erase the id of each user of whom nothing else is left."""
    reached = {
        id: namespace_id
        for id, namespace_id in private_namespaces(call, request, selection).items()
        if is_user(id)
    }

    def erase() -> None:
        for id in reached if request.is_everything else ():
            buffer_definitions.undefine(call.tx, id)
        subspaces.unlist_empty_users(call.tx, reached.values())
        if reached and request.is_everything and not call.caller.is_user:
            _erase_from_logs(call, reached)

    is_search = (request.phrase or request.peer) and not (reached or request.scopes)
    if is_search and subspaces.users(call.reader, call.caller.id, after=0, limit=1):
        wider = "ask for one user" if request.peer else "ask for one user, or add `users`"
        return Matches(remaining=[f"whatever end users hold, which was not searched; {wider}"])
    return Matches(erase)
