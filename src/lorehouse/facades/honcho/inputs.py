"""What Honcho's clients send. An option or a filter that would have no effect here is refused."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, field_validator, model_validator

from lorehouse.facades.honcho.workspaces import Id
from lorehouse.records.fields import Metadata, Time
from lorehouse.records.people import Level, Observing

MESSAGE_CHARS = 25_000

Item = TypeVar("Item")
ScopeId = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,506}$")]
Scopes = Annotated[list[ScopeId], Field(min_length=1, max_length=100)]
Sessions = Annotated[list[str], Field(max_length=1_000)]
Question = Annotated[str, Field(min_length=1, max_length=10_000, pattern=r"\S")]
Hundred = Annotated[int, Field(ge=1, le=100)]
Distance = Annotated[float, Field(ge=0, le=1)]


class Input(BaseModel):
    model_config = ConfigDict(defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_only(cls, data: Any) -> Any:
        if not isinstance(data, Mapping):
            return data
        given = {name: value for name, value in data.items() if value is not None}
        if unknown := given.keys() - cls.model_fields.keys():
            raise ValueError(f"{min(unknown)[:100]!r} is not supported by Lorehouse")
        return given


class _Open(BaseModel):
    """Honcho takes any key in a configuration. Those named here are the ones that are read."""

    model_config = ConfigDict(extra="allow", defer_build=True)


class Switch(_Open):
    enabled: bool | None = None


class Summaries(Switch):
    messages_per_short_summary: int | None = Field(default=None, ge=1)
    messages_per_long_summary: int | None = Field(default=None, ge=1)


class Configuration(_Open):
    reasoning: Switch | None = None
    summary: Summaries | None = None


def _configuration(given: dict[str, Any]) -> dict[str, Any]:
    return Configuration.model_validate(given).model_dump(exclude_none=True)


class MetadataChange(Input):
    metadata: Metadata | None = None


class WithMetadata(MetadataChange):
    configuration: Annotated[Metadata, AfterValidator(_configuration)] = {}


class NewWorkspace(WithMetadata):
    id: Id


class PeerConfiguration(Input):
    observe_me: bool | None = None


class PeerChange(MetadataChange):
    configuration: PeerConfiguration | None = None


class NewPeer(PeerChange):
    id: Id


class Members(Input):
    peers: dict[Id, Observing] = {}


class NewSession(WithMetadata, Members):
    id: Id
    scopes: list[ScopeId] = Field(default=[], max_length=100)


class NewScope(MetadataChange):
    id: ScopeId


class ScopeSessions(Input):
    session_ids: list[Id] = Field(min_length=1, max_length=100)


class Leaving(Input):
    peers: list[Id]


class Upload(WithMetadata):
    peer_id: Id
    created_at: Time | None = None


class NewMessage(Upload):
    content: str = Field(max_length=MESSAGE_CHARS)


class NewMessages(Input):
    messages: list[NewMessage] = Field(min_length=1, max_length=100)


class NewConclusion(Input):
    content: str = Field(max_length=65_535)
    observer_id: Id
    observed_id: Id
    session_id: Id | None = None


class NewConclusions(Input):
    conclusions: list[NewConclusion] = Field(min_length=1, max_length=100)


class Paging(Input):
    page: int = Field(default=1, ge=1, le=10**9)
    size: Hundred = 50
    reverse: bool = False

    def arguments(self, newest_first: bool = False) -> dict[str, Any]:
        order = newest_first != self.reverse
        return {"newest_first": order, "offset": (self.page - 1) * self.size, "limit": self.size}

    def part_of(self, oldest_first: Sequence[Item]) -> Sequence[Item]:
        ordered = oldest_first[:: -1 if self.reverse else 1]
        return ordered[(self.page - 1) * self.size :][: self.size]


class Filtered(Input):
    filters: Metadata = {}


class Cutoff(Input):
    message_id: str | None = None


class Queue(Input):
    observer_id: str | None = None
    sender_id: str | None = None
    session_id: str | None = None


class Search(Filtered):
    query: Question
    limit: Hundred = 10
    scope: ScopeId | None = None


class ConclusionSearch(Filtered):
    query: Question
    top_k: Hundred = 10
    distance: Distance = 1


class Target(Input):
    target: str | None = None


class Card(Input):
    peer_card: list[str] = []


class SessionFilter(Input):
    session_id: Sessions

    @field_validator("session_id", mode="before")
    @classmethod
    def _as_a_list(cls, given: Any) -> Any:
        given = given["in"] if isinstance(given, dict) and given.keys() == {"in"} else given
        ids = [given] if isinstance(given, str) else given
        if isinstance(ids, list) and "*" in ids:
            raise ValueError("name each session, or leave the filter out")
        return ids


class Confined(Input):
    """Which sessions a read may use."""

    session_id: str | None = None
    scope: ScopeId | Scopes | None = None
    filters: SessionFilter | None = None

    @model_validator(mode="after")
    def _agrees(self) -> "Confined":
        if self.scope is not None and (self.filters or self.session_id is not None):
            raise ValueError("give scope without filters and session_id")
        if self.filters and self.session_id not in (None, *self.filters.session_id):
            raise ValueError("session_id is not among the sessions of filters")
        return self


class WorkspaceChat(Confined):
    query: Question
    include_evidence: bool = False
    stream: bool = False
    reasoning_level: Level = "low"


class Chat(WorkspaceChat, Target):
    pass


class Focus(Input):
    """Which lines a representation holds."""

    search_query: str | None = None
    search_top_k: Hundred | None = None
    search_max_distance: Distance | None = None
    include_most_frequent: bool = False
    max_conclusions: Hundred = 25

    @property
    def narrows(self) -> bool:
        return self.search_top_k is not None or self.search_max_distance is not None


class PeerContext(Focus, Target):
    pass


class Representation(PeerContext, Confined):
    pass


class SessionContext(Focus):
    summary: bool = True
    tokens: int = Field(default=100_000, ge=1, le=100_000)
    peer_target: str | None = None
    peer_perspective: str | None = None
    limit_to_session: bool = False
    scope: ScopeId | None = None
    sessions: Sessions | None = None

    @model_validator(mode="after")
    def _has_a_target(self) -> "SessionContext":
        for name in ("peer_perspective", "search_query", "scope", "sessions"):
            if self.peer_target is None and getattr(self, name):
                raise ValueError(f"{name} needs a peer_target")
        if sum(map(bool, (self.scope, self.sessions, self.limit_to_session))) > 1:
            raise ValueError("give only one of scope, sessions and limit_to_session")
        return self
