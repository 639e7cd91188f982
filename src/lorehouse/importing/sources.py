"""Find and open the files to import: named ones, folders, uploads, pipes and zstd files."""

import io
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import tzinfo
from functools import cached_property
from pathlib import Path
from typing import IO, Any, NamedTuple, TextIO, cast

from lorehouse import limits
from lorehouse.errors import InvalidInputError, LimitError
from lorehouse.memories.file_names import Names
from lorehouse.paths import user_path
from lorehouse.text.encodings import encoding_of

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f\ud800-\udfff]")
_NUMERIC_DATE = r"([0-9]{1,2})[/-]([0-9]{1,2})[/-][0-9]{2,4}"
_ANY_DATE = re.compile(rf"(?<![0-9/-]){_NUMERIC_DATE}")
_SKIPPED_FOLDERS = ("node_modules", "__pycache__", "__MACOSX")
_COMPRESSED = re.compile(r"(?i)(?<=\.jsonl)\.zst$")
_HEAD_CHARS = 1 << 16
# JSON packs about ten to one. What packs far better, and is large, is no export.
_MOST_RATIO = 200
_ANY_RATIO_BYTES = 50_000_000


class Upload(NamedTuple):
    """A file that is on no disk here."""

    name: str
    content: bytes


@dataclass(frozen=True)
class Problem:
    """Something that was not imported, and why."""

    file: str
    line: int | None
    cause: str

    def __str__(self) -> str:
        return (
            f"{self.file}:{self.line}: {self.cause}" if self.line else f"{self.file}: {self.cause}"
        )


@dataclass(frozen=True)
class Source:
    """A file that can be read more than once.

    `name` is for messages. `label`, "folder/file", is what memories keep as their source: it is
    the same from any working folder. `session` is the user's name for a conversation that has
    none, `day_first` says how to read 03/04/2026, and `code_page` how to read what is not Unicode.
    """

    path: Path
    name: str
    label: str
    found_in_folder: bool = False
    is_upload: bool = False
    session: str | None = None
    day_first: bool | None = None
    code_page: str | None = None
    zone: tzinfo | None = None
    """The user's, if it is not this machine's."""
    content: bytes | None = field(default=None, repr=False)
    """Of an upload or a pipe. It is not yet redacted, so it is held in memory."""
    archive: Mapping[Path, Callable[[], IO[bytes]]] | None = field(default=None, repr=False)
    """For a member of an archive: how to open it, and the members around it."""
    names: Names = field(default_factory=Names, repr=False)
    run_cache: dict[object, Any] = field(default_factory=dict, repr=False)
    """For what many files of one import need, such as Slack's list of users."""
    code_pages_read: set[str] = field(default_factory=set, repr=False)
    """Of this file, and of the members and lists that are read with it."""
    cache: dict[object, Any] = field(default_factory=dict, init=False, repr=False)

    @property
    def is_on_disk(self) -> bool:
        return self.content is None and self.archive is None

    @cached_property
    def own_label(self) -> str:
        """`label`, with as many more folders as tell it from other files that were imported."""
        return self.names.of(self.path, self.label) if self.is_on_disk else self.label

    @property
    def suffix(self) -> str:
        return Path(_COMPRESSED.sub("", self.path.name)).suffix.lower()

    @cached_property
    def size(self) -> int:
        return self.path.stat().st_size if self.content is None else len(self.content)

    def binary(self) -> IO[bytes]:
        if self.archive is not None:
            return self.archive[self.path]()
        stored = self.path if self.content is None else io.BytesIO(self.content)
        if _COMPRESSED.search(self.path.name):
            if "checked" not in self.cache:
                _check_zstd(stored, self.size)
                self.cache["checked"] = True
                return self.binary()
            return _open_zstd(stored)
        file = self.cache["file"] = stored.open("rb") if isinstance(stored, Path) else stored
        return file

    def bytes_read(self) -> int:
        """How far the latest reader has got, for showing progress."""
        file = self.cache.get("file")
        return 0 if file is None or file.closed else int(file.tell())

    def text(self) -> TextIO:
        """Bytes that are not text come through as surrogates, so that one line fails, not all."""
        return io.TextIOWrapper(self.binary(), encoding=self.encoding, errors="surrogateescape")

    def lines(self) -> Iterator[str]:
        """One that is longer than the limit comes in several pieces."""
        with self.text() as file:
            yield from iter(lambda: file.readline(limits.LINE_BYTES), "")

    @cached_property
    def head(self) -> str:
        """The start of the text, for a format to recognise it by."""
        with self.text() as file:
            return file.read(_HEAD_CHARS)

    def near(self, path: Path) -> "Source | None":
        """Another file of the same disk or archive, if it is there."""
        if path in self.archive if self.archive else self.is_on_disk and path.is_file():
            return replace(self, path=path, name=str(path), content=None)
        return None

    def unambiguous(self, time: object) -> object:
        """Put a date such as 03/04/2026 month first, as the core reads it. Never by a guess."""
        found = _ANY_DATE.search(time) if isinstance(time, str) else None
        if (
            not found
            or found[1].zfill(2) == found[2].zfill(2)
            or max(map(int, found.groups())) > 12
        ):
            return time
        day_first = self._writes_day_first if self.day_first is None else self.day_first
        if day_first is None:
            raise ambiguous_date(found[0])
        text, swapped = found.string, f"{found[2]}/{found[1]}/"
        return text[: found.start()] + swapped + text[found.end(2) + 1 :] if day_first else time

    def problem(self, line: int | None, cause: object) -> Problem:
        return Problem(self.name, line, str(getattr(cause, "strerror", None) or cause))

    @cached_property
    def encoding(self) -> str:
        with self.binary() as file:
            found = encoding_of(file)
        if found.startswith("utf"):
            return found
        self.code_pages_read.add(self.code_page or found)
        return self.code_page or found

    @cached_property
    def _writes_day_first(self) -> bool | None:
        with self.text() as file:
            chunks = iter(lambda: file.read(1 << 20), "")
            values = (re.finditer(rf'":\s*"{_NUMERIC_DATE}', chunk) for chunk in chunks)
            return shows_day_first(found[0] for some in values for found in some)


