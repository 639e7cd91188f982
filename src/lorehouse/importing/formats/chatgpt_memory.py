"""What ChatGPT saved to its memory, and which of that it has since deleted.

An export has no list of memories. It has each message to the `bio` tool, which saves one or asks
to forget one, and in some chats the memories that ChatGPT held at that time.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from lorehouse.importing.fields import as_object
from lorehouse.importing.json_records import Record, json_records
from lorehouse.importing.sources import Source
from lorehouse.text.terms import terms

CONVERSATIONS = re.compile(r"conversations(?:[-_]\d+)?\.json")
_FORGET = re.compile(r"(?i)forget[\s:]")
_FORGET_ALL = re.compile(
    r"(?i)forget (?:everything|all(?: \w+)? (?:memories|memory|information))"
    r"(?: (?:you know )?about (?:the user|me))?\W*"
)
_FORGET_SEVERAL = re.compile(r"(?i)forget (?:everything|anything|all|any)\b")
_NUMBERED = re.compile(r"(?m)^\d+\. (?:\[[\d-]+\])?")
_FILLER = {*terms("forget user information")}
# ChatGPT merges, splits and rewords its memories, so it is enough that most of the words agree.
_MOST = 0.7


class Saved(NamedTuple):
    node: str
    at: float
    text: str


@dataclass
class History:
    """What one person saved and asked to forget, and the latest memories that ChatGPT showed."""

    saved: list[Saved] = field(default_factory=list)
    requests: list[Saved] = field(default_factory=list)
    held_at: float = 0
    held: str = ""

    def has_deleted(self, saved: Saved) -> bool:
        own = _words(saved.text)
        if not (saved.at and own):
            return False
        if saved.at < self.held_at and not self._holds(own):
            return True
        later = (one for one in self.requests if one.at > max(saved.at, self.held_at))
        return any(self._takes(request, own) for request in later)

    def _holds(self, words: set[str]) -> bool:
        entries = list(map(_words, _NUMBERED.split(self.held)))
        parts = {word for entry in entries if _is_mostly_in(entry, words, 0.5) for word in entry}
        return any(_is_mostly_in(words, entry) for entry in (*entries, parts))

    def _takes(self, request: Saved, words: set[str]) -> bool:
        """Only the memories most like it: the user's name, and not their dog's name too."""
        if _FORGET_ALL.fullmatch(request.text):
            return True
        asked = _words(_FORGET_SEVERAL.sub("", request.text))
        if 2 * len(asked & words) <= min(len(asked), len(words)):
            return False
        earlier = (_words(one.text) for one in self.saved if one.at < request.at)
        best = max(_likeness(asked, one) for one in (words, *earlier))
        return bool(_FORGET_SEVERAL.match(request.text)) or _likeness(asked, words) >= _MOST * best


def saved_in(chat: object) -> list[Saved]:
    """Oldest first, from every branch: a memory outlasts the reply that saved it."""
    return sorted(
        (one for one in _to_bio(chat) if not _FORGET.match(one.text)), key=lambda one: one.at
    )


def history_of(user: object, source: Source) -> History:
    """From all of the export's files of conversations."""
    folder, is_split = source.path.parent, CONVERSATIONS.fullmatch(source.path.name)
    key = "chatgpt", folder if is_split and source.content is None else source.path
    cache = source.run_cache if source.content is None else source.cache
    if key not in cache:
        around = source.archive or (folder.glob("*.json") if source.is_on_disk else ())
        parts = (one for one in around if one.parent == folder and one != source.path and is_split)
        others = (source.near(one) for one in parts if CONVERSATIONS.fullmatch(one.name))
        cache[key] = _histories([source, *filter(None, others)])
    found: History = cache[key][str(user)]
    return found


def _histories(files: list[Source]) -> dict[str, History]:
    histories: dict[str, History] = defaultdict(History)
    for chat in (
        one.value for file in files for one in json_records(file) if isinstance(one, Record)
    ):
        history = histories[str(as_object(chat).get("user_id"))]
        history.saved += saved_in(chat)
        history.requests += [one for one in _to_bio(chat) if _FORGET.match(one.text)]
        for _, at, message in _messages(chat):
            # It is also empty where memory is switched off, which says nothing.
            held = as_object(message.get("content")).get("model_set_context")
            if isinstance(held, str) and held.strip() and at > history.held_at:
                history.held_at, history.held = at, held
    return histories


def _to_bio(chat: object) -> Iterator[Saved]:
    for node, at, message in _messages(chat):
        if message.get("recipient") in ("bio", "bio.update"):
            content = as_object(message.get("content"))
            parts = content.get("parts") or [content.get("text")]
            texts = (
                one
                for one in (parts if isinstance(parts, list) else [parts])
                if isinstance(one, str)
            )
            if text := "\n\n".join(texts).strip():
                yield Saved(node, at, text)


def _messages(chat: object) -> Iterator[tuple[str, float, dict[str, Any]]]:
    for id, node in as_object(as_object(chat).get("mapping")).items():
        message = as_object(as_object(node).get("message"))
        at = message.get("create_time") or as_object(chat).get("create_time")
        yield id, at if isinstance(at, int | float) else 0, message


def _words(text: str) -> set[str]:
    return set(terms(text)) - _FILLER


def _is_mostly_in(words: set[str], others: set[str], share: float = _MOST) -> bool:
    return len(words & others) >= share * len(words)


def _likeness(request: set[str], saved: set[str]) -> float:
    return len(request & saved) / len(request | saved)
