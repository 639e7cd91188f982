"""Store one file's entries, in batches that each commit alone and are safe to repeat."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from lorehouse import limits
from lorehouse.client import Client
from lorehouse.importing.formats.base import Document, Entry
from lorehouse.importing.report import FileReport, ImportReport
from lorehouse.memories.file_names import Names
from lorehouse.records import Added, Note, Turn
from lorehouse.records.fields import storable
from lorehouse.text.redaction import redact

# Other writers wait for a batch, so it ends well before the limits.
BATCH_ITEMS = 2_000
BATCH_CHARS = 4_000_000
_SAMPLES, _SAMPLE_CHARS = 3, 100


@dataclass
class Writer:
    memory: Callable[[], Client | None]
    """None for a store that is not there yet, to which everything is new. Only on a dry run."""
    label: str
    names: Names
    file: FileReport
    report: ImportReport
    scope: str | None
    on_batch: Callable[[], object]
    first_line: int | None = None
    """Of the entries that are not stored yet."""
    _waiting: list[Entry] = field(default_factory=list)
    _chars: int = 0
    _every_workspace: bool = False
    """What the last header of an export said."""
    _outline: list[dict[str, Any]] = field(default_factory=list)
    """That export's workspaces and namespaces, on a dry run."""
    _said: Counter[int] = field(default_factory=Counter)
    """How often each turn with no id has come in this file, by its hash."""

    def refusal(self, entry: Entry) -> str | None:
        """Why the entry cannot be stored without mixing people, if so."""
        if entry.user is None:
            return None
        if (self.scope or "LOCAL").upper() != "LOCAL":
            return f"it has a user_id, and in {self.scope} every user would read it; drop --scope"
        if (memory := self.memory()) and memory.user not in (None, entry.user):
            return "it has another user's user_id; import the file without --user"
        return None

    def add(self, entry: Entry) -> None:
        item = entry.item
        assert item is not None
        is_header = isinstance(item, dict) and item.get("type") == "lorehouse"
        if is_header or len(self._waiting) >= BATCH_ITEMS or self._chars > BATCH_CHARS:
            self.flush()
        if is_header and isinstance(item, dict):
            self._every_workspace = item.get("all") is True
            self._outline = []
        if entry.user and (memory := self.memory()) and entry.user == memory.user:
            entry = entry._replace(user=None, earlier=None)
        if isinstance(item, Turn):
            entry = entry._replace(item=self._numbered(item, entry.user))
        if isinstance(entry.earlier, Turn):
            entry = entry._replace(earlier=self._numbered(entry.earlier, "as stored earlier"))
        self.first_line = self.first_line if self._waiting else entry.line
        self._waiting.append(entry)
        self._chars += _size(item)
        if self.report.dry_run:
            self._sample(item.notes if isinstance(item, Document) else [item])

    def flush(self) -> None:
        if not self._waiting:
            return
        batches: dict[tuple[type, str | None, str], list[Any]] = defaultdict(list)
        for entry in self._not_stored_earlier(self._waiting):
            batches[type(entry.item), entry.user, entry.source or self.label].append(entry.item)
        for (kind, user, source), items in batches.items():
            if kind is Document:
                for document in items:
                    self._store_document(document, user, source)
            else:
                self._count_added(self._store(items, self._memory_of(user), source), user)
        self._waiting, self._chars, self.first_line = [], 0, None
        self.on_batch()

    def count(self, **counts: int) -> None:
        for total in (self.file, self.report):
            for name, number in counts.items():
                setattr(total, name, getattr(total, name) + number)

    def _memory_of(self, user: str | None) -> Client | None:
        memory = self.memory()
        return memory.for_user(user) if memory and user is not None else memory

    def _store(self, items: list[Any], memory: Client | None, source: str) -> Added:
        if isinstance(items[0], dict):
            if memory is None:
                return Added(added=sum(one.get("type") == "memory" for one in items))
            items = self._with_outline(items) if self.report.dry_run else items
            return memory.restore(items, all=self._every_workspace, dry_run=self.report.dry_run)
        if memory is None:
            return Added(added=len(items))
        add = memory.add_turns if isinstance(items[0], Turn) else memory.add_notes
        return add(items, scope=self.scope, source=source, dry_run=self.report.dry_run)

    def _with_outline(self, lines: list[dict[str, Any]]) -> list[dict[str, Any]]:
        """A dry run keeps no workspace or namespace, so each batch brings those that it needs."""
        self._outline += [one for one in lines if one.get("type") in ("workspace", "namespace")]
        memories = (one for one in lines if one.get("type") == "memory")
        counted: list[dict[str, Any]] = [one | {"bases": []} for one in memories]
        used = {one.get("namespace") for one in counted}
        needed = [one for one in self._outline if one["type"] == "workspace" or one["name"] in used]
        return needed + counted

    def _store_document(self, document: Document, user: str | None, source: str) -> None:
        if not document.notes and not document.is_whole:
            return
        parts, size = [list[Note]()], 0
        for note in document.notes:
            if len(parts[-1]) >= limits.BATCH_ITEMS or size + _size(note) > limits.BATCH_CHARS // 2:
                parts, size = [*parts, []], 0
            parts[-1].append(note)
            size += _size(note)
        memory, file = self._memory_of(user), document.file
        for notes in parts:
            known_ids = self.names.ids_of(file) if file else [] if document.is_upload else None
            added = Added(added=len(notes))
            if memory is not None:
                added = memory.add_document(
                    notes,
                    session=document.session,
                    subject=document.subject,
                    source=source,
                    scope=self.scope,
                    partial=not document.is_whole or len(parts) > 1,
                    match_by=document.match_by,
                    known_ids=known_ids,
                    by_words=document.is_upload,
                    dry_run=self.report.dry_run,
                )
                if file:
                    self.names.keep_ids(file, added.document_ids)
            self._count_added(added, user)

    def _count_added(self, added: Added, user: str | None) -> None:
        names = ("added", "updated", "retired", "repeated", "forgotten")
        self.count(**{name: getattr(added, name) for name in names})
        if user is not None:
            self.report.users[user] = self.report.users.get(user, 0) + added.added

    def _not_stored_earlier(self, entries: list[Entry]) -> list[Entry]:
        """Leave out entries that an earlier release stored in another form, or forgot."""
        if not any(one.earlier for one in entries) or (memory := self.memory()) is None:
            return entries
        found: dict[int, str | None] = {}
        for kind, add in ((Turn, memory.add_turns), (Note, memory.add_notes)):
            asked: dict[int, Any] = {
                id(one.earlier): one.earlier for one in entries if isinstance(one.earlier, kind)
            }
            if asked:
                answer = add(asked.values(), scope=self.scope, source=self.label, dry_run=True)
                found |= zip(asked, answer.ids, strict=True)
        kept = []
        for entry in entries:
            stored_as = found.get(id(entry.earlier), "")
            is_same_place = entry.user is None and type(entry.earlier) is type(entry.item)
            if stored_as is None:
                self.count(forgotten=1)
            elif stored_as and is_same_place:
                self.count(repeated=1)
            else:
                kept.append(entry)
        return kept

    def _numbered(self, turn: Turn, among: str | None) -> Turn:
        """Number equal turns through the whole file: the core sees only one batch at a time."""
        if turn.id is not None:
            return turn
        same = hash((among, turn.session, turn.speaker, turn.at, redact(turn.text)))
        self._said[same] += 1
        return turn.model_copy(update={"occurrence": self._said[same] - 1})

    def _sample(self, items: Sequence[Turn | Note | dict[str, Any]]) -> None:
        for item in items[: _SAMPLES - len(self.file.samples)]:
            if isinstance(item, dict):
                parts = [item.get("content") if item.get("type") == "memory" else None]
            else:
                who = item.speaker if isinstance(item, Turn) else item.title or item.subject
                parts = [item.at and f"{item.at:%Y-%m-%d %H:%M} UTC", who and f"{who}:", item.text]
            if text := " ".join(
                storable(" ".join(redact(str(one)) for one in parts if one)).split()
            ):
                self.file.samples.append(text[:_SAMPLE_CHARS] + "…" * (len(text) > _SAMPLE_CHARS))


def _size(item: Turn | Note | Document | dict[str, Any]) -> int:
    if isinstance(item, Document):
        return sum(map(_size, item.notes))
    if isinstance(item, dict):
        return len(str(item))
    return len(f"{item.text}{item.metadata}") + len(item.released_text or "")
