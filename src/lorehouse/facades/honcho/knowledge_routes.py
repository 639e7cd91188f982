"""The routes for what is known of a peer: cards, representations, context, chat, conclusions."""

import json
from typing import Any

from fastapi import Response

from lorehouse.errors import InvalidInputError, NotFoundError
from lorehouse.facades.honcho import conclusions, inputs, shapes
from lorehouse.facades.honcho.inputs import Paging
from lorehouse.facades.honcho.routing import Exchange, P, Route, S, W
from lorehouse.facades.honcho.scope_routes import sessions_in
from lorehouse.facades.honcho.shapes import Json
from lorehouse.people.context import session_summary
from lorehouse.records import Memory, as_json
from lorehouse.records.people import ProfileLine
from lorehouse.text.tokens import count_tokens

Lines = list[ProfileLine]

_ALIASES = {"observer": "observer_id", "observed": "observed_id", "session": "session_id"}
# For each summary: after how many messages there is one, and its most tokens.
_SUMMARIES = {"short": (20, 250), "long": (60, 1_000)}
# Of a session's context, at most this much goes to the peer's card, and as much to the rest.
_PEER_SHARE = 0.2


def get_card(x: Exchange) -> Json:
    card, _ = _known(x, x.path["peer"], x.query.target, inputs.Focus())
    return {"peer_card": shapes.card(card)}


def set_card(x: Exchange) -> Json:
    observer, lines = x.path["peer"], x.body(inputs.Card).peer_card
    peer = x.query.target or observer
    held_by = None if peer == observer else observer
    x.run(conclusions.honcho_set_card, peer=peer, lines=lines, observer=held_by, scope=x.scope)
    return get_card(x)


def representation(x: Exchange) -> Json:
    given = x.body(inputs.Representation)
    only = _sessions(x, given) if given.session_id is None else [given.session_id]
    _, lines = _known(x, x.path["peer"], given.target, given, only)
    return {"representation": shapes.representation(lines)}


def peer_context(x: Exchange) -> Json:
    observer = x.path["peer"]
    card, lines = _known(x, observer, x.query.target, x.query)
    return {
        "peer_id": observer,
        "target_id": x.query.target or observer,
        "representation": shapes.representation(lines) or None,
        "peer_card": shapes.card(card),
    }


def session_context(x: Exchange) -> Json:
    given: inputs.SessionContext = x.query
    session, left = x.path["session"], given.tokens
    about: Json = {"peer_representation": None, "peer_card": None}
    if given.peer_target is not None:
        observer = given.peer_perspective or given.peer_target
        only = given.sessions or sessions_in(x, given.scope)
        if given.limit_to_session:
            only = [session]
        known = _known(x, observer, given.peer_target, given, only)
        card, lines = (_within(part, int(given.tokens * _PEER_SHARE)) for part in known)
        about = {
            "peer_representation": shapes.representation(lines),
            "peer_card": shapes.card(card),
        }
        left -= count_tokens(shapes.representation([*card, *lines]))
    summary = given.summary and x.setting("summary", "enabled", True)
    found = x.memory.session_context(
        session, max_tokens=max(1, left), summary=summary, scope=x.scope
    )
    return about | {
        "id": session,
        "summary": shapes.summary(found.summary) if found.summary else None,
        "messages": [shapes.message(one, x.workspace.id) for one in found.messages],
    }


def summaries(x: Exchange) -> Json:
    here = {"session": x.path["session"], "scope": x.scope}
    x.memory.get_session(x.path["session"], scope=x.scope)
    count = x.memory.count(kind="turn", session=x.path["session"], scope=x.scope)
    found: Json = {"id": x.path["session"]}
    for length, (fewest, tokens) in _SUMMARIES.items():
        is_due = count >= x.setting("summary", f"messages_per_{length}_summary", fewest)
        is_wanted = is_due and x.setting("summary", "enabled", True)
        made = x.run(session_summary, max_tokens=tokens, **here) if is_wanted else None
        found[f"{length}_summary"] = made and shapes.summary(made, length)
    return found


def chat(x: Exchange) -> Json | Response:
    given, observer = x.body(inputs.Chat), x.path["peer"]
    return _answer(x, given, observer, given.target or observer)


def workspace_chat(x: Exchange) -> Json | Response:
    return _answer(x, x.body(inputs.WorkspaceChat), None, None)


def _answer(
    x: Exchange, given: inputs.WorkspaceChat, observer: str | None, about: str | None
) -> Json | Response:
    answer = x.memory.ask(
        given.query,
        about=about,
        observer=observer,
        session=given.session_id,
        sessions=_sessions(x, given),
        level=given.reasoning_level,
        by_length=False,
        scope=x.scope,
    )
    cited = (
        {"evidence": shapes.evidence(answer.citations, observer)} if given.include_evidence else {}
    )
    if not given.stream:
        return {"content": answer.text or None} | cited
    # The answer is whole before the first event, so a failure is a status, not a short text.
    pieces = answer.text.splitlines(keepends=True)
    events = [
        *({"delta": {"content": one}, "done": False} for one in pieces),
        {"done": True} | cited,
    ]
    body = "".join(f"data: {json.dumps(as_json(event))}\n\n" for event in events)
    return Response(body, media_type="text/event-stream")


