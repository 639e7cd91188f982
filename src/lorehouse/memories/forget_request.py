"""What a forget asks for, in a form that any holder of text can test its own records against."""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from lorehouse import times
from lorehouse.core.access import scope_of
from lorehouse.core.call import Call
from lorehouse.core.text_holders import Holders, InFiles, Matches, handlers
from lorehouse.errors import InvalidInputError
from lorehouse.memories.cleaning import clean_label, clean_labels
from lorehouse.memories.filtering import Selection, criteria_of
from lorehouse.records.memories import LABELS, Criteria
from lorehouse.records.metadata_filter import matcher
from lorehouse.records.users import EVERY_USER, is_user
from lorehouse.text.secrets import MARK_START
from lorehouse.text.terms import fold

# Nobody chose these, so "code" must not take all that Claude Code said, nor "2024" a random id.
_OWN_START = re.compile(
    r"(?:(?:user|assistant|system|tool)@|buffer:)[\w-]+:"  # With a buffer's resource.
    r"|(?:user|assistant|system|tool|agent|runtime|conversation|extraction|hermes|honcho|buffer)$"
    r"|(?:claude-code|codex|gemini|peer-card)(?::|$)|scope\."
)
_OWN_END = re.compile(r":(?:prompt|reply)$")
_RANDOM = re.compile(
    r"(?<![0-9a-z+/=_-])[0-9a-z+/=_-]{200,}"  # Base64, such as an image.
    r"|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?=\d*[a-f])[0-9a-f]{16,}"
)
_ESCAPES = re.compile(r'(?:\\(?:u[0-9a-fA-F]{4}|["\\/bfnrt]))+')
# Like an item's field names, the values of these fields are a framework's words.
_ITEM_LABELS = ("type", "role", "status")
_FIELD = re.compile(r"[a-z_]+")
_CAMEL_CASE = re.compile("(?<=[a-z])(?=[A-Z])")
_SHORTEST_ID = 8


@dataclass(frozen=True, kw_only=True)
class ForgetRequest(Criteria):
    """All of its conditions must hold. With none, it is everything in its `scopes`."""

    phrase: str | None = None
    peer: str | None = None
    given_peer: str | None = field(default=None, repr=False)
    """Before redaction, which a buffer's key does not go through."""
    assistants: list[str] = field(default_factory=list)
    """Speakers that are no people, so their replies go with the `peer`."""
    scopes: list[str] = field(default_factory=list)
    users: bool = False
    everywhere: bool = False
    dry_run: bool = False

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "ForgetRequest":
        """From the checked arguments of `forget`, `forget_peer` or `forget_session`."""
        if empty := [name for name, value in given.items() if value == []]:
            raise InvalidInputError(f"{empty[0]}: is an empty list, which would match everything")
        if given.get("metadata") == {}:
            raise InvalidInputError("metadata: is an empty filter, which would match everything")
        if given.get("known_to") is not None:
            raise InvalidInputError("known_to: is only for reading; use `speaker` or `subject`")
        scope = given.get("scope") or []
        request = cls(
            phrase=given.get("phrase"),
            peer=clean_label(given.get("peer")),
            given_peer=given.get("peer"),
            assistants=clean_labels(given.get("assistant")),
            scopes=[scope] if isinstance(scope, str) else scope,
            **criteria_of(given).criteria(),
            users=bool(given.get("users")),
            everywhere=bool(given.get("all")),
            dry_run=bool(given.get("dry_run")),
        )
        if request.phrase is not None and not request._words:
            raise InvalidInputError("phrase: has nothing to match")
        if given.get("everything"):
            return request
        if request.is_everything and not scope:
            raise InvalidInputError("say what to forget: an id, a filter, a phrase or `everything`")
        # With a misspelt key, a filter such as {"team": {"ne": "ops"}} matches every memory.
        is_all_it_asks = request.metadata and replace(request, metadata=None).is_everything
        if is_all_it_asks and request._has_metadata({}):
            raise InvalidInputError(
                "metadata: also matches all that has no metadata; require a key, as in "
                '{"key": "*"}, or confirm with `everything`'
            )
        return request

    @property
    def is_filtered(self) -> bool:
        """Whether it filters by a field that only memories and turns have."""
        bounds = (self.peer, self.since, self.until, self.pinned, self.metadata)
        return bool(self.labels or self.tags) or any(one is not None for one in bounds)

    @property
    def is_everything(self) -> bool:
        return self.phrase is None and not self.is_filtered

    @property
    def is_whole_workspace(self) -> bool:
        """Everything, in no named scope: that takes a workspace's end users too."""
        return self.is_everything and not (self.scopes or self.everywhere)

    @property
    def reaches_names(self) -> bool:
        """Whether it is about names, labels and paths too. Emptying one scope is not."""
        return not self.is_filtered and (self.phrase is not None or not self.scopes)

    @property
    def is_whole_sessions(self) -> bool:
        others = {name: one for name, one in self.labels.items() if name != "session"}
        return "session" in self.labels and replace(self, labels=others).is_everything

    def holds(self, text: str, *beside: object) -> bool:
        """Whether the phrase, if any, is in `text` or in the names, tags or JSON `beside` it."""
        if self.phrase is None or any(self._words in one for one in _readings(text)):
            return True
        return any(self._is_in_name(one, is_ours) for one, is_ours in _strings(beside))

    def is_inside_word_of(self, name: str) -> bool:
        """Whether a short phrase is in the name by chance alone, as "Ann" is in "planning"."""
        if self.phrase is None or len(self._words) >= _SHORTEST_ID:
            return False
        whole = re.compile(f"(?<![a-z]){re.escape(self._words)}(?![a-z])")
        parted = _CAMEL_CASE.sub(" ", name)
        return not any(whole.search(one) for one in (*_readings(name), *_readings(parted)))

    def holds_in_item(self, value: object, *, is_label: bool = False) -> bool:
        """Like `holds`, but "Ann" is not in the field `annotations`, nor "Ted" in `completed`."""
        if isinstance(value, list):
            return any(map(self.holds_in_item, value))
        if isinstance(value, dict):
            return any(
                self.holds_in_item(key, is_label=True)
                or self.holds_in_item(inner, is_label=key in _ITEM_LABELS)
                for key, inner in value.items()
            )
        is_field = is_label and isinstance(value, str) and _FIELD.fullmatch(value)
        if is_field and len(self._words) < _SHORTEST_ID:
            return f"_{self._words}_" in f"_{value}_"
        return any(self._is_in_name(one, False) for one, _ in _strings(value))

    def takes_text(self, text: str, *beside: object) -> bool:
        """For what is no memory and will not become one, such as a line of a log."""
        return not self.is_filtered and self.holds(text, *beside)

    def takes(self, record: Mapping[str, Any]) -> bool:
        """For what is to become a memory: the fields of a `Turn`, with `scope` and `kind`.

        `peer` names the person whose conversation it is, if that is not its speaker.
        """
        named: dict[str, Any] = {name: clean_label(record.get(name)) for name in ("peer", *LABELS)}
        named["kind"] = named["kind"] or "turn"
        at = times.to_micros(times.parse_time(record["at"])) if record.get("at") else None
        beside = ("id", "speaker", "subject", "session", "key", "tags", "metadata")
        return (
            self._has_scope(record.get("scope") or "LOCAL")
            and self.peer in (None, *(named[one] or "" for one in ("peer", "speaker", "subject")))
            and all(named[one] in values for one, values in self.labels.items() if one != "author")
            and set(self.tags) <= set(clean_labels(record.get("tags")))
            and not self.pinned
            and self._has_metadata(record.get("metadata") or {})
            and (at is None or self.since is None or at >= self.since)
            and (at is None or self.until is None or at < self.until)
            and self.holds(record.get("text") or "", [record.get(name) for name in beside])
        )

    @cached_property
    def _words(self) -> str:
        return _plain(self.phrase or "")

    def _is_in_name(self, name: str, may_be_ours: bool) -> bool:
        if MARK_START in name and self.phrase:  # It was redacted, and is known by its hash.
            start = _OWN_START.match(name)
            if name == clean_label((start[0] if start else "") + self.phrase):
                return True
        if (found := next((one for one in _readings(name) if self._words in one), None)) is None:
            return False
        name = _OWN_END.sub("", found) if may_be_ours else found
        if len(self._words) < _SHORTEST_ID:
            name = _RANDOM.sub("\n", name)
        own = _OWN_START.match(name) if may_be_ours else None
        return self._words in name[max(0, own.end() - len(self._words) + 1) if own else 0 :]

    def _has_metadata(self, metadata: Mapping[str, Any]) -> bool:
        return self.metadata is None or matcher(self.metadata)(metadata)

    def _has_scope(self, scope: str) -> bool:
        def means(short: str, name: str) -> bool:
            return short.upper() == name.upper() or (
                "/" not in name and short.upper() == scope_of(name)
            )

        return not self.scopes or any(means(one, scope) or means(scope, one) for one in self.scopes)


