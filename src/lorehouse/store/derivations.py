"""Rows that link each derived memory to its sources, so that a forget can follow them."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import Column, Connection, delete, func, select

from lorehouse.store.database import chunks, insert_new
from lorehouse.store.rows import read_all
from lorehouse.store.schema.memory import derivations

_link = derivations.c


class Ref(NamedTuple):
    """A memory with all its revisions."""

    namespace_id: int
    id: str


@dataclass
class _Link:
    namespace_id: int
    memory_id: str
    basis: str
    source_namespace_id: int
    source_id: str


def add_basis(tx: Connection, derived: Ref, sources: Collection[Ref]) -> None:
    basis = hashlib.blake2b(repr(sorted(map(tuple, set(sources)))).encode(), digest_size=8)
    shared = {"namespace_id": derived[0], "memory_id": derived[1], "basis": basis.hexdigest()}
    links = [shared | {"source_namespace_id": one[0], "source_id": one[1]} for one in set(sources)]
    insert_new(tx, derivations, *links)


def extend(tx: Connection, derived: Ref, sources: Collection[Ref]) -> None:
    """Let every basis of a memory need these sources too. One that has none gets its first."""
    its = (_link.namespace_id == derived.namespace_id) & (_link.memory_id == derived.id)
    shared = {"namespace_id": derived.namespace_id, "memory_id": derived.id}
    name = ""
    # From name to name in the index, without reading the links between them.
    while following := tx.scalar(select(func.min(_link.basis)).where(its, _link.basis > name)):
        name = following
        links = [{"source_namespace_id": one[0], "source_id": one[1]} for one in set(sources)]
        insert_new(tx, derivations, *(shared | {"basis": name} | link for link in links))
    if not name:
        add_basis(tx, derived, sources)


def bases(connection: Connection, refs: Iterable[Ref]) -> dict[Ref, dict[str, list[Ref]]]:
    """For each derived memory among `refs`, its sources by basis."""
    found: dict[Ref, dict[str, list[Ref]]] = defaultdict(lambda: defaultdict(list))
    for link in _links(connection, _link.namespace_id, _link.memory_id, refs):
        source = Ref(link.source_namespace_id, link.source_id)
        found[Ref(link.namespace_id, link.memory_id)][link.basis].append(source)
    return dict(found)


def made_from(connection: Connection, refs: Iterable[Ref]) -> set[Ref]:
    links = _links(connection, _link.source_namespace_id, _link.source_id, refs)
    return {Ref(link.namespace_id, link.memory_id) for link in links}


def falling_with(
    connection: Connection, refs: Iterable[Ref], spared: Collection[Ref] = ()
) -> set[Ref]:
    """`refs`, and every memory but the `spared` that would have no whole basis if they went."""
    gone = set(refs)
    latest = set(gone)
    while latest:
        shaken = bases(connection, made_from(connection, latest).difference(gone, spared))
        latest = {
            ref
            for ref, its_bases in shaken.items()
            if all(not gone.isdisjoint(sources) for sources in its_bases.values())
        }
        gone |= latest
    return gone


def skip_sources(tx: Connection, copies: Collection[Ref], going: Collection[Ref]) -> None:
    """Link each copy to the nearest of its earlier originals that is not going, if there is one."""
    for copy in copies:
        original: Ref | None = copy
        passed: set[Ref] = set()  # A restored file may hold a circle.
        while original is not None and (original == copy or original in going):
            passed.add(original)
            its_bases = bases(tx, [original]).get(original, {}).values()
            original = next((one[0] for one in its_bases if one[0] not in passed), None)
        stand_alone(tx, [copy])
        if original is not None:
            add_basis(tx, copy, [original])


def unlink(tx: Connection, gone: Collection[Ref]) -> None:
    """Drop the bases of these memories, and the bases that had one of them as a source."""
    links = _links(tx, _link.source_namespace_id, _link.source_id, gone)
    for namespace_id, memory_id, basis in {
        (link.namespace_id, link.memory_id, link.basis) for link in links
    }:
        tx.execute(
            delete(derivations).where(
                _link.namespace_id == namespace_id,
                _link.memory_id == memory_id,
                _link.basis == basis,
            )
        )
    stand_alone(tx, gone)


def stand_alone(tx: Connection, refs: Iterable[Ref]) -> None:
    """Drop these memories' links to their sources."""
    for namespace_id, ids in by_namespace(refs).items():
        for chunk in chunks(ids):
            chosen = (_link.namespace_id == namespace_id) & _link.memory_id.in_(chunk)
            tx.execute(delete(derivations).where(chosen))


def drop_sources(tx: Connection, refs: Iterable[Ref]) -> None:
    """Let what was derived from these memories rest on its other sources alone."""
    for namespace_id, ids in by_namespace(refs).items():
        for chunk in chunks(ids):
            chosen = (_link.source_namespace_id == namespace_id) & _link.source_id.in_(chunk)
            tx.execute(delete(derivations).where(chosen))


def by_namespace(refs: Iterable[Ref]) -> dict[int, list[str]]:
    grouped = defaultdict(list)
    for ref in sorted(refs):
        grouped[ref.namespace_id].append(ref.id)
    return dict(grouped)


def _links(
    connection: Connection, namespace: Column[int], memory: Column[str], refs: Iterable[Ref]
) -> Iterator[_Link]:
    for namespace_id, ids in by_namespace(refs).items():
        for chunk in chunks(ids):
            chosen = select(derivations).where(namespace == namespace_id, memory.in_(chunk))
            yield from read_all(_Link, connection.execute(chosen.order_by(_link.source_id)))
