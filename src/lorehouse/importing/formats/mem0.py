"""mem0's memories, as its `get_all` gives them: a fact each, in the memory of its `user_id`."""

import re
from collections.abc import Iterator

from lorehouse.importing.fields import Fields, as_object, first, folded, user_of
from lorehouse.importing.formats.base import Entry, Format, documents, entry
from lorehouse.importing.json_records import Record, first_objects, listed_records
from lorehouse.importing.sources import Problem, Source
from lorehouse.records import Note

# Not the file's name, so that a later export replaces what has changed.
_SOURCE = "mem0"
_LISTS = ("results", "memories", "relations")
_KEPT = ("agent_id", "app_id", "run_id", "actor_id", "role")
_ID = "mem0_id"
# An export of just so many may have been cut off by `get_all`'s default limit.
_DEFAULT_LIMITS = (20, 100)


def _recognises(source: Source) -> bool:
    # The backup of OpenMemory, mem0's own server, starts with its user and that user's apps.
    if re.match(r'(?s)\s*\{\s*"user":\s*\{.*?"user_id".*?"apps":\s*\[', source.head):
        return True
    if not re.search(r'(?i)"memory"\s*:', source.head):
        return False
    return any(
        isinstance(fields.get("memory"), str)
        and fields.keys().isdisjoint({"text", "content"})
        # A machine's "memory": "16 GB" is none.
        and (not source.found_in_folder or fields.keys() & {"userid", "agentid", "runid", "hash"})
        for fields in map(folded, first_objects(source, _LISTS))
    )


def _read(source: Source) -> Iterator[Entry | Problem]:
    return documents(_facts(source), is_whole=_is_whole(source), match_by=_ID)


def _is_whole(source: Source) -> bool:
    """A memory that is missing from a page of the list, a search or an `add` may still exist."""
    count = 0
    for record in listed_records(source, _LISTS):
        if isinstance(record, Record):
            fields, holder = as_object(record.value), record.holder or {}
            if first(holder, ("next", "previous")) or first(fields, ("score", "event")):
                return False
            count += "relationship" not in fields
    return count not in _DEFAULT_LIMITS


def _facts(source: Source) -> Iterator[Entry | Problem]:
    users: dict[str, object] = {}
    relations: list[tuple[Fields, int]] = []
    for record in listed_records(source, _LISTS):
        if not isinstance(record, Record):
            yield record
        elif not isinstance(record.value, dict):
            yield source.problem(record.line, "a memory must be an object")
        elif "relationship" in (fields := folded(record.value)):
            relations.append((fields, record.line))
        elif fields.get("event") == "DELETE" or fields.get("state", "active") != "active":
            yield Entry(None, record.line)
        else:
            note = _note(fields, folded(record.holder or {}))
            users[str(note["user_id"])] = note["user_id"]
            # An export may be of one agent or run, and says nothing of the others.
            part = "".join(f":{fields[name]}" for name in ("agentid", "runid") if fields.get(name))
            yield entry(Note, note, source, record.line, source=_SOURCE + part[:200])
    for fields, line in relations:
        # The graph's relations name no user, so they are known to be someone's only if all is.
        if (user := user_of(fields)) is None and len(users) > 1:
            yield source.problem(line, "the relation names no user_id; export one user at a time")
            continue
        words = (
            fields.get("source"),
            fields["relationship"],
            first(fields, ("target", "destination")),
        )
        text = " ".join(str(word).replace("_", " ") for word in words) if all(words) else ""
        note = {"text": text, "user_id": next(iter(users.values()), None) if user is None else user}
        yield entry(Note, note, source, line, source=f"{_SOURCE}:graph")


def _note(fields: Fields, holder: Fields) -> Fields:
    metadata = fields.get("metadata") or {}
    if isinstance(metadata, dict):
        named = {name: fields.get(name.replace("_", "")) for name in _KEPT} | {
            _ID: fields.get("id")
        }
        metadata = metadata | {name: value for name, value in named.items() if value}
    # In a backup, a memory's own `user_id` is only the key of the user's row.
    user = user_of(folded(as_object(holder.get("user")))) or user_of(fields)
    return {
        "text": first(fields, ("memory", "content")),
        "user_id": user_of(holder) if user is None else user,
        "at": first(fields, ("updatedat", "createdat")),
        "expires_at": fields.get("expirationdate"),
        "tags": fields.get("categories"),
        "metadata": metadata,
    }


FORMAT = Format("mem0 export", _recognises, _read)
