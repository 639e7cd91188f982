"""Change one entry of a client's settings file, and leave the rest as its user wrote it."""

import json
import re
import stat
from collections.abc import Iterator
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any, NamedTuple

from lorehouse.agents import files
from lorehouse.errors import InvalidInputError

_STRING = r'"(?:[^"\\]|\\.)*"'
_COMMENT = re.compile(rf"({_STRING})|//[^\r\n]*|/\*.*?\*/", re.S)
_NAME = re.compile(rf"\s*,?\s*({_STRING})\s*:\s*")


class Document:
    """A JSON or TOML file, whose top level holds tables. Gemini's JSON may have comments."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self.original = path.read_bytes().decode() if path.exists() else ""
            self._mark = "\ufeff" if self.original.startswith("\ufeff") else ""
            self._text = self.original.removeprefix("\ufeff")
            if not isinstance(self._parsed(), dict):
                raise ValueError("it does not hold an object")
        except ValueError as error:
            raise InvalidInputError(f"cannot read {path}: {error}; mend it first") from None

    @property
    def is_changed(self) -> bool:
        return self._mark + self._text != self.original

    def get(self, name: str) -> Any:
        return self._parsed().get(name)

    def table(self, name: str) -> dict[str, Any]:
        found = self.get(name) or {}
        if not isinstance(found, dict):
            raise InvalidInputError(f"{name} in {self.path} is not a table; mend it first")
        return found

    def put(self, table: str, name: str, value: Any) -> None:
        """With no `value` the entry goes, and its table too if that leaves it empty."""
        entries = self.table(table)
        if (entries.get(name) or None) == (value or None):
            return
        if self.path.suffix == ".toml":
            self._text = _put_toml(self._text, table, name, value)
        elif not entries:
            self._text = _put_json(self._text.strip() and self._text, 0, table, {name: value})
        elif not value and entries.keys() == {name}:
            self._text = _put_json(self._text, 0, table, None)
        else:
            members = _members(_without_comments(self._text), 0)
            start = [one.value for one in members if one.name == table][-1]
            self._text = _put_json(self._text, start, name, value)

    def save(self) -> None:
        path = self.path.resolve()  # It may be a link into the user's dotfiles.
        path.parent.mkdir(parents=True, exist_ok=True)
        mode = stat.S_IMODE(path.stat().st_mode) if path.exists() else 0o600
        files.replace(path, (self._mark + self._text).encode(), mode=mode)

    def _parsed(self) -> Any:
        if self.path.suffix == ".toml":
            import tomllib

            return tomllib.loads(self._text)
        return json.loads(_without_comments(self._text).strip() or "{}")


def _put_toml(text: str, table: str, name: str, value: Any) -> str:
    import tomlkit
    from tomlkit.items import InlineTable

    document: Any = tomlkit.parse(text)
    if not value:
        del document[table][name]
    elif name in document.get(table, {}) or isinstance(document.get(table), InlineTable):
        document[table][name] = value
    else:
        # At the end, where its heading cannot capture any of the user's keys.
        return text + "\n" * bool(text) + tomlkit.dumps({table: {name: value}})
    return _with_comments(text, tomlkit.dumps(document))


def _with_comments(before: str, after: str) -> str:
    """To tomlkit, a comment above a heading is part of the table before, and goes with it."""
    old, new, lines = before.splitlines(True), after.splitlines(True), []
    for _, start, end, new_start, new_end in SequenceMatcher(None, old, new, False).get_opcodes():
        kept = new[new_start:new_end]
        gone = [line for line in old[start:end] if line not in kept]
        lines += kept + [line for line in gone if line.lstrip().startswith("#")]
    return "".join(lines)


class _Member(NamedTuple):
    """Where its name and its value start, and where its value ends."""

    name: str
    start: int
    value: int
    end: int


def _without_comments(text: str) -> str:
    """As long as before, so that a place in one is the same place in the other."""
    return _COMMENT.sub(lambda found: found[1] or re.sub(r"[^\r\n]", " ", found[0]), text)


def _members(plain: str, start: int) -> Iterator[_Member]:
    at = plain.index("{", start) + 1
    while found := _NAME.match(plain, at):
        _, at = json.JSONDecoder().raw_decode(plain, found.end())
        yield _Member(json.loads(found[1]), found.start(1), found.end(), at)


def _put_json(text: str, start: int, name: str, value: Any) -> str:
    """Set or remove a member of the object at `start`."""
    if not _without_comments(text).strip():
        text += "\n{}\n" if text else "{}\n"
    plain, newline = _without_comments(text), "\r\n" if "\r\n" in text else "\n"
    members, inside = list(_members(plain, start)), plain.index("{", start) + 1
    before = plain[inside : members[0].start] if members else ""
    margin = newline + (before.rpartition("\n")[2] if "\n" in before else "  ")
    written = json.dumps(value, indent=2, ensure_ascii=False).replace("\n", margin)
    own = next((one for one in reversed(members) if one.name == name), None)
    if own and value:
        return text[: own.value] + written + text[own.end :]
    if own:
        comma = plain.rfind(",", inside, own.start) if own != members[0] else -1
        head, tail = text[: own.start], text[own.end :]
        # A line break that ends a comment has to stay.
        head = head.rstrip() if head.rstrip() == text[: len(plain[: own.start].rstrip())] else head
        if comma >= 0:
            return head[:comma] + head[comma + 1 :] + tail
        comma = plain.index(",", own.end) - own.end if len(members) > 1 else len(tail)
        return head + tail[:comma] + tail[comma + 1 :]
    at, entry = members[-1].end if members else inside, f"{margin}{json.dumps(name)}: {written}"
    return text[:at] + (f",{entry}" if members else entry + newline) + text[at:]
