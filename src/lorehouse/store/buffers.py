"""The windows of buffers, and the messages of those that the store holds itself."""

import json
import uuid
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    bindparam,
    delete,
    func,
    insert,
    select,
    update,
)

from lorehouse.records.users import USER_MARK
from lorehouse.settings.sections import BufferSettings
from lorehouse.store import buffer_definitions, jobs, redis, replays, texts
from lorehouse.store.database import chunks, insert_new
from lorehouse.store.rows import read_all, read_first
from lorehouse.store.schema import memory
from lorehouse.store.schema.buffers import buffer_messages, buffer_resources, buffer_windows

SWEEP_JOB = "buffer_sweep"
SUMMARY_JOB = "buffer_summary"

_window = buffer_windows.c
_message = buffer_messages.c
_resource = buffer_resources.c
_text = memory.texts.c

_ALL = select(buffer_windows)
_FIND = _ALL.where(
    *(_window[name] == bindparam(name) for name in ("workspace_id", "resource", "key"))
)
_LOCK = _FIND.with_for_update()
_SAVE = update(buffer_windows).where(_window.generation == bindparam("chosen"))
_PUT = insert(buffer_messages)
_GET = (
    select(_text.body)
    .join_from(buffer_messages, memory.texts, _text.id == _message.text_id)
    .where(_message.generation == bindparam("generation"))
    .where(_message.number >= bindparam("start"), _message.number < bindparam("stop"))
    .order_by(_message.number)
)


@dataclass(kw_only=True)
class Window:
    """One row of `buffer_windows`."""

    workspace_id: str
    resource: str
    key: str
    on_redis: bool
    updated_at: int
    generation: str = field(default_factory=lambda: uuid.uuid4().hex)
    first: int = 0
    next: int = 0
    tokens: int = 0
    size: int = 0
    quotes: list[dict[str, Any]] = field(default_factory=list)
    summary_tokens: int = 0
    archived: int = 0
    flushed_at: int | None = None
    expires_at: int | None = None
    discarded: int = 0
    flushes: list[dict[str, Any]] = field(default_factory=list)

    @property
    def held(self) -> int:
        """The messages, without the summary."""
        return self.next - self.first

    @property
    def message_count(self) -> int:
        return self.held + bool(self.quotes)

    @property
    def token_count(self) -> int:
        return self.tokens + self.summary_tokens

    def has_expired(self, now: int) -> bool:
        return self.expires_at is not None and self.expires_at <= now

    def life_left(self, now: int) -> int | None:
        return self.expires_at and max(1, self.expires_at - now)

    def empty(self) -> None:
        self.first, self.tokens, self.size, self.expires_at = self.next, 0, 0, None
        self.quotes, self.summary_tokens = [], 0


def find(
    connection: Connection, workspace_id: str, resource: str, key: str, *, lock: bool = False
) -> Window | None:
    name = {"workspace_id": workspace_id, "resource": resource, "key": key}
    return read_first(Window, connection.execute(_LOCK if lock else _FIND, name))


def by_generation(connection: Connection, generation: str) -> Window | None:
    return read_first(Window, connection.execute(_ALL.where(_window.generation == generation)))


def every(connection: Connection) -> list[Window]:
    return read_all(Window, connection.execute(_ALL))


def of_workspace(
    connection: Connection, workspace_id: str, *, after: str = "", limit: int | None = None
) -> list[Window]:
    """In the order of their generations, from the one `after` on."""
    own = _ALL.where(_window.workspace_id == workspace_id, _window.generation > after)
    return read_all(Window, connection.execute(own.order_by(_window.generation).limit(limit)))


def in_use(
    connection: Connection, workspace_id: str, resource: str, now: int, limit: int
) -> tuple[list[Window], int]:
    """The last written of the keys that hold or have flushed something, and how many there are."""
    holds = _unexpired(now) & (_window.next - _window.first + _window.summary_tokens > 0)
    used = _of_resource(workspace_id, resource) & (
        holds | (_window.archived + _window.discarded > 0)
    )
    newest = read_all(
        Window,
        connection.execute(_ALL.where(used).order_by(_window.updated_at.desc()).limit(limit)),
    )
    return newest, connection.scalars(select(func.count()).where(used)).one()


