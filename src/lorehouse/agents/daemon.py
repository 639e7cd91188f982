"""The background process: one warm model for all hooks and MCP servers. `link` starts it."""

import gc
import json
import logging
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from lorehouse import times
from lorehouse.agents import answers, failures, files, link
from lorehouse.agents.addresses import Access, StoreAddress, address_of
from lorehouse.agents.answers import Send
from lorehouse.agents.capture import Capture, is_behind
from lorehouse.agents.conversations import Conversation, Note
from lorehouse.agents.injection import inject, mark_opening_pending
from lorehouse.agents.projects import Stores
from lorehouse.client import Client
from lorehouse.client.operations import every_operation
from lorehouse.core import notices
from lorehouse.errors import LorehouseError
from lorehouse.paths import home_folder
from lorehouse.settings import Settings, load_settings
from lorehouse.settings.sections import HookSettings
from lorehouse.version import __version__

_TICK_SECONDS = 0.5
# A client may write its reply after the Stop hook, so a transcript is watched for a while.
_WATCH_SECONDS = 20
_SWEEP_SECONDS = 60
# The share of a hook's patience that may go to a backlog. The rest is for the search.
_CATCH_UP_SHARE = 0.7
_LOOK_SECONDS = 0.2
_BEHIND = "earlier conversations are still being taken in, so some memories may be missing"
_CLOSE_SECONDS = 3
_REQUEST_SECONDS = 10


