"""Pack lines into text for a prompt: rules in a block of their own, and all else as quoted data.

Whatever a user wrote, names included, stands in a JSON string, so it can neither start a line of
its own, nor close a block, nor forge the mark of another author.
"""

from collections.abc import Sequence
from datetime import UTC, datetime, tzinfo
from typing import NamedTuple

from lorehouse import times
from lorehouse.records import Hit, Memory
from lorehouse.statements.voices import is_agents
from lorehouse.text import quoting
from lorehouse.text.quoting import quote
from lorehouse.text.sentences import Span, overlap
from lorehouse.text.tokens import count_tokens

_BLOCKS = {
    True: (quoting.RULES_OPENING, quoting.RULES_CLOSING),
    False: (quoting.MEMORIES_OPENING, quoting.MEMORIES_CLOSING),
}
_FRAME_TOKENS = {name: count_tokens("".join(block)) + name for name, block in _BLOCKS.items()}
_SHORTEST_CUT = 40
# Parts of a memory that are no further apart than this are quoted as one.
_GAP_CHARS = 8


class Line(NamedTuple):
    hit: Hit
    span: Span
    reason: str = ""
    marks: tuple[str, ...] = ()
    is_rule: bool = False
    statement: str | None = None
    """The statement's id, if it is one."""
    strength: float | None = None
    """From 0 to 1, how well it matches the prompt, if that is what decides on it."""
    bar: float | None = None
    """The strength that it needs."""
    explanation: dict[str, float] | None = None

    @property
    def words(self) -> str:
        return self.hit.content[slice(*self.span)].strip()

    def overlaps(self, other: "Line") -> bool:
        return self.hit is other.hit and overlap(self.span, other.span)


Group = Sequence[Line]
"""Lines that are told together or not at all, such as an old value and what replaced it."""


class Packed(NamedTuple):
    text: str
    lines: list[Line]
    unfitting: list[Line]
    repeated: list[Line]
    """Left out because another line has the same words."""


def whole(hit: Hit, *marks: str) -> Line:
    marks += ("outdated",) * hit.outdated + ("unverified",) * is_agents(hit)
    return Line(hit=hit, span=hit.span or (0, len(hit.content)), marks=marks)


def is_note(memory: Memory) -> bool:
    """Whether it is a section of a file, whose first line is the file's title."""
    return memory.kind == "fact" and "/" in (memory.source or "") and memory.content[:2] == "# "


def cost(group: Group) -> int:
    return sum(count_tokens(shown) for _, shown in _rendered(group))


def pack(groups: Sequence[Group], max_tokens: int, now: datetime | None = None) -> Packed:
    """Take the groups that fit, in their order. Nothing is said twice. Days are in `now`'s zone."""
    left, opened = max_tokens, set[bool]()
    kept: list[Line] = []
    unfitting: list[Line] = []
    repeated: list[Line] = []
    heard: set[tuple[str | None, str]] = set()
    for group in groups:
        new: list[Line] = []
        for line in group:
            beside = (one for one in kept if one.hit is line.hit)
            if _as_heard(line) in heard:
                repeated.append(line)
            elif not any(map(line.overlaps, (*beside, *new))):
                new.append(line)
        blocks = {line.is_rule for line in new} - opened
        frame = sum(_FRAME_TOKENS[block] for block in blocks)
        # The best line is cut to fit, but never a rule. Any other gives way to a shorter one.
        if new and not kept and not unfitting and not new[0].is_rule:
            new = new if frame + cost(new) <= left else [_cut(new[0], left - frame)]
        if (needed := frame + cost(new)) <= left:
            kept += new
            heard.update(map(_as_heard, new))
            opened |= blocks
            left -= needed
        else:
            unfitting += new
    shown_lines = _rendered(kept, times.zone(now))
    parts = (
        opening + "".join(shown for line, shown in shown_lines if line.is_rule == block) + end
        for block, (opening, end) in _BLOCKS.items()
        if block in opened
    )
    return Packed("\n".join(parts), kept, unfitting, repeated)


def _as_heard(line: Line) -> tuple[str | None, str]:
    """The same words are news again only from, or about, another person."""
    is_users = line.hit.speaker in ("user", "assistant")
    return line.hit.subject or (None if is_users else line.hit.speaker), line.words.casefold()


def _cut(line: Line, tokens: int) -> Line:
    start, end = line.span
    while cost([line]) > tokens and end - start > _SHORTEST_CUT:
        end = start + (end - start) * 9 // 10
        line = line._replace(span=(start, end), statement=None)
    return line


def _rendered(lines: Sequence[Line], zone: tzinfo | None = UTC) -> list[tuple[Line, str]]:
    """Oldest first. The parts of one memory share a heading."""
    joined: dict[tuple[object, ...], list[Line]] = {}
    for line in sorted(lines, key=lambda one: (one.hit.at, one.hit.created_at, one.span)):
        key = line.hit.namespace, line.hit.id, line.marks, line.is_rule
        joined.setdefault(key, []).append(line)
    rendered = []
    for own in joined.values():
        before = heading(own[0].hit, own[0].marks, zone, is_rule=own[0].is_rule)
        rendered.append((own[0], f"- {before}: {quote(_excerpt(own))}\n"))
    return rendered


def heading(
    memory: Memory, marks: Sequence[str] = (), zone: tzinfo | None = UTC, *, is_rule: bool = False
) -> str:
    """What stands before a quotation: its day, and whose it is."""
    is_date_alone = memory.at.timestamp() % 86_400 == 0  # It is that day in every zone.
    parts = [memory.at.astimezone(UTC if is_date_alone else zone).date().isoformat()]
    if memory.scope != "LOCAL":
        parts.append(f"{memory.scope} from {quote(memory.author_name)}")
    if memory.subject and memory.kind != "turn":
        parts.append(f"about {quote(memory.subject)}")
    if memory.speaker and not (is_rule and memory.speaker == "user"):
        parts.append(f"{quote(memory.speaker)} said")
    elif not memory.speaker and memory.scope == "LOCAL":
        parts.append("saved in this workspace" if is_rule else memory.kind)
    return " ".join((*parts, *(f"({mark})" for mark in marks)))


def _excerpt(parts: Sequence[Line]) -> str:
    """A statement stands by itself. Any other excerpt shows that there is more around it."""
    first, last, content = parts[0], parts[-1], parts[0].hit.content
    text = "…" if not first.statement and content[: first.span[0]].strip() else ""
    title = content.partition("\n")[0]
    if is_note(first.hit) and first.span[0] > len(
        title
    ):  # Its title says what the words are about.
        text = f"{title} … "
    end = first.span[0]
    for part in parts:
        is_near = part.span[0] - end <= _GAP_CHARS
        text += content[end : part.span[1]] if is_near else f" … {part.words}"
        end = part.span[1]
    return text.strip() + ("…" if not last.statement and content[end:].strip() else "")
