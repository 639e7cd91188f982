"""hook. It runs on every prompt, so it parses its own few arguments."""

import os
import sys
import time

from lorehouse.agents import relay

_HELP = """Usage: lorehouse hook {%s}

  Handle one event of a coding agent, whose payload is on stdin. The status is always 0.
  `lorehouse connect` sets this up."""


def run_hook(arguments: list[str]) -> int:
    if "--help" in arguments or "-h" in arguments:
        from lorehouse.agents.hook import EVENTS

        print(_HELP % "|".join(EVENTS))
        return 0
    options = {"--db": os.environ.get("LOREHOUSE_DB"), "--token": os.environ.get("LOREHOUSE_TOKEN")}
    words, rest = [], iter(arguments)
    for word in rest:
        flag, joined, value = word.partition("=")
        if flag in options:
            options[flag] = value if joined else next(rest, None)
        elif word != "--json":
            words.append(word)
    _handle(" ".join(words[1:]), options["--db"] or None, options["--token"] or None)
    return 0


def _handle(client: str, db: str | None, token: str | None) -> None:
    payload = _read_stdin()
    started = time.monotonic()
    output = relay.hand_over(client, db, token, payload) if payload else None
    if output is None:
        waited = time.monotonic() - started
        from lorehouse.agents import hook

        output = hook.run(client, db, token, payload, waited)
    try:
        if output != b"{}\n":
            os.write(sys.stdout.fileno(), output)
    except BrokenPipeError:  # The client has stopped waiting.
        return


def _read_stdin() -> bytes:
    """Empty if there is none to read, which `hook` reports."""
    try:
        return b"" if sys.stdin is None or sys.stdin.isatty() else sys.stdin.buffer.read()
    except OSError:
        return b""