def keys(connection: Connection, workspace_id: str, resource: str) -> Sequence[str]:
    return connection.scalars(select(_window.key).where(_of_resource(workspace_id, resource))).all()


def expiry_times(connection: Connection, workspace_id: str) -> dict[str, int]:
    """By generation, of the keys that expire."""
    expiring = select(_window.generation, _window.expires_at).where(
        _window.workspace_id == workspace_id, _window.expires_at > 0
    )
    return {row.generation: row.expires_at for row in connection.execute(expiring)}


def usage(connection: Connection, workspace_id: str, now: int) -> tuple[int, int]:
    """The messages and the bytes in a workspace's windows."""
    sums = select(func.sum(_window.next - _window.first), func.sum(_window.size))
    own = sums.where(_window.workspace_id == workspace_id, _unexpired(now))
    messages, size = connection.execute(own).one()
    return int(messages or 0), int(size or 0)


def totals(connection: Connection, workspace_id: str) -> tuple[int, ...]:
    """Numbers that change whenever one of a workspace's keys or resources does."""
    keys = select(
        func.count(),
        *map(func.max, (_window.updated_at, _window.flushed_at)),
        *map(func.sum, (_window.tokens, _window.first)),
    ).where(_window.workspace_id == workspace_id)
    # A changed definition is a new text, with a higher id.
    defined = select(func.count(), func.max(_resource.text_id))
    own = defined.where(_resource.workspace_id == workspace_id)
    return (*connection.execute(keys).one(), *connection.execute(own).one())


def lock_resource(
    tx: Connection, workspace_id: str, resource: str, key: str | None
) -> list[Window]:
    """One key's window, or with None every key's."""
    only = [] if key is None else [_window.key == key]
    return _lock(tx, _of_resource(workspace_id, resource), *only)


def lock_generations(tx: Connection, generations: Collection[str]) -> list[Window]:
    some = chunks(sorted(generations))
    return [window for chunk in some for window in _lock(tx, _window.generation.in_(chunk))]


def create(tx: Connection, window: Window) -> bool:
    """False if the key has a row already."""
    return bool(insert_new(tx, buffer_windows, vars(window)))


def save(tx: Connection, window: Window) -> None:
    values = dict(vars(window), chosen=window.generation)
    del values["workspace_id"], values["resource"], values["key"], values["generation"]
    tx.execute(_SAVE, values)


def extend(
    tx: Connection,
    settings: BufferSettings,
    window: Window,
    added: Sequence[bytes],
    life: int | None,
) -> None:
    """Put messages at the window's end. They count once the window is saved and committed."""
    if not added:
        return
    if window.on_redis:
        redis.connect(settings).put(window.generation, window.next, added, life)
    else:
        numbered = enumerate(texts.put_many(tx, [(b"", body) for body in added]), window.next)
        rows = [{"generation": window.generation, "number": n, "text_id": id} for n, id in numbered]
        tx.execute(_PUT, rows)
    window.next += len(added)
    window.size += sum(map(len, added))


def replace_messages(
    tx: Connection, settings: BufferSettings, window: Window, new: Sequence[bytes], now: int
) -> None:
    """The caller counts their tokens, saves the window and trims the old ones."""
    window.first, window.size = window.next, 0
    extend(tx, settings, window, new, window.life_left(now))


def bodies(connection: Connection, settings: BufferSettings, window: Window) -> Sequence[bytes]:
    """All the messages in the window, encoded."""
    return bodies_between(connection, settings, window, window.first, window.next)


def bodies_between(
    connection: Connection, settings: BufferSettings, window: Window, start: int, stop: int
) -> Sequence[bytes]:
    if window.on_redis:
        return redis.connect(settings).get(window.generation, start, stop)
    span = {"generation": window.generation, "start": start, "stop": stop}
    return connection.scalars(_GET, span).all()


