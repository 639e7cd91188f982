"""What the daemon writes to its callers: an answer, an error, or all of a hook's output."""

import json
import os
import socket
import traceback
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from lorehouse.agents import failures, files, hook, relay
from lorehouse.agents.conversations import Note
from lorehouse.errors import LorehouseError
from lorehouse.settings import load_settings
from lorehouse.settings.sections import HookSettings

Send = Callable[[dict[str, Any]], bool]
Inject = Callable[[Note, str, HookSettings, float, Send], None]

# How long a hook that wants no context waits for its note to be left.
_NOTE_SECONDS = 0.3


def answer_hook(request: dict[str, Any], connection: socket.socket, inject: Inject) -> Note | None:
    """The other end of `relay`, whose second line goes to the client as it is.

    So no error is sent. With no output, the hook handles the event and reports the cause.
    """
    try:
        return _handle_event(request["hex"], connection, inject)
    except Exception:  # noqa: BLE001
        files.log(traceback.format_exc())
        return None


def _handle_event(fields: dict[str, str], connection: socket.socket, inject: Inject) -> Note | None:
    given = {name: bytes.fromhex(value) for name, value in fields.items()}
    client, db, token, variables = (
        os.fsdecode(given[name]) for name in ("client", "db", "token", "variables")
    )
    try:
        event = hook.Event(client, db or None, token or None, given["payload"])
        settings = hook_settings(variables)
    except LorehouseError:  # Bad input, which needs no traceback.
        return None
    patience = settings.timeout_seconds if event.wants_context else _NOTE_SECONDS
    if not (event.means_the_same_anywhere() and send(connection, patience)):
        return None
    if note := event.take_note():
        hook.leave(note)
    if not (note and event.wants_context):
        send(connection, {})
        return None
    is_answered = False

    def reply(answer: dict[str, Any]) -> bool:
        nonlocal is_answered
        # A failure must not count as told, or as over, if the hook has stopped waiting.
        is_answered, is_waiting = True, _write(connection, b" ")
        return is_waiting and send(connection, event.output(note["project"], answer))

    try:
        inject(note, event.prompt, settings, patience, reply)
    except Exception as error:  # It goes to the user, unless the one answer has gone.
        if is_answered:
            raise
        reply(of_error(error))
    return note


@lru_cache(maxsize=16)  # The daemon ends when `config.toml` changes.
def hook_settings(variables: str) -> HookSettings:
    """By one client's variables, and not by those of the client that started the daemon."""
    shared = {
        name: value
        for name, value in os.environ.items()
        if not name.upper().startswith(relay.HOOK_VARIABLES)
    }
    own = dict(one.split("=", 1) for one in variables.split("\0") if one)
    return load_settings(shared | own).hooks


def send(connection: socket.socket, answer: object) -> bool:
    return _write(connection, json.dumps(answer).encode() + b"\n")


def _write(connection: socket.socket, data: bytes) -> bool:
    """False if the caller has gone."""
    try:
        connection.sendall(data)
    except (ConnectionError, TimeoutError):
        return False
    return True


def of_error(error: Exception) -> dict[str, Any]:
    if not isinstance(error, LorehouseError):
        files.log(traceback.format_exc())
    return {"error": failures.cause_of(error), "kind": type(error).__name__}
