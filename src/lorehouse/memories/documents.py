"""`add_document`: store a file's sections, so that a changed one replaces its earlier version."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import count, takewhile

from lorehouse.core.access import WRITE
from lorehouse.core.call import Call
from lorehouse.core.operation import operation
from lorehouse.memories import batches, fingerprints, storing
from lorehouse.memories.editing import amend
from lorehouse.memories.file_names import without_number
from lorehouse.recall.analysis import analyse
from lorehouse.records import Added, Note
from lorehouse.records.fields import Batch, Label
from lorehouse.store import memories, namespaces
from lorehouse.store.database import Connection
from lorehouse.store.memories import Draft, MemoryRow, WholeMemory
from lorehouse.store.namespaces import Counters

# Under other headings, a section is an edit of another if they share this much of their words.
_ALIKE = 0.5
# How far from its own place a changed section's earlier version is looked for.
_NEAR = 25
# Notes share templates and licences, so it takes this many equal sections for each other one.
_SAME_NOTE = 3


@dataclass
class _Section:
    """The history of one section."""

    imported: WholeMemory
    """The last version that came from the document."""
    current: WholeMemory | None
    """That, or a user's correction of it. None once the section was removed."""

    @property
    def is_corrected(self) -> bool:
        return self.current is not None and self.current.row != self.imported.row


@dataclass
class _Plan:
    name: Draft
    """A draft with the document's author, session and source."""
    drafts: list[Draft]
    ids: list[str | None] = field(default_factory=list)
    same: list[tuple[Draft, _Section]] = field(default_factory=list)
    changed: list[tuple[Draft, _Section]] = field(default_factory=list)
    new: list[Draft] = field(default_factory=list)
    removed: list[WholeMemory] = field(default_factory=list)
    is_older: bool = False
    """Than the version that is stored."""

    @property
    def brings_news(self) -> bool:
        return bool(self.new or self.changed)


@operation(WRITE)
def add_document(
    call: Call,
    notes: batches.Notes,
    *,
    source: Label,
    session: Label | None = None,
    subject: Label | None = None,
    scope: Label | None = None,
    partial: bool = False,
    match_by: Label | None = None,
    known_ids: Batch[Label] | None = None,
    by_words: bool = False,
    dry_run: bool = False,
) -> Added:
    """Store the sections of the document that `source` and `session` name, all or none.

    With a `subject`, only the facts about it belong to the document, as do notes that name none.

    A changed section replaces its earlier version, and one that is gone is retired; `history`
    keeps both. If `partial`, the notes are only some of the sections, and are only added. What was
    forgotten stays out, and a correction holds until its section is changed.

    `match_by` names a field of metadata that identifies each note. Then an older version undoes
    nothing, and notes are retired only if at least as many are still there.

    With `known_ids`, the `document_ids` of earlier calls if any, an unlike document of the same
    name is left alone, and this one is stored as `2/NAME`. Two are alike if most of their sections
    are equal, or with `by_words`, if they share half of their words.
    """
    grant = call.destination(scope)
    is_named_by_session = session is not None and session.endswith(source)

    def drafted(notes: batches.Notes, number: int) -> list[Draft]:
        mark = f"{number}/" * (number > 1)
        names = (source, f"{mark}{session}") if is_named_by_session else (mark + source, session)
        return batches.note_drafts(call, notes, *names, subject)

    first, blank = drafted(notes, 1), [Note(text="-", subject=subject)]
    counters = None if dry_run else namespaces.lock_one(call.tx, grant.id)

    def planned(number: int, *, partial: bool = partial) -> _Plan:
        plan = _Plan(drafted(blank, number)[0], drafted(notes, number) if number > 1 else first)
        return _fill(plan, call.reader, grant.id, first, match_by, partial=partial)

    if known_ids is None:
        plan = planned(1)
    else:
        known = memories.having(call.reader, grant.id, "id", known_ids)
        if number := _number_among(known, drafted(blank, 1)[0]):
            plan = planned(number)
        else:
            whole = ((n, planned(n, partial=False)) for n in count(1))
            number, plan = next(one for one in whole if _is_free(one[1], bool(known_ids), by_words))
            if _is_excerpt(plan) and not by_words:
                return batches.answer(plan.ids, [], updated=0, dry_run=dry_run)
            plan = planned(number) if partial else plan
    written = [*plan.new, *(made for made, _ in plan.changed)]
    if counters is not None:
        _carry_out(call, counters, plan)
        batches.note_writes(call, grant, written)
    lasting = [section for made, section in plan.changed if not batches.has_expired(made)]
    updated = sum(section.current is not None for section in lasting)
    answer = batches.answer(plan.ids, written, updated=updated, dry_run=dry_run)
    own = [
        *(one.imported.id for _, one in plan.same if _number_among([one.imported], plan.name) == 1),
        *(made.id for made in written if not dry_run),
    ]
    return replace(
        answer,
        retired=len(plan.removed),
        document_ids=own[:1] + own[1:][-1:],
    )


