"""The ZIPs in which exports are downloaded. Members are read in place, and reach no disk."""

import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO

from lorehouse.errors import InvalidInputError
from lorehouse.importing.formats import (
    chatgpt_claude,
    claude_memory,
    mem0,
    slack,
    telegram,
    whatsapp,
)
from lorehouse.importing.formats.base import Entry, Format
from lorehouse.importing.formats.chatgpt_memory import CONVERSATIONS
from lorehouse.importing.json_records import json_records
from lorehouse.importing.sources import Problem, Source, check_unpacked_size

# The members that are read, by name. No others are opened, but for Slack's lists.
_FORMATS = {
    CONVERSATIONS: chatgpt_claude.FORMATS,
    re.compile(r"\d{4}-\d\d-\d\d\.json"): (slack.FORMAT,),
    re.compile(r"memories(?:/[^/]+)?\.json"): (claude_memory.FORMAT, mem0.FORMAT),
    re.compile(r"result\.json"): (telegram.FORMAT,),
    re.compile(r"(?i)(?:_?chat|.*whatsapp.*)\.txt"): (whatsapp.FORMAT,),
}
_LISTS = (*slack.USER_LISTS, *slack.CHANNEL_LISTS)
# OpenAI's Privacy Portal puts ChatGPT's export beside ZIPs of files and invoices.
_NESTED = re.compile(r"(?i).*(?:conversations|chatgpt).*\.zip")
# The other methods unpack a whole block at once, however large it turns out.
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
# zipfile trusts the names and offsets that it reads, so a bad one fails in decoding or seeking.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError, OSError)
_ENCRYPTED, _UTF8_NAME = 1, 0x800
_OFFICE = {"[Content_Types].xml", "mimetype"}
_NOTHING = (
    "the ZIP holds no conversations.json, nor a chat from Slack, WhatsApp or Telegram; "
    "unpack it, and import the files that you want"
)


def _recognises(source: Source) -> bool:
    with source.binary() as file:
        if file.read(4) not in (b"PK\x03\x04", b"PK\x05\x06"):
            return False
    if not source.found_in_folder:
        return True  # Named outright, it is better told what is wrong with it.
    try:
        with source.binary() as file, zipfile.ZipFile(file) as archive:
            return any(_format(one) for one in _members(archive, source, _Budget(source.size)))
    except InvalidInputError:
        return True
    except _DAMAGE:
        return source.suffix == ".zip"


def _read(source: Source) -> Iterator[Entry | Problem | Format]:
    is_export = False
    try:
        with source.binary() as file, zipfile.ZipFile(file) as archive:
            if not _OFFICE.isdisjoint(archive.namelist()):
                raise InvalidInputError("an office document is not read; save it as CSV or text")
            for member in _members(archive, source, _Budget(source.size)):
                if format := _format(member):
                    is_export = True
                    yield format
                    yield from format.read(member)
                elif member.suffix == ".json":
                    is_export |= CONVERSATIONS.fullmatch(member.path.name) is not None
                    yield from _unreadable(member)
        if not is_export:
            yield source.problem(None, _NOTHING)
    except InvalidInputError as error:
        yield source.problem(None, error)
    except _DAMAGE as error:
        yield source.problem(None, f"the ZIP is damaged or cut short ({error}); download it again")


def _format(member: Source) -> Format | None:
    return next((one for one in _formats_for(member.path) if one.recognises(member)), None)


def _formats_for(path: Path) -> tuple[Format, ...]:
    name = f"memories/{path.name}" if path.parent.name == "memories" else path.name
    names = (path.name, name)
    return next((some for named, some in _FORMATS.items() if any(map(named.fullmatch, names))), ())


def _unreadable(member: Source) -> Iterator[Problem]:
    """Nothing is wrong with an empty list."""
    if (first := next(json_records(member), None)) is not None:
        names = " nor a ".join(one.name for one in _formats_for(member.path))
        cause = f"is neither a {names}" if " nor " in names else f"is no {names}"
        yield first if isinstance(first, Problem) else member.problem(None, cause)


class _Budget:
    """Counts what is unpacked at every depth against the size of the outermost file."""

    def __init__(self, packed: int) -> None:
        self._packed, self._unpacked = packed, 0

    def spend(self, members: list[zipfile.ZipInfo]) -> None:
        if any(one.flag_bits & _ENCRYPTED or one.compress_type not in _METHODS for one in members):
            raise InvalidInputError(
                "the ZIP is encrypted or packed in an unusual way; unpack it first"
            )
        self._unpacked += sum(one.file_size for one in members)
        check_unpacked_size(self._unpacked, self._packed)


def _members(
    archive: zipfile.ZipFile, source: Source, budget: _Budget, *, is_nested: bool = False
) -> Iterator[Source]:
    named = {_name(one): one for one in archive.infolist()}
    # An export that was packed again has any name.
    is_wrapper = not source.found_in_folder and not any(
        _formats_for(name) or _NESTED.fullmatch(name.name) for name in named
    )
    nested = re.compile(r"(?i).*\.zip") if is_wrapper else _NESTED
    wanted = {
        name: one
        for name, one in sorted(named.items())
        if not name.name.startswith(".")
        and (_formats_for(name) or (nested.fullmatch(name.name) and not is_nested))
    }
    lists = {name: one for name, one in named.items() if wanted and name.name in _LISTS}
    budget.spend([*wanted.values(), *lists.values()])
    openers: dict[Path, Callable[[], IO[bytes]]] = {
        source.path / name: partial(archive.open, one) for name, one in (wanted | lists).items()
    }
    shared: dict[object, object] = {}
    for name in wanted:
        member = replace(
            source,
            path=source.path / name,
            name=f"{source.name}/{name}",
            content=None,
            archive=openers,
            run_cache=shared,
        )
        if member.suffix != ".zip":
            yield member
            continue
        with member.binary() as file, zipfile.ZipFile(file) as inner:
            yield from _members(inner, member, budget, is_nested=True)


def _name(member: zipfile.ZipInfo) -> Path:
    """Slack writes names in UTF-8 without saying so, which zipfile takes for an old code page."""
    name = member.filename
    if not member.flag_bits & _UTF8_NAME:
        name = name.encode("cp437", "replace").decode(errors="replace")
    return Path(name.replace("\\", "/").lstrip("/"))


FORMAT = Format("ZIP", _recognises, _read)
