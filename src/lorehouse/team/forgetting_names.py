"""A forget's part in the names of workspaces, tokens, roles and Honcho workspaces.

What nothing rests on is erased. Any other name is reported, with the way to remove it.
"""

from dataclasses import replace

from lorehouse.core.access import DEFAULT_WORKSPACE, MANAGE
from lorehouse.core.call import Call
from lorehouse.core.text_holders import Matches
from lorehouse.memories import honcho_ids
from lorehouse.memories.filtering import Selection
from lorehouse.memories.forget_request import ForgetRequest, private_namespaces
from lorehouse.store import subspaces, tokens, workspaces
from lorehouse.store.workspaces import WorkspaceRow
from lorehouse.team.projects import PROJECT_PREFIX
from lorehouse.team.tokens import FIRST_LABEL


def in_organisation(call: Call, request: ForgetRequest, selection: Selection) -> Matches:
    """An admin's phrase is sought in its whole tree."""
    if not request.reaches_names or call.caller.is_user:
        return Matches()
    reader, may_manage = call.reader, MANAGE in call.caller.actions
    rows = workspaces.by_id(reader, private_namespaces(call, request, selection))
    tree, roles = None if request.everywhere else call.caller.root_id, []
    if may_manage and not request.scopes and (request.phrase or request.everywhere):
        rows |= {one.id: one for one in workspaces.every(reader, tree)}
        roles = [name for root, name, _ in workspaces.every_role(reader) if tree in (None, root)]
    labels = {
        one.id: one.label
        for one in tokens.find(reader, tree)
        if one.workspace_id in rows and one.label and one.label != FIRST_LABEL
        if request.holds("", one.label)
    }
    named = [one for one in rows.values() if one.name != one.id and request.holds("", one.name)]
    removed = {one.id: one.name for one in named if one.removed_at is not None}
    remaining = [
        f"the name of {_called(request, one)}; an admin can change it with "
        "`lorehouse workspace update`, and then forget again"
        for one in named
        if one.removed_at is None
    ]
    if request.phrase and any(_is_chosen(id) and request.holds("", id) for id in rows):
        remaining.append(
            "a workspace's id, which is never reused; only a new store can be without it: "
            "export, replace the id in the file, and import that"
        )
    if request.phrase and any(request.holds("", name) for name in roles):
        remaining.append(
            "a role's name; remove it with `lorehouse role remove`, "
            "but the audit log keeps it for `audit_retention_days`"
        )
    if not may_manage:
        remaining += ["a token's label, which only an admin's forget erases"] * bool(labels)
        return Matches(remaining=remaining)
    # A dry run does not show these, and they may be anyone's in the tree.
    spared = {id for id, name in (labels | removed).items() if request.is_inside_word_of(name)}
    labelled, renamed = labels.keys() - spared, removed.keys() - spared
    if spared:
        remaining.append(
            f"tokens' labels or removed workspaces' names ({len(spared):,}) that have the phrase "
            "only inside a longer word; forget that word to erase them"
        )

    def erase() -> None:
        if labelled or renamed:
            workspaces.change_access(call.tx)
            tokens.erase_labels(call.tx, labelled)
        for one in workspaces.by_id(call.tx, renamed).values():
            workspaces.save(call.tx, replace(one, name=one.id))

    return Matches(erase, records=len(labelled) + len(renamed), remaining=remaining)


def in_honcho_ids(call: Call, request: ForgetRequest, selection: Selection) -> Matches:
    """A deleted id lives on in its namespace's name, until a forget renames that."""
    if not request.reaches_names:
        return Matches()
    own = [one.id for one in selection.grants if one.scope == "LOCAL"]
    rows = [one for one in subspaces.among(call.reader, own) if one.kind == "honcho"]
    used = [one for one in rows if honcho_ids.is_in_use(one) and request.holds("", one.name)]
    renamed = {
        one.namespace_id: name
        for one in rows
        if (name := honcho_ids.anonymous_namespace(one))
        and request.holds("", one.namespace.partition("/")[2])
    }

    def erase() -> None:
        for namespace_id, name in renamed.items():
            workspaces.change_access(call.tx)
            subspaces.rename_namespace(call.tx, namespace_id, name)

    left = (
        f"the id of {len(used):,} of your Honcho workspaces; "
        "delete each with `DELETE /v3/workspaces/ID`, and then forget again"
    )
    return Matches(erase, records=len(renamed), remaining=[left] * bool(used))


def _is_chosen(id: str) -> bool:
    return id != DEFAULT_WORKSPACE and not id.startswith(PROJECT_PREFIX)


def _called(request: ForgetRequest, row: WorkspaceRow) -> str:
    """The result may be kept for a retry, so it must not quote the phrase."""
    return "a workspace" if request.phrase and request.holds(row.id) else f"workspace {row.id}"
