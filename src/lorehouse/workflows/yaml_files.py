"""Read YAML into plain data that remembers its lines, and report faults by file and line.

It is built from the parser's events, for three reasons: aliases are weighed before anything is
expanded, a repeated key is a fault, and scalars mean what they do in YAML 1.2, as they do to Go.
There `no`, `on`, `12:30` and `2026-03-02` are all text.
"""

import difflib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError

from lorehouse.errors import InvalidInputError
from lorehouse.text.encodings import decode

Where = tuple[str | int, ...]
Model = TypeVar("Model", bound=BaseModel)

_UNMARKED_ERRORS = (AssertionError, ValueError, OverflowError)
"""What the parser raises for an unknown %YAML version, or an escape that is no character."""
FILE_BYTES = 500_000
DEPTH = 40
_EXPANSION = 4
_NODE_SIZE = 20
_CONSTANTS = {"": None, "~": None, "null": None, "true": True, "false": False}
_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,17})")
_DECIMAL = re.compile(r"[-+]?[0-9]{0,17}\.[0-9]{1,17}([eE][-+]?[0-9]{1,2})?")
_PLAINER = {
    "missing": "is missing",
    "model_type": "must be a mapping",
    "dict_type": "must be a mapping",
    "list_type": "must be a list",
    "string_type": "must be text",
}


class FileFaultsError(InvalidInputError):
    """Each fault reads `file:line: cause`."""

    def __init__(self, faults: Sequence[str]) -> None:
        super().__init__("\n".join(faults))
        self.faults = list(faults)


@dataclass
class Findings:
    """Gathered over all the files of a workflow, so that one run shows them all."""

    faults: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def raise_faults(self) -> None:
        if self.faults:
            raise FileFaultsError(list(dict.fromkeys(self.faults)))


@dataclass
class YamlDocument:
    path: Path
    data: Any
    lines: dict[Where, int]
    findings: Findings

    def location(self, where: Where) -> str:
        while where and where not in self.lines:
            where = where[:-1]
        return f"{self.path}:{self.lines.get(where, 1)}"

    def fault(self, where: Where, cause: object) -> None:
        self.findings.faults.append(self._told(where, cause))

    def warn(self, where: Where, cause: object) -> None:
        self.findings.warnings.append(self._told(where, cause))

    def parse(self, model: type[Model], data: Any, where: Where) -> Model | None:
        try:
            return model.model_validate(data)
        except ValidationError as error:
            for fault in error.errors(include_input=False):
                cause = fault.get("ctx", {}).get("error") or fault["msg"]
                if fault["type"] == "extra_forbidden":
                    name = str(fault["loc"][-1])
                    cause = f"is not an option here{hint(name, options_of(model) - {name})}"
                self.fault((*where, *fault["loc"]), _PLAINER.get(fault["type"], cause))
            return None

    def _told(self, where: Where, cause: object) -> str:
        name = next((part for part in reversed(where) if isinstance(part, str)), None)
        return f"{self.location(where)}: {f'{name}: ' if name else ''}{cause}"


def hint(word: str, known: Any) -> str:
    close = difflib.get_close_matches(word.lower()[:100], sorted(known), 1, 0.75)
    return f"; did you mean {close[0]}?" if close else ""


