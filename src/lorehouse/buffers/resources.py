"""Define, list and remove a workspace's buffer resources."""

from datetime import datetime
from typing import Any, cast

from lorehouse import times
from lorehouse.buffers import clearing, strategies
from lorehouse.buffers.admission import admit, check_rate_limit, local_namespace, parse
from lorehouse.buffers.reading import backend_of
from lorehouse.core.access import READ, WRITE
from lorehouse.core.call import Call
from lorehouse.core.operation import operation
from lorehouse.core.text_holders import Matches
from lorehouse.errors import InvalidInputError
from lorehouse.memories.cleaning import clean_label
from lorehouse.memories.filtering import Selection
from lorehouse.memories.forget_request import ForgetRequest, private_namespaces
from lorehouse.records.buffers import Buffer, BufferCleared, BufferFlush, BufferKey, Definition
from lorehouse.records.fields import PageSize
from lorehouse.records.resources import BufferResource, ResourceId
from lorehouse.records.users import is_user
from lorehouse.store import buffer_archive, buffer_definitions, buffers
from lorehouse.store.buffers import Window
from lorehouse.text.redaction import redact


@operation(WRITE)
def buffer_define(call: Call, definition: Definition, *, replace: bool = True) -> bool:
    """Add a buffer resource to the workspace, or change the one with its id. True if it did.

    New limits and policies hold from each key's next write.
    """
    resource = cast(BufferResource, definition)
    check_rate_limit(call, resource.id)
    body = as_stored(resource)
    old = buffer_definitions.definition(call.reader, call.caller.id, resource.id)
    if old is not None and (not replace or old.decode() == body):
        return False
    buffer_definitions.define(call.tx, call.caller.id, resource.id, body)
    if old is not None:
        call.enqueue("erase", local_namespace(call), local_namespace(call))
    return True


def as_stored(resource: BufferResource) -> str:
    if resource.description:
        resource = resource.model_copy(update={"description": redact(resource.description)})
    return resource.model_dump_json()


@operation(WRITE)
def buffer_remove(call: Call, resource: ResourceId, *, confirm: bool = False) -> BufferCleared:
    """Remove a buffer resource, and erase all its keys, users' too, with what they flushed."""
    if not confirm:
        raise InvalidInputError("confirm: must be true, because this erases every key")
    defined = admit(call, resource)
    for user in buffers.inheriting_users(call.tx, call.caller.id, defined.id):
        with call.acting_as(user):
            clearing.erase(call, defined, "*", wildcard=True)
    return clearing.erase(call, defined, "*", wildcard=True, undefine=True)


@operation(READ, name="buffers")
def list_buffers(
    call: Call, resource: ResourceId | None = None, *, limit: PageSize = 100
) -> list[Buffer]:
    """The workspace's buffer resources, each with up to `limit` keys and how full those are."""
    if resource is not None:
        return [_describe(call, admit(call, resource), limit)]
    check_rate_limit(call, None)
    resources = map(parse, buffer_definitions.definitions(call.reader, call.caller.id))
    return [_describe(call, one, limit) for one in sorted(resources, key=lambda one: one.id)]


def find_definitions(call: Call, request: ForgetRequest, selection: Selection) -> Matches:
    """A forget erases a description. Keys rest on the id, and the policy keeps text out."""
    owners = private_namespaces(call, request, selection) if request.reaches_names else {}
    found = [
        (owner, parse(body))
        for owner in owners
        # `forget_user` removes a user's own altogether.
        if not (is_user(owner) and request.is_everything)
        for body in buffer_definitions.own(call.reader, owner)
    ]
    described = [
        (owner, one.model_copy(update={"description": None, "version": None}))
        for owner, one in found
        if any(text and request.holds(text) for text in (one.description, one.version))
    ]

    def erase() -> None:
        for owner, one in described:
            buffer_definitions.define(call.tx, owner, one.id, as_stored(one))

    def stays(one: BufferResource) -> bool:
        policy = one.privacy_policy.model_dump(exclude_defaults=True)
        return request.holds("", one.id, *policy.values())

    kept = {
        "a buffer" if request.phrase and request.holds(one.id) else f"buffer {one.id}"
        for _, one in found
        if stays(one)
    }
    how = "define it anew or remove it with `buffer_remove`, and then forget again"
    remaining = [f"the id and privacy policy of {name}; {how}" for name in sorted(kept)]
    return Matches(erase, records=len(described), remaining=remaining)


def _describe(call: Call, resource: BufferResource, limit: int) -> Buffer:
    windows, count = buffers.in_use(call.reader, call.caller.id, resource.id, call.now, limit)
    return Buffer(
        id=resource.id,
        definition=resource.model_copy(deep=True),
        message_limit=resource.message_limit,
        token_limit=resource.token_limit,
        key_count=count,
        keys=[_key(call, resource, window) for window in windows],
    )


def _key(call: Call, resource: BufferResource, window: Window) -> BufferKey:
    if window.has_expired(call.now):
        window.empty()
    return BufferKey(
        key=window.key,
        message_count=window.message_count,
        token_count=window.token_count,
        fullness=min(1.0, strategies.fullness(resource, window.message_count, window.token_count)),
        archived=window.archived,
        session=clean_label(buffer_archive.session_of(window.resource, window.key)),
        discarded=window.discarded,
        flushes=[_flush(**one) for one in window.flushes],
        backend=backend_of(window),
        updated_at=times.from_micros(window.updated_at),
        last_flush=times.optional_time(window.flushed_at),
        expires_at=times.optional_time(window.expires_at),
    )


def _flush(at: str, **fields: Any) -> BufferFlush:
    return BufferFlush(at=datetime.fromisoformat(at), **fields)
