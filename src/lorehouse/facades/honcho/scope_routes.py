"""The routes for scopes, and which sessions a request that names some may read."""

from contextlib import suppress

from lorehouse.errors import NotFoundError
from lorehouse.facades.honcho import inputs, scopes, shapes
from lorehouse.facades.honcho.inputs import Paging
from lorehouse.facades.honcho.routing import Exchange, Route, W
from lorehouse.facades.honcho.shapes import Json
from lorehouse.records.people import SCOPE_PREFIX

_ONE = W + "/scopes/{id}"


def sessions_in(x: Exchange, ids: str | list[str] | None) -> list[str] | None:
    """The sessions of these scopes. None, which confines nothing, only if none is named."""
    if ids is None:
        return None
    listed = [ids] if isinstance(ids, str) else ids
    return list(x.run(scopes.honcho_scope_sessions, ids=listed, scope=x.scope))


def create_scope(x: Exchange) -> Json:
    given = x.body(inputs.NewScope)
    if given.metadata is None:
        with suppress(NotFoundError):
            return shapes.scope(x.run(scopes.honcho_get_scope, id=given.id, scope=x.scope))
    name = SCOPE_PREFIX + given.id
    return shapes.scope(x.memory.save_peer(name, metadata=given.metadata, scope=x.scope))


def get_scope(x: Exchange) -> Json:
    return shapes.scope(x.run(scopes.honcho_get_scope, id=x.path["id"], scope=x.scope))


def list_scopes(x: Exchange) -> Json:
    x.body(inputs.Input)
    found = x.memory.list_peers(prefix=SCOPE_PREFIX, scope=x.scope, **x.query.arguments())
    return shapes.page(list(map(shapes.scope, found)), found.total, x.query)


def add_sessions(x: Exchange) -> None:
    sessions = x.body(inputs.ScopeSessions).session_ids
    x.run(scopes.honcho_change_scope, id=x.path["id"], sessions=sessions, scope=x.scope)


def remove_session(x: Exchange) -> None:
    change = {"sessions": [x.path["session"]], "remove": True}
    x.run(scopes.honcho_change_scope, id=x.path["id"], scope=x.scope, **change)


def list_sessions(x: Exchange) -> Json:
    x.body(inputs.Input)
    names = sessions_in(x, x.path["id"]) or []
    found = (x.memory.get_session(name, scope=x.scope) for name in x.query.part_of(names))
    return shapes.page([shapes.session(one, x.workspace.id) for one in found], len(names), x.query)


def status(x: Exchange) -> Json:
    """Nothing is copied into a scope, so each session is complete once it is added."""
    added = x.run(scopes.honcho_scope_sessions, ids=[x.path["id"]], scope=x.scope)
    states = {name: {"state": "completed", "updated_at": at} for name, at in added.items()}
    return {"backfill_status": states}


ROUTES = [
    Route("POST", W + "/scopes", create_scope, creates=True),
    Route("POST", W + "/scopes/list", list_scopes, Paging),
    Route("GET", _ONE, get_scope),
    Route("POST", _ONE + "/sessions", add_sessions, status=204),
    Route("POST", _ONE + "/sessions/list", list_sessions, Paging),
    Route("DELETE", _ONE + "/sessions/{session}", remove_session, status=204),
    Route("GET", _ONE + "/status", status),
]
