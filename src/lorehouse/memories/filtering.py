"""Resolve a read's scope and filters into a `Selection`, which SQL and the index both apply."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Any

from lorehouse import times
from lorehouse.core.access import OWN, Grant, every_grant, narrow, user_grants
from lorehouse.core.call import Call
from lorehouse.memories.cleaning import clean_label, clean_labels
from lorehouse.records import Asker, Filters
from lorehouse.records.memories import LABELS, Criteria
from lorehouse.store import namespaces, workspaces
from lorehouse.store.audience import Audience
from lorehouse.store.filters import MemoryFilter, rows_with_metadata

if TYPE_CHECKING:
    from lorehouse.recall.restriction import Restriction


@dataclass(frozen=True, kw_only=True)
class Selection(MemoryFilter):
    """A filter, with the namespaces that it is applied to."""

    call: Call
    grants: list[Grant]

    @property
    def namespace_ids(self) -> list[int]:
        return [grant.id for grant in self.grants]

    def restriction(self, **exclusions: Any) -> Restriction:
        from lorehouse.recall.restriction import IndexAudience, Restriction

        in_index = None
        if audience := self.audience:
            exceptions = partial(audience.exceptions, self.call.reader)
            in_index = IndexAudience(audience.peer, audience.names, exceptions)
        return Restriction(
            self.now, self.as_of, in_index, self.known_sessions, **self.criteria(), **exclusions
        )


def criteria_of(given: Mapping[str, Any]) -> Criteria:
    return Criteria(
        labels={name: clean_labels(given[name]) for name in LABELS if given.get(name)},
        tags=clean_labels(given.get("tag")),
        since=times.optional_micros(given.get("since")),
        until=times.optional_micros(given.get("until")),
        pinned=given.get("pinned"),
        metadata=given.get("metadata") or None,
    )


def selection_for(
    call: Call, filters: Filters, *, as_of: datetime | None = None, now: datetime | None = None
) -> Selection:
    criteria = criteria_of(filters)
    if authors := criteria.labels.get("author"):
        authors += workspaces.ids_named(call.reader, *authors)
    everywhere, users = bool(filters.get("all")), bool(filters.get("users"))
    selection = Selection(
        **criteria.criteria(),
        call=call,
        audience=audience_of(filters.get("known_to")),
        grants=readable_grants(call, filters.get("scope"), everywhere=everywhere, users=users),
        as_of=times.optional_micros(as_of),
        # An earlier `now` changes what "yesterday" means, but revives nothing that has expired.
        now=call.now if now is None else max(call.now, times.to_micros(now)),
    )
    if criteria.metadata is None:
        return selection
    spanned = namespaces.read(call.reader, selection.namespace_ids)
    return replace(selection, only_rows=rows_with_metadata(call.reader, spanned, selection))


def audience_of(asker: str | Asker | None, about: str | None = None) -> Audience | None:
    if asker is None:
        return None
    if isinstance(asker, str):
        asker = Asker(peer=asker)
    return Audience(clean_label(asker.peer), clean_label(asker.assistant), clean_label(about))


def readable_grants(
    call: Call, scope: list[str] | str | None, *, everywhere: bool = False, users: bool = False
) -> list[Grant]:
    """The namespaces that a read spans."""
    grants = call.caller.grants
    if everywhere:
        call.details["all_workspaces"] = True
        call.caller.require(OWN)
        grants = every_grant(call.reader)
    elif users:
        call.caller.require_workspace()
        grants = [*grants, *user_grants(call.reader, call.caller.id)]
    grants = narrow(grants, [scope] if isinstance(scope, str) else scope, call.caller.name)
    if scope:
        call.resource = ",".join(dict.fromkeys(grant.scope for grant in grants))
    call.details["memory_scope"] = call.resource
    return grants


def grants_with_users(call: Call) -> list[Grant]:
    """What an export or a forget of everything spans: a workspace's users too, or a user alone."""
    if call.caller.is_user:
        return call.caller.readable(["LOCAL"])
    return [*call.caller.grants, *user_grants(call.reader, call.caller.id)]
