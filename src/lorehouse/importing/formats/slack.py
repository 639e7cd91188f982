"""Slack's export: a folder for each channel, a file for each day, and lists that give ids names."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from lorehouse.importing.fields import Fields, as_object, first
from lorehouse.importing.formats.base import Entry, Format, Speakers, entry
from lorehouse.importing.formats.turns import as_plain_turn
from lorehouse.importing.json_records import Record, first_objects, json_records, listed_records
from lorehouse.importing.sources import Problem, Source
from lorehouse.records import Turn

USER_LISTS = ("users.json", "org_users.json")
CHANNEL_LISTS = ("channels.json", "groups.json", "mpims.json", "dms.json")
_OTHER_LISTS = ("integration_logs.json", "canvases.json", "lists.json", "file_conversations.json")
# Every other subtype is Slack's own notice: a join, a new topic, a pin, the log of an edit.
_SAID = (
    *(None, "bot_message", "me_message", "thread_broadcast", "reply_broadcast"),
    *("file_share", "file_comment"),
)
_TIME = re.compile(r"\d{9,10}\.\d{6}")
_MARKUP = re.compile(r"<([^<>|]+)(?:\|([^<>]*))?>")
_ESCAPES = {"&lt;": "<", "&gt;": ">", "&amp;": "&"}


@dataclass
class _Directory:
    users: dict[str, str] = field(default_factory=dict)
    channels: dict[str, Fields] = field(default_factory=dict)
    """By id, and by name, since a folder may have either."""
    speakers: Speakers = field(default_factory=Speakers)


def _recognises(source: Source) -> bool:
    if source.path.name in (*USER_LISTS, *CHANNEL_LISTS, *_OTHER_LISTS):
        both = ("users.json", "channels.json")
        return all(source.near(source.path.with_name(name)) for name in both)
    return '"ts"' in source.head and any(
        one.get("type") == "message" and isinstance(one.get("ts"), str) and _TIME.match(one["ts"])
        for one in first_objects(source, ("messages",))
    )


def _read(source: Source) -> Iterator[Entry | Problem]:
    if source.path.name in (*USER_LISTS, *CHANNEL_LISTS, *_OTHER_LISTS):
        yield Entry(None, None)
        return
    folder = source.path.parent.resolve() if source.is_on_disk else source.path.parent
    if ("slack", folder.parent) not in source.run_cache:
        known = source.run_cache["slack", folder.parent] = _Directory()
        yield from _fill(known, source, folder.parent)
    known = source.run_cache["slack", folder.parent]
    shared = _conversation(source, folder.name, known)
    plain_session = source.session or f"{folder.name}/{source.path.stem}"
    for record in listed_records(source, ("messages",)):
        if not isinstance(record, Record):
            yield record
        elif not isinstance(record.value, dict) or not record.value.get("ts"):
            yield source.problem(record.line, "a message must be an object with a `ts`")
        elif turn := _turn(record.value, known):
            earlier = as_plain_turn(record.value, plain_session, source)
            yield entry(Turn, shared | turn, source, record.line, earlier=earlier)
        else:
            yield Entry(None, record.line)


def _fill(known: _Directory, source: Source, top: Path) -> Iterator[Problem]:
    # In an Enterprise Grid export, a workspace's folder is teams/NAME.
    paths = [top / name for name in (*USER_LISTS, *CHANNEL_LISTS)]
    for listed in filter(None, map(source.near, [*paths, top.parent.parent / USER_LISTS[1]])):
        for record in json_records(listed):
            if not isinstance(record, Record):
                yield record
            elif not isinstance(id := (one := as_object(record.value)).get("id"), str):
                continue
            elif listed.path.name in USER_LISTS:
                name = _name(as_object(one.get("profile"))) or _name(one) or id
                name = _as_bot(name) if one.get("is_bot") else name
                known.users[id] = known.speakers.name(name, id)
            else:
                known.channels[id] = known.channels[str(one.get("name", id))] = one


def _conversation(source: Source, folder: str, known: _Directory) -> Fields:
    if not (channel := known.channels.get(folder)):
        is_day = re.fullmatch(r"\d{4}-\d\d-\d\d", source.path.stem)
        return {"session": source.session or f"slack/{folder if is_day else source.path.stem}"}
    members = channel.get("members") if isinstance(channel.get("members"), list) else None
    people = ", ".join(known.users.get(str(id), str(id)) for id in members or ())
    # With its id, since every workspace has a #general.
    return {"session": f"slack/{channel.get('name') or people[:200]} ({channel['id']})"}


def _turn(message: Fields, known: _Directory) -> Fields | None:
    if message.get("subtype") not in _SAID or message.get("hidden"):
        return None
    said = as_object(message.get("comment")) or message
    text = str(first(said, ("comment", "text")) or "\n".join(_texts(said.get("blocks"))))
    speaker = _speaker(said, known)
    # A message that is forwarded without a word is its author's news, not the sender's.
    if not text and (author := _forwarded_from(message)):
        speaker = f"{author} (forwarded)"
    if message.get("bot_id") or not text:  # A person's attachments are previews of their links.
        text = "\n".join([text, *_texts(message.get("attachments"))])
    if not (text := _plain(text, known).strip()):
        return None
    time, thread = str(message["ts"]), str(message.get("thread_ts") or "")
    return {
        "text": text,
        "speaker": speaker,
        "at": time,
        "edited": "edited" in message,
        # As in a link to the message. It is known by it even after its channel is renamed.
        "id": "p" + time.replace(".", ""),
        "metadata": {"thread": "p" + thread.replace(".", "")} if thread not in ("", time) else {},
    }


def _forwarded_from(message: Fields) -> object:
    attached = message.get("attachments")
    shared = map(as_object, attached if isinstance(attached, list) else ())
    return next(
        (one.get("author_name") or "someone" for one in shared if one.get("is_share")), None
    )


def _speaker(message: Fields, known: _Directory) -> str | None:
    id = str(message.get("user") or "")
    if id in known.users and not message.get("username"):
        return known.users[id]
    if message.get("bot_id") or message.get("subtype") == "bot_message" or id == "USLACKBOT":
        name = message.get("username") or _name(as_object(message.get("bot_profile")))
        return _as_bot(str(name or message.get("bot_id") or "Slackbot"))
    # A guest from another workspace is in no list.
    name = _name(as_object(message.get("user_profile")))
    return known.users.get(id) or (known.speakers.name(name, id) if name else id or None)


def _as_bot(name: str) -> str:
    """The word marks its turns as a machine's, from which no rule is taken."""
    return f"{name} (bot)"


