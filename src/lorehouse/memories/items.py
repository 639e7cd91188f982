"""Keep a framework's JSON values exactly: by path and key, or in order in a session.

An item is a memory of the kind `item`, with its value in its metadata. So forgetting, exports,
redaction and quotas reach it. No other read gives one unless it names that kind.
"""

import hashlib
import json
import re
import secrets
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast

from lorehouse import limits, times
from lorehouse.core.access import READ, WRITE, Grant
from lorehouse.core.call import Call
from lorehouse.core.operation import operation
from lorehouse.memories import erasure, storing
from lorehouse.memories.batches import add_turns, note_writes
from lorehouse.memories.by_id import check_may_change
from lorehouse.memories.cleaning import clean_label, clean_metadata, draft
from lorehouse.records.fields import ITEM, Batch, Label, is_blank, storable
from lorehouse.records.items import Item, KeyedItem, Name, Path, SessionItem
from lorehouse.store import derivations, items, memories, namespaces
from lorehouse.store.derivations import Ref
from lorehouse.store.memories import Draft, MemoryRow, WholeMemory
from lorehouse.text.redaction import redact
from lorehouse.text.secrets import MARK_START

_DIGEST = re.compile(rf" #[0-9a-f]{{{items.NAME_DIGITS}}}\Z")
# These fields' names say nothing of what an item is about.
_PLAIN_FIELDS = frozenset({"", "content", "data", "memory", "text", "value"})

# Callers may pass mappings; validation has made records of them by the time of use.
if TYPE_CHECKING:
    KeyedItems = Iterable[KeyedItem | Mapping[str, Any]]
    SessionItems = Iterable[SessionItem | Mapping[str, Any]]
else:
    KeyedItems = Batch[KeyedItem]
    SessionItems = Batch[SessionItem]


@operation(WRITE)
def put_items(
    call: Call, collection: Label, entries: KeyedItems, *, scope: Label | None = None
) -> None:
    """Store JSON values by path and key, all or none. What a key held before is erased.

    `collection` keeps one framework's items from another's. A null `value` erases the item.
    """
    grant = call.destination(scope)
    given = {id_of(collection, *one.path, one.key): one for one in cast(list[KeyedItem], entries)}
    drafts = {
        id: _draft(call, id, [*one.path, one.key], one.value, one.index, one.ttl)
        for id, one in given.items()
        if one.value is not None
    }
    counters = namespaces.lock_one(call.tx, grant.id)
    for number, made in enumerate(drafts.values()):
        made.at += number
    held = memories.having(call.tx, grant.id, "id", list(given))
    for old in held:
        check_may_change(call, grant, old)
        if old.id in drafts and memories.is_kept(old, counters.retention, call.now):
            drafts[old.id].at = old.at
    # Only a delete waits for the disk to be cleared. A job follows an overwrite.
    erasure.remove(call.tx, {Ref(grant.id, old.id) for old in held if old.id in drafts})
    erasure.erase(call, {Ref(grant.id, old.id) for old in held if old.id not in drafts})
    _store(call, grant, list(drafts.values()))


@operation(WRITE)
def append_items(
    call: Call,
    collection: Label,
    session: Name,
    entries: SessionItems,
    *,
    compact: bool = False,
    scope: Label | None = None,
) -> None:
    """Add JSON values to the end of a session, all or none. Their path is `[session]`.

    What was said in one is also stored as a turn, and forgetting that turn takes the item too.
    With `compact`, they are a shorter form of the session, and hide its items but not its turns.
    One that repeats no item may sum up any, so it goes when any is forgotten.
    """
    grant = call.destination(scope)
    label, drafts, needs = _label(session), [], {}
    said: dict[str, dict[str, Any]] = {}
    for one in cast(list[SessionItem], entries):
        key = secrets.token_hex(16)
        made = _draft(call, id_of(collection, session, key), [session, key], one.value, False)
        made.session = clean_label(label)
        made.turn_id = None if one.name is None else id_of(collection, session, one.name)
        drafts.append(made)
        if one.needs is not None:
            needs[made.id] = id_of(collection, session, one.needs)
        if text := _without_secrets(one.text, one.value, made.metadata["value"]):
            said[made.id] = {"id": made.id, "text": text, "speaker": one.speaker}
        else:  # Such as a picture, which has no turn by which `forget_peer` would find it.
            made.speaker = clean_label(one.speaker)
    namespaces.lock_one(call.tx, grant.id)
    # Another writer's clock may be ahead of this one.
    first = max(call.now, items.last_time(call.tx, grant.id, id_of(collection, session)) + 1)
    for at, made in enumerate(drafts, first):
        made.at = at
        if made.id in said:
            said[made.id]["at"] = times.from_micros(at).isoformat()
    if compact:
        held = _changeable(call, grant, session, id_of(collection, session))
        rests_on = _compact(call, grant, held, drafts, said)
        drafts = [made for made in drafts if made.id in rests_on]
    else:
        turns = list(said.values())
        added = add_turns(call, turns, scope=grant.name, session=label, source=collection)
        rests_on = {item: [turn] for item, turn in zip(said, added.ids, strict=True) if turn}
    _store(call, grant, drafts)
    for made in drafts:
        needed = made.id in needs and items.nearest(call.tx, grant.id, made, needs[made.id])
        if sources := [Ref(grant.id, id) for id in (*rests_on.get(made.id, ()), needed) if id]:
            derivations.add_basis(call.tx, Ref(grant.id, made.id), sources)


