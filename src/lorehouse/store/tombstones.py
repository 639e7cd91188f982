"""Tombstones: keyed hashes of forgotten memories, which keep an import from reviving them."""

import hashlib
import secrets
from collections.abc import Iterable, Sequence

from sqlalchemy import Connection, bindparam, func, insert, select, update

from lorehouse.store.database import chunks
from lorehouse.store.memories import MemoryRow
from lorehouse.store.namespaces import Counters
from lorehouse.store.schema.memory import tombstone_keys, tombstones

_KEYS = (
    select(tombstone_keys.c.id, tombstone_keys.c.secret)
    .where(tombstone_keys.c.namespace_id == bindparam("namespace"))
    .order_by(tombstone_keys.c.id)
)


def add(tx: Connection, counters: Counters, stored: Sequence[MemoryRow]) -> None:
    _add(tx, counters, [(one.row, one.fingerprint) for one in stored])


def add_fingerprints(tx: Connection, counters: Counters, fingerprints: Sequence[bytes]) -> None:
    """For peers, sessions and buffered messages, which are no rows of `memories`."""
    if new := set(fingerprints) - find(tx, counters.id, fingerprints).keys():
        _add(tx, counters, [(None, fingerprint) for fingerprint in sorted(new)])


def find(
    connection: Connection, namespace_id: int, fingerprints: Sequence[bytes]
) -> dict[bytes, int | None]:
    """Those of the fingerprints that were forgotten in this namespace, each with its first row."""
    found: dict[bytes, int | None] = {}
    for secret in _keys(connection, namespace_id):
        by_digest = {_digest(secret, fingerprint): fingerprint for fingerprint in fingerprints}
        for digest, row in _known(connection, namespace_id, by_digest).items():
            found.setdefault(by_digest[digest], row)
    return found


def went_with_later(connection: Connection, namespace_id: int, row: int) -> bool:
    """Whether the forget that took this row also took one that was written after it."""
    here = tombstones.c.namespace_id == namespace_id
    version = connection.scalar(select(tombstones.c.version).where(here, tombstones.c.row == row))
    later = select(tombstones.c.id).where(
        here, tombstones.c.version == version, tombstones.c.row > row
    )
    return connection.scalar(later.limit(1)) is not None


def lift(tx: Connection, namespace_id: int, fingerprint: bytes) -> None:
    """Disable the tombstone of a text that was remembered again on purpose."""
    if digests := [_digest(secret, fingerprint) for secret in _keys(tx, namespace_id)]:
        chosen = (tombstones.c.namespace_id == namespace_id) & tombstones.c.digest.in_(digests)
        tx.execute(update(tombstones).where(chosen).values(digest=None))


def page(
    connection: Connection, namespace_id: int, after: int, limit: int
) -> list[tuple[int, bytes, bytes]]:
    """The id, digest and key of each."""
    rows = connection.execute(
        select(tombstones.c.id, tombstones.c.digest, tombstone_keys.c.secret)
        .join(tombstone_keys, tombstone_keys.c.id == tombstones.c.key_id)
        .where(tombstones.c.namespace_id == namespace_id, tombstones.c.id > after)
        .where(tombstones.c.digest.is_not(None))
        .order_by(tombstones.c.id)
        .limit(limit)
    )
    return [(id, digest, secret) for id, digest, secret in rows]


def adopt(tx: Connection, counters: Counters, secret: bytes, digests: Iterable[bytes]) -> int:
    """Take in another store's tombstones, and say how many keys the namespace now has."""
    keys = _keys(tx, counters.id)
    if secret not in keys:
        keys[secret] = _add_key(tx, counters.id, secret)
    wanted = dict.fromkeys(digests)
    known = _known(tx, counters.id, wanted)
    if new := [digest for digest in wanted if digest not in known]:
        _insert(tx, counters, keys[secret], [(None, digest) for digest in new])
    return len(keys)


def _add(tx: Connection, counters: Counters, pairs: Sequence[tuple[int | None, bytes]]) -> None:
    keys = _keys(tx, counters.id)
    secret = next(iter(keys), None) or secrets.token_bytes(32)
    key_id = keys.get(secret) or _add_key(tx, counters.id, secret)
    _insert(tx, counters, key_id, [(row, _digest(secret, one)) for row, one in pairs])


def _digest(secret: bytes, fingerprint: bytes) -> bytes:
    return hashlib.blake2b(fingerprint, key=secret, digest_size=16).digest()


def _keys(connection: Connection, namespace_id: int) -> dict[bytes, int]:
    return {secret: n for n, secret in connection.execute(_KEYS, {"namespace": namespace_id})}


def _add_key(tx: Connection, namespace_id: int, secret: bytes) -> int:
    statement = insert(tombstone_keys).values(namespace_id=namespace_id, secret=secret)
    return int(tx.execute(statement.returning(tombstone_keys.c.id)).scalar_one())


def _known(
    connection: Connection, namespace_id: int, digests: Iterable[bytes]
) -> dict[bytes, int | None]:
    here = (
        select(tombstones.c.digest, func.min(tombstones.c.row))
        .where(tombstones.c.namespace_id == namespace_id)
        .group_by(tombstones.c.digest)
    )
    return {
        digest: row
        for chunk in chunks(list(digests))
        for digest, row in connection.execute(here.where(tombstones.c.digest.in_(chunk)))
    }


def _insert(
    tx: Connection, counters: Counters, key_id: int, pairs: Sequence[tuple[int | None, bytes]]
) -> None:
    shared = {"namespace_id": counters.id, "version": counters.version, "key_id": key_id}
    tx.execute(insert(tombstones), [shared | {"row": row, "digest": d} for row, d in pairs])
