"""The data exports of ChatGPT and Claude.ai.

What the person and the assistant said is kept, on the branch that the conversation ended on, and
what ChatGPT saved to its memory.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from typing import Any

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, model_validator

from lorehouse.errors import InvalidInputError
from lorehouse.importing.fields import as_object, first
from lorehouse.importing.formats import chatgpt_memory
from lorehouse.importing.formats.base import Document, Entry, Format, entry, with_earlier_place
from lorehouse.importing.json_records import Record, first_objects, json_records
from lorehouse.importing.sources import Problem, Source
from lorehouse.people.memory_files import USER
from lorehouse.records import Note, Turn, checked

# ChatGPT's marks for its own display. An entity's mark holds the name that the reader saw.
_ENTITY = re.compile('\ue200entity\ue202\\["[^"]*", ?"([^"]*)"[^\ue200\ue201]*\ue201')
_MARK = re.compile(" ?(?:\ue200[^\ue200\ue201]*\ue201|【\\d+(?::\\d+)?†[^【】]*】)|[\ue200-\ue206]")
# Claude once wrote these into its text. An artifact's own words stay.
_CLAUDE_MARKUP = re.compile(
    r"(?is)\s{0,4}<ant_?thinking>.*?(?:</ant_?thinking>|\Z)|\n?</?ant_?artifact\b[^<>]*>"
    r"|\s{0,4}```\s*(?:This block is not supported on your current device yet"
    r"|Viewing artifacts created via the Analysis Tool[^`]{0,100})\.\s*```"
)
_SPEAKERS = {"user": "user", "human": "user", "assistant": "assistant"}


class _Part(BaseModel):
    model_config = ConfigDict(extra="ignore", defer_build=True, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, data: Any) -> Any:
        return {k: v for k, v in data.items() if v is not None} if isinstance(data, dict) else data


class _GptMessage(_Part):
    author: dict[str, Any] = {}
    content: dict[str, Any] = {}
    metadata: dict[str, Any] = {}
    recipient: str = "all"
    create_time: Any = None


class _GptNode(_Part):
    parent: str | None = None
    message: _GptMessage | None = None


class _GptChat(_Part):
    id: str = Field(validation_alias=AliasChoices("conversation_id", "id", "current_node"))
    mapping: dict[str, _GptNode]
    current_node: str | None = None
    create_time: Any = None
    is_do_not_remember: bool = False
    user_id: str | None = None


class _ClaudeMessage(_Part):
    uuid: str
    sender: str = ""
    text: str = ""
    content: list[Any] | str = []
    created_at: Any = None
    parent_message_uuid: str | None = None


class _ClaudeChat(_Part):
    uuid: str
    chat_messages: list[_ClaudeMessage] = []
    current_leaf_message_uuid: str | None = None
    account: dict[str, Any] = {}
    created_at: Any = None


def _chatgpt(value: object, source: Source, line: int, place: str) -> Iterator[Entry | Problem]:
    chat = checked(_GptChat, value)
    if chat.is_do_not_remember:
        yield Entry(None, line)
        return
    at, prompts = chat.create_time, dict[str, Any]()
    parents = {id: node.parent for id, node in chat.mapping.items()}
    for id in _branch(parents, chat.current_node):
        if (message := chat.mapping[id].message) is None:
            continue
        at = message.create_time or at
        hidden = message.metadata.get("is_visually_hidden_from_conversation")
        spoken = message.content.get("content_type") in ("text", "multimodal_text")
        # Any other recipient is a tool.
        if spoken and not hidden and message.recipient == "all":
            text = _MARK.sub("", _ENTITY.sub(r"\1", _joined(message.content.get("parts"))))
            turn = _turn(id, chat.id, message.author.get("role"), at, text)
            for found in _said(turn, chat.user_id, source, line, place):
                if isinstance(found, Entry) and turn["speaker"] == "user":
                    prompts[id] = found.item
                yield found
    for number, saved in enumerate(chatgpt_memory.saved_in(value), 1):
        note = {"text": saved.text, "at": saved.at or at, "subject": USER, "tags": ["saved memory"]}
        found = entry(Note, note | {"user_id": chat.user_id}, source, line, place)
        if isinstance(found, Problem):
            yield found
            continue
        history = chatgpt_memory.history_of(as_object(value).get("user_id"), source)
        if is_deleted := history.has_deleted(saved):
            yield Entry(None, line)
        # Each is a document, so that a later export retires it once it is deleted.
        notes = [found.item] if isinstance(found.item, Note) and not is_deleted else []
        # It stays out if the prompt that it came from was forgotten.
        above = (prompts[up] for up in _branch(parents, saved.node)[::-1] if up in prompts)
        yield found._replace(
            item=Document(notes, chat.id, is_whole=True),
            source=f"chatgpt-memory:{number}",
            earlier=next(above, None) if notes else None,
        )


def _claude(value: object, source: Source, line: int, place: str) -> Iterator[Entry | Problem]:
    chat = checked(_ClaudeChat, value)
    user = chat.account.get("uuid") if is_of_a_team(source) else None
    messages = {message.uuid: message for message in chat.chat_messages}
    parents = {id: message.parent_message_uuid for id, message in messages.items()}
    # Older exports name no parents, and are in order.
    is_tree = all(islice(parents.values(), 1, None))
    at = chat.created_at
    for id in _branch(parents, chat.current_leaf_message_uuid) if is_tree else messages:
        message = messages[id]
        at = message.created_at or at
        # `text` holds thinking and stand-ins for tools too, so it serves only where it is alone.
        text = _joined(message.content) if message.content else message.text
        turn = _turn(id, chat.uuid, message.sender, at, text)
        if turn["speaker"] == "assistant" and _CLAUDE_MARKUP.search(text):
            turn |= {"text": _CLAUDE_MARKUP.sub("", text).strip(), "released_text": turn["text"]}
        yield from _said(turn, user, source, line, place)


def is_of_a_team(source: Source) -> bool:
    """An organisation's export has the conversations of all its members, who must stay apart."""
    if "is team" not in source.cache:
        listed = source.near(source.path.with_name("users.json"))
        if listed:
            accounts = {str(one.get("uuid")) for one in first_objects(listed)}
        else:
            chats = (one.value for one in json_records(source) if isinstance(one, Record))
            accounts = {str(first(as_object(one), ("account", "account_uuid"))) for one in chats}
        source.cache["is team"] = len(accounts - {"None"}) > 1
    return bool(source.cache["is team"])


