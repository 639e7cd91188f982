"""`forget`: choose what to erase, erase it from every holder of text, and report what stays."""

import pkgutil
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Unpack, get_args

from lorehouse.core import disk, text_holders
from lorehouse.core.access import ADMIN, READ, SCOPES, WRITE, Grant, every_grant, narrow
from lorehouse.core.call import Call
from lorehouse.core.operation import operation
from lorehouse.core.text_holders import InStore, Matches
from lorehouse.errors import InvalidInputError
from lorehouse.memories import erasure, feed, versions
from lorehouse.memories.by_id import describe, latest, locate
from lorehouse.memories.cleaning import clean_labels
from lorehouse.memories.filtering import (
    Selection,
    grants_with_users,
    readable_grants,
    selection_for,
)
from lorehouse.memories.forget_request import ForgetRequest, forget_in_files, private_namespaces
from lorehouse.records import Filters, Forgotten, Hit
from lorehouse.records.fields import ITEM, Batch, Kind, Label, Text
from lorehouse.records.memories import NAMES
from lorehouse.store import derivations, forget_memories, memories, namespaces
from lorehouse.store.database import Connection
from lorehouse.store.derivations import Ref
from lorehouse.store.items import NOT_INDEXED
from lorehouse.store.memories import WholeMemory

_MATCHES_SHOWN = 100
_IDS_SHOWN = 3
_ORDINARY_KINDS = list(get_args(get_args(Kind)[0]))
_FIELD_NAMES = re.compile(r"^[a-z_]+: ", re.MULTILINE)


@operation(WRITE)
def forget(
    call: Call,
    id: Label | None = None,
    *,
    ids: Batch[Label] | None = None,
    phrase: Text | None = None,
    everything: bool = False,
    dry_run: bool = False,
    **filters: Unpack[Filters],
) -> Forgotten:
    """Erase one memory, several `ids`, or all that the filters and `phrase` match, every revision.

    `session=` is a conversation and `scope=` a namespace. A phrase matches whatever its case,
    accents and spacing: in text, tags, metadata and names, in buffers, the activity feed and this
    machine's spools. The versions that a memory replaced go too, as does what was derived from
    it, and no import brings them back. `remaining` says what could not go.
    """
    if dry_run or phrase:
        call.caller.require(READ)
    if id is None and ids is None:
        given = {"phrase": phrase, "everything": everything, "dry_run": dry_run}
        request = ForgetRequest.of({**filters, **given})

        def select() -> Selection:
            selection = selection_for(call, filters)
            if request.is_whole_workspace:
                return replace(selection, grants=grants_with_users(call))
            return selection

        # Chosen anew, since a buffer may have been flushed into memories by then.
        return erase_everywhere(
            call, request, select(), lambda chosen: _match(chosen, request, select())
        )
    narrowed = {name for name, value in filters.items() if value is not None}
    if narrowed - {"scope", "all", "users"} or phrase or everything or filters.get("users"):
        raise InvalidInputError("give an id or filters, not both")
    chosen = ChosenMemories(call, everywhere=bool(filters.get("all")))
    grants = changeable(call, filters.get("scope") or [], everywhere=chosen.everywhere)
    if id is not None:
        grant, revisions = locate(call, id, grants=grants, lapsed=True)
        if not chosen.everywhere:
            call.caller.check_may_change(grant, revisions)
        chosen.add(grant, [revisions[0].id])
    # Of several, those that are gone already or another's must not keep the rest from going.
    for grant in grants if ids else ():
        stored = memories.having(call.reader, grant.id, "id", clean_labels(ids))
        chosen.add(grant, {one.id for one in stored})
    return _conclude(chosen, [], dry_run=dry_run)


def changeable(call: Call, scopes: list[str] | str, *, everywhere: bool) -> list[Grant]:
    """An admin may erase in its tree what it may not read, by naming the namespace."""
    caller, scopes = call.caller, [scopes] if isinstance(scopes, str) else scopes
    are_names = scopes and all(one.upper() not in SCOPES.values() for one in scopes)
    if ADMIN in caller.roles and not everywhere and are_names:
        return narrow(every_grant(call.reader, caller.root_id), scopes, caller.name)
    return readable_grants(call, scopes, everywhere=everywhere)


