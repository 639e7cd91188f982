"""The lines of coding agents' transcripts. Clients add kinds often, so only known ones are kept."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from lorehouse.capture.speech import said_by_agent, said_by_person

Line = dict[str, Any]


@dataclass
class Heading:
    """What the lines so far have told of their conversation."""

    session: str | None = None
    folder: str | None = None
    forked_from: str | None = None
    delegated: bool = False
    """It is a subagent's, whose "user" is another model."""
    compacted_at: str | None = None


class Dialect(NamedTuple):
    """`read` gives the fields of a `Turn`, if the line is one, and updates the heading."""

    recognises: Callable[[Line], bool]
    read: Callable[[Line, Heading], Line | None]


def _is_claude_code(line: Line) -> bool:
    return "sessionId" in line and (
        "parentUuid" in line
        or ("uuid" in line and isinstance(line.get("message"), dict))
        or line.get("type") in ("queue-operation", "last-prompt", "mode", "api-request-route")
    )


def _read_claude_code(line: Line, heading: Heading) -> Line | None:
    if line.get("isSidechain"):
        return None
    heading.session = _string(line.get("sessionId")) or heading.session
    heading.folder = heading.folder or _string(line.get("cwd"))
    if line.get("subtype") == "compact_boundary":
        heading.compacted_at = _string(line.get("timestamp"))
    role, message = line.get("type"), _object(line.get("message"))
    attachment = _object(line.get("attachment"))
    # What the person types while the agent works is recorded only here.
    if attachment.get("type") == "queued_command" and attachment.get("commandMode") == "prompt":
        role, message, line = "user", {"content": attachment.get("prompt")}, line | attachment
    if (
        any(line.get(flag) for flag in ("isMeta", "isCompactSummary", "isApiErrorMessage"))
        or _object(line.get("origin")).get("kind", "human") != "human"
        or message.get("model") == "<synthetic>"
    ):
        return None
    return _turn(role, _texts(message.get("content")), line.get("uuid"), line, heading)


def _is_codex(line: Line) -> bool:
    return line.get("type") in ("session_meta", "response_item") and "payload" in line


def _read_codex(line: Line, heading: Heading) -> Line | None:
    kind, payload = line.get("type"), _object(line.get("payload"))
    if kind == "session_meta" and heading.session is None:
        heading.session, heading.folder = _string(payload.get("id")), _string(payload.get("cwd"))
        heading.forked_from = _string(payload.get("forked_from_id"))
        heading.delegated = "subagent" in _object(payload.get("source"))
    if kind == "compacted":
        heading.compacted_at = _string(line.get("timestamp"))
    if kind != "response_item" or payload.get("type") != "message":
        return None
    role, content = payload.get("role"), payload.get("content")
    passed = _object(payload.get("internal_chat_message_metadata_passthrough"))
    kinds = passed.get("content_item_kinds")
    if role == "user" and isinstance(kinds, list) and isinstance(content, list):
        content = [item for item, kind in zip(content, kinds, strict=False) if kind == "user.text"]
    return _turn(role, _texts(content), payload.get("id"), line, heading)


def _is_gemini(line: Line) -> bool:
    return "projectHash" in line and "sessionId" in line


def _read_gemini(line: Line, heading: Heading) -> Line | None:
    """`$patch` and `$rewindTo` change what the model is sent, not what was said."""
    if _is_gemini(line):
        heading.session = _string(line["sessionId"])
        heading.delegated = line.get("kind") == "subagent"
    role = "assistant" if line.get("type") == "gemini" else line.get("type")
    # `content` also holds the text of every @file that the prompt names.
    content = (role == "user" and line.get("displayContent")) or line.get("content")
    return _turn(role, _texts(content), line.get("id"), line, heading)


def _turn(role: object, texts: list[str], id: object, line: Line, heading: Heading) -> Line | None:
    if role not in ("user", "assistant") or heading.delegated:
        return None
    text = (said_by_person if role == "user" else said_by_agent)("\n\n".join(texts))
    if not text:
        return None
    at = line.get("timestamp")
    # With no id, a turn would be told from its twin by its place in a batch, which varies.
    return {"id": id or at, "speaker": role, "text": text, "at": at, "session": heading.session}


def _texts(content: object) -> list[str]:
    blocks = content if isinstance(content, list) else [content]
    return [
        block["text"]
        for block in ({"text": one} if isinstance(one, str) else _object(one) for one in blocks)
        if block.get("type", "text") in ("text", "input_text", "output_text")
        and isinstance(block.get("text"), str)
        and not block.get("thought")
    ]


def _object(value: object) -> Line:
    return value if isinstance(value, dict) else {}


def _string(value: object) -> str | None:
    return value if isinstance(value, str) and value else None


DIALECTS = {
    "claude-code": Dialect(_is_claude_code, _read_claude_code),
    "codex": Dialect(_is_codex, _read_codex),
    "gemini": Dialect(_is_gemini, _read_gemini),
}
