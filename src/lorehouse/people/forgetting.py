"""`forget_peer`, and any forget's part in peers' and sessions' names, members and metadata."""

import dataclasses
import re
from collections.abc import Callable, Iterator
from functools import partial

from lorehouse.core.access import ADMIN, READ, WRITE, Grant, every_grant
from lorehouse.core.call import Call
from lorehouse.core.operation import operation
from lorehouse.core.text_holders import Matches
from lorehouse.errors import NotFoundError
from lorehouse.memories import forgetting, versions
from lorehouse.memories.filtering import Selection, readable_grants, selection_for
from lorehouse.memories.forget_request import ForgetRequest
from lorehouse.memories.forgetting import ChosenMemories, counted
from lorehouse.people import one_to_one
from lorehouse.records import Forgotten
from lorehouse.records.fields import Label, Labels
from lorehouse.records.people import reasoning_off
from lorehouse.records.users import is_user
from lorehouse.store import derivations, forget_memories, memories, namespaces, people
from lorehouse.store.database import Connection
from lorehouse.store.derivations import Ref
from lorehouse.store.people import Kind, PeerOrSession
from lorehouse.text.terms import fold


@operation(WRITE)
def forget_peer(
    call: Call,
    peer: Label,
    *,
    assistant: Labels | None = None,
    scope: Labels | None = None,
    dry_run: bool = False,
    all: bool = False,
) -> Forgotten:
    """Erase a peer from every namespace that the caller may change, or from those of `scope`.

    That is what it said, the facts about it or held by it, their corrections, the replies in its
    one-to-one sessions with an assistant, and what rested on those. `assistant` names one that
    could be taken for a person. `remaining` says what stays, such as others' words about the peer.
    An admin reaches its whole tree; `all`, for the store's owner, every workspace.
    """
    caller = call.caller
    if dry_run:
        caller.require(READ)
    given = {"peer": peer, "assistant": assistant, "scope": scope}
    request = ForgetRequest.of(given | {"dry_run": dry_run, "all": all})
    grants = forgetting.changeable(call, request.scopes, everywhere=all)
    if ADMIN in caller.roles and not (scope or all):
        known = {grant.id for grant in grants}
        tree = every_grant(call.reader, caller.root_id)
        grants = [*grants, *(grant for grant in tree if grant.id not in known)]
    selection = dataclasses.replace(selection_for(call, {}), grants=grants)
    name = request.peer or peer

    def pick(chosen: ChosenMemories) -> None:
        for grant in grants:
            chosen.add(grant, _theirs(call.reader, grant.id, name, request))
        if READ in caller.actions:
            chosen.remaining += _remaining(chosen, grants, name)

    gone = forgetting.erase_everywhere(call, request, selection, pick)
    if gone.is_nothing:
        raise NotFoundError(f"there is no peer {name!r} in the namespaces that were searched")
    return gone


def _theirs(
    connection: Connection, namespace_id: int, peer: str, request: ForgetRequest
) -> set[str]:
    sessions = one_to_one.sessions_of(connection, namespace_id, request)
    ids = {id for id, _ in forget_memories.naming_peer(connection, namespace_id, peer)}
    ids |= forget_memories.in_sessions(connection, namespace_id, sessions)
    ids |= forget_memories.replies_to(connection, namespace_id, peer)
    later = versions.corrections(connection, namespace_id, ids)
    # A correction that names another person has made the memory theirs.
    return ids | {one.id for one in later if one.speaker is None and one.subject is None}


