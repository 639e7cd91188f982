"""Read JSON Lines and JSON documents a record at a time, each with its line number."""

import json
import re
from collections import deque
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple, TextIO

from lorehouse import limits
from lorehouse.errors import InvalidInputError, LimitError
from lorehouse.importing.sources import Problem, Source
from lorehouse.text.encodings import require_decoded

SUFFIXES = (".json", ".jsonl", ".ndjson")
CHUNK_CHARS = 1 << 16
_SAMPLED_LINES = 20
# Lines around the data: comments, and the fence of a block that was copied from a chat.
_ASIDES = ("//", "```")
_NOT_SPACE = re.compile(r"\S")
# Telegram writes a control character as \x0B, which JSON does not allow.
_BYTE_ESCAPE = re.compile(r"\\x(?=[01][0-9A-Fa-f])")
_STRUCTURE = re.compile(r'(?s)\\.?|["\[\]{}]')
# People paste tabs and line breaks into strings.
_DECODER = json.JSONDecoder(strict=False)


class Record(NamedTuple):
    """A line of JSON Lines, an element of an array, or a whole object.

    An element of an object's list comes with the object's other fields, as `holder`.
    """

    value: Any
    line: int
    holder: dict[str, Any] | None = None


def json_records(
    source: Source, lists: Collection[str] = (), within: Collection[str] = ()
) -> Iterator[Record | Problem]:
    """Yield the file's records. An object's list under a name in `lists` is streamed.

    So are such lists further in, in the objects and arrays under the names in `within`.
    """
    with source.text() as file:
        is_lines = not within and _is_lines(file, source)
        file.seek(0)
        if is_lines:
            yield from _lines(file, source)
            return
        # An object may name its conversation after the messages, so a first pass reads its fields.
        holders: list[dict[str, Any]] = []
        if lists and _Cursor(file).next_start() == "{":
            file.seek(0)
            deque(_Walk(_Cursor(file), source, lists, within, holders).document(), maxlen=0)
        file.seek(0)
        yield from _Walk(_Cursor(file), source, lists, within, holders).document()


def listed_records(source: Source, lists: Collection[str]) -> Iterator[Record | Problem]:
    """`json_records`, with the lists of an object that is all on one line opened too."""
    for record in json_records(source, lists):
        if isinstance(record, Problem) or record.holder or not isinstance(record.value, dict):
            yield record
            continue
        held = [one for name, one in record.value.items() if name.lower() in lists]
        if held := [one for one in held if isinstance(one, list)]:
            yield from (Record(one, record.line, record.value) for some in held for one in some)
        else:
            yield record


def first_objects(source: Source, lists: tuple[str, ...] = ()) -> list[dict[str, Any]]:
    """The objects at the start of the file, for a format to recognise it by."""
    if source.suffix in (".md", ".markdown") or "{" not in source.head:
        return []
    if ("first", lists) not in source.cache:
        found = islice(listed_records(source, lists), _SAMPLED_LINES)
        values = (one.value for one in found if isinstance(one, Record))
        source.cache["first", lists] = [one for one in values if isinstance(one, dict)]
    return list(source.cache["first", lists])


def _is_lines(file: TextIO, source: Source) -> bool:
    """Whether the file is JSON Lines, by its content: the suffix and line 1 may both be wrong."""
    start = islice(iter(lambda: file.readline(limits.LINE_BYTES), ""), _SAMPLED_LINES)
    lines = (line for line in map(str.strip, start) if line and not line.startswith(_ASIDES))
    first = next(lines, "")
    if first[-1:] in ("[", "{") or re.match(r"\[\s*[{\]]", first):
        return False
    if _is_object(first):
        return True
    if first.startswith("{"):
        opens_a_list = first.endswith(",") and re.search(r":\s*\[", first)
        named_lines = source.suffix in (".jsonl", ".ndjson")
        return not opens_a_list and (named_lines or _is_object(next(lines, "")))
    return source.suffix != ".json" or any(map(_is_object, lines))


def _is_object(line: str) -> bool:
    try:
        return isinstance(_DECODER.decode(line.removesuffix(",")), dict)
    except (ValueError, RecursionError):
        return False


def _lines(file: TextIO, source: Source) -> Iterator[Record | Problem]:
    for number, line in enumerate(iter(lambda: file.readline(limits.LINE_BYTES + 1), ""), 1):
        if len(line) > limits.LINE_BYTES:
            yield source.problem(number, _too_long())
            while line and not line.endswith("\n"):
                line = file.readline(CHUNK_CHARS)
        # Files that were joined together have a byte-order mark at each seam.
        elif (line := line.lstrip("\ufeff").strip()) and not line.startswith(_ASIDES):
            try:
                require_decoded(line)
                yield Record(_DECODER.decode(line.removesuffix(",")), number)
            except (InvalidInputError, ValueError, RecursionError) as error:
                yield source.problem(number, _cause(error))


def _too_long() -> LimitError:
    return LimitError(f"the record is longer than the limit of {limits.LINE_BYTES:,} bytes")