def options_of(annotation: Any) -> set[str]:
    """The names of a model's options, and of all those within it."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        fields = annotation.model_fields
        inner = (options_of(one.annotation) for one in fields.values())
        return {one.alias or name for name, one in fields.items()}.union(*inner)
    return set().union(*map(options_of, get_args(annotation)))


def read(
    path: Path, findings: Findings, most_bytes: int = FILE_BYTES, *, as_written: bool = False
) -> list[YamlDocument]:
    """The file's documents that are not empty. None of them, if it has a fault.

    If `as_written`, numbers and booleans stay text.
    """
    try:
        with path.open("rb") as file:
            data = file.read(most_bytes + 1)
        if len(data) > most_bytes:
            raise InvalidInputError(f"is larger than the limit of {most_bytes:,} bytes")
        content = decode(data)
        builder = _Builder(path, content, findings, most_bytes * _EXPANSION, as_written)
        return list(builder.documents())
    except OSError as error:
        findings.faults.append(f"{path}: cannot be read: {error.strerror}")
    except MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        findings.faults.append(
            f"{path}:{line}: is not valid YAML: {error.problem}{_unseen(content)}"
        )
    except ReaderError as error:
        findings.faults.append(f"{path}: is not valid YAML: {error.reason}, at {error.position}")
    except FileFaultsError as error:
        findings.faults += error.faults
    except InvalidInputError as error:
        findings.faults.append(f"{path}: {error}")
    except _UNMARKED_ERRORS as error:
        findings.faults.append(f"{path}: is not valid YAML: {error}")
    return []


def _unseen(content: str) -> str:
    """A hint about a tab or a no-break space, which the parser reports only lines later."""
    found = re.search(r"(?m)(?:^ *|:|^ *-)(\t|\xa0)", content)
    if found is None:
        return ""
    line = content.count("\n", 0, found.start()) + 1
    blank = "a tab" if found[1] == "\t" else "a no-break space"
    return f"; line {line} has {blank} where YAML needs a space"


class _Builder:
    def __init__(
        self, path: Path, content: str, findings: Findings, most_size: int, as_written: bool
    ) -> None:
        self._most_size, self._as_written = most_size, as_written
        self._path = path
        self._findings = findings
        self._events = YAML(typ="safe", pure=True).parse(content)
        self._lines: dict[Where, int] = {}
        self._anchors: dict[str, tuple[Any, int, int]] = {}
        self._size = 0

    def documents(self) -> Iterator[YamlDocument]:
        for event in self._events:
            if isinstance(event, events.DocumentStartEvent):
                self._lines, self._anchors = {}, {}
                data, _ = self._node(next(self._events), ())
                if data is not None:
                    yield YamlDocument(self._path, data, self._lines, self._findings)

    def _node(self, event: Any, where: Where) -> tuple[Any, int]:
        """The value that begins with this event, and how many levels it has."""
        self._lines.setdefault(where, event.start_mark.line + 1)
        if len(where) > DEPTH:
            raise self._refusal(event, f"is nested more than {DEPTH} levels deep")
        if isinstance(event, events.AliasEvent):
            return self._alias(event, where)
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            raise self._refusal(event, f"the tag {event.tag} is not supported")
        before = self._size
        self._size += _NODE_SIZE + len(getattr(event, "value", ""))
        if isinstance(event, events.ScalarEvent):
            value, height = _scalar(event, self._as_written), 0
        elif isinstance(event, events.SequenceStartEvent):
            items = [self._node(one, (*where, n)) for n, one in enumerate(self._members())]
            value, height = [one[0] for one in items], max((one[1] for one in items), default=0)
        else:
            value, height = self._mapping(where)
        if event.anchor:
            self._anchors[event.anchor] = (value, height + 1, self._size - before)
        return value, height + 1

    def _alias(self, event: Any, where: Where) -> tuple[Any, int]:
        if event.anchor not in self._anchors:
            raise self._refusal(event, f"the alias *{event.anchor} is unknown, or inside itself")
        value, height, size = self._anchors[event.anchor]
        self._size += size
        if self._size > self._most_size or len(where) + height > DEPTH:
            raise self._refusal(event, "its aliases expand past the limit of size or depth")
        return value, height

    def _mapping(self, where: Where) -> tuple[dict[str, Any], int]:
        mapping: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        tallest = 0
        for key in self._members():
            if not isinstance(key, events.ScalarEvent):
                raise self._refusal(key, "a key must be text; put quotes around a {{ template }}")
            if key.value in mapping:
                raise self._refusal(key, f"{key.value}: is given twice")
            self._size += len(key.value)
            self._lines[*where, key.value] = key.start_mark.line + 1
            value, height = self._node(next(self._events), (*where, key.value))
            tallest = max(tallest, height)
            if key.value != "<<":
                mapping[key.value] = value
                continue
            for base in value if isinstance(value, list) else [value]:
                if not isinstance(base, dict):
                    raise self._refusal(key, "<< merges mappings only")
                merged = base | merged
        return merged | mapping, tallest

    def _members(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), events.CollectionEndEvent):
            yield event

    def _refusal(self, event: Any, cause: str) -> InvalidInputError:
        return FileFaultsError([f"{self._path}:{event.start_mark.line + 1}: {cause}"])


def _scalar(event: events.ScalarEvent, as_written: bool) -> Any:
    text: str = event.value
    if event.style or event.tag:
        # JSON writes a character past U+FFFF as two escapes, which the parser leaves apart.
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if as_written:
        return None if _CONSTANTS.get(text.lower(), text) is None else text
    if text.lower() in _CONSTANTS:
        return _CONSTANTS[text.lower()]
    if _INTEGER.fullmatch(text):
        return int(text)
    return float(text) if _DECIMAL.fullmatch(text) else text
