"""The routes for workspaces, peers, sessions and messages."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from starlette.datastructures import UploadFile

from lorehouse.errors import InvalidInputError, NotFoundError
from lorehouse.facades.honcho import directory, filters, inputs, messages, queue, shapes, workspaces
from lorehouse.facades.honcho.inputs import Filtered, Paging
from lorehouse.facades.honcho.routing import WORKSPACES, Exchange, P, Route, S, W
from lorehouse.facades.honcho.scope_routes import sessions_in
from lorehouse.facades.honcho.shapes import Json
from lorehouse.memories.honcho_ids import honcho_forget_workspace
from lorehouse.records import Memory, checked
from lorehouse.records.fields import UNOBSERVED, is_blank
from lorehouse.records.people import SCOPE_PREFIX, Observing, Session
from lorehouse.text.encodings import decode
from lorehouse.text.redaction import redact
from lorehouse.web.errors import TooLargeError
from lorehouse.web.requests import parse_json

_FILE_BYTES = 5 * 2**20
# A message's worth of a file. It ends between two words, if it has two.
_PIECE = re.compile(r"(?s).{1,N}(?:(?<=\s)|\Z)|.{N}".replace("N", str(inputs.MESSAGE_CHARS)))
_PROXY_HEADERS = ("X-Forwarded-For", "Forwarded", "Via", "X-Real-IP")


def create_workspace(x: Exchange) -> Json:
    given = x.body(inputs.NewWorkspace)
    if given.metadata or given.configuration:
        return shapes.workspace(x.run(workspaces.honcho_save_workspace, **given.model_dump()))
    return shapes.workspace(x.find_workspace(given.id, create=True))


def update_workspace(x: Exchange) -> Json:
    change = x.body(inputs.WithMetadata).model_dump() | {"id": x.path["workspace"]}
    return shapes.workspace(x.run(workspaces.honcho_save_workspace, **change))


def list_workspaces(x: Exchange) -> Json:
    test = filters.shape_test(x.body(Filtered).filters, filters.WORKSPACE)
    found = list(filter(test, map(shapes.workspace, x.run(workspaces.honcho_workspaces))))
    return shapes.page(x.query.part_of(found), len(found), x.query)


def delete_workspace(x: Exchange) -> Json:
    return {"forgotten": x.run(honcho_forget_workspace, id=x.path["workspace"])}


def queue_status(x: Exchange) -> Json:
    given: inputs.Queue = x.query
    chosen = {
        "known_to": given.observer_id,
        "speaker": given.sender_id,
        "session": given.session_id,
    }
    found = x.run(queue.honcho_queue, scope=x.scope, **chosen)
    each = {
        name: {"session_id": name} | shapes.work_units(one) for name, one in found.items() if name
    }
    sessions = None if given.session_id else each or None
    return shapes.work_units(sum(found.values(), Counter())) | {"sessions": sessions}


def create_peer(x: Exchange) -> Json:
    given = x.body(inputs.NewPeer)
    if given.metadata is None and given.configuration is None:
        # This is also how the SDK reads a peer, which a token that cannot write may do.
        with suppress(NotFoundError):
            return shapes.peer(x.memory.get_peer(given.id, scope=x.scope), x.workspace.id)
    return _save_peer(x, given.id, given)


def update_peer(x: Exchange) -> Json:
    return _save_peer(x, x.path["peer"], x.body(inputs.PeerChange))


def list_peers(x: Exchange) -> Json:
    return _list(x, "peer")


def create_session(x: Exchange) -> Json:
    given = x.body(inputs.NewSession)
    peers = given.peers | {SCOPE_PREFIX + id: Observing() for id in given.scopes}
    if given.metadata is None and not (peers or given.configuration):
        with suppress(NotFoundError):
            return shapes.session(x.memory.get_session(given.id, scope=x.scope), x.workspace.id)
    return _describe_session(x, given.id, given, peers=peers)


def update_session(x: Exchange) -> Json:
    return _describe_session(x, x.path["session"], x.body(inputs.WithMetadata))


def list_sessions(x: Exchange) -> Json:
    return _list(x, "session")


def clone_session(x: Exchange) -> Json:
    made = x.memory.clone_session(x.path["session"], through=x.query.message_id, scope=x.scope)
    return shapes.session(made, x.workspace.id)


def delete_session(x: Exchange) -> Json:
    gone = x.memory.forget_session(x.path["session"], scope=x.scope)
    return {"forgotten": gone.count, "remaining": gone.remaining}


def add_members(x: Exchange) -> Json:
    peers = checked(inputs.Members, {"peers": x.json()}).peers
    return _save_session(x, x.path["session"], peers=peers)


def set_members(x: Exchange) -> Json:
    peers = checked(inputs.Members, {"peers": x.json()}).peers
    leaving = [peer for peer in _session(x).peers if peer not in peers]
    return _save_session(x, x.path["session"], peers=peers, leaving=leaving)


def remove_members(x: Exchange) -> Json:
    leaving = checked(inputs.Leaving, {"peers": x.json()}).peers
    return _save_session(x, _session(x).name, leaving=leaving)


def list_members(x: Exchange) -> Json:
    names = _session(x).peers
    shown = x.query.part_of(names)
    peers = [shapes.peer(x.memory.get_peer(name, scope=x.scope), x.workspace.id) for name in shown]
    return shapes.page(peers, len(names), x.query)


def get_member(x: Exchange) -> Json:
    for member in _session(x).members:
        if member.peer == x.path["peer"] and member.left_at is None:
            return {"observe_me": member.observe_me, "observe_others": member.observe_others}
    raise NotFoundError(f"peer {x.path['peer']!r} is not in session {x.path['session']!r}")


def update_member(x: Exchange) -> None:
    _save_session(x, x.path["session"], peers={x.path["peer"]: x.body(Observing)})


def add_messages(x: Exchange) -> list[Json]:
    return _store(x, [(one, one.content) for one in x.body(inputs.NewMessages).messages])


def upload(x: Exchange) -> list[Json]:
    fields: dict[str, Any] = dict(x.form)
    file = fields.pop("file", None)
    if not isinstance(file, UploadFile):
        raise InvalidInputError("file: is missing")
    for name in fields.keys() & {"metadata", "configuration"}:
        fields[name] = parse_json(fields[name].encode())
    given = checked(inputs.Upload, fields)
    text = redact(_text_of(file))  # Whole, since a secret may lie across a cut.
    return _store(x, [(given, piece) for piece in _PIECE.findall(text)])


def list_messages(x: Exchange) -> Json:
    chosen = _messages_of(x, x.body(Filtered).filters)
    found = x.run(messages.honcho_list_messages, **chosen, **x.query.arguments())
    return shapes.page([shapes.message(one, x.workspace.id) for one in found], found.total, x.query)


def get_message(x: Exchange) -> Json:
    return shapes.message(_message(x), x.workspace.id)


def update_message(x: Exchange) -> Json:
    metadata = x.body(inputs.MetadataChange).metadata
    changed = x.memory.update(_message(x).id, metadata=metadata, scope=x.scope)
    return shapes.message(changed, x.workspace.id)


def search(x: Exchange) -> list[Json]:
    given = x.body(inputs.Search)
    where = dict(given.filters)
    perspective = where.pop("peer_perspective", None)
    if perspective == "" or not isinstance(perspective, str | None):
        raise InvalidInputError("filters.peer_perspective: give one id")
    only = {"known_to": perspective, "sessions": sessions_in(x, given.scope)}
    chosen = _messages_of(x, where) | only
    found = x.run(messages.honcho_search_messages, query=given.query, limit=given.limit, **chosen)
    return [shapes.message(one, x.workspace.id) for one in found]


def _list(x: Exchange, kind: str) -> Json:
    found = x.run(
        directory.honcho_list_directory,
        kind=kind,
        workspace=x.workspace.id,
        scope=x.scope,
        where=x.body(Filtered).filters,
        member=x.path.get("peer"),
        **x.query.arguments(),
    )
    return shapes.page(found.items, found.total, x.query)


def _messages_of(x: Exchange, where: Json) -> Json:
    """The arguments for the messages of the workspace, peer or session that the path names."""
    names = {"peer": "speaker", "session": "session"}
    named = {name: x.path[part] for part, name in names.items() if part in x.path}
    return named | {"workspace": x.workspace.id, "scope": x.scope, "where": where}


def _message(x: Exchange) -> Memory:
    found = x.memory.get(x.path["id"], scope=x.scope)
    if found.kind != "turn" or found.session != x.path["session"]:
        raise NotFoundError(f"there is no message {x.path['id']!r} in this session")
    return shapes.current(found)


def _save_peer(x: Exchange, name: str, given: inputs.PeerChange) -> Json:
    configuration = (
        given.configuration.model_dump(exclude_none=True) if given.configuration else None
    )
    saved = x.memory.save_peer(
        name, metadata=given.metadata, configuration=configuration, scope=x.scope
    )
    return shapes.peer(saved, x.workspace.id)


def _session(x: Exchange) -> Session:
    return x.memory.get_session(x.path["session"], scope=x.scope)


def _save_session(x: Exchange, name: str, **changes: Any) -> Json:
    return shapes.session(x.memory.save_session(name, scope=x.scope, **changes), x.workspace.id)


def _describe_session(x: Exchange, name: str, given: inputs.WithMetadata, **changes: Any) -> Json:
    if given.configuration:  # As in Honcho, the keys that it does not name stay.
        old = x.run(directory.honcho_session_configuration, session=name, scope=x.scope)
        changes["configuration"] = old | given.configuration
    return _save_session(x, name, metadata=given.metadata, **changes)


def _turn(x: Exchange, given: inputs.Upload, text: str) -> Json:
    tags = [] if x.setting("reasoning", "enabled", True, given.configuration) else [UNOBSERVED]
    if is_blank(text):
        text, tags = shapes.BLANK_TEXT, [*tags, shapes.BLANK_TAG]
    said = {"speaker": given.peer_id, "at": given.created_at, "text": text}
    return said | {"metadata": given.metadata, "tags": tags}


def _store(x: Exchange, said: Sequence[tuple[inputs.Upload, str]]) -> list[Json]:
    turns = [_turn(x, given, text) for given, text in said]
    direct = not any(name in x.request.headers for name in _PROXY_HEADERS)
    stored = x.run(
        messages.honcho_add_messages,
        session=x.path["session"],
        turns=turns,
        scope=x.scope,
        connection=str(x.request.client) if direct else None,
        is_first_request=direct and x.is_first_request,
    )
    return [shapes.message(one, x.workspace.id) for one in stored]


def _text_of(file: UploadFile) -> str:
    data = file.file.read(_FILE_BYTES + 1)
    if len(data) > _FILE_BYTES:
        raise TooLargeError(f"file: is larger than {_FILE_BYTES // 2**20} MB, the limit")
    if data.startswith(b"%PDF-"):
        raise InvalidInputError("file: only text is read; PDF is not supported")
    try:
        text = decode(data)
    except InvalidInputError as error:
        raise InvalidInputError(f"file: {error}") from None
    if is_blank(text):
        raise InvalidInputError("file: is empty")
    return text


ROUTES = [
    Route("POST", WORKSPACES, create_workspace),
    Route("POST", WORKSPACES + "/list", list_workspaces, Paging),
    Route("PUT", W, update_workspace),
    Route("DELETE", W, delete_workspace, status=202),
    Route("POST", W + "/search", search),
    Route("GET", W + "/queue/status", queue_status, inputs.Queue),
    Route("POST", W + "/peers", create_peer, creates=True),
    Route("POST", W + "/peers/list", list_peers, Paging),
    Route("PUT", P, update_peer),
    Route("POST", P + "/sessions", list_sessions, Paging),
    Route("POST", P + "/search", search),
    Route("POST", W + "/sessions", create_session, creates=True),
    Route("POST", W + "/sessions/list", list_sessions, Paging),
    Route("PUT", S, update_session),
    Route("DELETE", S, delete_session, status=202),
    Route("POST", S + "/clone", clone_session, inputs.Cutoff, status=201),
    Route("POST", S + "/search", search),
    Route("POST", S + "/peers", add_members, creates=True),
    Route("PUT", S + "/peers", set_members),
    Route("DELETE", S + "/peers", remove_members),
    Route("GET", S + "/peers", list_members, Paging),
    Route("GET", S + "/peers/{peer}/config", get_member),
    Route("PUT", S + "/peers/{peer}/config", update_member, status=204),
    Route("POST", S + "/messages", add_messages, creates=True, status=201),
    Route("POST", S + "/messages/upload", upload, creates=True, status=201),
    Route("POST", S + "/messages/list", list_messages, Paging),
    Route("GET", S + "/messages/{id}", get_message),
    Route("PUT", S + "/messages/{id}", update_message),
]