def _cause(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"not valid JSON: {error.msg.removesuffix(' at').removesuffix(' starting')}"
    if isinstance(error, RecursionError):
        return "the JSON is nested too deeply"
    return str(error)


class _Cursor:
    """Steps through a document's outer brackets, and leaves each value to the json module."""

    def __init__(self, file: TextIO) -> None:
        self._file, self._buffer, self._at = file, "", 0
        self.line = 1
        self.last_text = ""

    def peek(self) -> str:
        """The next character that is not a space; "" at the end."""
        while not (found := _NOT_SPACE.search(self._buffer, self._at)):
            self._move(len(self._buffer))
            if not self._fill():
                return ""
        self._move(found.start())
        return found[0]

    def skip(self, character: str) -> bool:
        if found := self.peek() == character:
            self._at += 1
        return found

    def next_start(self) -> str:
        """`peek`, past any asides."""
        while self.peek():
            if len(self._buffer) - self._at < 3:
                self._fill()
            if not self._buffer.startswith(_ASIDES, self._at):
                break
            line = self.line
            while self.peek() and self.line == line:
                self._at += 1
        return self.peek()

    def expect(self, character: str) -> None:
        if not self.skip(character):
            cause = f"Expecting '{character}'" if self.peek() else "the file ends early"
            raise json.JSONDecodeError(cause, "", 0)

    def members(self, brackets: str) -> Iterator[int]:
        """Stop before each member of an array or object, and yield its line."""
        self.expect(brackets[0])
        while not self.skip(brackets[1]):
            yield self.line
            if self.peek() != brackets[1]:
                self.expect(",")

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = _DECODER.raw_decode(self._buffer, self._at)
            except json.JSONDecodeError as error:
                if found := _BYTE_ESCAPE.match(self._buffer, error.pos):
                    self._buffer = f"{self._buffer[: error.pos]}\\u00{self._buffer[found.end() :]}"
                    continue
                cut_short = len(self._buffer) - error.pos < 16 or "Unterminated" in error.msg
                if cut_short and self._fill():
                    continue
                self._move(error.pos)
                raise
            # A number near the end of the buffer may go on in the next chunk.
            if len(self._buffer) - end > 2 or not self._fill():
                self.last_text = self._buffer[self._at : end]
                self._move(end)
                return value

    def skip_value(self) -> None:
        """Pass over a text, array or object, however long, without holding it."""
        depth, in_text = 0, False
        while True:
            end = len(self._buffer)
            for found in _STRUCTURE.finditer(self._buffer, self._at):
                if found[0] == "\\":  # What it escapes is in the next chunk.
                    end -= 1
                elif found[0] == '"':
                    in_text = not in_text
                elif not in_text:
                    depth += 1 if found[0] in "[{" else -1
                if depth == 0 and not in_text:
                    return self._move(found.end())
            self._move(end)
            if not self._fill():
                raise json.JSONDecodeError("the file ends early", "", 0)

    def _move(self, to: int) -> None:
        self.line += self._buffer.count("\n", self._at, to)
        self._at = to

    def _fill(self) -> bool:
        held = len(self._buffer) - self._at
        if held > limits.LINE_BYTES:
            raise _too_long()
        if more := self._file.read(max(CHUNK_CHARS, min(held, limits.LINE_BYTES + 3 - held))):
            self._buffer, self._at = self._buffer[self._at :] + more, 0
        return bool(more)


@dataclass
class _Walk:
    """One pass over a document. `holders` has the fields of its objects, in their order."""

    cursor: _Cursor
    source: Source
    lists: Collection[str]
    within: Collection[str]
    holders: list[dict[str, Any]]
    _objects: int = 0

    def document(self) -> Iterator[Record | Problem]:
        cursor = self.cursor
        try:
            for start in iter(cursor.next_start, ""):
                line = cursor.line
                if start == "[":
                    yield from self._elements(None)
                elif start == "{":
                    yield from self._object()
                else:
                    require_decoded(start)
                    yield Record(cursor.value(), line)
        except (InvalidInputError, ValueError, RecursionError) as error:
            cause = f"{_cause(error)}; the rest of the file was not read"
            yield self.source.problem(cursor.line, cause)

    def _elements(self, holder: dict[str, Any] | None) -> Iterator[Record | Problem]:
        for number, line in enumerate(self.cursor.members("[]"), 1):
            try:
                value = self.cursor.value()
            except LimitError as error:
                self.cursor.skip_value()
                yield self.source.problem(line, f"item {number}: {error}")
            else:
                yield self._decoded(Record(value, line, holder), self.cursor.last_text)

    def _object(self, *, is_inner: bool = False) -> Iterator[Record | Problem]:
        cursor, texts, streamed = self.cursor, [], is_inner
        if self._objects == len(self.holders):
            self.holders.append({})
        line, fields = cursor.line, self.holders[self._objects]
        self._objects += 1
        for _ in cursor.members("{}"):
            name = str(cursor.value())
            cursor.expect(":")
            if name.lower() in self.lists and cursor.peek() == "[":
                streamed = True
                yield from self._elements(fields)
            elif name in self.within and cursor.peek() in ("[", "{"):
                streamed = True
                for _ in cursor.members("[]") if cursor.peek() == "[" else [line]:
                    yield from self._object(is_inner=True)
            else:
                fields[name] = cursor.value()
                texts.append(cursor.last_text)
        record = self._decoded(Record(fields, line), "".join(texts))
        if not streamed or isinstance(record, Problem):
            yield record

    def _decoded(self, record: Record, text: str) -> Record | Problem:
        try:
            require_decoded(text)
        except InvalidInputError as error:
            return self.source.problem(record.line, error)
        return record
