"""What the inspector's own reads return."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from lorehouse.records.results import Memory

Span = Literal["workspace", "tree", "store"]


@dataclass(frozen=True, kw_only=True)
class Permissions:
    actions: list[str]
    """What the caller's roles allow; for the store's owner, `store.own` too."""


@dataclass(frozen=True, kw_only=True)
class Surroundings:
    """A memory with what lies around it. Each list holds only what the caller may read."""

    memory: Memory
    may_change: bool
    before: list[Memory]
    """The turns of its session that came just before it, oldest first."""
    after: list[Memory]
    sources: list[Memory]
    """What it was derived from."""
    derived: list[Memory]
    """What was derived from it."""


@dataclass(frozen=True, kw_only=True)
class Interval:
    """The calls that began in one step of time."""

    start: datetime
    writes: int = 0
    recalls: int = 0
    denials: int = 0


@dataclass(frozen=True, kw_only=True)
class Traffic:
    span: Span
    """Whose calls were counted."""
    intervals: list[Interval]
    """Oldest first, with no gaps. The last is still running."""


@dataclass(frozen=True, kw_only=True)
class Marks:
    """Each is opaque, and differs from the last one read if that part of the store has changed."""

    memories: str
    buffers: str
    activity: str
    jobs: str
    traffic: str
    workspaces: str
