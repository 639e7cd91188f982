"""Classify whose words a memory holds (its voice), which decides what statements it may yield."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Literal

from lorehouse.text.english import role_of

if TYPE_CHECKING:
    from lorehouse.records import Memory
    from lorehouse.store.memories import MemoryRow, WholeMemory

RULE_SOURCE, AGENT_SOURCE, CONVERSATION_SOURCE = "rule", "agent", "conversation"
USER_SOURCE = "user"

Voice = Literal["person", "agent", "rule", "written", "reported", "document"]
"""A turn is a "person"'s or an "agent"'s. A fact was stored as a "rule", or "written" on purpose,
or "reported" by an agent or another system, or is from a "document"."""

_REPORTERS = re.compile(rf"{AGENT_SOURCE}|hermes|mem0(?::.*)?|(?:\d+/)?mcp-memory")
_MACHINE = re.compile(
    r"(?:\b|_)(?:assistant|agent|bot|ai|llm|tool|search|claude|chatgpt|gpt|codex|gemini|copilot"
    r"|hermes|llama)(?:\b|_)",
    re.I,
)


def is_agents(memory: Memory | MemoryRow) -> bool:
    """`Conversations` lets its assistant have any name."""
    if memory.kind != "turn" or role_of(memory.speaker) == "user":
        return False
    is_reply = memory.source == CONVERSATION_SOURCE and (memory.turn_id or "").endswith(":reply")
    return is_reply or bool(role_of(memory.speaker) or _MACHINE.search(memory.speaker or ""))


def voice_of(row: WholeMemory) -> Voice | None:
    """None for what holds no statements: a tool's output, a summary, a checkpoint."""
    if row.kind == "turn" and role_of(row.speaker) != "machine":
        return "agent" if is_agents(row) else "person"
    if row.kind != "fact":
        return None
    if row.is_derived:
        return "document"
    if row.source == RULE_SOURCE:
        return "rule"
    if row.source in (None, USER_SOURCE) and not row.subject:
        return "written"
    return "reported" if row.subject or _REPORTERS.fullmatch(row.source or "") else "document"
