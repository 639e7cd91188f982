"""Peers, sessions, profiles and answers."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated, Any, Generic, Literal, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, StrictBool

from lorehouse.records.fields import AnyCase
from lorehouse.records.memories import Memory

Item = TypeVar("Item")

LevelName = Literal["minimal", "low", "medium", "high", "max"]
LEVELS: tuple[LevelName, ...] = get_args(LevelName)
Level = Annotated[LevelName, AnyCase]

SCOPE_PREFIX = "scope."
"""A Honcho scope is stored as a peer whose name begins so, and which is in the scope's sessions.
It is no person, so lists of peers and members leave it out.
"""


def reasoning_off(configuration: dict[str, Any]) -> dict[str, Any]:
    """Honcho's switch alone, if it is off. Forgetting a phrase must not turn it on again."""
    reasoning = configuration.get("reasoning")
    is_off = isinstance(reasoning, dict) and reasoning.get("enabled") is False
    return {"reasoning": {"enabled": False}} if is_off else {}


class Observing(BaseModel):
    """A member's part in a session. None leaves it to the default, which is True."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    observe_me: StrictBool | None = None
    """Whether what this peer says here goes into its profile."""
    observe_others: StrictBool | None = None
    """Whether what others say here goes into this peer's view of them."""


@dataclass(frozen=True, kw_only=True)
class Peer:
    """Someone who takes part, human or AI: the `speaker` of turns and the `subject` of facts."""

    name: str
    namespace: str
    created_at: datetime
    metadata: dict[str, Any]
    configuration: dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Member:
    """One stay of a peer in a session."""

    peer: str
    joined_at: datetime
    left_at: datetime | None = None
    observe_me: bool | None = None
    observe_others: bool | None = None


@dataclass(frozen=True, kw_only=True)
class Session:
    name: str
    namespace: str
    created_at: datetime
    metadata: dict[str, Any]
    configuration: dict[str, Any]
    members: list[Member]
    """Every stay, past ones too. A speaker who never joined is a member from its first turn."""

    @property
    def peers(self) -> list[str]:
        return [member.peer for member in self.members if member.left_at is None]


@dataclass(frozen=True)
class Listing(Generic[Item]):
    """Some of `total` items, from an offset."""

    items: list[Item]
    total: int

    def __iter__(self) -> Iterator[Item]:
        return iter(self.items)

    def __len__(self) -> int:
        return len(self.items)


@dataclass(frozen=True, kw_only=True)
class ProfileLine:
    text: str
    origin: Literal["card", "fact", "extracted", "statement"]
    at: datetime
    evidence: list[str]
    """The ids of the memory that holds it, and of those that it was derived from."""


@dataclass(frozen=True, kw_only=True)
class Profile:
    peer: str
    observer: str | None
    card: list[ProfileLine]
    """The lines that were set with `set_card`, or else the few that last."""
    representation: list[ProfileLine]
    """The longer account, oldest first. It may repeat lines of the card."""
    text: str
    """Both, for a prompt, each line once and quoted. "" when nothing is known."""


@dataclass(frozen=True, kw_only=True)
class Answer:
    text: str
    """ "" when memory holds nothing on the question."""
    generated: bool
    """Whether an LLM wrote it. If not, `text` is the dated evidence, and says so."""
    citations: list[Memory]
    """`[1]` in the text is the first of these."""
    levels: list[str]
    """The level of each pass that ran."""
    tokens: int = 0
    """What the LLM was sent and wrote."""
    uncited: list[str] = field(default_factory=list)
    """The ids of the other memories that the LLM was shown. Its text may rest on them too."""


@dataclass(frozen=True, kw_only=True)
class Summary:
    text: str
    generated: bool
    """False when it is sentences picked from the turns, True when it is a stored summary."""
    at: datetime
    evidence: list[str]
    tokens: int
    through: str
    """The id of the last turn that it covers."""


@dataclass(frozen=True, kw_only=True)
class SessionContext:
    session: str
    summary: Summary | None = None
    """Of what came before `messages`; None when they are the whole session."""
    messages: list[Memory] = field(default_factory=list)
    """The latest turns that fit, oldest first. One that alone is too long is cut at its start."""
    text: str = ""
    tokens: int = 0
