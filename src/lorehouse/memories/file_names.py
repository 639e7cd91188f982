"""Give each imported file a unique name, which stays the same from import to import.

The first `docs/README.md` keeps that name, and another is `beta/docs/README.md`. The names given
are listed in the home by their hashes, since a file's name may be a person's. With each are a few
ids of its memories, by which a store tells it from another machine's file of that name.
"""

import hashlib
import json
import os
import re
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

from lorehouse.core.text_holders import Matches
from lorehouse.errors import StoreError
from lorehouse.memories.forget_request import ForgetRequest
from lorehouse.paths import home_folder

_LONGEST = 200
_IDS_KEPT = 16
# How a folder's path begins once only its hash is kept. No real path starts so.
_HASHED = "//"

Entry = dict[str, Any]
_FOLDERS = ("above", "prefix")


class Names:
    def __init__(self, *, read_only: bool = False) -> None:
        self._read_only = read_only
        self._seen: dict[str, str] = {}
        """The folders of this run by their hashes, which may be all that the list has of one."""

    def path_of(self, name: str) -> Path | None:
        """Where the file was that got this name, if that is known."""
        label, entry = "/".join(name.split("/")[-2:]), self._entry(name)
        kept: str = entry["above"] if entry else _HASHED
        above = self._seen.get(kept, kept)
        # A label has "?" in place of a character that cannot be stored.
        return None if above.startswith(_HASHED) or "?" in label else Path(above, label)

    def ids_of(self, name: str) -> list[str]:
        return list(entry["ids"]) if (entry := self._entry(name)) else []

    def keep_ids(self, name: str, ids: list[str]) -> None:
        if (entry := self._entry(name)) and not set(ids) <= set(entry["ids"]):
            entry["ids"] = list(dict.fromkeys([*ids, *entry["ids"]]))[:_IDS_KEPT]
            if not self._read_only:
                _append(entry)

    def of(self, file: Path, label: str) -> str:
        """`label` is the file's last folder and its name."""
        folder = file.parent.resolve()
        above, taken = folder.parent, self._given[_hash(label)]
        self._seen[_hashed(str(above))] = str(above)
        here = (one for one in taken.values() if _hashed(one["above"]) == _hashed(str(above)))
        content = _checksum(file)
        # A file that is gone, and had the same content, has been moved here.
        moved = (
            one
            for one in taken.values()
            if one["content"] == content and not Path(one["above"], folder.name, file.name).exists()
        )
        known, prefixes = next(chain(here, moved), None), _prefixes(above, label)
        entry: Entry = {"label": _hash(label), "above": str(above), "content": content}
        if known and known["prefix"].startswith(_HASHED):
            prefix = next((one for one in prefixes if _hashed(one) == known["prefix"]), None)
        else:
            prefix = known["prefix"] if known else None
        if prefix is None:
            free = (one for one in prefixes if _hashed(one) not in taken)
            prefix = next(free, f"{os.urandom(4).hex()}/")
        entry |= {"prefix": prefix, "ids": known["ids"] if known else []}
        for name in _FOLDERS:  # What was forgotten is not written out again.
            if known and known[name] == _hashed(entry[name]):
                entry[name] = known[name]
        if entry != known:
            taken[_hashed(prefix)] = entry
            if not self._read_only:
                _append(entry)
        return f"{prefix}{label}"

    def _entry(self, name: str) -> Entry | None:
        label = "/".join(name.split("/")[-2:])
        return self._given[_hash(label)].get(_hashed(name.removesuffix(label)))

    @cached_property
    def _given(self) -> dict[str, dict[str, Entry]]:
        given: dict[str, dict[str, Entry]] = defaultdict(dict)
        for _, entry in _entries():
            given[entry["label"]][_hashed(entry["prefix"])] = entry
        return given


def without_number(name: str) -> str:
    """A store puts `2/` before the name of a document when another has that name."""
    return re.sub(r"^[1-9][0-9]{0,5}/", "", name)


def forget(request: ForgetRequest, store: str, workspaces: Collection[str]) -> Matches:
    """Leave only the hash of a folder's path, by which its files still keep their names."""
    if request.dry_run or request.is_filtered or not workspaces:
        return Matches()

    def cleared(entry: Entry) -> Entry:
        named = (name for name in _FOLDERS if entry[name] and request.takes_text(entry[name]))
        return entry | {name: _hashed(entry[name]) for name in named}

    try:
        entries = list(_entries())
        current = {(one["label"], _hashed(one["prefix"])): one for _, one in entries}
        for entry in current.values():
            if cleared(entry) != entry:
                _append(cleared(entry))
        if stale := [line for line, entry in entries if cleared(entry) != entry]:
            with _path().open("r+b") as file:  # In place, since an import may be appending.
                for line in stale:
                    file.seek(line.start())
                    file.write(b" " * len(line[0]))
    except OSError as error:
        raise StoreError(f"cannot erase from {_path()}: {error.strerror}") from None
    return Matches()


def _entries() -> Iterator[tuple[re.Match[bytes], Entry]]:
    # A line that a crash cut short has no brace at its end.
    for line in re.finditer(rb"(?m)^\{.*\}$", _path().read_bytes() if _path().exists() else b""):
        try:
            read = json.loads(line[0])
            entry = {name: read[name] for name in ("label", "content", *_FOLDERS)}
            yield line, entry | {"ids": read.get("ids", [])}
        except (ValueError, KeyError) as error:
            raise StoreError(f"{_path()} is damaged ({error}); mend or remove it") from None


def _prefixes(above: Path, label: str) -> list[str]:
    """Shortest first."""
    parts = above.parts[1:]
    every = ("".join(f"{part}/" for part in parts[n:]) for n in range(len(parts), -1, -1))
    return [one for one in every if not one or (one.isprintable() and len(one + label) <= _LONGEST)]


def _hashed(folders: str) -> str:
    return folders if folders.startswith(_HASHED) else _HASHED + _hash(folders)


def _path() -> Path:
    return home_folder() / "imported-files.jsonl"


def _append(entry: dict[str, Any]) -> None:
    _path().parent.mkdir(0o700, parents=True, exist_ok=True)
    with os.fdopen(os.open(_path(), os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "wb") as file:
        file.write(b"\n" + json.dumps(entry).encode())


def _hash(name: str) -> str:
    return hashlib.sha256(os.fsencode(name)).hexdigest()[:16]


def _checksum(file: Path) -> int:
    checksum = 0
    with file.open("rb") as opened:
        while chunk := opened.read(1 << 20):
            checksum = zlib.crc32(chunk, checksum)
    return checksum
