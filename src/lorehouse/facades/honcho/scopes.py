"""Honcho's scopes: named sets of sessions, to which a read can be confined.

Each is stored as a peer that is a member of its sessions, so exports and forgets cover it.
"""

from datetime import datetime

from lorehouse import times
from lorehouse.core.access import READ, WRITE, Grant
from lorehouse.core.call import Call
from lorehouse.core.operation import operation
from lorehouse.errors import NotFoundError
from lorehouse.memories.cleaning import clean_label
from lorehouse.people.lookup import grant_of
from lorehouse.people.peers import get_peer
from lorehouse.people.sessions import SESSIONS, save_session
from lorehouse.records.fields import Label
from lorehouse.records.people import SCOPE_PREFIX, Observing, Peer
from lorehouse.store import members, namespaces, people


@operation(READ)
def honcho_get_scope(call: Call, id: Label, scope: Label) -> Peer:
    return get_peer(call, _stored_name(call, grant_of(call, scope), id), scope=scope)


@operation(READ)
def honcho_scope_sessions(call: Call, ids: list[Label], scope: Label) -> dict[str, datetime]:
    """The sessions in any of these Honcho scopes, each with when it was added, in that order."""
    grant = grant_of(call, scope)
    stays = members.present(call.reader, grant.id, [_stored_name(call, grant, id) for id in ids])
    return {stay.session: times.from_micros(stay.joined_at) for stay in stays}


@operation(WRITE)
def honcho_change_scope(
    call: Call, id: Label, sessions: list[Label], *, remove: bool = False, scope: Label
) -> None:
    """Add all of these sessions or none, or `remove` them. Each must exist."""
    grant = call.destination(scope)
    namespaces.lock_one(call.tx, grant.id)
    name = _stored_name(call, grant, id)
    for session in sessions:
        SESSIONS.fields(call, grant, clean_label(session))
        if remove:
            save_session(call, session, leaving=[name], scope=scope)
        else:
            save_session(call, session, peers={name: Observing()}, scope=scope)


def _stored_name(call: Call, grant: Grant, id: str) -> str:
    name = clean_label(SCOPE_PREFIX + id)
    if people.find(call.reader, "peer", grant.id, name) is None:
        raise NotFoundError(f"there is no scope {name.removeprefix(SCOPE_PREFIX)!r}")
    return name
