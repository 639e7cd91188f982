"""A forget through a server also erases from this machine's spools and logs."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

from lorehouse.client.registry import HOLDERS
from lorehouse.core.text_holders import Matches
from lorehouse.errors import NotFoundError
from lorehouse.memories.forget_request import ForgetRequest, forget_in_files
from lorehouse.records import Forgotten
from lorehouse.records.users import caller_id, is_user

FORGETS = ("forget", "forget_peer", "forget_session", "forget_user")


def forget_here_too(
    name: str,
    given: Mapping[str, Any],
    server: str,
    caller: Mapping[str, str],
    send: Callable[[], Any],
) -> Forgotten:
    here, whose = Matches(), [caller["id"]]
    if name == "forget_user" and not is_user(caller["id"]):
        whose = [caller_id(caller["id"], given["user"])]
        given = {"everything": True, "dry_run": given["dry_run"]}
    # An id is of a memory that was sent, and no server grants `all`.
    is_by_id = given.get("id") is not None or given.get("ids") is not None
    if "user" not in given and not is_by_id and not given.get("all"):
        if name == "forget_session":
            given = {**given, "scope": given["scope"] or "LOCAL"}
        request, own = ForgetRequest.of(given), set(caller.values())
        if not own.isdisjoint(request.labels.get("author", own)):
            here = forget_in_files(HOLDERS, request, server, whose)
    try:
        gone: Forgotten = send()
    except NotFoundError:
        if not here.messages:
            raise
        gone = Forgotten(count=0, dry_run=bool(given.get("dry_run")))
    return dataclasses.replace(
        gone,
        count=gone.count + here.messages,
        records=gone.records + here.records,
        remaining=[*gone.remaining, *here.remaining],
    )
