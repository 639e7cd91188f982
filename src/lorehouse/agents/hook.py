"""What a hook does: leave a note of work, and ask for context. It never fails its client.

A running daemon does this for the hook (see `relay`). With none, the hook's process does.
"""

from __future__ import annotations

import json
import os
import re
import time
from contextlib import suppress
from pathlib import Path

from lorehouse.agents import failures, files, link, off_record, relay, repositories
from lorehouse.errors import InvalidInputError, LorehouseError
from lorehouse.paths import user_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_LIKE_CLAUDE_CODE = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "Stop": "reply",
    "PreCompact": "compact",
    "SessionEnd": "end",
}
# Gemini's PreCompress fires before every call of the model, so it tells nothing.
EVENTS = {
    "claude-code": _LIKE_CLAUDE_CODE,
    "codex": _LIKE_CLAUDE_CODE,
    "gemini": {
        "SessionStart": "start",
        "BeforeAgent": "prompt",
        "AfterAgent": "reply",
        "SessionEnd": "end",
    },
}
_PATIENCE_SECONDS = 3.0


class Event:
    """A hook's payload. Reading it changes nothing."""

    def __init__(self, client: str, db: str | None, token: str | None, payload: bytes) -> None:
        if client not in EVENTS:
            known = ", ".join(EVENTS)
            raise InvalidInputError(f"the client must be one of {known}, not {client!r}")
        self._client, self._db, self._token, self._fields = client, db, token, _parsed(payload)
        self.name, self.prompt = self._text("hook_event_name"), self._text("prompt")
        self.kind = EVENTS[client].get(self.name)
        self.wants_context = self.kind in ("start", "prompt")

    def means_the_same_anywhere(self) -> bool:
        """False if a path in it depends on the hook's own working folder or HOME."""
        is_store_named_in_full = not self._db or "://" in self._db or self._db.startswith("/")
        is_in_home = self._text("transcript_path").startswith("~")
        return self._text("cwd").startswith("/") and is_store_named_in_full and not is_in_home

    def take_note(self) -> dict[str, Any] | None:
        """What capture needs to know. None if the event is of no use, or off the record."""
        client, event = self._client, self.kind
        if event is None:
            return None
        folder = Path(self._text("cwd").replace("\0", "") or ".").resolve()
        root, source = files.project_root(folder), self._text("source")[:20]
        session, transcript = self._text("session_id"), self._text("transcript_path")
        if agent := self._text("agent_id"):
            # A subagent comes with its parent's session, but has a context of its own, and so its
            # own record of what it was told. Its prompts are another model's: nothing is captured.
            session, transcript = f"{session}/{agent}", ""
        path = transcript and str(folder / user_path(transcript))
        moved = event == "start" and source != "compact"
        if not off_record.passes(client, path, event, folder, root, moved=moved):
            return None
        return {
            "client": client,
            "event": event,
            "source": source,
            "session": _session(session or transcript),
            "transcript": path,
            "project": str(root),
            "key": repositories.key_of(folder),
            "db": self._db and files.absolute(self._db),
            "token": self._token,
            "at": time.time(),
        }

    def output(self, project: str, answer: dict[str, Any]) -> dict[str, Any]:
        """What the client is given, once it is known that the daemon's `answer` came in time."""
        output: dict[str, Any] = {}
        if answer.get("context"):
            injected = {"hookEventName": self.name, "additionalContext": answer["context"]}
            output["hookSpecificOutput"] = injected
        try:
            if "error" in answer:
                failures.report("recall", answer["error"], project)
            else:
                failures.resolve("recall", project)
            untold = failures.take_untold(project)
            if not untold and "error" not in answer:
                failures.resolve("hook")
        except OSError as error:  # With nowhere to note that the user was told, they are each time.
            untold = [f"its folder cannot be written: {error}"]
        return output | _telling(untold) if untold else output

    def _text(self, name: str) -> str:
        value = self._fields.get(name)
        return value if isinstance(value, str) else ""


def run(client: str, db: str | None, token: str | None, payload: bytes, waited: float) -> bytes:
    """Handle an event in the hook's own process, which has `waited` for `relay` already."""
    output: dict[str, Any] = {}
    try:
        if not files.inside_extractor():
            output = _handle(Event(client, db, token, payload), waited)
    except Exception as error:  # noqa: BLE001 - whatever it is, the conversation must go on
        try:
            failures.report("hook", failures.cause_of(error))
        except OSError:
            output = _telling([f"its folder cannot be written: {failures.cause_of(error)}"])
    return json.dumps(output).encode() + b"\n"


def _handle(event: Event, waited: float) -> dict[str, Any]:
    if (note := event.take_note()) is None:
        return {}
    if not event.wants_context:
        leave(note)
        link.nudge()
        return {}
    try:
        leave(note)
        left = _patience() - waited
        request = {"do": "inject", "note": note, "prompt": event.prompt, "patience": left}
        answer = link.ask(request | {"variables": relay.own_variables()}, left)
    except (LorehouseError, OSError, ValueError) as error:
        answer = {"error": failures.cause_of(error)}
    return event.output(note["project"], answer)


def _telling(causes: list[str]) -> dict[str, Any]:
    return {"systemMessage": f"Lorehouse: {'; '.join(causes)}. Run `lorehouse doctor`."}


def leave(note: dict[str, Any]) -> None:
    # A prompt's note only repeats its conversation's others, so it need not wait for the disk.
    path = files.state("inbox", f"{time.time_ns()}-{os.urandom(4).hex()}.json")
    files.write(path, note, durable=note["event"] != "prompt")


def _parsed(given: bytes) -> dict[str, Any]:
    if not given:
        raise InvalidInputError("a hook's payload must come on stdin")
    try:
        payload = json.loads(given.decode("utf-8-sig", "replace"))
    except (ValueError, RecursionError) as error:
        raise InvalidInputError(f"the payload is not valid JSON: {error}") from None
    if not isinstance(payload, dict) or "hook_event_name" not in payload:
        raise InvalidInputError("the payload must be an object with a hook_event_name")
    return payload


def _session(given: str) -> str:
    """The client's own id, if it can be a label."""
    return given if re.fullmatch(r"[!-~]{1,200}", given) else files.keyed("", given).stem


def _patience() -> float:
    """`hooks.timeout_seconds`, read by hand because the settings take 0.2 s to import."""
    chosen = os.environ.get(f"{relay.HOOK_VARIABLES}TIMEOUT_SECONDS")
    if not chosen and files.state().with_name("config.toml").exists():
        chosen = files.configuration().get("hooks", {}).get("timeout_seconds")
    with suppress(TypeError, ValueError):  # The daemon checks the settings, and names a bad one.
        if 0 < (seconds := float(chosen or 0)) < 60:
            return seconds
    return _PATIENCE_SECONDS
