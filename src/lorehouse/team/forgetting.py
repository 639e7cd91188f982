"""A forget's part in the feed, heartbeats, saved answers, the audit log and jobs.

These are no memories, so only a phrase or `everything` reaches them, and a peer its memories' ids.
"""

import re
from collections.abc import Callable
from functools import cache, partial
from typing import Any, get_args

from lorehouse.core.access import MANAGE
from lorehouse.core.call import Call
from lorehouse.core.text_holders import Matches
from lorehouse.memories import honcho_ids
from lorehouse.memories.filtering import Selection
from lorehouse.memories.forget_request import ForgetRequest, private_namespaces
from lorehouse.store import (
    extraction,
    forget_records,
    jobs,
    memories,
    replays,
    texts,
)
from lorehouse.store.replays import ReplayRow

_UUID = re.compile("[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def in_posts(call: Call, request: ForgetRequest, selection: Selection) -> Matches:
    """What clients posted to the feed and as heartbeats, and what they said of a namespace."""
    if request.is_filtered:
        return Matches()
    owners, led = private_namespaces(call, request, selection), _led(call, request, selection)
    held: dict[forget_records.Described, dict[int, object]] = {}
    for table in get_args(forget_records.Described):
        is_post = table in ("activity", "heartbeats")
        ids = forget_records.text_ids(call.reader, table, owners if is_post else led)
        bodies = texts.read_json(call.reader, ids)
        # The names of a post's fields are ours.
        said = {id: [*body.values()] if is_post else body for id, body in bodies.items()}
        held[table] = {id: said.get(id) for id in ids if request.holds("", said.get(id))}

    def erase() -> None:
        for table, bodies in held.items():
            erased = forget_records.erase_texts(call.tx, table, bodies)
            for id, namespace_id in erased.items() if table == "subspaces" else ():
                by_phrase = request.phrase is not None
                honcho_ids.note_forgotten(call, namespace_id, bodies[id], by_phrase=by_phrase)

    return Matches(erase, records=sum(map(len, held.values())))


def in_replies(call: Call, request: ForgetRequest, selection: Selection) -> Matches:
    """The answers that are kept for retries. The key stays, so that no write is done twice."""
    if request.is_filtered and request.peer is None:
        return Matches()
    spanned = {grant.name: grant.id for grant in selection.grants}
    caller, owners = call.caller, {*private_namespaces(call, request, selection), call.caller.id}
    # Another admin's answer may hold a label or a name, which this one may erase.
    is_of_tree = MANAGE in caller.actions and request.phrase is not None and not request.scopes

    def goes(kept: ReplayRow) -> bool:
        if request.peer is None and (is_of_tree or kept.workspace_id in owners):
            value = kept.answer.get("value", kept.answer.get("memory"))
            said = [*value.values()] if isinstance(value, dict) else value
            return bool(kept.answer) and request.holds("", said)
        id, namespace = kept.answer.get("memory", ("", ""))
        is_at_stake = namespace in spanned and _is_telling(request, id)
        return is_at_stake and not forget_records.has_memory(call.tx, [spanned[namespace]], id=id)

    def erase() -> None:
        found = replays.of_workspaces(call.tx, owners)
        if not caller.is_user:
            tree = replays.of_tree(call.tx, None if request.everywhere else caller.root_id)
            found += [one for one in tree if one.workspace_id not in owners]
        replays.clear_answers(call.tx, list(filter(goes, found)))

    return Matches(erase)


def in_ids(call: Call, request: ForgetRequest, selection: Selection) -> Matches:
    """The feed and the audit log name memories by their ids, which a caller may have chosen."""
    if request.is_filtered and request.peer is None:
        return Matches()

    spanned = [grant.id for grant in selection.grants]
    stored = (id for one in spanned for id in memories.ids_in(call.reader, one))
    at_stake = set(filter(partial(_is_telling, request), stored))

    @cache
    def is_gone(id: str) -> bool:
        near = {*spanned, *(grant.id for grant in call.caller.grants)}
        return _is_telling(request, id) and not forget_records.has_memory(call.reader, near, id=id)

    def erase() -> None:
        tx, led = call.tx, _led(call, request, selection)
        gone = set(filter(is_gone, at_stake))
        if request.peer is not None and not gone:
            return
        for row in forget_records.mentions(tx, spanned):
            may_change = row.namespace_id in led or row.workspace_id == call.caller.id
            if may_change and is_gone(row.memory_id):
                gone.add(row.memory_id)
                forget_records.clear_mention(tx, row.id)
        owners = {*private_namespaces(call, request, selection), call.caller.id}
        # Others' reads of a shared memory name it too.
        tree = None if request.everywhere else call.caller.root_id
        own = forget_records.audit_details(tx, owners)
        for id, details in (
            own | (forget_records.audit_details_of_tree(tx, tree) if gone else {})
        ).items():
            is_searched = id in own and request.peer is None
            scrubbed = _scrub(details, is_gone if is_searched else gone.__contains__)
            if scrubbed != details:
                forget_records.replace_audit_details(tx, id, scrubbed)

    return Matches(erase)


def in_jobs(call: Call, request: ForgetRequest, selection: Selection) -> Matches:
    """A job that waits to extract facts names its session, and an error may quote anything."""

    def erase() -> None:
        tx = call.tx
        for job in jobs.find(tx, jobs.Filter(namespace_ids=[one.id for one in selection.grants])):
            if job.kind == extraction.JOB and not forget_records.has_memory(
                tx, [job.namespace_id or 0], session=job.payload.get("session")
            ):
                jobs.remove(tx, job)
            elif job.last_error and request.phrase and request.holds(job.last_error):
                jobs.replace_error(tx, job.id, "(forgotten)")

    return Matches(erase)


def _led(call: Call, request: ForgetRequest, selection: Selection) -> set[int]:
    caller = call.caller
    return {one.id for one in selection.grants if request.everywhere or caller.may_change(one, [])}


def _is_telling(request: ForgetRequest, id: str) -> bool:
    """Whether an id says something of what is to be forgotten. One that we made says nothing."""
    return not _UUID.fullmatch(id) and request.holds("", id)


def _scrub(details: dict[str, Any], goes: Callable[[str], bool]) -> dict[str, Any]:
    def shown(id: str) -> str:
        return "(forgotten)" if goes(id) else id

    scrubbed = dict(details)
    if "memory_id" in details:
        scrubbed["memory_id"] = shown(details["memory_id"])
    if "memory_ids" in details:
        scrubbed["memory_ids"] = list(map(shown, details["memory_ids"]))
    return scrubbed
