"""What a provider is given, and what comes back."""

from typing import NamedTuple

from lorehouse.errors import LlmError


class Request(NamedTuple):
    instructions: str
    prompt: str
    max_tokens: int


class Reply(NamedTuple):
    text: str
    tokens: int
    """Sent and written together. A provider gives 0 if it was not told."""


class UnreachableError(LlmError):
    """The request never got to a model, so it cost nothing and can be tried again freely."""