@operation(WRITE, secret=True)
def pop_item(
    call: Call, collection: Label, session: Name, *, scope: Label | None = None
) -> Item | None:
    """Erase a session's last item, with its turn, and give it. Null if there is none."""
    call.caller.require(READ)
    grant = call.destination(scope)
    counters = namespaces.lock_one(call.tx, grant.id)
    start = id_of(collection, session)
    rows = items.rows_under(call.tx, counters, start, call.now, newest=True, limit=1)
    for whole in memories.fetch(call.tx, rows):
        ids = {whole.id, _original(whole)}
        held = [one for id in ids for one in _changeable(call, grant, session, id)]
        # Only this one goes, and not those that need it or sum it up.
        derivations.drop_sources(call.tx, [Ref(grant.id, id) for id in ids])
        _erase(call, grant, held)
        return item_of(whole)
    return None


@operation(WRITE)
def clear_items(
    call: Call, collection: Label, session: Name, *, scope: Label | None = None
) -> None:
    """Erase a session's items, with their turns."""
    grant = call.destination(scope)
    namespaces.lock_one(call.tx, grant.id)
    _erase(call, grant, _changeable(call, grant, session, id_of(collection, session)))


@operation(READ, secret=True)
def item_paths(
    call: Call, collection: Label, path: Path, *, scope: Label | None = None
) -> list[list[str]]:
    """The paths that begin with `path` and hold an item, sorted."""
    (counters,) = namespaces.read(call.reader, [readable(call, scope).id])
    with call.snapshot() as connection:
        rows = items.one_of_each_path(connection, counters, id_of(collection, *path), call.now)
        return sorted(item_of(whole).path for whole in memories.fetch(connection, rows))


def readable(call: Call, scope: str | None) -> Grant:
    """Items are read from the one namespace that a write to `scope` lands in."""
    grant = call.caller.readable([scope or "LOCAL"])[0]
    call.resource = call.details["memory_scope"] = grant.scope
    return grant


def id_of(*names: str) -> str:
    return "".join(_digest(_shown(name)) for name in names)


def item_of(whole: WholeMemory) -> Item:
    stored = memories.metadata_of(whole)
    *path, key = (name for (name,) in stored["names"])
    return Item(
        path=path,
        key=key,
        value=stored["value"],
        created_at=times.from_micros(min(whole.at, whole.created_at)),
        updated_at=times.from_micros(whole.created_at),
    )


def renew(call: Call, grant: Grant, found: Sequence[WholeMemory]) -> None:
    """Start the time to live of these items again, where the caller may change them."""
    if not (WRITE in call.caller.actions and grant.writable):
        return
    own = (one for one in found if one.expires_at and call.caller.may_change(grant, [one.author]))
    if ttls := {one.row: ttl for one in own if (ttl := memories.metadata_of(one).get("ttl"))}:
        counters = namespaces.lock_one(call.tx, grant.id)
        for row, ttl in ttls.items():
            memories.change(call.tx, counters, row, expires_at=_end_of(call, ttl))
        namespaces.save(call.tx, counters)


def _draft(
    call: Call,
    id: str,
    names: list[str],
    value: dict[str, Any],
    index: bool | str,
    ttl: float | None = None,
) -> Draft:
    clean = clean_metadata(value)
    if index is True:
        lines = (
            str(leaf) if name in _PLAIN_FIELDS else f"{name}: {leaf}"
            for name, leaf in _leaves(clean)
        )
        text = _without_secrets("\n".join(lines), {}, {})
    else:
        text = _without_secrets(index or "", value, clean)
    return replace(
        draft(call, text or items.NOT_INDEXED, kind=ITEM),
        id=id,
        metadata={"names": [[_shown(name)] for name in names], "value": clean, "ttl": ttl},
        expires_at=_end_of(call, ttl) if ttl else None,
        # Each write is its own, so a tombstone keeps out only the very one that was erased.
        fingerprint=secrets.token_bytes(16),
    )


