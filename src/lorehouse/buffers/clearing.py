"""`buffer_delete` and `buffer_clear`: erase keys, with all that they flushed to memory."""

import uuid
from fnmatch import fnmatchcase

from lorehouse.buffers import archive, forgetting, windows
from lorehouse.buffers.admission import admit, has_redis, local_namespace
from lorehouse.buffers.messages import encode
from lorehouse.core import disk
from lorehouse.core.access import READ, WRITE
from lorehouse.core.call import Call
from lorehouse.core.operation import operation
from lorehouse.errors import InvalidInputError
from lorehouse.records.buffers import KEY_CHARS, BufferCleared, Key
from lorehouse.records.resources import BufferResource, ResourceId
from lorehouse.store import buffer_archive, buffer_definitions, buffers, redis
from lorehouse.store.buffers import Window


@operation(WRITE)
def buffer_delete(call: Call, resource: ResourceId, key: Key) -> BufferCleared:
    """Erase one key, with what it flushed to long-term memory. A `*` in it is only a character."""
    return erase(call, admit(call, resource), key, wildcard=False)


@operation(WRITE)
def buffer_clear(
    call: Call, resource: ResourceId, key: Key, *, confirm: bool = False, backup: bool = False
) -> BufferCleared:
    """Erase a key, or all keys of the resource that match its `*`, with what they flushed.

    With `backup`, each key's messages, the flushed ones too, are first copied to a new key.
    """
    if not confirm:
        raise InvalidInputError("confirm: must be true, because clearing cannot be undone")
    if backup:
        call.caller.require(READ)
    return erase(call, admit(call, resource), key, wildcard="*" in key, backup=backup)


def erase(
    call: Call,
    resource: BufferResource,
    key: str,
    *,
    wildcard: bool,
    backup: bool = False,
    undefine: bool = False,
) -> BufferCleared:
    if has_redis(call, resource):
        redis.connect(call.core.settings.buffers).ping()
    tx = call.tx
    keys = {key}
    if wildcard:
        flushed = buffer_archive.flushed_keys(tx, local_namespace(call), resource.id)
        keys = {one for one in flushed if fnmatchcase(one, key)}
        keys.update(windows.matching_keys(call, resource, key))
    locked = buffers.lock_resource(tx, call.caller.id, resource.id, None if wildcard else key)
    found = [window for window in locked if window.key in keys]
    if any(window.on_redis for window in found):
        redis.connect(call.core.settings.buffers)  # Fails here if this process has no Redis.
    living = [window for window in found if not window.has_expired(call.now)]
    copies = [copy for one in sorted(keys) if backup and (copy := _back_up(call, resource, one))]
    archived = archive.erase(call, resource.id, keys)
    if undefine:
        buffer_definitions.undefine(tx, call.caller.id, resource.id)
    for window in living:
        forgetting.add_tombstones(call, window, local_namespace(call))
    buffers.remove(tx, found, local_namespace(call))
    windows.trim_after_commit(call, {one.generation: None for one in found if one.on_redis})
    disk.expect(call, names=bool(found))
    if copies:  # It finds out when they end, by their TTL or by retention.
        windows.schedule_sweep(call, call.now)
    result = BufferCleared(
        key=key,
        keys_cleared=len(keys) if wildcard else int(bool(found or archived)),
        messages_cleared=sum(window.message_count for window in living),
        archived_cleared=archived,
        backup_created=bool(copies),
        backup_keys=[copy.key for copy in copies],
    )
    call.details |= {"count": result.messages_cleared, "archived": archived, "backups": len(copies)}
    return result


def _back_up(call: Call, resource: BufferResource, key: str) -> Window | None:
    """Copy a key's messages to a new key. It is kept in SQL, so it commits with the erasure."""
    contents = windows.read(call, resource, key)
    flushed = archive.read(call, resource.id, key)
    messages = (flushed or contents.summary) + contents.messages
    if not messages:
        return None
    copy = Window(
        workspace_id=call.caller.id,
        resource=resource.id,
        key=f"backup:{uuid.uuid4().hex[:12]}:{key}"[:KEY_CHARS].rstrip("_"),
        on_redis=False,
        updated_at=call.now,
        expires_at=resource.life and call.now + resource.life,
    )
    buffers.extend(call.tx, call.core.settings.buffers, copy, list(map(encode, messages)), None)
    copy.tokens = sum(message.tokens for message in messages)
    buffers.create(call.tx, copy)
    return copy
