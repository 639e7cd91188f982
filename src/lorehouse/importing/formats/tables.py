"""CSV and TSV: a turn or a fact in each row, under a header that names the columns."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import NamedTuple

from lorehouse import limits
from lorehouse.errors import InvalidInputError
from lorehouse.importing.fields import NAMES, PERSONS, Fields, first, fold, named_speaker, standard
from lorehouse.importing.formats.base import Entry, Format, entry
from lorehouse.importing.formats.turns import file_session
from lorehouse.importing.sources import Problem, Source, shows_day_first
from lorehouse.records import Note, Turn
from lorehouse.text.encodings import is_binary, require_decoded

_SUFFIXES = (".csv", ".tsv", ".tab")
_FACTS = ("fact", "memory", "observation", "note", "notes")
_TEXTS = {*NAMES["text"], *_FACTS}
_KNOWN = _TEXTS.union(PERSONS, *NAMES.values())
# Tables of data have these columns too, so they do not make one that is found in a folder ours.
_VAGUE = {"value", "body", "note", "notes", "memory", "observation"}
_OF_TURNS = {"message", "username", *NAMES["speaker"], *NAMES["session"]}
_TITLE_ROWS = 20
_DAY_ZERO = datetime(1899, 12, 30, tzinfo=UTC)
_HEADER_WANTED = "no header row names a text column; call it text, content, message or fact"


class _Header(NamedTuple):
    names: list[str]
    line: int
    delimiter: str

    @property
    def columns(self) -> list[str]:
        return [fold(name) for name in self.names]

    @property
    def known(self) -> set[str]:
        return _KNOWN.intersection(self.columns)


def _recognises(source: Source) -> bool:
    if source.suffix in _SUFFIXES and not source.found_in_folder:
        return True
    if source.suffix not in (*_SUFFIXES, ".txt", "") or not (header := _header(source)):
        return False
    if source.suffix in _SUFFIXES:
        return not header.known.isdisjoint(_TEXTS - _VAGUE)
    # Excel's "Unicode Text" is a .txt, and a pipe has no name.
    is_plain = header.line <= 2 or not source.suffix
    return is_plain and len(header.known) > max(1, len(header.names) // 2)


def _header(source: Source) -> _Header | None:
    """Of the first rows, split in each way, the one that names the most fields."""
    stated = re.match(r'(?i)"?sep=(.)', source.head)
    found = [
        _Header(row, line, delimiter)
        for delimiter in (stated[1] if stated else ",;\t|")
        for line, row in islice(_rows(io.StringIO(source.head), delimiter), _TITLE_ROWS)
        if isinstance(row, list) and not _TEXTS.isdisjoint(map(fold, row))
    ]
    # A title such as "Notes" also names a field.
    return max(found, key=lambda one: (len(one.known), len(one.known - _VAGUE)), default=None)


def _rows(
    lines: Iterable[str], delimiter: str, quote: str | None = '"'
) -> Iterator[tuple[int, list[str] | csv.Error]]:
    """Each row that is not empty, with the line that it starts on."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_BYTES))
    reader = csv.reader(
        lines, delimiter=delimiter, quotechar=quote, skipinitialspace=True, strict=True
    )
    while True:
        line = reader.line_num + 1
        try:
            cells = [cell.strip() for cell in next(reader)]
        except StopIteration:
            return
        except csv.Error as error:
            yield line, error
        else:
            # A table that was copied from a chat has a code fence around it.
            if any(cells[1:]) or (cells and not re.fullmatch(r"(```\w*)?", cells[0])):
                yield line, cells


def _quote(source: Source, header: _Header) -> str | None:
    """Excel quotes the cells of a TSV. A database does not, so a quote there is only text."""
    if header.delimiter != "\t":
        return '"'
    is_broken = any(isinstance(row, csv.Error) for _, row in _rows(source.lines(), "\t"))
    tabs = (line.count("\t") for line in islice(source.lines(), header.line, None) if line.strip())
    return None if is_broken and all(count == len(header.names) - 1 for count in tabs) else '"'


