"""Items: JSON values that a framework keeps here, and gets back as it gave them."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from lorehouse import limits
from lorehouse.records.fields import Label, encodable, json_object, within


def _name(value: object) -> object:
    if not isinstance(value, str):
        raise ValueError(f"must be text, not {type(value).__name__}")
    within(len(value), limits.USER_ID_CHARS, "characters")
    if encodable(value) != value:
        raise ValueError("holds a lone surrogate")
    return value


def _value(value: object) -> object:
    return json_object(value, limits.ITEM_BYTES, limits.ITEM_DEPTH)


# Unlike a label, it is never trimmed or folded.
Name = Annotated[str, BeforeValidator(_name)]
Path = Annotated[list[Name], Field(max_length=limits.ITEM_PATH_NAMES)]
Value = Annotated[dict[str, Any], BeforeValidator(_value)]
Seconds = Annotated[float, Field(gt=0, le=1e10)]


class _Given(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class KeyedItem(_Given):
    path: Path
    key: Name
    value: Value | None
    """None erases the item."""
    index: bool | str = True
    """What a query finds it by: all of its value, nothing, or this text."""
    ttl: Seconds | None = None


class SessionItem(_Given):
    value: Value
    text: str = ""
    """What was said in it, if anything. That is also stored as a turn."""
    speaker: Label | None = None
    name: Name | None = None
    needs: Name | None = None
    """The `name` of an item, such as a tool's call, that takes this one along when forgotten."""


class StoredItem(_Given):
    """An item's metadata."""

    names: Annotated[list[tuple[str]], Field(min_length=1)]
    """Its path, then its key. Each is in a list of its own, since redaction takes the second of
    two neighbours such as "password" and "user7" for a secret."""
    value: dict[str, Any]
    ttl: Seconds | None = None
    repeats: Label | None = None
    """The id of the item whose words a compaction gave again in this one."""


@dataclass(frozen=True, kw_only=True)
class Item:
    path: list[str]
    key: str
    value: dict[str, Any]
    created_at: datetime
    updated_at: datetime
    score: float | None = None
    """None unless a query ranked it."""