@dataclass
class ChosenMemories:
    """The memories that are to go, and those that the caller may not change."""

    call: Call
    everywhere: bool
    users: bool = False
    matched: set[Ref] = field(default_factory=set)
    replaced: set[Ref] = field(default_factory=set)
    refused: dict[Ref, Grant] = field(default_factory=dict)
    remaining: list[str] = field(default_factory=list)
    spared: set[Ref] = field(default_factory=set)
    """Derived memories that stay although their source goes."""

    def add(self, grant: Grant, ids: Iterable[str]) -> None:
        """These memories, with the versions that they replaced."""
        allowed = self._allowed(grant, set(ids))
        earlier = self._allowed(grant, versions.replaced_by(self.call.reader, grant.id, allowed))
        self.matched.update(Ref(grant.id, id) for id in allowed)
        self.replaced.update(Ref(grant.id, id) for id in earlier)

    def _allowed(self, grant: Grant, ids: set[str]) -> set[str]:
        caller = self.call.caller
        if self.everywhere or caller.may_change(grant, []):
            return ids
        revisions = memories.having(self.call.reader, grant.id, "id", sorted(ids))
        allowed = {one.id for one in revisions if caller.may_change(grant, [one.author])}
        self.refused |= {Ref(grant.id, id): grant for id in ids - allowed}
        return allowed


def erase_everywhere(
    call: Call, request: ForgetRequest, selection: Selection, pick: Callable[[ChosenMemories], None]
) -> Forgotten:
    """Erase what is wanted from every holder of text. `pick` chooses the memories.

    Text moves from spools to buffers to memories, so they are asked in that order.
    """
    workspaces = set(private_namespaces(call, request, selection))
    if any(one.scope != "LOCAL" and one in call.caller.grants for one in selection.grants):
        workspaces.add(call.caller.id)
    workspaces &= set(selection.labels.get("author", workspaces))
    registered = call.core.holders
    call.release()
    # A file knows a namespace by its scope or its id, not by a workspace's name.
    if request.scopes:
        named = [one.name for one in selection.grants if any(map(one.is_called, request.scopes))]
        request = replace(request, scopes=[*request.scopes, *named])
    in_files = forget_in_files(registered, request, call.core.database.where, workspaces)
    if call.caller.token_id is not None:  # A server's own paths are not its callers' business.
        in_files = Matches(messages=in_files.messages)
    call.core.audit.flush()
    found = [find(call, request, selection) for find in text_holders.handlers(registered, InStore)]
    found.append(in_files)
    chosen = ChosenMemories(call, request.everywhere, users=request.users)
    pick(chosen)
    if request.dry_run:
        return _conclude(chosen, found, dry_run=True)
    namespaces.lock(call.tx, [grant.id for grant in selection.grants])
    result = _conclude(chosen, found, dry_run=False)
    # Such a forget is of names too, and old pages may hold some that no row has any more.
    is_of_names = not request.is_filtered or request.peer is not None
    call.is_thorough = is_of_names and call.caller.token_id is None
    disk.expect(call, names=is_of_names or result.records > 0)
    return result


def _conclude(chosen: ChosenMemories, found: list[Matches], *, dry_run: bool) -> Forgotten:
    call, targets = chosen.call, chosen.matched | chosen.replaced
    if dry_run:
        call.details["dry_run"] = True
        gone = derivations.falling_with(call.reader, targets, chosen.spared)
    else:
        if chosen.spared:
            derivations.skip_sources(call.tx, chosen.spared, targets)
        gone = erasure.erase(call, targets)
        feed.note_forgetting(call, gone & chosen.matched)
        for one in found:
            one.erase()
    count = len(gone) + sum(one.messages for one in found)
    if not dry_run:
        call.details["count"] = count
    refused = {ref: grant for ref, grant in chosen.refused.items() if ref not in gone}
    return Forgotten(
        count=count,
        derived=len(gone - targets),
        replaced=len(gone & chosen.replaced - chosen.matched),
        records=sum(one.records for one in found),
        refused=len(refused),
        remaining=[
            *_refusals(refused),
            *chosen.remaining,
            *(note for one in found for note in one.remaining),
        ],
        dry_run=dry_run,
        matches=_preview(chosen, gone) if dry_run else [],
    )