class Daemon:
    def __init__(self, listener: socket.socket, installed_at: int) -> None:
        self._listener = listener
        self._installed_at = installed_at
        self._identity = self._surroundings()
        self._stores = Stores(worker=True)
        self._stopping = threading.Event()
        self._leaving = False
        self._passes = threading.Condition()
        self._wanted, self._made = 1, 0
        self._caught_up: set[str] = set()
        self._answering: set[threading.Thread] = set()
        self._active_at = time.monotonic()
        self._fault: LorehouseError | None = None
        try:
            self._settings = load_settings()
        except LorehouseError as error:  # Staying up is how every caller gets to hear of it.
            self._settings, self._fault = Settings.model_construct(), error

    def serve(self) -> None:
        signal.signal(signal.SIGTERM, lambda *_: self._leave())
        signal.signal(signal.SIGINT, lambda *_: self._leave())
        capturing = threading.Thread(target=self._capture, daemon=True)
        capturing.start()
        self._listener.settimeout(_TICK_SECONDS)
        while not (self._leaving or self._is_idle() or self._surroundings() != self._identity):
            with suppress(TimeoutError):
                self._accept()
        self._close_socket()
        self._stopping.set()
        self._request_pass()
        for thread in (capturing, *self._answering):
            thread.join(_CLOSE_SECONDS)
        self._stores.close()

    def _leave(self) -> None:
        self._leaving = True

    def _is_idle(self) -> bool:
        quiet = time.monotonic() - self._active_at
        return not self._answering and quiet > 60 * self._settings.hooks.idle_minutes

    @staticmethod
    def _surroundings() -> tuple[list[int], list[int]]:
        """Changes with the configuration, or when the home folder is deleted."""
        lock = files.signature(str(files.state("daemon.lock")))[:1]
        return lock, files.signature(str(home_folder() / "config.toml"))

    def _accept(self) -> None:
        connection, _ = self._listener.accept()
        thread = threading.Thread(target=self._answer, args=(connection,), daemon=True)
        self._answering.add(thread)
        thread.start()

    def _close_socket(self) -> None:
        """Those who are already queued are told to try again, with the next process."""
        self._leaving = True
        if self._surroundings()[0] == self._identity[0]:
            link.socket_path().unlink(missing_ok=True)
        self._listener.setblocking(False)
        with self._listener, suppress(BlockingIOError):
            while True:
                self._accept()

    def _answer(self, connection: socket.socket) -> None:
        request: dict[str, Any] = {}
        note = None
        try:
            connection.settimeout(_REQUEST_SECONDS)
            with connection.makefile("rb") as incoming:
                line = incoming.readline()
            if line.endswith(b"\n"):  # If not, the caller gave up.
                request = json.loads(line)
                with times.callers_zone(request.get("zone")):
                    note = self._dispatch(request, connection)
        except Exception as error:  # noqa: BLE001 - it goes to the caller, who reports it
            answers.send(connection, answers.of_error(error))
        finally:
            connection.close()
            self._active_at = time.monotonic()
            self._answering.discard(threading.current_thread())
        if request.get("do") in ("hook", "inject", "wake"):
            self._request_pass()
        if note and note["event"] == "start" and not self._leaving:
            self._warm(note)

    def _dispatch(self, request: dict[str, Any], connection: socket.socket) -> Note | None:
        """It gives the note of a hook that asked for context."""
        send = partial(answers.send, connection)
        if request["installed_at"] > self._installed_at or self._surroundings() != self._identity:
            self._leave()
        if self._leaving:
            send({"restarting": True})
        elif self._fault:
            raise self._fault
        elif request["do"] == "hook":
            return answers.answer_hook(request, connection, self._inject)
        elif request["do"] == "inject":
            note: Note = request["note"]
            settings = answers.hook_settings(request.get("variables", ""))
            self._inject(note, request["prompt"], settings, request["patience"], send)
            return note
        elif request["do"] == "run":
            send(self._run(request))
        elif request["do"] == "read":
            send(self._read(request))
        else:
            send({"version": __version__})
        return None

    def _inject(
        self, note: Note, prompt: str, settings: HookSettings, patience: float, send: Send
    ) -> None:
        conversation = Conversation.load(Conversation.path_for(note))
        conversation.take(note)
        project, is_start = conversation.project, note["event"] == "start"
        if is_start:
            mark_opening_pending(conversation, note)
        # A new conversation should know how the last one ended, and a fork what it already has.
        if is_start or (not conversation.cursor.seen and files.signature(note["transcript"])):
            self._caught_up.discard(project)
        remark = {}
        if project not in self._caught_up:
            deadline = note["at"] + _CATCH_UP_SHARE * patience
            if self._await_capture(project, deadline):
                # An opening needs no vectors. A prompt waits for them, but only once.
                is_embedded = self._await_vectors(conversation.address, 0 if is_start else deadline)
                if is_embedded or not is_start:
                    self._caught_up.add(project)
            elif is_start:
                send({})
                return
            else:
                remark = {"error": _BEHIND}
            conversation = Conversation.load(Conversation.path_for(note))
            conversation.take(note)

        def answer(text: str) -> bool:
            return send({"context": text, **remark})

        inject(self._stores, settings, conversation, note, prompt, answer)

    def _await_capture(self, project: str, deadline: float) -> bool:
        """Another project's backlog is no reason to wait."""
        wanted = self._request_pass()
        while True:
            with self._passes:
                if self._passes.wait_for(lambda: self._made >= wanted, _LOOK_SECONDS):
                    return True
            if not is_behind(project):
                return True
            if time.time() >= deadline or self._leaving:
                return False

    def _await_vectors(self, address: StoreAddress, deadline: float) -> bool:
        """Without its vector, a memory is found only by a prompt that has its very words."""
        memory = self._stores.open(address)
        while (status := memory.status()).unembedded and status.pending_jobs:
            if time.time() >= deadline or self._stopping.wait(_LOOK_SECONDS):
                return False
        return True

    def _warm(self, note: Note) -> None:
        """Load the model and the index while the person is still typing."""
        try:
            with notices.collecting():  # The first prompt will meet, and tell of, the same.
                self._stores.open(address_of(note)).recall("warm", limit=1)
        except LorehouseError as error:
            files.log(f"warming up failed: {error}")

    def _run(self, request: dict[str, Any]) -> dict[str, Any]:
        def client() -> Client:
            memory = self._stores.open(StoreAddress(**request["address"]))
            return memory if request["user"] is None else memory.for_user(request["user"])

        return _result(client, request)

    def _read(self, request: dict[str, Any]) -> dict[str, Any]:
        """A command's read. It opens no further store, whose jobs would then be run from here."""
        address = StoreAddress(**request["address"])
        db = address.resolve().db
        if request["environment"] != link.environment() or not self._stores.is_open(db):
            return {}
        if address.project:
            return _result(lambda: self._stores.open(address), request)
        return _result(lambda: self._stores.user(Access(db, None)), request)

    def _request_pass(self) -> int:
        with self._passes:
            self._wanted += 1
            self._passes.notify_all()
            return self._wanted

    def _capture(self) -> None:
        watched: dict[Path, float] = {}
        sweep_at = 0.0
        while True:
            with self._passes:
                self._passes.wait_for(lambda: self._wanted > self._made, 2 * _TICK_SECONDS)
                wanted = self._wanted
            if self._stopping.is_set() or not self._surroundings()[0]:
                return
            now, asked = time.monotonic(), wanted > self._made
            watched = {path: until for path, until in watched.items() if until > now}
            if now >= sweep_at:
                noted, sweep_at = self._take_in(None), now + _SWEEP_SECONDS
            elif asked or watched:
                noted = self._take_in(set() if asked else set(watched))
            else:
                noted = set()
            watched |= dict.fromkeys(noted, now + _WATCH_SECONDS)
            with self._passes:
                self._made = wanted
                self._passes.notify_all()

    def _take_in(self, also: set[Path] | None) -> set[Path]:
        capture = Capture(self._stores, self._settings.llm.idle_seconds, self._stopping)
        try:
            noted = capture.run(also)
        except Exception as error:  # noqa: BLE001 - the notes keep, and the next pass tries again
            failures.report("capture", failures.cause_of(error))
            return set()
        failures.resolve("capture")
        if capture.added:
            self._active_at = time.monotonic()
        return noted


def _result(client: Callable[[], Client], request: dict[str, Any]) -> dict[str, Any]:
    operation = every_operation()[request["operation"]]
    with notices.collecting() as warnings:
        transport = client().transport
        result = transport.run(operation, request["arguments"], request.get("idempotency_key"))
    return {"result": operation.result.dump_python(result, mode="json"), "warnings": warnings}


class _ToLog(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        files.log(self.format(record))


def main() -> None:
    gc.set_threshold(50_000)  # A hook waits while the rest is imported, which makes no garbage.
    logging.basicConfig(handlers=[_ToLog()], format="%(name)s: %(message)s")
    logging.captureWarnings(True)
    listener = socket.socket(fileno=int(sys.argv[1]))
    Daemon(listener, int(sys.argv[2])).serve()


if __name__ == "__main__":
    main()
