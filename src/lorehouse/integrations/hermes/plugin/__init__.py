"""The Lorehouse MemoryProvider. `lorehouse connect hermes` puts it here, and overwrites edits."""

import json
import logging
import os
import time
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

from agent.memory_provider import MemoryProvider  # type: ignore[import-not-found]

from .channel import Channel, ChannelError

_LOG = logging.getLogger(__name__)
# A gateway runs many agents in one process. They share one service, and so one loaded model.
_CHANNEL = Channel(Path(__file__).parent)
# Hermes gives up on a prefetch after eight seconds, and says nothing.
_PREFETCH_SECONDS = 7.5


class LorehouseProvider(MemoryProvider):  # type: ignore[misc]
    def __init__(self) -> None:
        self._who: dict[str, Any] = {"agent": uuid.uuid4().hex}
        self._show: Callable[[str], object] | None = None
        self._offer: dict[str, Any] | None = None

    @property
    def name(self) -> str:
        return "lorehouse"

    def is_available(self) -> bool:
        return _CHANNEL.connection_file.exists()

    def initialize(self, session_id: str, **given: Any) -> None:
        self._show = given.get("warning_callback")
        self._who |= {
            "run_id": session_id,
            "cwd": os.environ.get("TERMINAL_CWD") or str(Path.cwd()),
            "title": given.get("session_title"),
            "chat": given.get("gateway_session_key"),
            "user": given.get("user_id") and f"{given.get('platform')}-{given['user_id']}",
            # What a schedule or a parent agent asks for is not something that the user said.
            "saves": given.get("platform") != "cron"
            and given.get("agent_context", "primary") == "primary",
        }
        _CHANNEL.join(self._who["agent"], self._warn)
        self._tell("start")

    def system_prompt_block(self) -> str:
        return str(self._offered().get("instructions", ""))

    def get_tool_schemas(self) -> list[dict[str, Any]]:
        return list(self._offered().get("tools", []))

    def handle_tool_call(self, tool_name: str, args: dict[str, Any], **_: Any) -> str:
        try:
            result = _CHANNEL.call("tool", self._who, {"name": tool_name, "arguments": args}, 300)
        except ChannelError as error:
            return json.dumps({"error": str(error)})
        return json.dumps({"result": result}, ensure_ascii=False)

    def prefetch(self, query: str, **_: Any) -> str:
        try:
            return str(_CHANNEL.call("prefetch", self._who, {"prompt": query}, _PREFETCH_SECONDS))
        except ChannelError as error:
            # Or the model would take a failure for a user that it has never met.
            self._warn(str(error))
            return f"Long-term memory could not be read for this turn: {error}"

    def sync_turn(self, user_content: str, assistant_content: str, **_: Any) -> None:
        # With its id and time set here, a turn that has to be sent twice is stored once.
        identity = {"id": uuid.uuid4().hex, "at": time.time()}
        self._tell("save", prompt=user_content, reply=assistant_content, **identity)

    def on_memory_write(
        self, action: str, target: str, content: str, metadata: dict[str, Any] | None = None
    ) -> None:
        old_text = (metadata or {}).get("old_text", "")
        self._tell("mirror", action=action, target=target, content=content, old_text=old_text)

    def on_session_switch(self, new_session_id: str, *, reset: bool = False, **_: Any) -> None:
        self._who = self._who | {"run_id": new_session_id} | ({"title": None} if reset else {})
        self._tell("start")

    def on_session_end(self, messages: list[dict[str, Any]]) -> None:
        self._tell("flush")

    def shutdown(self) -> None:
        self._tell("end")
        _CHANNEL.leave(self._who["agent"])

    def _offered(self) -> dict[str, Any]:
        if self._offer is None:
            self._offer = self._tell("offer") or {}
        return self._offer

    def _tell(self, method: str, **arguments: Any) -> Any:
        try:
            return _CHANNEL.call(method, self._who, arguments, 60)
        except ChannelError as error:
            self._warn(str(error))
            return None

    def _warn(self, message: str) -> None:
        _LOG.warning("Lorehouse: %s", message)
        if self._show is not None:
            self._show(f"Lorehouse: {message}")


def register(ctx: Any) -> None:
    ctx.register_memory_provider(LorehouseProvider())