def _remaining(chosen: ChosenMemories, searched: list[Grant], peer: str) -> list[str]:
    call, reader = chosen.call, chosen.call.reader
    gone = (
        derivations.falling_with(reader, chosen.matched | chosen.replaced) | chosen.refused.keys()
    )
    readable = readable_grants(call, None, everywhere=chosen.everywhere or call.caller.is_owner)
    readable = [grant for grant in readable if grant in searched or not is_user(grant.lead_id)]
    name = re.compile(rf"(?<![a-z0-9]){re.escape(fold(peer))}(?![a-z0-9])")
    notes, searched_ids = [], {grant.id for grant in searched}
    for counters in namespaces.read(reader, [grant.id for grant in readable]):
        theirs = forget_memories.naming_peer(reader, counters.id, peer)
        if counters.id not in searched_ids:
            if number := len({id for id, _ in theirs}):
                notes.append(
                    f"{counted(number)} of a peer of that name in {counters.name}, "
                    "which was not searched; name it as the scope, or use `all`"
                )
            continue
        sessions = {session for _, session in theirs} - {None}
        alike, naming, beside = set(), set(), set()
        for whole in memories.scan(reader, counters):
            if Ref(counters.id, whole.id) in gone:
                continue
            labels = (whole.speaker, whole.subject)
            if any(one and one != peer and fold(one) == fold(peer) for one in labels):
                alike.add(whole.id)
            elif name.search(fold(whole.body.decode())):
                naming.add(whole.id)
            elif whole.session in sessions:
                beside.add(whole.id)
        if alike:
            notes.append(
                f"{counted(len(alike))} in {counters.name} of a peer whose name differs only "
                "in case or accents; forget that peer too if it is the same person"
            )
        if naming:
            notes.append(
                f"{counted(len(naming))} of others in {counters.name} with the peer's name in "
                "the text; forget the name as a phrase to erase those too"
            )
        if beside:
            notes.append(
                f"{counted(len(beside))} of others in sessions of {counters.name} "
                "that the peer took part in; if one of them is no person, name it as `assistant`"
            )
    return notes


def find(call: Call, request: ForgetRequest, selection: Selection) -> Matches:
    """The peers and sessions that a forget reaches."""
    steps: list[Callable[[], None]] = []
    records, remaining = 0, []
    for grant in selection.grants:
        refused = 0
        for kind, name, stored in _matching(call, request, grant):
            if stored is None:
                if people.is_named(call.reader, kind, grant.id, name):
                    steps.append(partial(_remove_if_unnamed, call, kind, grant, name))
            elif not (request.everywhere or call.caller.may_change(grant, [stored.author])):
                refused += 1
            else:
                records += 1
                steps.append(partial(_erase, call, request, stored))
        if refused:
            remaining.append(
                f"the names and metadata of peers or sessions ({refused:,}) in {grant.name}, "
                "which only their maker, the namespace's lead or an admin may forget"
            )

    def erase() -> None:
        for step in steps:
            step()

    return Matches(erase, records=records, remaining=remaining)


def _matching(
    call: Call, request: ForgetRequest, grant: Grant
) -> Iterator[tuple[Kind, str, PeerOrSession | None]]:
    named: list[tuple[Kind, str]] = []
    if request.peer is not None:
        own = one_to_one.sessions_of(call.reader, grant.id, request)
        named = [("peer", request.peer), *(("session", session) for session in own)]
    elif not request.is_filtered:
        for kind in people.KINDS:
            for stored in people.every(call.reader, kind, grant.id):
                if request.holds("", stored.name, *people.details_of(stored).values()):
                    yield kind, stored.name, stored
    elif request.is_whole_sessions:
        named = [("session", session) for session in request.labels["session"]]
    for kind, name in named:
        yield kind, name, people.find(call.reader, kind, grant.id, name)


def _remove_if_unnamed(call: Call, kind: Kind, grant: Grant, name: str) -> None:
    """The name's tombstone blocks others' imports too, so a refusal must not leave one."""
    if not people.is_named(call.reader, kind, grant.id, name):
        people.remove(call.tx, kind, grant.id, name)


def _erase(call: Call, request: ForgetRequest, found: PeerOrSession) -> None:
    """Unless its name matches, only matching entries go, and who is observed stays as it was."""
    kind, namespace_id, name = found.kind, found.namespace_id, found.name
    if request.holds("", name):
        people.remove(call.tx, kind, namespace_id, name)
    elif stored := people.find(call.tx, kind, namespace_id, name):
        old = people.details_of(stored)
        details = {
            part: {
                key: value
                for key, value in entries.items()
                if key == "observe_me" or not request.holds("", {key: value})
            }
            for part, entries in old.items()
        }
        details["configuration"] = reasoning_off(old["configuration"]) | details["configuration"]
        people.set_details(call.tx, stored, details)
        people.add_tombstones(call.tx, kind, namespace_id, [name])
