"""Sessions and their members."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any, cast

from pydantic import BeforeValidator, Field

from lorehouse import limits, times
from lorehouse.core.access import READ, WRITE, Grant
from lorehouse.core.call import Call
from lorehouse.core.operation import operation
from lorehouse.errors import InvalidInputError, NotFoundError
from lorehouse.memories.cleaning import clean_label, clean_labels
from lorehouse.memories.forgetting import forget
from lorehouse.people.lookup import Directory, grant_of, readable
from lorehouse.people.peers import PEERS
from lorehouse.records import Forgotten
from lorehouse.records.fields import Count, Label, Labels, Metadata, PageSize
from lorehouse.records.people import SCOPE_PREFIX, Listing, Member, Observing, Session
from lorehouse.store import members, namespaces, people_listing
from lorehouse.store.members import Stay

SESSIONS = Directory("session")


def _by_name(value: object) -> object:
    names = [value] if isinstance(value, str) else value
    if isinstance(names, list | tuple) and all(isinstance(name, str) for name in names):
        return {name: {} for name in names}
    return value


if TYPE_CHECKING:
    Joining = Sequence[str] | Mapping[str, Observing | Mapping[str, bool | None]]
else:
    Joining = Annotated[
        dict[Label, Observing], Field(max_length=limits.PAGE_ITEMS), BeforeValidator(_by_name)
    ]


@operation(WRITE, secret=True)
def save_session(
    call: Call,
    session: Label,
    *,
    peers: Joining | None = None,
    leaving: Labels | None = None,
    metadata: Metadata | None = None,
    configuration: Metadata | None = None,
    scope: Label | None = None,
) -> Session:
    """Get a session, making it if need be. `metadata` and `configuration` replace what it had.

    `peers` join it now, unless they are in it: names, or a mapping of names to `observe_me` and
    `observe_others`. Those `leaving` see nothing that is said from now on.
    """
    call.caller.require(READ)  # The answer shows what was stored.
    grant, name = call.destination(scope), clean_label(session)
    joining = {clean_label(k): v for k, v in cast(dict[str, Observing], peers or {}).items()}
    going = clean_labels(leaving)
    if both := joining.keys() & going:
        raise InvalidInputError(f"leaving: {min(both)!r} is among the peers that join too")
    SESSIONS.save(call, grant, name, metadata=metadata, configuration=configuration)
    if (joining or going) and _changes(_stays(call, grant, name), joining, going):
        namespaces.lock_one(call.tx, grant.id)
        # Read again under the lock, so that two callers do not both begin a stay.
        for peer, old, new in _changes(_stays(call, grant, name), joining, going):
            _apply(call, grant, name, peer, old, new)
    return _show(call, grant, SESSIONS.fields(call, grant, name))


@operation(READ)
def get_session(call: Call, session: Label, *, scope: Label | None = None) -> Session:
    """A session that was saved, or that holds a memory."""
    grant = grant_of(call, scope)
    return _show(call, grant, SESSIONS.fields(call, grant, clean_label(session)))


@operation(READ)
def list_sessions(
    call: Call,
    *,
    peer: Label | None = None,
    prefix: Label | None = None,
    newest_first: bool = False,
    offset: Count = 0,
    limit: PageSize = 50,
    scope: Label | None = None,
) -> Listing[Session]:
    """The sessions of one namespace, or those that `peer` is in, in the order they began."""
    grant = grant_of(call, scope)
    found, total = SESSIONS.page(
        call,
        grant,
        prefix=prefix,
        with_member=clean_label(peer),
        newest_first=newest_first,
        offset=offset,
        limit=limit,
    )
    return Listing([_show(call, grant, fields) for fields in found], total)


@operation(WRITE)
def forget_session(call: Call, session: Label, *, scope: Label | None = None) -> Forgotten:
    """Erase a session: its memories, what rested only on them, its metadata and its members."""
    grant, name = call.destination(scope), clean_label(session)
    SESSIONS.check_may_change(call, grant, name)
    gone = forget(call, session=session, scope=grant.name)
    if gone.is_nothing:
        raise NotFoundError(f"there is no session {name!r} in {grant.name}")
    return gone


def _show(call: Call, grant: Grant, fields: dict[str, Any]) -> Session:
    shown = [
        Member(
            peer=stay.peer,
            joined_at=times.from_micros(stay.joined_at),
            left_at=times.optional_time(stay.left_at),
            observe_me=stay.observe_me,
            observe_others=stay.observe_others,
        )
        for stay in _stays(call, grant, fields["name"])
        if not stay.peer.startswith(SCOPE_PREFIX)
    ]
    return Session(**fields, members=shown)


def _stays(call: Call, grant: Grant, session: str) -> list[Stay]:
    """One who spoke without joining has been there since its first turn."""
    stays = members.stays(call.reader, grant.id, session)
    joined = {stay.peer for stay in stays}
    spoke = people_listing.speakers(call.reader, *readable(call, grant), session)
    stays += [Stay(grant.id, session, peer, at) for peer, at in spoke.items() if peer not in joined]
    return sorted(stays, key=lambda stay: (stay.joined_at, stay.peer))


def _changes(
    stays: list[Stay], joining: dict[str, Observing], going: list[str]
) -> list[tuple[str, Stay | None, dict[str, Any] | None]]:
    """For each peer to change: its present stay, and its new settings, or None if it leaves."""
    present = {stay.peer: stay for stay in stays if stay.left_at is None}
    changes: list[tuple[str, Stay | None, dict[str, Any] | None]] = [
        (peer, present[peer], None) for peer in dict.fromkeys(going) if peer in present
    ]
    for peer, observing in joining.items():
        wanted, stay = observing.model_dump(exclude_none=True), present.get(peer)
        if stay is None or any(getattr(stay, name) != value for name, value in wanted.items()):
            changes.append((peer, stay, wanted))
    return changes


def _apply(
    call: Call,
    grant: Grant,
    session: str,
    peer: str,
    stay: Stay | None,
    settings: dict[str, Any] | None,
) -> None:
    PEERS.save(call, grant, peer)
    values: dict[str, Any] = {"left_at": call.now} if settings is None else settings
    if stay is None:
        members.add(call.tx, replace(Stay(grant.id, session, peer, call.now), **values))
    else:
        SESSIONS.check_may_change(call, grant, session)
        members.save(call.tx, replace(stay, **values))