def _said(
    turn: dict[str, Any], user: object, source: Source, line: int, place: str
) -> Iterator[Entry | Problem]:
    if turn["speaker"] and turn["text"]:
        yield with_earlier_place(entry(Turn, turn | {"user_id": user}, source, line, place))


def _branch(parents: Mapping[str, str | None], leaf: str | None) -> list[str]:
    """The ids from the root to `leaf`, or else to the last leaf."""
    if leaf not in parents:
        inner = set(parents.values())
        leaf = next((id for id in reversed(list(parents)) if id not in inner), None)
    path: dict[str, None] = {}
    while leaf is not None and leaf in parents and leaf not in path:
        path[leaf] = None
        leaf = parents[leaf]
    return list(reversed(path))


def _joined(parts: object) -> str:
    """The text among a message's parts: strings, text blocks, and what was said aloud."""
    texts = (
        part.get("text")
        if isinstance(part, dict)
        and part.get("type", part.get("content_type")) in ("text", "audio_transcription")
        else part
        for part in (parts if isinstance(parts, list) else [parts])
    )
    return "\n\n".join(text for text in texts if isinstance(text, str) and text.strip())


def _turn(id: str, session: str, role: object, at: object, text: str) -> dict[str, Any]:
    speaker = _SPEAKERS.get(str(role))
    return {"id": id, "session": session, "speaker": speaker, "at": at, "text": text.strip()}


def _reader(
    conversation: Callable[[object, Source, int, str], Iterator[Entry | Problem]],
) -> Callable[[Source], Iterator[Entry | Problem]]:
    def read(source: Source) -> Iterator[Entry | Problem]:
        for number, record in enumerate(json_records(source), 1):
            if isinstance(record, Problem):
                yield record
                continue
            # An export is often one line, so the number is what finds the conversation.
            place = f"conversation {number}: "
            try:
                yield from conversation(record.value, source, record.line, place)
            except InvalidInputError as error:
                yield source.problem(record.line, f"{place}{error}")

    return read


def _holding(field: str, kind: type) -> Callable[[Source], bool]:
    def recognises(source: Source) -> bool:
        return any(isinstance(one.get(field), kind) for one in first_objects(source))

    return recognises


def _is_feedback(source: Source) -> bool:
    """ChatGPT's list of thumbs, whose `content` would be taken for what someone said."""
    return source.path.name == "message_feedback.json" and '"rating"' in source.head


def _is_manifest(source: Source) -> bool:
    listed = first_objects(source, ("data_files",)) if '"data_files"' in source.head else []
    return any("export_url" in one for one in listed)


def _read_manifest(source: Source) -> Iterator[Entry | Problem]:
    """Its links are not shown: each is a key to the export."""
    listed = first_objects(source, ("data_files",))
    names = [str(one.get("filename")) for one in listed if one.get("category") == "conversations"]
    missing = [name for name in names if not source.near(source.path.parent / name)]
    if source.found_in_folder and names and not missing:
        yield Entry(None, None)
        return
    yield source.problem(
        None,
        "this is Claude.ai's list of downloads, and holds no conversations; while signed in to "
        f"Claude, open the export_url of {', '.join(missing or names) or 'conversations-000.zip'} "
        "in your browser (each link works once), and import the ZIP",
    )


FORMATS = (
    Format("ChatGPT export", _holding("mapping", dict), _reader(_chatgpt)),
    Format("Claude.ai export", _holding("chat_messages", list), _reader(_claude)),
)
SIDE_FILES = (
    Format("Claude.ai manifest", _is_manifest, _read_manifest),
    Format("ChatGPT feedback", _is_feedback, lambda source: iter([Entry(None, None)])),
)