def forget_in_files(
    holders: Holders, request: ForgetRequest, store: str, workspaces: Collection[str]
) -> Matches:
    if request.users or request.everywhere or request.is_whole_workspace:
        # Also those whose first turns still wait, so that the store does not know of them.
        workspaces = [*workspaces, *(id + EVERY_USER for id in workspaces if not is_user(id))]
    found = [erase(request, store, workspaces) for erase in handlers(holders, InFiles)]
    return Matches(
        messages=sum(one.messages for one in found),
        records=sum(one.records for one in found),
        remaining=[note for one in found for note in one.remaining],
    )


def private_namespaces(call: Call, request: ForgetRequest, selection: Selection) -> dict[str, int]:
    """The workspaces whose own things the forget reaches, each with its LOCAL namespace."""
    return {
        grant.lead_id: grant.id
        for grant in selection.grants
        if grant.name == f"workspace:{grant.lead_id}"
        and (request.everywhere or call.caller.may_change(grant, []))
    }


def _plain(text: str) -> str:
    return " ".join(fold(text).split())


def _readings(text: str) -> Iterator[str]:
    """As it stands, and as JSON within it reads: a tool's result may write Zoë as Zo\\u00eb."""
    yield _plain(text)
    for _ in range(2):  # JSON may hold JSON.
        text, count = _ESCAPES.subn(lambda found: json.loads(f'"{found[0]}"'), text)
        if not count:
            return
        yield _plain(text)


def _strings(value: object, may_be_ours: bool = True) -> Iterator[tuple[str, bool]]:
    """Each with whether Lorehouse may have made it. In metadata, "Gemini" is a user's word."""
    if isinstance(value, Mapping):
        value, may_be_ours = [*value, *value.values()], False
    if isinstance(value, list | tuple):
        for item in value:
            yield from _strings(item, may_be_ours)
    elif isinstance(value, str) or type(value) in (int, float):  # Such as a phone number.
        yield str(value), may_be_ours