def _name(profile: Fields) -> str:
    return str(first(profile, ("real_name", "display_name", "name")) or "")


def _texts(parts: object, depth: int = 0) -> Iterator[str]:
    """The words in a message's blocks or attachments."""
    for part in parts if isinstance(parts, list) else [parts]:
        if isinstance(part, str) and part.strip():
            yield part
        elif isinstance(part, dict) and depth < 6 and part.get("type") != "actions":
            names = ("pretext", "title", "text", "value", "fields", "elements", "blocks")
            own = [text for name in names for text in _texts(part.get(name), depth + 1)]
            yield from own or _texts(part.get("fallback"))


def _plain(text: str, known: _Directory) -> str:
    def written(found: re.Match[str]) -> str:
        target, label = found[1], found[2]
        if target[0] == "@":
            return "@" + (known.users.get(target[1:]) or label or target[1:])
        if target[0] == "#":
            return f"#{label or known.channels.get(target[1:], {}).get('name') or target[1:]}"
        if target[0] == "!":
            return label or f"@{target[1:]}"
        if not re.match(r"[a-z][a-z0-9+.-]*:", target):  # Apps do not always escape their text.
            return found[0]
        return f"{label} ({target})" if label and label not in target else label or target

    return re.sub("|".join(_ESCAPES), lambda found: _ESCAPES[found[0]], _MARKUP.sub(written, text))


FORMAT = Format("Slack export", _recognises, _read)
