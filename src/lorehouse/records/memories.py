"""A memory's fields: those that callers get, give and filter by.

SQL, the index, exports, forgetting, the CLI and the tools all take their lists of fields from here.
"""

from collections.abc import Collection
from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Annotated, Any, TypedDict

from lorehouse.records.fields import Kinds, Label, Labels, MetadataFilter, Time
from lorehouse.records.inputs import Asker


@dataclass(frozen=True, kw_only=True)
class Memory:
    id: str
    content: str
    kind: str
    scope: str
    namespace: str
    author: str
    """The id of the workspace that wrote it; for an end user's, followed by a hash of theirs."""
    author_name: str
    source: str | None
    at: datetime
    """When it was said or became true; `created_at` is when it was stored."""
    created_at: datetime
    speaker: str | None
    subject: str | None
    session: str | None
    turn_id: str | None
    """The caller's own id for a turn."""
    key: str | None
    tags: list[str]
    metadata: dict[str, Any]
    pinned: bool
    expires_at: datetime | None
    supersedes: str | None
    replaced_at: datetime | None
    """When an edit or a correction took its place; None while it is current."""
    derived_from: list[str]
    user: str | None = None
    """The end user whose own memory it is, if any."""


@dataclass(frozen=True, kw_only=True)
class Hit(Memory):
    """A memory as a read found it. With no query, the scores are 0."""

    score: float = 0.0
    relevance: float = 0.0
    """From 0 to 1, the evidence that it is about the query at all. `score` only orders hits."""
    span: tuple[int, int] | None = None
    """The characters of `content` that matched best."""
    explanation: dict[str, float] = field(default_factory=dict)
    """What each signal added to the score."""
    outdated: bool = False
    """Whether something said later has changed or withdrawn a statement in the `span`."""
    outdated_by: list[str] = field(default_factory=list)
    """The ids of the memories that hold in its place."""

    @property
    def passage(self) -> str:
        return self.content[slice(*self.span)] if self.span else self.content


@dataclass(frozen=True, kw_only=True)
class Quote:
    """Some words of another memory."""

    id: str
    namespace: str
    text: str
    at: datetime


class Names(TypedDict, total=False):
    """The optional names that a writer gives a memory, each with its help."""

    source: Annotated[Label | None, "Where it came from."]
    speaker: Annotated[Label | None, "Who said it."]
    subject: Annotated[Label | None, "Whom or what it is about."]
    session: Annotated[Label | None, "Its conversation."]
    key: Annotated[Label | None, "Replace the fact with this key."]


class LabelFilters(TypedDict, total=False):
    """The fields that filter by equality, each with its help. An index holds these."""

    kind: Annotated[Kinds | None, "Only fact, turn, summary, checkpoint or item."]
    author: Annotated[Labels | None, "Only written by this workspace."]
    speaker: Annotated[Labels | None, "Only said by this speaker."]
    subject: Annotated[Labels | None, "Only about this subject."]
    session: Annotated[Labels | None, "Only from this conversation."]


def help_of(keywords: type) -> dict[str, str]:
    return {name: hint.__metadata__[-1] for name, hint in keywords.__annotations__.items()}


NAMES = (*Names.__annotations__, "turn_id")
LABELS = tuple(LabelFilters.__annotations__)


class Filters(LabelFilters, total=False):
    """Narrow a read. A list matches any of its values, except that every `tag` must be there.

    `scope` is LOCAL, TEAM, GLOBAL or a namespace's name. `author` is a workspace's id or name.
    The time range is `since <= at < until`. `all` spans every workspace, for the store's owner.
    `users` adds the memories of all the workspace's end users.
    `known_to` keeps what one peer could know: its sessions, facts about it, and what is nobody's.
    `metadata` is like `{"project": "atlas", "priority": {"gte": 2}}`.
    """

    scope: Labels | None
    tag: Labels | None
    since: Time | None
    until: Time | None
    pinned: bool | None
    metadata: MetadataFilter | None
    known_to: Label | Asker | None
    users: bool
    all: bool


@dataclass(frozen=True, kw_only=True)
class Criteria:
    """What a memory must be like. Names are redacted as stored ones are; times are microseconds.

    The database's `MemoryFilter`, the index's `Restriction` and `ForgetRequest` each apply them.
    """

    labels: dict[str, list[str]] = field(default_factory=dict)
    tags: Collection[str] = ()
    since: int | None = None
    until: int | None = None
    pinned: bool | None = None
    metadata: dict[str, Any] | None = field(default=None, repr=False)
    only_rows: Collection[int] | None = None
    """Where `metadata` is given, the rows that were found to match it."""

    def criteria(self) -> dict[str, Any]:
        """These fields alone, from which another subclass can be made."""
        return {one.name: getattr(self, one.name) for one in fields(Criteria)}
