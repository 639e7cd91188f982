"""The values of Molecule's memory plugin contract, version 1.0.0."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from lorehouse.records.fields import Metadata, Time

NamespaceName = Annotated[str, Field(max_length=256, pattern=r"^[a-z]+:[A-Za-z0-9_:.\-]+$")]
NamespaceKind = Literal["workspace", "team", "org", "custom"]
MemoryKind = Literal["fact", "summary", "checkpoint"]
MemorySource = Literal["agent", "runtime", "user"]
Embedding = Annotated[list[Annotated[float, Field(ge=-1e30, le=1e30)]], Field(max_length=4_096)]


class Declaration(BaseModel):
    """What a host has said about one of its namespaces."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    kind: NamespaceKind
    created_at: Time
    expires_at: Time | None = None
    metadata: Metadata | None = None
