"""Honcho's messages, which are turns: add them once, page through them and search them."""

import uuid
import zlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Unpack, cast

from lorehouse import times
from lorehouse.core.access import READ, WRITE, Grant
from lorehouse.core.call import Call
from lorehouse.core.operation import operation
from lorehouse.facades.honcho import filters, shapes
from lorehouse.facades.honcho.shapes import Json
from lorehouse.memories.batches import add_turns
from lorehouse.memories.by_id import show_all, show_by_row
from lorehouse.memories.cleaning import clean_label, clean_labels, clean_metadata
from lorehouse.memories.filtering import Selection, selection_for
from lorehouse.records import Filters, Memory, Turn
from lorehouse.records.fields import Batch, Count, Label, Metadata, PageSize, Query
from lorehouse.records.origins import HONCHO
from lorehouse.records.people import Listing
from lorehouse.statements.recalling import find
from lorehouse.store import honcho, members, memories, namespaces
from lorehouse.store.database import chunks
from lorehouse.store.honcho import Paging, SentBatch
from lorehouse.store.namespaces import Counters
from lorehouse.text.redaction import redact

# The SDK sends a failed request again after half a second. What comes much later is none.
_RETRY_PAUSE, _RETRY_ARRIVED = times.SECOND // 2, times.SECOND * 9 // 10
_SHORTEST_TIMEOUT = times.SECOND
_BATCHES_KEPT = 600 * times.SECOND


@operation(WRITE, secret=True)
def honcho_add_messages(
    call: Call,
    session: Label,
    turns: Batch[Turn],
    *,
    scope: Label,
    connection: Label | None = None,
    is_first_request: bool = False,
) -> list[Memory]:
    """Store messages, unless this is the SDK's retry of the session's last batch.

    `connection` names the client's own connection, where no proxy stands between.
    """
    grant = call.destination(scope)
    namespaces.lock_one(call.tx, grant.id)
    session_hash = zlib.crc32(session.encode())
    # Only one that the client had kept open shows anything by being given up.
    kept_open = None if connection is None or is_first_request else zlib.crc32(connection.encode())
    last = honcho.last_batch(call.tx, grant.id, session_hash)
    may_be_retry = last is not None and (
        _has_exact_times(turns, last, call.now)
        or (is_first_request and _follows_a_failure(last, call.now))
    )
    ids = last.memory_ids if last is not None and may_be_retry else []
    earlier = _by_id(call, grant, ids)
    if len(earlier) == len(turns) and all(map(_same, earlier, turns, [session] * len(turns))):
        call.details["replayed"] = True
    else:
        _rejoin(call, grant, session, turns)
        # With ids of their own, equal messages stay apart, and a deleted one can be said again.
        fresh = [turn.model_copy(update={"id": uuid.uuid4().hex}) for turn in turns]
        ids = add_turns(call, fresh, scope=grant.name, session=session, source=HONCHO).ids
    # A retry is noted too: what follows it is measured from it.
    batch = SentBatch(
        namespace_id=grant.id,
        session_hash=session_hash,
        connection_hash=kept_open,
        arrived_at=call.now,
        stored_at=times.now(),
        memory_ids=ids,
    )
    honcho.save_batch(call.tx, batch, call.now - _BATCHES_KEPT)
    return _by_id(call, grant, ids)


@operation(READ)
def honcho_list_messages(
    call: Call,
    *,
    workspace: Label,
    where: Metadata,
    newest_first: bool,
    offset: Count,
    limit: PageSize,
    **given: Unpack[Filters],
) -> Listing[Memory]:
    """Some of one namespace's turns, in the order they were said, and how many there are."""
    paging = Paging(newest_first, offset, limit)
    return listing(
        call, *honcho.messages(call.reader, *_turns(call, workspace, where, given), paging)
    )


@operation(READ)
def honcho_search_messages(
    call: Call,
    query: Query,
    *,
    workspace: Label,
    where: Metadata,
    limit: PageSize,
    sessions: Batch[Label] | None = None,
    **given: Unpack[Filters],
) -> list[Memory]:
    """The turns that match best: of all, or of those in `sessions`."""
    _, selection = _turns(call, workspace, where, given)
    if sessions is not None:
        selection = replace(selection, known_sessions=clean_labels(sessions))
    return list(find(call, query, selection, limit))


def rows_passing(call: Call, rows: Sequence[int], test: Callable[[Memory], bool]) -> list[int]:
    shown = (show_by_row(call, some) for some in chunks(rows))
    return [row for some in shown for row, memory in some.items() if test(memory)]


def _turns(call: Call, workspace: str, where: Json, given: Filters) -> tuple[Counters, Selection]:
    """Those that match both Honcho's filters, `where`, and the `given` native ones."""
    filters.shape_test(where, filters.MESSAGE)
    given = cast(Filters, {name: one for name, one in given.items() if one})
    labels = {"peer_id": "speaker", "session_id": "session"}
    indexed, rest = filters.native(where, **{k: v for k, v in labels.items() if v not in given})
    selection = selection_for(call, cast(Filters, indexed) | given | {"kind": "turn"})
    (counters,) = namespaces.read(call.reader, [selection.grants[0].id])
    if rest:
        test = filters.shape_test(rest, filters.MESSAGE)
        rows = honcho.message_rows(call.reader, counters, selection)
        rows = rows_passing(call, rows, lambda turn: test(shapes.message(turn, workspace)))
        selection = replace(selection, only_rows=rows)
    return counters, selection


def listing(call: Call, rows: Sequence[int], total: int) -> Listing[Memory]:
    found = show_all(call, rows)
    call.details["result_count"] = len(found)
    return Listing(found, total)


def _rejoin(call: Call, grant: Grant, session: str, turns: Sequence[Turn]) -> None:
    """As in Honcho, one who left is a member again by speaking. It keeps the choices it made."""
    latest = {stay.peer: stay for stay in members.stays(call.tx, grant.id, clean_label(session))}
    speakers = {clean_label(turn.speaker) for turn in turns}
    for stay in latest.values():
        if stay.left_at is not None and stay.peer in speakers:
            members.add(call.tx, replace(stay, joined_at=call.now, left_at=None))


def _has_exact_times(turns: Sequence[Turn], last: SentBatch, now: int) -> bool:
    """Nobody says the same twice in one millisecond. A loop that reuses a time does not pause."""
    is_exact = all(turn.at and turn.at.microsecond for turn in turns)
    return is_exact and now - last.arrived_at >= _RETRY_PAUSE


def _follows_a_failure(last: SentBatch, now: int) -> bool:
    """Whether a new connection comes just when the SDK's would, had `last` broken the old one.

    The SDK marks a retry in no way. In doubt it is none: a doubled message does less harm.
    """
    answer_was_lost = now - last.stored_at >= _RETRY_PAUSE
    timed_out = last.stored_at - last.arrived_at >= _SHORTEST_TIMEOUT
    is_due = (answer_was_lost or timed_out) and now - last.stored_at < _RETRY_ARRIVED
    return last.connection_hash is not None and is_due


def _same(stored: Memory, turn: Turn, session: str) -> bool:
    return (
        stored.session == clean_label(session)
        and stored.speaker == clean_label(turn.speaker)
        and stored.at == (turn.at or stored.created_at)
        and stored.content == redact(turn.text)
        and stored.metadata == clean_metadata(turn.metadata)
    )


def _by_id(call: Call, grant: Grant, ids: Sequence[str | None]) -> list[Memory]:
    found = memories.having(call.reader, grant.id, "id", ids, current=True)
    return show_all(call, [one.row for one in found])