def shows_day_first(dates: Iterable[str]) -> bool | None:
    """What a file's dates show, if they agree: 25/12/2026 has its day first."""
    numbers = ((int(found[1]), int(found[2])) for found in map(_ANY_DATE.search, dates) if found)
    orders = {first > 12 for first, second in numbers if max(first, second) > 12}
    return orders.pop() if len(orders) == 1 else None


def ambiguous_date(written: str) -> InvalidInputError:
    return InvalidInputError(
        f"{written} could be either of two days; give --day-first or --month-first"
    )


def find_sources(given: str | Path | Upload) -> Iterator[Source | Problem]:
    """Each file under a path, in a stable order. "-" is standard input."""
    if isinstance(given, Upload):
        name = _UNPRINTABLE.sub("?", re.split(r"[/\\]", given.name)[-1]) or "file"
        label = _COMPRESSED.sub("", f"upload/{name}")
        yield Source(Path("upload", name), name, label, is_upload=True, content=given.content)
        return
    path = user_path(given)
    try:
        if given == "-":
            yield _piped(sys.stdin.buffer)
        elif not given:
            yield Problem('""', None, "the path is empty")
        elif path.is_dir():
            yield from _in_folder(path)
        elif path.is_file():
            yield _source(path)
        else:
            with path.open("rb") as pipe:
                yield _piped(pipe)
    except OSError as error:
        yield Problem(str(given), None, error.strerror or str(error))


def _source(path: Path, found_in_folder: bool = False) -> Source:
    label = _UNPRINTABLE.sub("?", f"{path.parent.resolve().name}/{path.name}")
    return Source(path, str(path), _COMPRESSED.sub("", label), found_in_folder)


def _in_folder(top: Path) -> Iterator[Source | Problem]:
    errors: list[OSError] = []
    for folder, folders, files in os.walk(top, onerror=errors.append):
        folders[:] = sorted(f for f in folders if f[0] != "." and f not in _SKIPPED_FOLDERS)
        for name in sorted(files):
            if name[0] != "." and Path(folder, name).is_file():
                yield _source(Path(folder, name), found_in_folder=True)
    for error in errors:
        yield Problem(str(error.filename), None, error.strerror or str(error))


def _piped(pipe: IO[bytes]) -> Source:
    return Source(Path("stdin"), "stdin", "stdin", content=pipe.read())


if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


def check_unpacked_size(unpacked: int, packed: int) -> None:
    if unpacked > max(_ANY_RATIO_BYTES, _MOST_RATIO * packed):
        raise LimitError(
            f"the file unpacks to {unpacked:,} bytes or more; "
            f"the limit is {_MOST_RATIO} times its own size"
        )


def _open_zstd(stored: Path | IO[bytes]) -> IO[bytes]:
    return cast(IO[bytes], zstd.ZstdFile(stored))


def _check_zstd(stored: Path | IO[bytes], packed: int) -> None:
    """A zstd file need not state its size, so it is read through once."""
    try:
        with _open_zstd(stored) as file:
            while file.read(1 << 20):
                check_unpacked_size(file.tell(), packed)
    except (zstd.ZstdError, EOFError) as error:
        raise InvalidInputError(f"the compressed file is damaged or cut short ({error})") from None