def _number_among(rows: Sequence[MemoryRow | WholeMemory], name: Draft) -> int | None:
    """The number under which one of the rows has this name. It is 1 for the name itself."""
    for row in rows:
        for stored, own, is_rest_same in (
            (row.session, name.session, row.source == name.source),
            (row.source, name.source, row.session == name.session),
        ):
            if is_rest_same and stored == own:
                return 1
            if is_rest_same and stored and without_number(stored) == own:
                return int(stored.partition("/")[0])
    return None


def _is_excerpt(plan: _Plan) -> bool:
    """A backup, or the result of a search, is some of a list of facts and deletes none."""
    return bool(plan.name.session is None and plan.same and plan.removed and not plan.brings_news)


def _is_free(plan: _Plan, was_imported: bool, by_words: bool) -> bool:
    """Whether nothing has the plan's name but what is plainly a version of the same document."""
    lost = [*plan.removed, *(one.imported for _, one in plan.changed if one.current)]
    lost = [one for one in lost if not _is_released(one, plan.name)]
    if by_words:
        stored = [*lost, *(one.imported for _, one in plan.same)]
        old = {word for one in stored for word in _shape(one.body.decode())[1]}
        new = {word for made in plan.drafts for word in _shape(made.content)[1]}
        if _shared(old, new) >= _ALIKE:
            return True
    forgotten = plan.ids.count(None)
    needed = len(lost) * (_SAME_NOTE if plan.name.session else 1)
    is_alike = len(plan.same) + forgotten >= needed or (_is_excerpt(plan) and not by_words)
    return is_alike or (was_imported and forgotten > 0)


def _fill(
    plan: _Plan,
    connection: Connection,
    namespace_id: int,
    unnumbered: list[Draft],
    match_by: str | None,
    *,
    partial: bool,
) -> _Plan:
    drafts, name = plan.drafts, plan.name
    earlier = batches.earlier_writes(connection, namespace_id, drafts)
    if unnumbered is not drafts:  # A number brings back nothing that was forgotten.
        plain = batches.earlier_writes(connection, namespace_id, unnumbered)
        earlier = [(rows, a or b) for (rows, a), (_, b) in zip(earlier, plain, strict=True)]
    own = memories.of_document(connection, namespace_id, name)
    matching = [row for rows, _ in earlier for row in rows]
    sections = _sections(connection, namespace_id, [*own, *matching])
    # A user may have made the same correction in the store and in the document.
    by_current = {one.current.row: row for row, one in sections.items() if one.current}
    ids, unknown = dict[bytes, str | None](), list[Draft]()
    for made, (rows, is_forgotten) in zip(drafts, earlier, strict=True):
        if made.fingerprint in ids:
            continue
        ids[made.fingerprint] = made.id
        keys = dict.fromkeys(by_current.get(one.row, one.row) for one in rows)
        known = [sections.pop(row) for row in keys if row in sections]
        if section := max(known, key=lambda one: one.current is not None, default=None):
            # Its title may have changed, or it may have come back after it was removed.
            holds = section.is_corrected or (section.current and _text(section) == made.content)
            (plan.same if holds else plan.changed).append((made, section))
        elif is_forgotten:
            ids[made.fingerprint] = None
        else:
            unknown.append(made)
    own_rows = set() if partial and not match_by else {one.row for one in own}
    left = [one for one in sections.values() if one.current and one.current.row in own_rows]
    pairs = _pairs_by(match_by, unknown, left) if match_by else _pairs(unknown, left)
    for number, made in enumerate(unknown):
        if (section := pairs.get(number)) is None:
            plan.new.append(made)
        else:
            (plan.same if _text(section) == made.content else plan.changed).append((made, section))
    if match_by:
        _keep_newer(plan, left)
    ids |= {made.fingerprint: section.imported.id for made, section in plan.same}
    plan.ids = [ids[made.fingerprint] for made in drafts]
    found = [section.imported for _, section in (*plan.same, *plan.changed)]
    found_rows, written_at = {one.row for one in found}, {one.created_at for one in found}
    # Format 0001 gave all files called docs/README.md one name, and wrote each at one time. And
    # an export that brings nothing new may be a repeat, which says nothing of any other.
    is_repeat = bool(match_by) and not plan.brings_news
    plan.removed = [
        one.imported
        for one in left
        if one.imported.row not in found_rows
        and not one.is_corrected
        and (
            one.imported.created_at in written_at
            or not (is_repeat or _is_released(one.imported, name))
        )
    ]
    if match_by and (partial or plan.is_older or len(plan.removed) > len(found)):
        plan.removed = []
    return plan


def _keep_newer(plan: _Plan, unmatched: list[_Section]) -> None:
    """An older export neither takes back an edit, nor brings back what was retired."""
    latest = max((made.at for made in plan.drafts if made.dated), default=None)
    if latest is None:
        return
    changed, plan.changed = plan.changed, []
    plan.is_older = any(one.imported.at > latest for one in unmatched) or any(
        made.dated and made.at < one.imported.at for made, one in changed
    )
    for made, one in changed:
        is_kept = plan.is_older and made.at <= one.imported.at
        (plan.same if is_kept else plan.changed).append((made, one))


