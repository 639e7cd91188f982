"""The rows behind the workspace tree. Its rules are in `workspaces`."""

from collections.abc import Sequence

from sqlalchemy import Connection, insert, update

from lorehouse import times
from lorehouse.store import namespaces
from lorehouse.store.memories import Stored
from lorehouse.store.schema.access import state, workspaces


def change_access(tx: Connection) -> None:
    """Come first in any change of access: it puts such changes in order, and drops caches."""
    tx.execute(update(state).values(access_version=state.c.access_version + 1))


def plant(
    tx: Connection,
    *,
    id: str,
    name: str,
    parent: Stored | None,
    roles: Sequence[str],
    created_at: int | None = None,
) -> None:
    tx.execute(
        insert(workspaces).values(
            id=id,
            name=name,
            parent_id=parent.id if parent else None,
            root_id=parent.root_id if parent else id,
            roles=list(roles),
            created_at=times.now() if created_at is None else created_at,
        )
    )
    namespaces.ensure(tx, f"workspace:{id}", id)
    attach(tx, id, parent)


def attach(tx: Connection, id: str, parent: Stored | None) -> None:
    """Create the shared namespaces that a workspace needs in this place."""
    lead_id = parent.id if parent else id
    namespaces.ensure(tx, f"team:{lead_id}", lead_id)
    if parent is None:
        namespaces.ensure(tx, f"org:{id}", id)