def trim(tx: Connection, window: Window, namespace_id: int, *, everything: bool = False) -> None:
    """Erase the messages before the window. Redis cannot join a transaction, so a job does it."""
    if window.on_redis:
        payload = {"before": None if everything else window.first}
        jobs.enqueue(tx, "buffer_trim", window.generation, namespace_id, payload=payload)
        return
    old = [_message.generation == window.generation]
    if not everything:
        old.append(_message.number < window.first)
    statement = delete(buffer_messages).where(*old).returning(_message.text_id)
    texts.erase(tx, tx.scalars(statement).all())


class Copy(NamedTuple):
    """A sentence that a summary holds itself, with its message's metadata for a forget to match."""

    text: str
    metadata: dict[str, Any]


def put_copy(tx: Connection, copy: Copy) -> int:
    metadata = f"\0{json.dumps(copy.metadata, ensure_ascii=False)}" if copy.metadata else ""
    return texts.put(tx, copy.text + metadata)


def _copy(body: bytes) -> Copy:
    text, _, metadata = body.decode().strip("\0").partition("\0")  # No message holds a NUL.
    return Copy(text, json.loads(metadata or "{}"))


def quote_copies(connection: Connection, window: Window) -> dict[int, Copy]:
    """By their texts' ids."""
    return {
        id: _copy(body)
        for ids in chunks([quote["text_id"] for quote in window.quotes if "text_id" in quote])
        for id, body in connection.execute(select(_text.id, _text.body).where(_text.id.in_(ids)))
    }


def erase_quotes(tx: Connection, window: Window) -> None:
    texts.erase(tx, [quote["text_id"] for quote in window.quotes if "text_id" in quote])


def remove(tx: Connection, windows: Sequence[Window], namespace_id: int) -> None:
    """End the generations of one workspace's locked windows, and erase what they hold."""
    jobs.enqueue(tx, "erase", namespace_id, namespace_id)
    for window in windows:
        erase_quotes(tx, window)
        trim(tx, window, namespace_id, everything=True)
        tx.execute(delete(buffer_windows).where(_window.generation == window.generation))
    if backups := {window.key for window in windows if window.key.startswith("backup:")}:
        replays.clear_backup_keys(tx, windows[0].workspace_id, backups)


def remove_workspace(tx: Connection, workspace_id: str) -> None:
    """Erase every buffer and resource of a workspace."""
    windows = _lock(tx, _window.workspace_id == workspace_id)
    names = memory.namespaces.c
    local = select(names.id).where(names.name == f"workspace:{workspace_id}").with_for_update()
    namespace_id = tx.scalars(local).one()
    buffer_definitions.undefine(tx, workspace_id)
    remove(tx, windows, namespace_id)


def inheriting_users(connection: Connection, workspace_id: str, id: str) -> Sequence[str]:
    """The caller ids of a workspace's users who have keys under its definition of a resource."""
    own = select(_resource.workspace_id).where(_resource.id == id)
    theirs = select(_window.workspace_id).where(
        func.substr(_window.workspace_id, 1, len(workspace_id + USER_MARK))
        == workspace_id + USER_MARK,
        _window.resource == id,
        _window.workspace_id.not_in(own),
    )
    return connection.scalars(theirs.distinct().order_by(_window.workspace_id)).all()


def _lock(tx: Connection, *conditions: ColumnElement[bool]) -> list[Window]:
    """Always in one order, which avoids deadlocks."""
    return read_all(
        Window, tx.execute(_ALL.where(*conditions).order_by(_window.generation).with_for_update())
    )


def _of_resource(workspace_id: str, resource: str) -> ColumnElement[bool]:
    return (_window.workspace_id == workspace_id) & (_window.resource == resource)


def _unexpired(now: int) -> ColumnElement[bool]:
    return _window.expires_at.is_(None) | (_window.expires_at > now)
