"""What operations return: plain, frozen values that are the same on every surface."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Generic, TypeVar

from lorehouse.records.memories import Hit

Item = TypeVar("Item")


@dataclass(frozen=True)
class Page(Generic[Item]):
    """Some of a longer list. Pass `next_cursor` as `cursor=` for the rest, until it is None."""

    items: list[Item]
    next_cursor: str | None = None

    def __iter__(self) -> Iterator[Item]:
        return iter(self.items)

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, index: int) -> Item:
        return self.items[index]


def pages(read: Callable[..., Page[Item]]) -> Iterator[Page[Item]]:
    """Every page of a list, each read when it is reached. `read` takes a `cursor`."""
    yield (page := read(cursor=None))
    while page.next_cursor is not None:
        yield (page := read(cursor=page.next_cursor))


@dataclass(frozen=True, kw_only=True)
class Added:
    """What became of a batch: stored, already there, or forgotten or expired."""

    added: int = 0
    repeated: int = 0
    forgotten: int = 0
    updated: int = 0
    """Sections of a document, or edited turns, that replaced an earlier version."""
    retired: int = 0
    """Earlier sections that the document no longer has."""
    ids: list[str | None] = field(default_factory=list)
    """Each item's memory id, in order. None if it was forgotten; on a dry run, "" if it is new."""
    document_ids: list[str] = field(default_factory=list, compare=False)
    """From `add_document`, to give back to it as `known_ids`."""


@dataclass(frozen=True, kw_only=True)
class RedactedMemory:
    id: str
    namespace: str
    preview: str
    """Its new text, from shortly before the first change."""


@dataclass(frozen=True, kw_only=True)
class Redacted:
    memories: int
    """How many were changed, or would be."""
    records: int
    """Other things that held a secret, such as a buffered message or a peer's metadata."""
    remaining: list[str]
    """What holds a secret and stays, and why, in a sentence each."""
    dry_run: bool
    matches: list[RedactedMemory]
    """The first of the changed revisions."""
    erasure_pending: bool = False
    """No read returns the secrets, but some of their bytes stay on disk until a job can finish."""


@dataclass(frozen=True, kw_only=True)
class Forgotten:
    count: int
    """How many memories went, or would go. With the next two, and buffered or unsent messages."""
    derived: int = 0
    replaced: int = 0
    """Earlier versions, which the chosen memories had superseded."""
    records: int = 0
    """Other things that held the words or the name, such as a peer's metadata or a heartbeat."""
    refused: int = 0
    """Memories that were left, because the caller may not change them."""
    remaining: list[str] = field(default_factory=list)
    """What stays, and why, in a sentence each."""
    dry_run: bool = False
    matches: list[Hit] = field(default_factory=list)
    """On a dry run, the first of the memories that would go."""
    erasure_pending: bool = False
    """No read returns them, but some of their bytes stay on disk until a job can finish."""

    @property
    def is_nothing(self) -> bool:
        return not (self.count or self.records or self.refused or self.remaining)


@dataclass(frozen=True, kw_only=True)
class Job:
    id: int
    kind: str
    namespace: str | None
    state: str
    """pending, running, scheduled, retrying or failed."""
    attempts: int
    run_at: datetime
    last_error: str | None


@dataclass(frozen=True, kw_only=True)
class Drained:
    done: int
    pending: int
    """Jobs that were still to do when the timeout came."""
    failed: list[Job]


@dataclass(frozen=True, kw_only=True)
class Namespace:
    name: str
    scope: str
    writable: bool
    memories: int
    """All that are stored, earlier revisions included. The quota counts these."""
    bytes: int
    unembedded: int
    retention_days: float | None
    max_memories: int | None
    max_bytes: int | None


@dataclass(frozen=True, kw_only=True)
class Status:
    version: str
    store: str | None
    """Where the database is. Only a caller with no token is told."""
    workspace: str
    model: str
    model_revision: str | None = None
    """The commit of a model from the hub, once the store has recorded it."""
    memories: int
    """The current ones, which `kinds` breaks down."""
    kinds: dict[str, int]
    unembedded: int
    namespaces: list[Namespace]
    pending_jobs: int
    failed_jobs: list[Job]
    limits: dict[str, int]
    warnings: list[str]


@dataclass(frozen=True, kw_only=True)
class Workspace:
    id: str
    name: str
    parent: str | None
    root: str
    roles: list[str]
    created_at: datetime


@dataclass(frozen=True, kw_only=True)
class NewWorkspace(Workspace):
    token: str = field(repr=False)
    """Shown this once; the store keeps only its hash. Empty if none was asked for."""


@dataclass(frozen=True, kw_only=True)
class Token:
    id: str
    workspace: str
    label: str | None
    created_at: datetime
    expires_at: datetime | None
    revoked_at: datetime | None


@dataclass(frozen=True, kw_only=True)
class RevokedToken(Token):
    still_valid: list[str]
    """The ids of the tokens with which its workspace can still be reached."""


@dataclass(frozen=True, kw_only=True)
class NewToken(Token):
    token: str = field(repr=False)
    """Shown this once; the store keeps only its hash."""
