"""The hashes that spot a repeated write. Tombstones are made from them, so they never change.

The author is in no fingerprint, since a restore can give a memory another. Rows are asked for it.
"""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any

from lorehouse.store.memories import Draft, MemoryRow
from lorehouse.text.old_redaction import label_as_released, redact_as_released

# A UUID, a long random run, or an instant. An id such as 2 means nothing outside its session.
_UNIQUE_ID = re.compile(
    r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?=[a-z]{0,15}\d)[0-9a-z]{16}|:\d\d:\d\d\.\d"
)
# An id that holds a time with no zone. The turn is the same in whichever zone it is read.
_CLOCK_ID = re.compile(r"clock-\d{8}-\d{6}-\d+")
_OCCURRENCES_TRIED = 8


def fingerprint(made: Draft, occurrence: int = 0) -> bytes:
    """`occurrence` numbers the turns that nothing else tells apart."""
    if made.kind != "turn":
        origin = None if made.session else made.source
        if origin and made.subject:  # One person's USER.md is the same in whichever folder.
            origin = origin.rpartition("/")[2]
        return _digest(made, [made.subject, made.key, made.session, made.speaker, origin])
    if is_portable(made):
        session, further = None, [made.subject, None]
    else:
        # Files of one name shared a session in format 0001, so today's turns are told apart.
        origin = _file_session(made.session, made.source) if made.session else made.source
        session, further = made.session, [made.subject, origin]
    at = made.at if made.dated and not _CLOCK_ID.fullmatch(made.turn_id or "") else None
    identity = [made.turn_id, made.speaker, at, session, occurrence]
    return _digest(made, [*identity, *further] if any(further) else identity)


def as_released(made: Draft) -> Draft:
    """The draft as format 0001 would have read, named and redacted it."""
    given = dict(made.given_labels)
    if made.kind == "turn" and (shared := _file_session(given.get("session"), given.get("source"))):
        given["session"] = shared
    labels: dict[str, Any] = {name: label_as_released(one) for name, one in given.items()}
    content = redact_as_released(made.given_text) if made.given_text else made.content
    return replace(made, content=content, **labels)


def released_fingerprint(old: Draft, occurrence: int = 0) -> bytes:
    """Of a draft `as_released`. It covers less, so a row that has it must be checked further."""
    if old.kind != "turn":
        return _digest(old, [old.subject, old.key, None if old.kind == "fact" else old.session])
    session = None if old.dated and old.turn_id is not None else old.session
    at = old.at if old.dated else None
    return _digest(old, [old.turn_id, old.speaker, at, session, occurrence])


def every(made: Draft) -> list[bytes]:
    """Today's fingerprint, the released one, and that of the same words said with no source."""
    unsourced = fingerprint(replace(made, source=None))
    return [made.fingerprint, released_fingerprint(as_released(made)), unsourced]


def of_today(restored: Draft) -> bytes:
    """What a memory with a released fingerprint would get if its file were imported now."""
    for occurrence, dated in product(range(_OCCURRENCES_TRIED), (True, False)):
        said = replace(restored, dated=dated)
        today = fingerprint(said, occurrence)
        if restored.fingerprint in (today, released_fingerprint(said, occurrence)):
            return today
    return restored.fingerprint


def is_portable(turn: Draft) -> bool:
    """Whether the turn is the same one in a resumed or forked session."""
    return turn.dated and _UNIQUE_ID.search(turn.turn_id or "") is not None


def is_file(source: str | None) -> bool:
    return "/" in (source or "")


def same_source(stored: MemoryRow, made: Draft) -> bool:
    """Whether they are from one source. With a session or subject, a file may have been moved."""
    is_placed = made.session is not None or made.subject is not None
    copied = is_placed and (is_file(stored.source) or is_file(made.source))
    return copied or stored.source == made.source


def _file_session(session: str | None, source: str | None) -> str | None:
    """Of a session named after its file, the part without further folders: `docs/chat#2`."""
    if not (session and source and is_file(source)):
        return None
    before, name, numbers = session.rpartition(re.sub(r"(?<=[^/])\.[^./]+$", "", source))
    is_whole = name and before[-1:] in ("", "/") and re.fullmatch(r"(?:#\d+)*", numbers)
    return name + numbers if is_whole else None


def _digest(made: Draft, identity: Sequence[object]) -> bytes:
    described = json.dumps([made.kind, *identity]) + made.content
    return hashlib.blake2b(described.encode(), digest_size=16).digest()
