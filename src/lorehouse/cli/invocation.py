"""What every command shares: the options that choose a store, and waiting for its jobs."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, cast

import typer

import lorehouse
from lorehouse.cli import output
from lorehouse.errors import InvalidInputError, LorehouseError

if TYPE_CHECKING:
    from lorehouse import Client, Drained

_REDRAW_SECONDS = 0.25


@dataclass
class Invocation:
    db: str | None = None
    workspace: str | None = None
    token: str | None = None
    json: bool = False

    def open(self) -> Client:
        """Without a worker: a command runs jobs only where it says so, and then waits for them."""
        for flag, value in (("--db", self.db), ("--as", self.workspace), ("--token", self.token)):
            # An unset shell variable must not mean the default store, or its owner's rights.
            if value is not None and not value.strip():
                raise InvalidInputError(f"{flag} is empty")
        token = self.token or os.environ.get("LOREHOUSE_TOKEN") or None
        return lorehouse.open(self.db, token=token, workspace=self.workspace, worker=False)

    def report(self, result: object, readable: str) -> None:
        """Print `result` for a program or `readable` for a person, whichever was asked for."""
        if self.json:
            output.print_json(result)
        else:
            output.print_text(readable)


def invocation(ctx: typer.Context) -> Invocation:
    return cast(Invocation, ctx.obj)


def finish_write(memory: Client, no_wait: bool) -> None:
    """Embed what was written. It is already safe, so a failure here is only a warning."""
    if no_wait:
        return
    try:
        drain(memory)
    except LorehouseError as error:
        output.warning(f"stored, but not embedded yet: {error}")


def drain(memory: Client) -> Drained:
    """Run all pending jobs, with a progress bar if they take a while and someone is watching."""
    if not output.is_watched():
        return memory.drain()
    drained = memory.drain(timeout=_REDRAW_SECONDS)
    if not drained.pending:
        return drained
    done, total = drained.done, memory.status().unembedded
    with output.progress("Embedding", total or None) as advance_to:
        while drained.pending:
            # Each call tries failed jobs again, so after a failure there is just one more.
            drained = memory.drain(timeout=None if drained.failed else _REDRAW_SECONDS)
            done += drained.done
            advance_to(total - memory.status().unembedded)
    return replace(drained, done=done)