def _match(chosen: ChosenMemories, request: ForgetRequest, selection: Selection) -> None:
    reader = chosen.call.reader
    if request.metadata:  # An item's is Lorehouse's own, so as in a read it must be asked for.
        selection = replace(selection, labels={"kind": _ORDINARY_KINDS, **selection.labels})
    for grant in selection.grants:
        if request.phrase is None:
            ids = forget_memories.matching_ids(reader, grant.id, selection)
            chosen.add(grant, ids | _unnamed_corrections(reader, request, grant, ids))
            continue
        (counters,) = namespaces.read(reader, [grant.id])
        scanned = forget_memories.scan_matching(reader, counters, selection)
        chosen.add(grant, [one.id for one in scanned if _holds(request, one)])
    if request.is_whole_sessions:
        _spare_clones(chosen)


def _spare_clones(chosen: ChosenMemories) -> None:
    """A clone is a session of its own, so it outlives the one that it was made from."""
    reader = chosen.call.reader
    derived = derivations.made_from(reader, chosen.matched) - chosen.matched
    for namespace_id, ids in derivations.by_namespace(derived).items():
        found = memories.having(reader, namespace_id, "id", ids)
        chosen.spared.update(Ref(namespace_id, one.id) for one in found if memories.is_copy(one))
    if chosen.spared:
        chosen.remaining.append(
            f"{counted(len(chosen.spared))} copied into clones; forget those sessions too"
        )


def _unnamed_corrections(
    reader: Connection, request: ForgetRequest, grant: Grant, ids: set[str]
) -> set[str]:
    """The first release stored a correction without its session and its speaker."""
    if not (dropped := request.labels.keys() & {"session", "speaker"}):
        return set()
    later = versions.corrections(reader, grant.id, ids)
    return {one.id for one in later if all(getattr(one, name) is None for name in dropped)}


def _holds(request: ForgetRequest, whole: WholeMemory) -> bool:
    names = [getattr(whole, name) for name in ("id", *NAMES)]
    tags, metadata = memories.split_tags(whole.tags), memories.metadata_of(whole)
    if whole.kind == ITEM:  # Its other names are Lorehouse's own.
        own = [metadata["names"], metadata["value"]]
        indexed = _FIELD_NAMES.sub("", whole.body.decode().replace(NOT_INDEXED, ""))
        return request.holds("", whole.session) or request.holds_in_item([*own, indexed])
    return request.holds(whole.body.decode(), names, tags, metadata)


def _refusals(refused: dict[Ref, Grant]) -> Iterator[str]:
    for grant, count in Counter(refused.values()).items():
        ids = sorted(ref.id for ref in refused if ref.namespace_id == grant.id)
        named = ", ".join(ids[:_IDS_SHOWN]) + ", …" * (count > _IDS_SHOWN)
        yield (
            f"{counted(count)} in {grant.name} ({named}), "
            "which only the author, the namespace's lead or an admin may forget"
        )


def counted(number: int) -> str:
    return f"{number:,} {'memory' if number == 1 else 'memories'}"


def _preview(chosen: ChosenMemories, gone: set[Ref]) -> list[Hit]:
    """The first of them that the caller may read, with the outdated ones marked."""
    call = chosen.call
    spanned = readable_grants(call, None, everywhere=chosen.everywhere, users=chosen.users)
    readable = {grant.id for grant in spanned}
    shown = sorted(ref for ref in gone if ref.namespace_id in readable)[:_MATCHES_SHOWN]
    found = (memories.having(call.reader, ref.namespace_id, "id", [ref.id]) for ref in shown)
    rows = sorted(latest(revisions).row for revisions in found if revisions)
    listed = [Hit(**fields) for fields in describe(call.reader, rows).values()]
    holding = {hit.namespace for hit in listed}
    within = replace(selection_for(call, {}), grants=[g for g in spanned if g.name in holding])
    marked: list[Hit] = pkgutil.resolve_name(call.core.mark_outdated)(call, within, listed)
    return marked
