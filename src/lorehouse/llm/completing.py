"""Get a finished reply from the LLM: wait for a free slot, keep to the time limit, count tokens."""

import asyncio
import re
import threading
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

from lorehouse.core.engine import Core
from lorehouse.errors import LlmError, RateLimitError
from lorehouse.llm import caps
from lorehouse.llm.replies import (
    NoAnswerError,
    NoCreditError,
    Reply,
    Request,
    TooLongError,
    UnreachableError,
)
from lorehouse.records.fields import storable
from lorehouse.settings.sections import LlmSettings
from lorehouse.text.tokens import count_tokens

Provider = Callable[[LlmSettings, Request], Coroutine[Any, Any, Reply]]
Result = TypeVar("Result")

_POLL_SECONDS = 0.1
_THINKING_TOKENS = 8_000
# Some chat templates open the `<think>` themselves.
_THINKING = re.compile(
    r"\s*(?:<(think|thinking|thought)>.*?(?:</\1>|\Z)|\[THINK\].*?(?:\[/THINK\]|\Z))|.*?</think>",
    re.S,
)
_VENDOR_ROOM, _LOCAL_ROOM, _LEAST_ROOM = 7_000, 2_000, 100

_thinkers: set[tuple[str | None, str | None]] = set()
"""By address and model, those that have needed room to think in this process."""


def complete(
    core: Core, request: Request, *, meanwhile: Callable[[], object] = lambda: None
) -> Reply:
    """A finished reply to the whole request, without its thinking. Hold no transaction.

    `meanwhile` is called over and over during the wait. If it raises, the request is given up.
    """
    settings = core.settings.llm
    model = (settings.base_url, settings.model)
    roomy = request._replace(max_tokens=request.max_tokens + _THINKING_TOKENS)
    wasted = 0
    try:
        if model in _thinkers:
            reply = _exchange(core, roomy, meanwhile)
        elif (reply := _exchange(core, request, meanwhile)).ending == "cut off":
            # Thinking counts as a part of the reply, and not every model can be told to leave it.
            first, reply = reply, _exchange(core, roomy, meanwhile)
            wasted = first.tokens
            if reply.ending == "finished" and not first.text:
                _thinkers.add(model)
        _check(reply, roomy.max_tokens)
    except TooLongError as error:
        _thinkers.discard(model)  # vLLM counts the room for the reply as if it were used.
        error.prompt_tokens = count_tokens(request.prompt)
        raise
    return reply._replace(tokens_read=reply.tokens_read + wasted)


def prompt_room(settings: LlmSettings) -> int:
    """The tokens of a job's prompt. A local server's window is often 4,096, reply included."""
    return _LOCAL_ROOM if settings.base_url else _VENDOR_ROOM


def fitted(attempt: Callable[[int], Result], room: int) -> Result:
    """Call `attempt` with the tokens that its prompt may have, halved until the model takes it."""
    while True:
        try:
            return attempt(room)
        except TooLongError as error:
            room = min(room, error.prompt_tokens) // 2
            if room < _LEAST_ROOM:
                raise


def _check(reply: Reply, max_tokens: int) -> None:
    if reply.ending == "refused":
        raise NoAnswerError("it, or its provider's content filter, refused to reply", reply.tokens)
    if reply.ending == "cut off" and 0 < reply.tokens_written < max_tokens // 2:
        raise TooLongError(
            f"the LLM's reply was cut off when its context window was full, at {reply.tokens:,} "
            "tokens; give the model a larger one"
        )
    if reply.ending == "cut off":
        raise NoAnswerError(
            f"its reply was cut off at its limit of {max_tokens:,} tokens", reply.tokens
        )
    if not reply.text:
        raise NoAnswerError("its reply is empty, or holds only its thinking", reply.tokens)


def _exchange(core: Core, request: Request, meanwhile: Callable[[], object]) -> Reply:
    settings = core.settings.llm
    provider = _provider(settings)
    sent = count_tokens(request.instructions) + count_tokens(request.prompt)
    permit = _admit(core, sent + request.max_tokens, meanwhile)
    # A request that was cut short may have cost all that was set aside.
    cost = permit.tokens
    try:
        reply = _await(provider(settings, request), settings.timeout_seconds, meanwhile)
        cost = reply.tokens or sent + count_tokens(reply.text)
    except (NoCreditError, RateLimitError, TooLongError, UnreachableError):
        cost = 0
        raise
    finally:
        caps.settle(core.database, permit, cost)
    if settings.base_url and _is_a_window(reply.tokens_read):
        raise TooLongError(
            f"the LLM's server read only {reply.tokens_read:,} tokens of the request; give the "
            "model a larger context window"
        )
    thinking = _THINKING.match(reply.text)
    text = storable(reply.text[thinking.end() if thinking else 0 :]).strip()
    return reply._replace(text=text, tokens_read=cost - reply.tokens_written)


def _is_a_window(tokens_read: int) -> bool:
    """Whether the prompt was cut to the window, or to half of it, as Ollama silently does.

    The one sign is the count that it reports: a power of two, give or take a few tokens. A prompt
    that has that size by chance is only sent again in smaller parts.
    """
    return any(abs(tokens_read - 2**power) <= 4 for power in range(10, 18))


def _provider(settings: LlmSettings) -> Provider:
    if settings.provider == "claude-cli":
        from lorehouse.llm import command

        return command.send
    try:
        from lorehouse.llm import http_providers
    except ModuleNotFoundError as error:
        raise UnreachableError(
            f"llm.provider {settings.provider} needs the `llm` extra of lorehouse, for {error.name}"
        ) from error
    return http_providers.send


def _admit(core: Core, tokens: int, meanwhile: Callable[[], object]) -> caps.Permit:
    settings = core.settings.llm
    deadline = time.monotonic() + settings.timeout_seconds
    while (permit := caps.take(core.database, settings, tokens)) is None:
        if time.monotonic() >= deadline:
            raise RateLimitError(
                f"the LLM is busy: {settings.concurrency} request(s) may run at once "
                f"(llm.concurrency), and no place came free in {settings.timeout_seconds:g} s"
            )
        meanwhile()
        time.sleep(_POLL_SECONDS)
    return permit


def _await(
    request: Coroutine[Any, Any, Reply], timeout: float, meanwhile: Callable[[], object]
) -> Reply:
    """Run the request in a thread of its own, so that the caller's is free for work."""
    outcome: Future[Reply] = Future()
    given_up = threading.Event()

    async def watch() -> Reply:
        task = asyncio.create_task(asyncio.wait_for(request, timeout))
        while not (task.done() or given_up.is_set()):
            await asyncio.wait([task], timeout=_POLL_SECONDS)
        task.cancel()
        return await task

    def run() -> None:
        try:
            outcome.set_result(asyncio.run(watch()))
        except BaseException as error:  # noqa: BLE001 - it is raised in the caller's thread
            outcome.set_exception(error)

    thread = threading.Thread(target=run, name="lorehouse-llm", daemon=True)
    thread.start()
    try:
        while thread.is_alive():
            meanwhile()
            thread.join(_POLL_SECONDS)
    finally:
        given_up.set()
        thread.join()
    try:
        return outcome.result()
    except TimeoutError:
        raise LlmError(f"the LLM gave no reply in {timeout:g} s (llm.timeout_seconds)") from None
