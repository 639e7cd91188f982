"""`update` and `pin`. New words make a new revision; anything else changes in place."""

import hashlib
from collections.abc import Sequence
from typing import Any

from lorehouse import limits, times
from lorehouse.core.access import READ, WRITE, Grant
from lorehouse.core.call import Call
from lorehouse.core.operation import operation
from lorehouse.errors import ConflictError, InvalidInputError, LimitError
from lorehouse.memories import copies, storing
from lorehouse.memories.by_id import check_may_change, find_latest, show
from lorehouse.memories.cleaning import check_expiry, draft
from lorehouse.records import Memory
from lorehouse.records.fields import ITEM, Label, Metadata, Tags, Text, Time
from lorehouse.records.inputs import Expected
from lorehouse.records.memories import NAMES
from lorehouse.store import memories, namespaces, tombstones
from lorehouse.store.memories import Draft, MemoryRow, WholeMemory
from lorehouse.store.namespaces import Counters


@operation(WRITE)
def update(
    call: Call,
    id: Label,
    content: Text | None = None,
    *,
    scope: Label | None = None,
    subject: Label | None = None,
    tags: Tags | None = None,
    metadata: Metadata | None = None,
    pinned: bool | None = None,
    expires_at: Time | None = None,
    clear_expiry: bool = False,
    expected: Expected | None = None,
) -> Memory:
    """Edit a memory, keeping its id. What is not given stays, and `history` keeps the old words.

    `scope` says which memory is meant, where two namespaces use the same id. `expected` has the
    `content`, `tags` or `expires_at` that you last read: if one has changed, this is a conflict.
    """
    if clear_expiry and expires_at is not None:
        raise InvalidInputError("give expires_at or clear_expiry, not both")
    check_expiry(call, expires_at)
    call.caller.require(READ)  # The answer shows the memory.
    grant, _ = find_latest(call, id, scope)
    counters = namespaces.lock_one(call.tx, grant.id)
    _, stored = find_latest(call, id, grant.name)
    check_may_change(call, grant, stored)
    (whole,) = memories.fetch(call.tx, [stored.row])
    check_current(whole)
    if expected is not None:
        now, read = vars(show(call, whole.row)), expected.model_dump(exclude_unset=True)
        if changed := [name for name, value in read.items() if now[name] != value]:
            raise ConflictError(f"the {changed[0]} of memory {whole.id} changed since it was read")
    labels = {name: getattr(whole, name) for name in NAMES}
    labels["subject"] = subject or whole.subject
    made = draft(
        call,
        content or whole.body.decode(),
        kind=whole.kind,
        id=whole.id,
        at=times.from_micros(whole.at),
        tags=memories.split_tags(whole.tags) if tags is None else tags,
        metadata=memories.metadata_of(whole) if metadata is None else metadata,
        pinned=whole.pinned if pinned is None else pinned,
        expires_at=None if clear_expiry else expires_at or times.optional_time(whole.expires_at),
        **labels,
    )
    made.valid_from = max(call.now, whole.valid_from)
    memory = show(call, revise(call, counters, whole, made))
    note_write(call, grant, memory)
    return memory


@operation(WRITE)
def pin(call: Call, id: Label, pinned: bool = True, *, scope: Label | None = None) -> Memory:
    """Pin a memory, so that it leads every list; or unpin it."""
    return update(call, id, scope=scope, pinned=pinned)


def revise(
    call: Call,
    counters: Counters,
    whole: WholeMemory,
    made: Draft,
    rivals: Sequence[MemoryRow] = (),
) -> int:
    """Replace the stored memory, and any `rivals`, with the draft. Gives the current row."""
    same_labels = all(getattr(whole, name) == getattr(made, name) for name in ("kind", *NAMES))
    lapsed = not memories.is_kept(whole, counters.retention, call.now)
    if same_labels and whole.body.decode() == made.content and not (rivals or lapsed):
        kept = {"pinned": made.pinned, "expires_at": made.expires_at, "at": made.at}
        if whole.lineage is None:  # With no history to fit into, it holds from its new date.
            kept["valid_from"] = min(made.at, whole.valid_from)
        amend(call, counters, whole, tags=made.tags, metadata=made.metadata, **kept)
        return whole.row
    if whole.kind == made.kind == "turn":
        made.fingerprint = whole.fingerprint  # It is still that turn of that conversation.
    made.supersedes = rivals[0].id if rivals else whole.supersedes
    storing.replace(call, counters, [whole, *rivals], made)
    tombstones.lift(call.tx, counters.id, made.fingerprint)
    (row,) = storing.store(call, counters, [made])
    copies.follow(call, counters, [whole, *rivals], made)
    return row


def amend(
    call: Call,
    counters: Counters,
    whole: WholeMemory,
    *,
    tags: Sequence[str],
    metadata: dict[str, Any],
    **fields: Any,
) -> None:
    if len(set(tags)) > limits.TAGS:
        raise LimitError(f"tags: memory {whole.id} would have more than {limits.TAGS}, the limit")
    fields["tags"] = memories.join_tags(tags)
    changed = {name: value for name, value in fields.items() if getattr(whole, name) != value}
    if changed:
        memories.change(call.tx, counters, whole.row, **changed)
        namespaces.save(call.tx, counters)
        storing.schedule_sweep(call, counters, changed.get("expires_at"))
    if metadata != memories.metadata_of(whole):
        before = counters.stored_bytes
        memories.change_metadata(call.tx, counters, whole, metadata)
        if counters.stored_bytes > before:
            storing.save(call, counters)
        else:  # Even a namespace that is past its quota may shrink.
            namespaces.save(call.tx, counters)
        call.enqueue("erase", counters.id, counters.id)


def check_current(stored: MemoryRow) -> None:
    if stored.kind == ITEM:
        raise InvalidInputError("an item can be forgotten, but only `put_items` can change it")
    if stored.replaced_at is not None:
        raise ConflictError(
            f"memory {stored.id} was already superseded; its history shows what took its place"
        )


def note_write(call: Call, grant: Grant, memory: Memory) -> None:
    call.resource = grant.scope
    call.details |= {
        "memory_id": memory.id,
        "memory_scope": grant.scope,
        "content_length": len(memory.content),
    }
    if grant.scope == "GLOBAL":
        call.details["content_sha256"] = content_hash(memory.content)


def content_hash(content: str) -> str:
    return hashlib.sha256(content.encode()).hexdigest()