def _body(source: Source, header: _Header) -> Iterator[tuple[int, Fields] | Problem]:
    columns = header.columns
    for line, row in _rows(source.lines(), header.delimiter, _quote(source, header)):
        if line <= header.line:
            continue
        if isinstance(row, csv.Error):
            unclosed = "end of data" in str(row) or "limit" in str(row)
            rest = "is never closed; the rest was not read" if unclosed else "is misplaced"
            yield source.problem(line, f'a quote {rest}; write a quote in a cell as ""')
        elif len(columns) == 1:  # Where the delimiter is a semicolon, commas are not quoted.
            if fold(row[0]) != columns[0] or len(row) > 1:
                yield line, {columns[0]: f"{header.delimiter} ".join(filter(None, row))}
        elif any(row[len(columns) :]):
            cause = f"the row has {len(row)} cells and the header {len(columns)}"
            yield source.problem(line, f"{cause}; quote text that holds {header.delimiter!r}")
        elif [fold(cell) for cell in row] != columns:  # Joined files repeat their header.
            yield line, {name: cell for name, cell in zip(columns, row, strict=False) if cell}


def _read(source: Source) -> Iterator[Entry | Problem]:
    if not (header := _header(source)):
        if source.head.strip():
            binary = "the file is not text; save the sheet as CSV"
            yield source.problem(None, binary if is_binary(source.head) else _HEADER_WANTED)
        return
    if twice := sorted(name for name in header.known if header.columns.count(name) > 1):
        yield source.problem(header.line, f"two columns are called {twice[0]}; rename one")
        return
    dated = source
    if source.day_first is None:
        rows = (row[1] for row in _body(source, header) if not isinstance(row, Problem))
        times = (row.get(name, "") for row in rows for name in (*NAMES["at"], "expiresat"))
        dated = replace(source, day_first=shows_day_first(times))
    # A column such as `note` is the text only where there is no other.
    own_text = header.known.isdisjoint({"fact", "memory"}) and header.known & {*NAMES["text"]}
    are_turns = bool(own_text and header.known & _OF_TURNS)
    texts = NAMES["text"] if own_text else _FACTS
    session = file_session(source) if are_turns else source.session
    for found in _body(source, header):
        if isinstance(found, Problem):
            yield found
            continue
        line, row = found
        try:
            fields = {"session": session} | _fields(row, header, texts, are_turns)
        except InvalidInputError as error:
            yield source.problem(line, error)
        else:
            yield entry(Turn if are_turns else Note, fields, dated, line)


def _fields(row: Fields, header: _Header, texts: tuple[str, ...], is_turn: bool) -> Fields:
    require_decoded("".join(row.values()))
    try:
        metadata = json.loads(row.get("metadata", "{}"))
    except (ValueError, RecursionError):
        raise InvalidInputError("metadata: is not valid JSON") from None
    fields = standard(row | {"metadata": metadata}) | {"text": first(row, texts) or ""}
    fields |= named_speaker(row)
    taken = {"text": texts, "speaker": (*NAMES["speaker"], *PERSONS)}
    used = {
        name
        for field, names in (NAMES | taken).items()
        if is_turn or field not in ("speaker", "id")  # A fact has neither.
        for name in names
        if field not in taken or row.get(name) == fields.get(field)
    }
    if isinstance(metadata, dict):
        others = (name for name in header.names if name and fold(name) in row.keys() - used)
        fields["metadata"] = metadata | {name: row[fold(name)] for name in others}
    if re.fullmatch(r"\d[.,]\d+E\+\d+", str(fields.get("user_id"))):
        raise InvalidInputError(
            f"user_id: {fields['user_id']} was rounded by a spreadsheet, and may stand for several "
            "people; format the column as text"
        )
    for name in fields.keys() & {"id", "session", "user_id"}:  # As data frames write numbers.
        fields[name] = re.sub(r"^(\d+)\.0$", r"\1", str(fields[name]))
    for name in fields.keys() & {"at", "expires_at"}:
        fields[name] = _from_serial(fields[name])
    if not is_turn and "subject" not in fields:
        fields["subject"] = first(row, ("person", "name", "user", "username", "speaker"))
    tags = (tag.strip(" \"'[]") for tag in re.split(r"[,;|]", row.get("tags", "")))
    return fields | {"tags": [tag for tag in tags if tag]}


def _from_serial(time: str) -> object:
    """A spreadsheet writes a date that has lost its format as a count of days: 46083.5."""
    if not re.fullmatch(r"[2-7]\d{4}([.,]\d+)?", time):
        return time
    return _DAY_ZERO + timedelta(seconds=round(float(time.replace(",", ".")) * 86_400))


FORMAT = Format("CSV", _recognises, _read)
