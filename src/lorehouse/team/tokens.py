"""Bearer tokens: issue, list, rotate and revoke. The store keeps only their hashes."""

import secrets
from datetime import datetime
from functools import partial
from typing import Any

from lorehouse import times
from lorehouse.core.access import MANAGE, find_workspace, hash_token
from lorehouse.core.call import Call
from lorehouse.core.operation import operation
from lorehouse.errors import ConflictError, InvalidInputError, NotFoundError
from lorehouse.memories.browsing import Order
from lorehouse.records import NewToken, RevokedToken, Token
from lorehouse.records.fields import Label, PageSize, Time
from lorehouse.store import tokens, workspaces
from lorehouse.store.tokens import TokenRow
from lorehouse.store.workspaces import WorkspaceRow
from lorehouse.team.paging import Listed, whole_or_page

FIRST_LABEL = "first token"


def managed(call: Call, reference: str) -> WorkspaceRow:
    """A workspace that the caller manages. To an admin, those of other trees do not exist."""
    row = find_workspace(call.reader, reference, call.caller.tree)
    call.resource = row.id
    return row


@operation(MANAGE, secret=True)
def issue_token(
    call: Call, workspace: Label, *, label: Label | None = None, expires_at: Time | None = None
) -> NewToken:
    """Give a workspace another token."""
    workspaces.change_access(call.tx)
    return issue(call, managed(call, workspace).id, label, expires_at)


@operation(MANAGE, name="tokens")
def list_tokens(
    call: Call,
    workspace: Label | None = None,
    *,
    order: Order = "oldest",
    limit: PageSize | None = None,
    cursor: Label | None = None,
) -> Listed[Token]:
    """The tokens of one workspace, or of all that the caller manages, revoked ones included.

    With `limit` or `cursor`, a page of them.
    """
    workspace_id = None if workspace is None else managed(call, workspace).id
    find = partial(tokens.find, call.reader, call.caller.tree, workspace_id=workspace_id)
    return whole_or_page(
        lambda after, count: find(after=after, limit=count, newest=order == "newest"),
        lambda row: (row.created_at, row.id),
        lambda rows: [Token(**_describe(row)) for row in rows],
        limit,
        cursor,
    )


@operation(MANAGE)
def revoke_token(call: Call, id: Label, *, others: bool = False) -> RevokedToken:
    """End a token, by its id. Every process and replica refuses it from its next call on.

    The answer names the workspace's tokens that still work. With `others`, they end too.
    """
    workspaces.change_access(call.tx)
    workspace_id = _find(call, id).workspace_id
    tokens.revoke(call.tx, workspace_id, call.now, id=id)
    valid = [
        one.id
        for one in tokens.find(call.tx, workspace_id=workspace_id)
        if one.revoked_at is None and (one.expires_at is None or one.expires_at > call.now)
    ]
    if others:
        tokens.revoke(call.tx, workspace_id, call.now)
        call.details["also_revoked"], valid = valid, []
    return RevokedToken(**_describe(_find(call, id)), still_valid=valid)


@operation(MANAGE, secret=True)
def rotate_token(call: Call, id: Label, *, expires_at: Time | None = None) -> NewToken:
    """Revoke a token and issue its successor, which lasts as long as the old one was given."""
    workspaces.change_access(call.tx)
    old = _find(call, id)
    if old.revoked_at is not None:
        raise ConflictError(f"token {id} was revoked; issue a new one")
    revoke_token(call, id)
    call.details["replaced_token_id"] = id
    if expires_at is None and old.expires_at is not None:
        expires_at = times.from_micros(
            min(call.now + old.expires_at - old.created_at, times.LATEST)
        )
    return issue(call, old.workspace_id, old.label, expires_at)


def issue(
    call: Call, workspace_id: str, label: str | None = None, expires_at: datetime | None = None
) -> NewToken:
    if expires_at is not None and times.to_micros(expires_at) <= call.now:
        raise InvalidInputError("expires_at: is in the past")
    token = "lh_" + secrets.token_urlsafe(32)
    row = TokenRow(
        id=secrets.token_hex(8),
        hash=hash_token(token),
        workspace_id=workspace_id,
        label=label,
        created_at=call.now,
        expires_at=times.optional_micros(expires_at),
    )
    tokens.add(call.tx, row)
    call.details["token_id"] = row.id
    return NewToken(**_describe(row), token=token)


def _find(call: Call, id: str) -> TokenRow:
    row = next(iter(tokens.find(call.reader, call.caller.tree, id=id)), None)
    if row is None:
        # Not quoted, in case the token itself was given for its id.
        raise NotFoundError("there is no token with that id")
    call.resource, call.details["token_id"] = row.workspace_id, row.id
    return row


def _describe(row: TokenRow) -> dict[str, Any]:
    return {
        "id": row.id,
        "workspace": row.workspace_id,
        "label": row.label,
        "created_at": times.from_micros(row.created_at),
        "expires_at": times.optional_time(row.expires_at),
        "revoked_at": times.optional_time(row.revoked_at),
    }
