"""Markdown and text. Each section is a memory, under the note's title and its own headings."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any, NamedTuple

from lorehouse.errors import InvalidInputError
from lorehouse.importing.formats import front_matter
from lorehouse.importing.formats.base import Document, Entry, Format, entry
from lorehouse.importing.formats.front_matter import FrontMatter
from lorehouse.importing.sources import Problem, Source
from lorehouse.records import Note
from lorehouse.text.encodings import is_binary, require_decoded
from lorehouse.text.redaction import redact
from lorehouse.times import parse_time

SUFFIXES = (".md", ".markdown", ".mdx", ".txt", ".text", ".rst", ".org")
# A section ends at the first blank line past this size; with none, at a line's end past the next.
_SECTION_CHARS = 1_200
_LONGEST_CHARS = 8_000
_TITLE_CHARS = 300
_HEADING = re.compile(r" {0,3}(#{1,6})[ \t]+\S.{0,300}$")
_FENCE = re.compile(r"\s*(`{3,}(?=[^`]*$)|~{3,})")
_NOTION_ID = re.compile(r" [0-9a-f]{32}$")

_Line = tuple[int, str]


class _Texts(NamedTuple):
    text: str
    whole: str
    """With any front matter, which the first release kept in it."""
    line: int | None


def _recognises(source: Source) -> bool:
    return source.suffix in SUFFIXES or (not source.suffix and not source.found_in_folder)


def _read(source: Source) -> Iterator[Entry | Problem]:
    if is_binary(source.head):
        yield source.problem(None, "the file is not text")
        return
    lines = list(source.lines())
    written = front = front_matter.read(lines, source)
    if "excalidraw-plugin" in front.metadata:  # Its words are followed by the drawing's data.
        lines = list(
            takewhile(lambda line: not re.fullmatch(r"(?:%%|##? Drawing)\s*", line), lines)
        )
    cut = list(_sections(written.for_cutting(lines), source))
    problems = [one for one in cut if isinstance(one, Problem)]
    sections = [one.texts(written.end) for one in cut if isinstance(one, _Section)]
    # A secret or a private part may span sections, so the file is redacted before it is cut.
    if (redacted := redact("".join(lines))) != "".join(lines):
        lines = redacted.split("\n")
        front = front_matter.read(lines, source)
        # Where it comes to the same, the store gets the words as written, to know them by.
        as_written = {redact(one.text): one for one in sections}
        cut = list(_sections(front.for_cutting(lines), source))
        shown = (one.texts(front.end) for one in cut if isinstance(one, _Section))
        sections = [as_written.get(one.text, one) for one in shown]
    session = source.session or source.own_label
    shared = {"session": session, "at": front.at or _date_in_name(source), "tags": front.tags}
    notes = []
    for fields, line in _titled(sections, front, _title(source, front)):
        found = entry(Note, shared | {"metadata": front.metadata} | fields, source, line)
        if isinstance(found, Problem):
            problems.append(found)
        elif isinstance(found.item, Note):
            notes.append(found.item)
    yield from (*front.problems, *problems)
    # Under one --session, only their sources tell the files apart.
    label = source.own_label if source.session else source.label
    file = source.own_label if source.is_on_disk else None
    is_whole = (source.is_on_disk or source.is_upload) and not problems
    document = Document(notes, session, is_whole, file=file, is_upload=source.is_upload)
    yield Entry(document, 1, written.user, source=label)


def _titled(
    sections: list[_Texts], front: FrontMatter, title: str | None
) -> Iterator[tuple[dict[str, Any], int | None]]:
    """The text fields of each section. A note that is all front matter is its title and that."""
    for text, whole, line in (one for one in sections if one.text):
        has_title = text[0] == "#" and _words(text.partition("\n")[0]) == _words(title or "")
        released = None if whole == text else whole
        yield {"text": text, "title": None if has_title else title, "released_text": released}, line
    if front.metadata and (title or front.summary) and not any(one.text for one in sections):
        text, released = front.summary or f"# {title}", sections[0].whole if sections else None
        yield {"text": text, "title": front.summary and title, "released_text": released}, 1


def sections_by_line(source: Source) -> Callable[[int], Note | None]:
    """For a file that was read as a note before its format was known: the section of each line."""
    if source.archive is not None:
        return lambda line: None
    found = (one for one in _sections(source.lines(), source) if isinstance(one, _Section))
    session = source.session or source.label
    notes = {
        one.line or 0: Note.model_construct(text=one.texts(0).whole, session=session)
        for one in found
    }
    starts = list(notes)
    return lambda line: notes[starts[at - 1]] if (at := bisect_right(starts, line)) else None


def _title(source: Source, front: FrontMatter) -> str | None:
    """With any other names that the note goes by, so that each of them finds it."""
    names = [front.title] if front.title else []
    if source.label != "stdin":
        stem = _NOTION_ID.sub("", source.label.rpartition("/")[2].removesuffix(source.path.suffix))
        words = {word for word in _words(stem) if not word.isdigit()} - {"index", "readme"}
        names += [stem] if not names or not words <= set(_words(names[0])) else []
    names = [" ".join(name.split()) for name in dict.fromkeys([*names, *front.aliases])]
    title = f"{names[0]} ({', '.join(names[1:])})" if len(names) > 1 else "".join(names)
    return redact(title)[:_TITLE_CHARS].strip() or None


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.casefold())


def _date_in_name(source: Source) -> object:
    found = re.search(r"(?<!\d)(?:19|20)\d\d-\d\d-\d\d(?!\d)", source.path.name)
    try:
        return parse_time(found[0]) if found else None
    except InvalidInputError:  # Digits such as 2024-56-78 are a part of the name, not a date.
        return None


@dataclass
class _Section:
    headings: list[_Line]
    line: int | None = None
    body: list[_Line] = field(default_factory=list)
    size: int = 0

    def add(self, number: int, line: str) -> None:
        if self.body or line:
            self.line = self.line or number
            self.body.append((number, line))
            self.size += len(line) + 1

    def texts(self, front_matter_lines: int) -> _Texts:
        lines = [*self.headings, *self.body]
        text = "\n".join(line for number, line in lines if number > front_matter_lines)
        whole = "\n".join(line for _, line in lines)
        return _Texts(text.rstrip().lstrip("\n"), whole.rstrip(), self.line)


def _sections(lines: Iterable[str], source: Source) -> Iterator[_Section | Problem]:
    """Forgotten sections are known by their text, so where a file is cut must never change."""
    section, fence = _Section([]), ""
    for number, line in enumerate(map(str.rstrip, lines), 1):
        try:
            require_decoded(line)
        except InvalidInputError as error:
            yield source.problem(number, error)
            continue
        if not fence and _HEADING.match(line):
            outer = [above for above in section.headings if _level(above[1]) < _level(line)]
            # A heading with nothing under it is all that its section says.
            if section.body or (section.line and outer != section.headings):
                yield section
            section = _Section([*outer, (number, line.strip())], number)
            continue
        fence = _fence_after(line, fence)
        section.add(number, line)
        if section.size > (_LONGEST_CHARS if line or fence else _SECTION_CHARS):
            yield section
            section = _Section(section.headings)
    if section.line:
        yield section


def _level(heading: str) -> int:
    return len(heading.split(maxsplit=1)[0])


def _fence_after(line: str, fence: str) -> str:
    """The code fence that is open after this line, in which a # is no heading."""
    found = _FENCE.match(line)
    if not found:
        return fence
    return "" if fence and found[1].startswith(fence) else fence or found[1]


FORMAT = Format("notes", _recognises, _read)
