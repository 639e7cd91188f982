"""The optional LLM: one request, one reply, within caps that every process of a store shares."""

from lorehouse.llm.completing import complete
from lorehouse.llm.replies import Reply, UnreachableError

__all__ = ["Reply", "UnreachableError", "complete"]
