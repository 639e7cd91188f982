"""Telegram Desktop's result.json, of one chat or of a whole account."""

import re
from collections.abc import Iterator

from lorehouse.importing.fields import Fields, whole_number
from lorehouse.importing.formats.base import Entry, Format, Speakers, entry
from lorehouse.importing.formats.turns import as_plain_turn, file_session
from lorehouse.importing.json_records import Record, json_records
from lorehouse.importing.sources import Problem, Source
from lorehouse.records import Turn

# An account's export may hold thousands of contacts before its first chat.
_MARKS = re.compile(
    r'"about"\s*:\s*"Here is the data you requested|"(?:left_)?chats"\s*:\s*\{\s*"(?:about|list)"'
    r'|"personal_information"\s*:\s*\{\s*"user_id"|"text_entities"\s*:|"date_unixtime"\s*:'
    r'|"type"\s*:\s*"(?:personal_chat|saved_messages|bot_chat|private_supergroup)"'
    r'|"from_id"\s*:\s*"(?:user|channel)\d'
)


def _recognises(source: Source) -> bool:
    is_json = source.suffix != ".md" and source.head.lstrip().startswith(("{", "//", "```json"))
    return is_json and _MARKS.search(source.head) is not None


def _read(source: Source) -> Iterator[Entry | Problem]:
    speakers = Speakers()
    for record in json_records(source, ("messages",), within=("chats", "left_chats", "list")):
        if not isinstance(record, Record):
            yield record
            continue
        message, chat = record.value, record.holder or {}
        if not isinstance(message, dict) or ("text" not in message and "type" not in message):
            yield source.problem(record.line, "a message must be an object with a text")
        elif message.get("type") == "service" or not (text := _text(message)):
            yield Entry(None, record.line)
        else:
            earlier = as_plain_turn(message, chat.get("id"), source)
            turn = _turn(message, chat, speakers) | {"text": text}
            turn["session"] = turn["session"] or file_session(source)
            yield entry(Turn, turn, source, record.line, earlier=earlier)


def _turn(message: Fields, chat: Fields, speakers: Speakers) -> Fields:
    id = message.get("from_id")
    # A deleted account has no name.
    speaker = speakers.name(str(message["from"]), id) if message.get("from") else id
    is_bot = chat.get("type") == "bot_chat" and id in (chat.get("id"), f"user{chat.get('id')}")
    metadata = {"reply_to": message.get("reply_to_message_id")}
    if "forwarded_from" in message:  # "I moved to Porto" is not the sender's own news.
        metadata["forwarded_by"] = speaker
        speaker = f"{message['forwarded_from'] or 'someone'} (forwarded)"
    name = " ".join(str(chat.get("name") or "").split())
    chat_id = whole_number(chat.get("id", name))
    return {
        "id": whole_number(message.get("id")),
        # By its id, which stays when a chat is renamed.
        "session": chat_id and f"telegram/{chat_id}",
        "speaker": f"{speaker} (bot)" if is_bot else speaker,
        # `date` is on the exporter's clock, with no zone.
        "at": message.get("date_unixtime") or message.get("date"),
        "edited": "edited" in message or "edited_unixtime" in message,
        "tags": [name] if name else [],
        "metadata": {name: value for name, value in metadata.items() if value},
    }


def _text(message: Fields) -> str:
    """Text with any formatting or link in it is a list of runs."""
    runs = message.get("text") or message.get("text_entities") or []
    text = "".join(map(_run, runs if isinstance(runs, list) else [runs])).strip()
    if isinstance(poll := message.get("poll"), dict):
        answers = poll.get("answers") if isinstance(poll.get("answers"), list) else None
        return text or " / ".join(map(_run, [poll.get("question"), *(answers or ())]))
    return text or ", ".join(
        str(message[one]) for one in ("place_name", "address") if one in message
    )


def _run(run: object) -> str:
    if not isinstance(run, dict):
        return "" if run is None else str(run)
    return f"{run.get('text', '')} ({run['href']})" if run.get("href") else str(run.get("text", ""))


FORMAT = Format("Telegram export", _recognises, _read)