def add_conclusions(x: Exchange) -> list[Json]:
    given = x.body(inputs.NewConclusions).model_dump()
    stored = x.run(conclusions.honcho_add_conclusions, scope=x.scope, **given)
    return [shapes.conclusion(one) for one in stored]


def list_conclusions(x: Exchange) -> Json:
    among = _among(x, x.body(inputs.Filtered))
    paging = x.query.arguments(newest_first=True)
    found = x.run(conclusions.honcho_list_conclusions, among=among, **paging)
    shown = [shapes.conclusion(one, among.get("observer")) for one in found]
    return shapes.page(shown, found.total, x.query)


def search_conclusions(x: Exchange) -> list[Json]:
    given = x.body(inputs.ConclusionSearch)
    among = _among(x, given)
    found = x.run(
        conclusions.honcho_search_conclusions,
        query=given.query,
        among=among,
        limit=given.top_k,
        min_relevance=1 - given.distance,
    )
    return [shapes.conclusion(one, among.get("observer")) for one in found]


def get_conclusion(x: Exchange) -> Json:
    return shapes.conclusion(shapes.current(_conclusion(x)))


def delete_conclusion(x: Exchange) -> None:
    x.memory.forget(_conclusion(x).id, scope=x.scope)


def _among(x: Exchange, given: inputs.Filtered) -> dict[str, Any]:
    where = {_ALIASES.get(key, key): wanted for key, wanted in given.filters.items()}
    if len(where) < len(given.filters):
        raise InvalidInputError("filters: give each field once, with or without `_id`")
    is_one = isinstance(where.get("observer_id"), str) and where["observer_id"] != "*"
    observer = where.pop("observer_id") if is_one else None
    return {"workspace": x.workspace.id, "scope": x.scope, "observer": observer, "where": where}


def _conclusion(x: Exchange) -> Memory:
    found = x.memory.get(x.path["id"], scope=x.scope)
    if found.kind != "fact" or found.subject is None:
        raise NotFoundError(f"there is no conclusion {x.path['id']!r}")
    return found


def _sessions(x: Exchange, given: inputs.Confined) -> list[str] | None:
    return given.filters.session_id if given.filters else sessions_in(x, given.scope)


def _known(
    x: Exchange,
    observer: str,
    target: str | None,
    focus: inputs.Focus,
    sessions: list[str] | None = None,
) -> tuple[Lines, Lines]:
    """A card and a representation. With no target, a peer's view of itself."""
    peer, query = target or observer, focus.search_query
    profile = x.memory.profile(
        peer,
        observer=observer,
        query=query,
        sessions=sessions,
        limit=focus.max_conclusions,
        scope=x.scope,
    )
    lines = profile.representation
    if query and focus.narrows:
        ids = [line.evidence[0] for line in lines]
        relevance = x.run(conclusions.honcho_relevance, query=query, ids=ids, scope=x.scope)
        least = 0 if focus.search_max_distance is None else 1 - focus.search_max_distance
        near = [line for line in lines if relevance.get(line.evidence[0], 0) >= least]
        near.sort(key=lambda line: -relevance.get(line.evidence[0], 0))
        kept = near[: focus.search_top_k] + (profile.card if focus.include_most_frequent else [])
        lines = [line for line in lines if line in kept]
    return profile.card, lines


def _within(lines: Lines, tokens: int) -> Lines:
    """The last lines that fit."""
    for count, line in enumerate(reversed(lines)):
        if (tokens := tokens - count_tokens(shapes.representation([line])) - 1) < 0:
            return lines[len(lines) - count :]
    return lines


ROUTES = [
    Route("GET", P + "/card", get_card, inputs.Target),
    Route("PUT", P + "/card", set_card, inputs.Target, creates=True),
    Route("POST", P + "/representation", representation),
    Route("GET", P + "/context", peer_context, inputs.PeerContext),
    Route("POST", P + "/chat", chat),
    Route("POST", W + "/chat", workspace_chat),
    Route("GET", S + "/context", session_context, inputs.SessionContext),
    Route("GET", S + "/summaries", summaries),
    Route("POST", W + "/conclusions", add_conclusions, creates=True, status=201),
    Route("POST", W + "/conclusions/list", list_conclusions, Paging),
    Route("POST", W + "/conclusions/query", search_conclusions),
    Route("GET", W + "/conclusions/{id}", get_conclusion),
    Route("DELETE", W + "/conclusions/{id}", delete_conclusion, status=204),
]
