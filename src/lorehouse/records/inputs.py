"""`Turn`, `Note` and the other records that callers pass in."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, field_validator, model_validator
from pydantic.json_schema import SkipJsonSchema

from lorehouse.records.fields import Count, Label, Metadata, Tags, Text, Time


class _Item(BaseModel):
    # Transcripts carry many fields of their own, so unknown ones are no fault.
    model_config = ConfigDict(frozen=True, extra="ignore", defer_build=True)

    text: Text = Field(validation_alias=AliasChoices("text", "content"))
    at: Time | None = Field(
        default=None, validation_alias=AliasChoices("at", "timestamp", "created_at", "time", "date")
    )
    session: Label | None = Field(
        default=None, validation_alias=AliasChoices("session", "session_id", "conversation_id")
    )
    subject: Label | None = None
    tags: Tags = Field(default_factory=list)
    metadata: Metadata = Field(default_factory=dict)
    expires_at: Time | None = None
    released_text: SkipJsonSchema[Text | None] = Field(default=None, repr=False)
    """What the first release read in the same place of a file. It is never stored: it only finds
    the item if that release stored it, with an editor's preamble for example.
    """

    @model_validator(mode="before")
    @classmethod
    def _empty_is_absent(cls, data: Any) -> Any:
        if not isinstance(data, Mapping):
            return data
        return {
            name: value
            for name, value in data.items()
            if value is not None and (value != "" or name in ("text", "content"))
        }

    @field_validator("text", mode="before")
    @classmethod
    def _join_blocks(cls, value: Any) -> Any:
        """Chat APIs give a message as a list of blocks, of which only the text is kept."""
        if not isinstance(value, list):
            return value
        blocks = (block.get("text") if isinstance(block, Mapping) else block for block in value)
        return "\n\n".join(block for block in blocks if isinstance(block, str))


class Turn(_Item):
    """One message of a conversation. `role`, `content` and `timestamp` are understood too."""

    id: Label | None = None
    speaker: Label | None = Field(default=None, validation_alias=AliasChoices("speaker", "role"))
    occurrence: Count | None = None
    """For a turn with no id: how many equal ones its conversation had before it, in any batch."""
    edited: bool = False
    """It replaces the stored turn that has its session, id, speaker and time, if there is one."""


class Note(_Item):
    """A piece of a document, imported as a memory of its own."""

    kind: Literal["fact", "summary", "checkpoint"] = "fact"
    title: Label | None = None
    """Of its document. It is stored as a heading above the text."""


class Expected(BaseModel):
    """What an editor last read of a memory. Only the fields that are given are compared."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    content: str | None = None
    tags: list[str] | None = None
    expires_at: Time | None = None


class Asker(BaseModel):
    """A peer, with the assistant that answers it, whose own facts belong to no other person."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    peer: Label
    assistant: Label | None = None