def _sections(
    connection: Connection, namespace_id: int, rows: Sequence[MemoryRow]
) -> dict[int, _Section]:
    """The histories that these revisions are in, each by the row of its `imported`."""
    lineages = sorted({one.lineage for one in rows if one.lineage})
    revisions = [one for one in rows if not one.lineage]
    revisions += memories.having(connection, namespace_id, "lineage", lineages)
    histories: dict[object, list[MemoryRow]] = defaultdict(list)
    for one in revisions:
        histories[one.lineage or one.row].append(one)
    chosen: dict[int, int | None] = {}
    for history in histories.values():
        # A user's edit keeps its memory's id, and a correction names what it supersedes.
        firsts = {one.id: one for one in reversed(history)}.values()
        if imported := max((one.row for one in firsts if not one.supersedes), default=None):
            chosen[imported] = next((one.row for one in history if one.replaced_at is None), None)
    needed = sorted({*chosen, *filter(None, chosen.values())})
    wholes = {one.row: one for one in memories.fetch(connection, needed)}
    return {
        row: _Section(wholes[row], wholes.get(current or 0))
        for row, current in sorted(chosen.items())
        if row in wholes
    }


def _pairs(drafts: list[Draft], sections: list[_Section]) -> dict[int, _Section]:
    """For each draft's number, the section that it is an edit of. The most alike go first."""
    old = [_shape(_text(one)) for one in sections]
    scored = []
    for number, made in enumerate(drafts if sections else ()):
        headings, words = _shape(made.content)
        middle = number * len(old) // len(drafts)
        for other in range(max(0, middle - _NEAR), min(len(old), middle + _NEAR)):
            shared = _shared(words, old[other][1])
            same_headings = old[other][0] in (headings, headings[1:])  # It may have had no title.
            if shared >= (_ALIKE if not same_headings else 0 if headings else _ALIKE / 2):
                scored.append((-shared - same_headings, abs(other - middle), number, other))
    pairs: dict[int, _Section] = {}
    taken: set[int] = set()
    for *_, number, other in sorted(scored):
        if number not in pairs and other not in taken:
            pairs[number] = sections[other]
            taken.add(other)
    return pairs


def _pairs_by(name: str, drafts: list[Draft], sections: list[_Section]) -> dict[int, _Section]:
    old = {str(id): one for one in sections if (id := memories.metadata_of(one.imported).get(name))}
    ids = (str(made.metadata.get(name)) for made in drafts)
    return {number: old.pop(id) for number, id in enumerate(ids) if id in old}


def _shape(text: str) -> tuple[list[str], set[str]]:
    """Its headings, and the words under them."""
    lines = text.split("\n")
    headings = list(takewhile(lambda line: re.match(r"#{1,6}\s", line), lines))
    return headings, set(re.findall(r"\w+", " ".join(lines[len(headings) :]).casefold()))


def _shared(words: set[str], others: set[str]) -> float:
    return len(words & others) / (len(words | others) or 1)


def _text(section: _Section) -> str:
    return section.imported.body.decode()


def _is_released(stored: WholeMemory, name: Draft) -> bool:
    as_draft = replace(name, content=stored.body.decode())
    return stored.fingerprint == fingerprints.released_fingerprint(as_draft)


def _carry_out(call: Call, counters: Counters, plan: _Plan) -> None:
    for made, section in plan.same:
        if (whole := section.current) and not (section.is_corrected or plan.is_older):
            _keep_users_details(made, whole)
            dated = {"at": made.at} if made.dated else {}
            amend(call, counters, whole, tags=made.tags, metadata=made.metadata, **dated)
    for made, section in plan.changed:
        made.valid_from, made.lineage = call.now, section.imported.lineage
        if whole := section.current:
            _keep_users_details(made, whole)
            made.pinned, made.expires_at = whole.pinned, made.expires_at or whole.expires_at
            if not made.dated and made.content.endswith(_text(section)):  # Only its title is new.
                made.at = whole.at
            storing.replace(call, counters, [whole], made)
    for whole in plan.removed:
        storing.end(call, counters, [whole], call.now)
    ids = {made.id for made in (*plan.new, *(made for made, _ in plan.changed))}
    written = [made for made in plan.drafts if made.id in ids]
    for made in written:
        made.analysis = analyse(made.content, made.at)
    storing.store(call, counters, written)
    if plan.removed and not written:
        namespaces.save(call.tx, counters)


def _keep_users_details(made: Draft, whole: WholeMemory) -> None:
    """The metadata's `tags` are those that the document gave. Any others, a user added."""
    metadata = memories.metadata_of(whole)
    given = metadata.pop("tags", None)
    tags = memories.split_tags(whole.tags)
    own = [tag for tag in tags if not (isinstance(given, list) and tag in given)]
    made.tags = tags if {*tags} == {*made.tags, *own} else [*made.tags, *own]
    made.metadata = made.metadata or metadata
