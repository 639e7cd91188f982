"""The knowledge graph of MCP's reference memory server: a fact for each observation or relation."""

import re
from collections.abc import Iterator
from typing import Any

from lorehouse.importing.fields import Fields, folded, user_of
from lorehouse.importing.formats.base import Entry, Format, documents, entry
from lorehouse.importing.json_records import Record, first_objects, listed_records
from lorehouse.importing.sources import Problem, Source
from lorehouse.people.memory_files import USER
from lorehouse.records import Note

# Not the file's name, which the server has changed from memory.json to memory.jsonl.
_SOURCE = "mcp-memory"
# Its `read_graph` tool gives the same records in two lists.
_LISTS = ("entities", "relations")
# What the server's own prompt has the model call whoever it talks to.
_THE_USER = "default_user"
_PEOPLE = ("person", "user", "people", "human", "individual")


def _recognises(source: Source) -> bool:
    if not re.search(r'(?i)"(entity|relation)[ _-]?type"\s*:', source.head):
        return False
    return any(
        fields.keys() >= {"entitytype", "observations"} or fields.keys() >= {"relationtype", "from"}
        for fields in map(folded, first_objects(source, _LISTS))
    )


def _read(source: Source) -> Iterator[Entry | Problem]:
    return documents(_facts(source), is_whole=True, file=source.own_label)


def _facts(source: Source) -> Iterator[Entry | Problem]:
    people: set[str] = set()
    for record in listed_records(source, _LISTS):
        if not isinstance(record, Record):
            yield record
            continue
        fields = folded(record.value) if isinstance(record.value, dict) else {}
        if _are_texts(fields, "name") and isinstance(fields.get("observations", []), list):
            name, kind = fields["name"], str(fields.get("entitytype") or "").replace("_", " ")
            people |= {name} if kind.lower() in _PEOPLE else set()
            texts = _observations(name, kind, fields.get("observations", []))
        elif _are_texts(fields, "from", "relationtype", "to"):
            name = fields["from"]
            texts = [f"{name} {fields['relationtype'].replace('_', ' ')} {fields['to']}"]
        else:
            yield source.problem(record.line, "the record is neither an entity nor a relation")
            continue
        # Only people are subjects: a fact with a subject is kept from everyone else's prompts.
        subject = USER if name == _THE_USER else name if name in people else None
        shared = {"subject": subject, "user_id": user_of(fields)}
        for text in texts:
            note = shared | {"text": text, "at": fields.get("createdat")}
            yield entry(Note, note, source, record.line, source=_SOURCE)


def _observations(name: str, kind: str, observations: list[Any]) -> list[Any]:
    heading = f"{name} ({kind})" if kind else name
    texts = [one for one in observations if not isinstance(one, str) or one.strip()]
    if name == _THE_USER:  # "Is vegetarian" is known for a constraint only as a whole sentence.
        return texts
    return [f"{heading}: {one}" if isinstance(one, str) else one for one in texts] or [heading]


def _are_texts(fields: Fields, *names: str) -> bool:
    return all(isinstance(fields.get(name), str) and fields[name].strip() for name in names)


FORMAT = Format("MCP memory graph", _recognises, _read)
