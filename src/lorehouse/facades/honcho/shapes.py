"""Lorehouse's records in the shapes that Honcho's clients read."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from typing import Any

from lorehouse.errors import NotFoundError
from lorehouse.facades.honcho.inputs import Paging
from lorehouse.facades.honcho.workspaces import HonchoWorkspace
from lorehouse.records import Memory
from lorehouse.records.people import SCOPE_PREFIX, Peer, ProfileLine, Session, Summary
from lorehouse.text.quoting import quote
from lorehouse.text.tokens import count_tokens

Json = dict[str, Any]

# Honcho allows an empty message, and a memory is never blank. This tag marks the stand-in.
BLANK_TAG = "empty-message"
BLANK_TEXT = "(empty)"


def workspace(found: HonchoWorkspace) -> Json:
    described = {"metadata": found.metadata, "configuration": found.configuration}
    uid = _uid("workspace", found.id, found)
    return {"id": found.id, "uid": uid, "created_at": found.created_at} | described


def peer(found: Peer, workspace_id: str) -> Json:
    # The SDK fails on any other key, and the native API may have set some.
    known = {name: value for name, value in found.configuration.items() if name == "observe_me"}
    return _named(found, workspace_id) | {"configuration": known}


def session(found: Session, workspace_id: str) -> Json:
    return _named(found, workspace_id) | {"configuration": found.configuration, "is_active": True}


def scope(found: Peer) -> Json:
    id = found.name.removeprefix(SCOPE_PREFIX)
    return {"id": id, "metadata": found.metadata, "created_at": found.created_at}


def current(memory: Memory) -> Memory:
    """Honcho's shapes have no way to mark what is outdated."""
    if memory.replaced_at is not None:
        raise NotFoundError(f"{memory.id!r} was superseded by a correction")
    return memory


def message(turn: Memory, workspace_id: str) -> Json:
    content = "" if BLANK_TAG in turn.tags else turn.content
    return {
        "id": turn.id,
        "content": content,
        "peer_id": turn.speaker or "",
        "session_id": turn.session or "",
        "workspace_id": workspace_id,
        "created_at": turn.at,
        "token_count": count_tokens(content),
        "metadata": turn.metadata,
    }


def conclusion(fact: Memory, observer: str | None = None) -> Json:
    return {
        "id": fact.id,
        "content": fact.content,
        "observer_id": fact.speaker or observer or fact.subject,
        "observed_id": fact.subject,
        "session_id": fact.session,
        "level": "explicit",
        "source_ids": fact.derived_from or None,
        "created_at": fact.at,
    }


def summary(made: Summary, length: str = "short") -> Json:
    return {
        "content": made.text,
        "message_id": made.through,
        "summary_type": f"honcho_chat_summary_{length}",
        "created_at": made.at,
        "token_count": made.tokens,
    }


def evidence(cited: Sequence[Memory], observer: str | None) -> Json:
    """Honcho has no shape for what is neither a message nor about a peer."""
    said = [
        {
            "id": one.id,
            "session_id": one.session or "",
            "peer_id": one.speaker or "",
            "created_at": one.at,
        }
        for one in cited
        if one.kind == "turn"
    ]
    held = [
        conclusion(one, observer) | {"source_ids": one.derived_from}
        for one in cited
        if one.kind == "fact" and one.subject
    ]
    return {"conclusions": held, "messages": said, "tool_calls": []}


def work_units(counts: Counter[str]) -> Json:
    states = {state: counts[state] for state in ("completed", "in_progress", "pending")}
    return {f"{state}_work_units": n for state, n in ({"total": counts.total()} | states).items()}


def representation(lines: Sequence[ProfileLine]) -> str:
    """Markdown for a prompt, with users' words quoted as in every context."""
    return "\n".join(
        f"- {line.at.date()}{' said' if line.origin == 'statement' else ''}: {quote(line.text)}"
        for line in lines
    )


def card(lines: Sequence[ProfileLine]) -> list[str] | None:
    return [line.text for line in lines] or None


def page(items: Sequence[Json], total: int, paging: Paging) -> Json:
    pages = -(-total // paging.size)
    return {
        "items": items,
        "total": total,
        "page": paging.page,
        "size": paging.size,
        "pages": pages,
    }


def _named(found: Peer | Session, workspace_id: str) -> Json:
    return {
        "id": found.name,
        "uid": _uid(type(found).__name__, found.name, found),
        "workspace_id": workspace_id,
        "created_at": found.created_at,
        "metadata": found.metadata,
    }


def _uid(kind: str, name: str, found: Peer | Session | HonchoWorkspace) -> str:
    """One that is deleted and made again under its name gets another."""
    described = repr((kind, found.namespace, name, found.created_at.timestamp()))
    return hashlib.blake2b(described.encode(), digest_size=12).hexdigest()
