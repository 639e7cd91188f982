"""What `lorehouse export` writes."""

from collections.abc import Iterator

from lorehouse.capture.formats.base import Entry, Format
from lorehouse.capture.json_records import first_objects, json_records
from lorehouse.capture.sources import Problem, Source
from lorehouse.errors import InvalidInputError
from lorehouse.records.exports import read_record

_IN_A_NAMESPACE = ("peer", "session", "member", "tombstone")


def _recognises(source: Source) -> bool:
    if source.suffix in (".md", ".markdown"):
        return False
    # A part of an export, cut out with grep or split, has no header.
    return any(
        record.get("type") == "lorehouse"
        or (record.get("type") == "memory" and "kind" in record)
        or (record.get("type") in _IN_A_NAMESPACE and "namespace" in record)
        for record in first_objects(source)
    )


def _read(source: Source) -> Iterator[Entry | Problem]:
    for record in json_records(source):
        if isinstance(record, Problem):
            yield record
        elif not isinstance(record.value, dict):
            yield source.problem(record.line, "a record must be an object")
        else:
            try:
                read_record(record.value)
            except InvalidInputError as error:
                if record.value.get("type") == "lorehouse":
                    yield source.problem(record.line, f"{error}; the rest of the file was not read")
                    return
                yield source.problem(record.line, error)
            else:
                yield Entry(record.value, record.line)


FORMAT = Format("export", _recognises, _read)
