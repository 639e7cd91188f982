"""The interface by which anything else that holds users' text takes part in a forget."""

import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Matches:
    """What one holder has that matches a forget, and how to erase it."""

    erase: Callable[[], None] = lambda: None
    """Called in the forget's transaction, after the memories have gone. Never on a dry run."""
    messages: int = 0
    """Those that would have become memories, and are counted with them."""
    records: int = 0
    remaining: list[str] = field(default_factory=list)
    """What matches and stays, each with the reason. These must not quote it."""


@dataclass(frozen=True)
class InStore:
    """A holder whose text is in the database."""

    handler: str
    """`module:function`, from a `Call`, a `ForgetRequest` and its `Selection` to `Matches`."""
    tables: tuple[str, ...]
    redactor: str | None = None
    """For a holder above `memories/`, its part in `redact_stored`: `module:function`, taking a
    `Call` and the memories' `Rewrite`s by row, giving `Matches`.
    """


@dataclass(frozen=True)
class InFiles:
    """A holder whose text is in files on this machine."""

    handler: str
    """`module:function`, taking a `ForgetRequest`, the store's `where` and the ids of the
    workspaces whose records may go. It erases at once, unless this is a dry run, and gives
    `Matches`.

    It runs before the store is asked, so that nothing can be sent in between; in
    the process that has the database, and in a client of a server too.
    """


Holders = Sequence[InStore | InFiles]


def handlers(holders: Holders, kind: type[InStore | InFiles]) -> list[Callable[..., Any]]:
    return [pkgutil.resolve_name(one.handler) for one in holders if isinstance(one, kind)]
