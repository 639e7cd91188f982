"""An app's end users, and the ids by which the store tells their records apart.

A user calls under an id of its own, `<workspace id>/@<hash of the user's id>`. Whatever is kept by
caller (namespaces, buffers, idempotency keys, spools, the audit log) is then kept by user, and
none of it holds the id that the app gave.
"""

import hashlib
import re
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated
from uuid import UUID

from pydantic import BaseModel, BeforeValidator

from lorehouse import limits
from lorehouse.records.fields import checked, within

USER_MARK = "/@"
"""No workspace's id holds a "/", and no Honcho workspace's an "@"."""
EVERY_USER = f"{USER_MARK}*"
"""After a workspace's id, for those who hold files: all its users, whoever they are."""

_SURROGATE = re.compile("[\ud800-\udfff]")


def _user_id(value: object) -> object:
    """Unlike a label, it is not trimmed, normalised or redacted: that could make two ids one."""
    if isinstance(value, int | UUID) and not isinstance(value, bool):
        value = str(value)
    if not isinstance(value, str):
        raise ValueError(f"must be text, not {type(value).__name__}")
    if not value:
        raise ValueError("is empty")
    within(len(value), limits.USER_ID_CHARS, "characters")
    if _SURROGATE.search(value):
        raise ValueError("holds a lone surrogate, so it is not text")
    return value


UserId = Annotated[str, BeforeValidator(_user_id)]


class _Named(BaseModel, defer_build=True):
    user: UserId


@dataclass(frozen=True, kw_only=True)
class User:
    id: str
    namespace: str
    memories: int
    """Earlier revisions included."""
    bytes: int
    created_at: datetime


def checked_user(id: object) -> str:
    return checked(_Named, {"user": id}).user


def caller_id(workspace_id: str, user: str | None) -> str:
    if user is None:
        return workspace_id
    return workspace_id + USER_MARK + hashlib.sha256(user.encode()).hexdigest()[:32]


def erased_id(caller_id: str, namespace_id: int) -> str:
    """What the audit log calls an erased user. Unlike a hash, it cannot confirm a guess."""
    return f"{workspace_of(caller_id)}{USER_MARK}erased-{namespace_id}"


def workspace_of(caller_id: str) -> str:
    return caller_id.partition(USER_MARK)[0]


def is_user(caller_id: str) -> bool:
    return USER_MARK in caller_id