def _store(call: Call, grant: Grant, drafts: list[Draft]) -> None:
    storing.store(call, namespaces.lock_one(call.tx, grant.id), drafts)
    note_writes(call, grant, drafts)


def _compact(
    call: Call,
    grant: Grant,
    held: list[MemoryRow],
    drafts: list[Draft],
    said: Mapping[str, Mapping[str, Any]],
) -> dict[str, list[str]]:
    """Give the items that each draft rests on. One that the session holds already is only moved.

    The others are hidden but kept, so that a forget finds what an encrypted summary was made of.
    """
    counters = namespaces.lock_one(call.tx, grant.id)
    current = [one for one in held if one.replaced_at is None]
    found = memories.fetch(call.tx, [one.row for one in sorted(current, key=lambda one: one.at)])
    words = {one.turn_id: one.body.decode().strip() for one in found if one.kind != ITEM}
    old = [one for one in found if one.kind == ITEM]
    alike: dict[str, list[WholeMemory]] = defaultdict(list)
    for whole in old:
        value = memories.metadata_of(whole)["value"]
        alike[words.get(_original(whole)) or json.dumps(value, sort_keys=True)].append(whole)
    rests_on, moved = {}, set()
    for made in reversed(drafts):  # Of several that say "yes", compaction keeps the last.
        value = made.metadata["value"]
        text = redact(said[made.id]["text"].strip()) if made.id in said else ""
        if not (same := alike[text] or alike[json.dumps(value, sort_keys=True)]):
            rests_on[made.id] = [one.id for one in old]
        elif memories.metadata_of(whole := same.pop())["value"] == value:
            memories.change(call.tx, counters, whole.row, at=made.at, turn_id=made.turn_id)
            moved.add(whole.row)
        else:
            rests_on[made.id], made.metadata["repeats"] = [whole.id], _original(whole)
    for whole in old:
        if whole.row not in moved:
            memories.change(call.tx, counters, whole.row, replaced_at=call.now)
    namespaces.save(call.tx, counters)
    return rests_on


def _original(whole: WholeMemory) -> str:
    """The id of the item in which its words were first said. Their turn has that as its own."""
    return str(memories.metadata_of(whole).get("repeats") or whole.id)


def _erase(call: Call, grant: Grant, held: list[MemoryRow]) -> None:
    call.details["count"] = len(erasure.erase(call, {Ref(grant.id, one.id) for one in held}))


def _changeable(call: Call, grant: Grant, session: str, start: str) -> list[MemoryRow]:
    """The session's items whose ids begin with `start`, and their turns."""
    ids = items.ids_in_session(call.tx, grant.id, clean_label(_label(session)), start)
    held = memories.having(call.tx, grant.id, "id", sorted(ids))
    for stored in held:
        check_may_change(call, grant, stored)
    return held


def _end_of(call: Call, ttl: float) -> int:
    return call.now + round(ttl * times.SECOND)


def _without_secrets(text: str, value: object, clean: object) -> str:
    """Text taken from a value, fit to store. Only a field's name may show that it is a secret."""
    for (_, given), (_, kept) in zip(_leaves(value), _leaves(clean), strict=False):
        if given != kept:
            text = text.replace(str(given), str(kept))
    # Redacted before it is cut, or a secret's first half could stay.
    text = (redact(text) if len(text) > limits.TEXT_CHARS else text)[: limits.TEXT_CHARS]
    return "" if is_blank(text) else storable(text)


def _leaves(value: object, name: str = "") -> Iterator[tuple[str, object]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _leaves(inner, key)
    elif isinstance(value, list):
        for inner in value:
            yield from _leaves(inner, name)
    elif value is not None:
        yield name, value


def _digest(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()[: items.NAME_DIGITS]


def _shown(name: str) -> str:
    """Like `redact_label`, with a digest so long that no two people's names can become one."""
    stem = _DIGEST.sub("", name) if MARK_START in name else name
    return name if (clean := redact(stem)) == stem else f"{clean} #{_digest(name)}"


def _label(session: str) -> str:
    """The session as its turns have it, and as `forget_session` takes it."""
    label = unicodedata.normalize("NFC", session.strip())
    fits = 0 < len(label) <= limits.LABEL_CHARS and not re.search("[\x00-\x1f\x7f]", label)
    return label if fits else _digest(session)
