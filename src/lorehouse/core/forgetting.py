"""`forget`: choose what goes, and say what went."""

import dataclasses
from collections.abc import Callable, Iterator
from typing import Unpack

from sqlalchemy import select

from lorehouse.core import erasure, feed
from lorehouse.core.access import ADMIN, READ, WRITE, Grant, every_grant, narrow
from lorehouse.core.buffered import Buffered
from lorehouse.core.call import Call
from lorehouse.core.lookup import latest, locate, show_all
from lorehouse.core.operation import operation
from lorehouse.core.selection import Selection, choose, reach
from lorehouse.errors import InvalidInputError
from lorehouse.recall.terms import fold
from lorehouse.records import Filters, Forgotten
from lorehouse.records.fields import Label, Text
from lorehouse.store import derivations, memories, namespaces, people
from lorehouse.store.derivations import Ref
from lorehouse.store.memories import Stored, column
from lorehouse.store.schema.people import sessions

_MATCHES_SHOWN = 100


@operation(WRITE)
def forget(
    call: Call,
    id: Label | None = None,
    *,
    phrase: Text | None = None,
    everything: bool = False,
    dry_run: bool = False,
    **filters: Unpack[Filters],
) -> Forgotten:
    """Erase one memory, or all that the filters and the `phrase` match, with every revision.

    `session=` is a conversation and `scope=` a namespace. A phrase matches whatever its case,
    accents and spacing. What was derived from them goes too, and no import brings them back.
    So do the messages in buffers' windows that match.
    """
    if empty := [name for name, value in filters.items() if value == []]:
        raise InvalidInputError(f"{empty[0]}: is an empty list, which would match everything")
    narrowed = {name for name, value in filters.items() if value is not None and name != "all"}
    if dry_run or phrase:
        call.caller.require(READ)
    everywhere, buffered = bool(filters.get("all")), None
    if id is not None:
        if narrowed - {"scope"} or phrase or everything:
            raise InvalidInputError("give an id or filters, not both")
        chosen, refused = {_one(call, id, filters)}, 0
    elif narrowed or phrase or everything:
        selection, holds = choose(call, filters), _matcher(phrase) if phrase else None
        buffered = Buffered(call, selection, holds, everywhere=everywhere, lock=not dry_run)
        chosen, refused = _matching(call, selection, holds, everywhere)
    else:
        raise InvalidInputError("say what to forget: an id, a filter, a phrase or `everything`")

    in_windows = buffered.count if buffered else 0
    if dry_run:
        call.details["dry_run"] = True
        preview = _preview(call, chosen, refused, reach(call, None, everywhere=everywhere))
        return dataclasses.replace(preview, count=preview.count + in_windows)
    if id is None and not phrase and narrowed <= {"scope", "session"}:
        _forget_people(call, choose(call, filters), chosen, everywhere)
    gone = erasure.erase(call.tx, chosen)
    feed.note_forgetting(call, gone & chosen)
    if buffered:
        buffered.erase()
    call.wake_worker()
    call.details["count"] = count = len(gone) + in_windows
    result = Forgotten(count=count, derived=len(gone - chosen), refused=refused)
    call.commit(result)
    trimmed = buffered is None or buffered.scrub()
    if not (erasure.scrub(call.core.database) and trimmed):
        return dataclasses.replace(result, erasure_pending=True)
    return result


def _one(call: Call, id: str, filters: Filters) -> Ref:
    caller, everywhere = call.caller, bool(filters.get("all"))
    scopes = filters.get("scope") or []
    if ADMIN in caller.roles and not everywhere and scopes and all(":" in one for one in scopes):
        # An admin may erase in its tree what it may not read, but only by naming the namespace.
        grants = narrow(every_grant(call.reader, caller.root_id), scopes, caller.name)
    else:
        grants = reach(call, scopes, everywhere=everywhere)
    grant, revisions = locate(call, id, grants=grants, lapsed=True)
    if not everywhere:
        caller.check_may_change(grant, revisions)
    return Ref(grant.id, revisions[0].id)


def _matching(
    call: Call, selection: Selection, holds: Callable[[str], bool] | None, everywhere: bool
) -> tuple[set[Ref], int]:
    chosen: set[Ref] = set()
    refused = 0
    for grant in selection.grants:
        ids = sorted({stored.id for stored in _candidates(call, grant, selection, holds)})
        allowed = set(ids)
        if not (everywhere or call.caller.may_change(grant, [])):
            revisions = memories.having(call.reader, grant.id, "id", ids)
            allowed = {one.id for one in revisions if call.caller.may_change(grant, [one.author])}
        chosen.update(Ref(grant.id, id) for id in allowed)
        refused += len(ids) - len(allowed)
    return chosen, refused


def _forget_people(call: Call, selection: Selection, chosen: set[Ref], everywhere: bool) -> None:
    """A whole conversation or namespace takes with it what was noted of its peers and sessions."""
    led = [one.id for one in selection.grants if everywhere or call.caller.may_change(one, [])]
    holding = {ref.namespace_id for ref in chosen}
    namespaces.lock(call.tx, [*led, *holding])  # At once, to keep to the order of locks.
    for namespace_id in led:
        for session in selection.labels.get("session", ()):
            if namespace_id in holding or people.find(call.tx, sessions, namespace_id, session):
                people.remove(call.tx, sessions, namespace_id, session)
        if "session" not in selection.labels:
            people.remove_all(call.tx, namespace_id)


def _candidates(
    call: Call, grant: Grant, selection: Selection, holds: Callable[[str], bool] | None
) -> Iterator[Stored]:
    if holds is None:
        here = select(column.id).where(column.namespace_id == grant.id, *selection.matching())
        yield from call.reader.execute(here)
        return
    (counters,) = namespaces.read(call.reader, [grant.id])
    for whole in memories.scan(call.reader, counters, *selection.matching()):
        if holds(whole.body.decode()):
            yield whole


def _matcher(phrase: str) -> Callable[[str], bool]:
    wanted = _plain(phrase)
    if not wanted:
        raise InvalidInputError("phrase: has nothing to match")
    return lambda text: wanted in _plain(text)


def _plain(text: str) -> str:
    return " ".join(fold(text).split())


def _preview(call: Call, chosen: set[Ref], refused: int, readable: list[Grant]) -> Forgotten:
    gone = derivations.falling_with(call.reader, chosen)
    namespace_ids = {grant.id for grant in readable}
    shown = sorted(ref for ref in gone if ref.namespace_id in namespace_ids)[:_MATCHES_SHOWN]
    found = (memories.having(call.reader, ref.namespace_id, "id", [ref.id]) for ref in shown)
    return Forgotten(
        count=len(gone),
        derived=len(gone - chosen),
        refused=refused,
        dry_run=True,
        matches=show_all(call, sorted(latest(revisions).row for revisions in found if revisions)),
    )
