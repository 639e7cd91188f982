"""Keep a cloned session's turns in step with their originals' words."""

import uuid
from collections.abc import Sequence
from dataclasses import replace

from lorehouse.core.call import Call
from lorehouse.memories import storing
from lorehouse.store import derivations, memories
from lorehouse.store.derivations import Ref
from lorehouse.store.memories import Draft, MemoryRow, WholeMemory
from lorehouse.store.namespaces import Counters

_ITS_OWN = ("author", "session", "private_session", "pinned", "key")


def follow(call: Call, counters: Counters, old: Sequence[MemoryRow], new: Draft) -> None:
    """`new` has replaced `old`. Edit or correct each copy alike, unless it has other words."""
    turns = memories.fetch(call.tx, [one.row for one in old if one.kind == "turn"])
    waiting = [(turn, new) for turn in turns]
    seen = {turn.id for turn in turns}  # A restored file may hold a circle.
    while waiting:
        original, made = waiting.pop()
        for copy in _unchanged_copies(call, original):
            if copy.id in seen:
                continue
            seen.add(copy.id)
            # Its id is its fingerprint: see `is_copy`.
            is_edit = made.id == original.id
            id = uuid.UUID(copy.id) if is_edit else uuid.uuid4()
            revised = replace(
                made,
                id=str(id),
                fingerprint=id.bytes,
                supersedes=copy.supersedes if is_edit else copy.id,
                tags=memories.split_tags(copy.tags),
                metadata=memories.metadata_of(copy),
                **{name: getattr(copy, name) for name in _ITS_OWN},
            )
            storing.replace(call, counters, [copy], revised)
            storing.store(call, counters, [revised])
            if not is_edit:
                derived, source = Ref(counters.id, revised.id), Ref(counters.id, made.id)
                derivations.add_basis(call.tx, derived, [source])
            waiting.append((copy, revised))


def _unchanged_copies(call: Call, original: WholeMemory) -> list[WholeMemory]:
    here = original.namespace_id
    derived = derivations.made_from(call.tx, [Ref(here, original.id)])
    ids = derivations.by_namespace(derived).get(here, [])
    found = memories.having(call.tx, here, "id", ids, current=True)
    copies = memories.fetch(call.tx, [one.row for one in found if memories.is_copy(one)])
    return [one for one in copies if one.body == original.body]
