"""The sets of `benchmarks.told`, and the text that a peer's hits make within the same tokens."""

from datetime import datetime
from pathlib import Path

from benchmarks import told
from lorehouse.text.tokens import count_tokens

# How many haystacks are used of the sets that are too large to store in every system.
_FIRST = {"preferences": 2, "changes": 1}
# What a peer is asked where Lorehouse gives its briefing: the best of six, tried on MemPalace.
OPENING = "user: From now on, always follow this rule when you write code"


def load(data: Path, sets: list[str]) -> list[dict]:
    return [
        haystack | {"set": name, "id": f"{name}-{haystack['id']}"}
        for name in sets
        for haystack in told.load(data, name)[: _FIRST.get(name)]
    ]


def through_hooks(haystack: dict) -> bool:
    return haystack["set"].startswith(told.THROUGH_HOOKS)


def from_passages(opening: list[list[str]], found: list[list[str]]) -> str:
    """The opening and the question have a budget each, and no line is given twice."""
    lines = _fill(opening, [])
    return "\n".join(lines + _fill(found, lines))


def _fill(passages: list[list[str]], given: list[str]) -> list[str]:
    """The user's words come first, which the peers score better with on every set."""
    lines: list[str] = []
    for time, text in sorted(passages, key=lambda passage: passage[1].startswith("assistant:")):
        line = _line(time, text)
        if line not in given + lines and count_tokens("\n".join([*lines, line])) <= told.TOKENS:
            lines.append(line)
    return lines


def _line(time: str | None, text: str) -> str:
    """Quoted, since the scorer takes all before a quotation for a heading."""
    day = f"{datetime.fromisoformat(time):%-d %b %Y}" if time else "undated"
    return f'{day}: "{" ".join(text.split())}"'
