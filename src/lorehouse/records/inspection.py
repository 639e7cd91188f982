"""What the inspector's own reads return."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from lorehouse.records.memories import Hit, Quote
from lorehouse.records.statements import Statement

Span = Literal["workspace", "tree", "store"]
Cause = Literal[
    "over_budget", "already_shown", "repeat", "outdated", "under_bar", "outranked",
    "says_nothing", "out_of_reach",
]  # fmt: skip
"""Why a line is left out. Where the lines of a memory differ, the first of these is given."""


@dataclass(frozen=True, kw_only=True)
class Permissions:
    actions: list[str]
    """What the caller's roles allow; for the store's owner, `store.own` too."""


@dataclass(frozen=True, kw_only=True)
class Surroundings:
    """A memory with what lies around it. Each list holds only what the caller may read."""

    memory: Hit
    may_change: bool
    before: list[Hit]
    """The turns of its session that came just before it, oldest first."""
    after: list[Hit]
    sources: list[Hit]
    """What it was derived from."""
    derived: list[Hit]
    """What was derived from it."""


@dataclass(frozen=True, kw_only=True)
class Verdict:
    memory: Hit
    rank: int | None
    """Its place among the hits of the search, from 1."""
    given: bool
    cause: Cause | None
    reason: str
    strength: float | None = None
    """From 0 to 1, how well it matches. None where something else decided."""
    bar: float | None = None
    """The strength that it needs."""


@dataclass(frozen=True, kw_only=True)
class Explanation:
    text: str
    """Word for word what the agent gets."""
    why_none: str | None
    """Why nothing was given for the prompt itself."""
    max_tokens: int
    verdicts: list[Verdict]


@dataclass(frozen=True, kw_only=True)
class Known:
    statement: Statement
    may_change: bool
    in_briefing: bool
    replaced: list[Quote]
    replaced_by: list[Quote]


@dataclass(frozen=True, kw_only=True)
class Knowledge:
    lines: list[Known]
    """By kind, and then newest first."""
    more: list[str]
    """The kinds that have more lines than these."""
    briefing: str
    """What a new conversation is told."""


@dataclass(frozen=True, kw_only=True)
class Tally:
    """A session or a peer, in one namespace."""

    name: str
    namespace: str
    memories: int
    first_at: datetime
    last_at: datetime
    opening: str = ""
    """Of a session: how its first memory begins."""
    outdated: bool = False
    """Whether something said later has changed or withdrawn a statement in the `opening`."""
    outdated_by: list[str] = field(default_factory=list)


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
class Problem:
    about: str
    """model, settings, jobs, worker, quota or redis."""
    what: str
    remedy: str
    cause: str | None = None
    """The underlying error, for whoever runs the machine."""


@dataclass(frozen=True, kw_only=True)
class WorkspaceHealth:
    """Of the namespaces that one workspace leads."""

    id: str
    name: str
    unembedded: int = 0
    pending_jobs: int = 0
    failed_jobs: int = 0
    full_namespaces: int = 0


@dataclass(frozen=True, kw_only=True)
class Health:
    span: Span
    summary: str
    """One line: all is well, or the first problem and what to do."""
    problems: list[Problem]
    version: str
    store: str | None
    """Where the database is. Only a caller with no token is told."""
    model: str
    memories: int
    unembedded: int
    pending_jobs: int
    failed_jobs: int
    workspaces: list[WorkspaceHealth]
    """Up to 50 that have a backlog or a problem, the worst first."""


@dataclass(frozen=True, kw_only=True)
class Marks:
    """Each is opaque, and differs from the last one read if that part of the store has changed."""

    memories: str
    buffers: str
    activity: str
    jobs: str
    traffic: str
    workspaces: str
    """The tree, its roles and its tokens."""
    audit: str
    heartbeats: str
