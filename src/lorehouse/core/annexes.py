"""A LOCAL namespace and its annexes, such as further Honcho workspaces, share its limits."""

from sqlalchemy import Connection, select

from lorehouse.core.access import is_annex
from lorehouse.errors import QuotaError
from lorehouse.store import namespaces
from lorehouse.store.namespaces import Counters
from lorehouse.store.schema import memory


def annexes_of(connection: Connection, local: Counters) -> list[int]:
    """Their ids. Only a LOCAL namespace has any."""
    if local.name != f"workspace:{local.lead_id}":
        return []
    return [one.id for one in _led(connection, local) if is_annex(one.name, local.lead_id)]


def check_quota(tx: Connection, grown: Counters, rows: int = 0, size: int = 0) -> None:
    """Refuse what takes them past LOCAL's quota together. `rows` and `size` are held elsewhere.

    The others are read unlocked, since locking them now would be out of id order. So writes that
    reach two of them at the same moment can pass the quota, once.
    """
    name = f"workspace:{grown.lead_id}"
    has_quota = grown.max_rows is not None or grown.max_bytes is not None
    if not (is_annex(grown.name, grown.lead_id) or (grown.name == name and has_quota)):
        return
    sharing = {
        one.name: grown if one.id == grown.id else one
        for one in _led(tx, grown)
        if one.name == name or is_annex(one.name, grown.lead_id)
    }
    local = sharing.get(name, grown)
    for used, quota, unit in (
        (rows + sum(one.stored_rows for one in sharing.values()), local.max_rows, "memories"),
        (size + sum(one.stored_bytes for one in sharing.values()), local.max_bytes, "bytes"),
    ):
        if quota is not None and used > quota:
            raise QuotaError(
                f"{name} is full: its quota is {quota:,} {unit}, its Honcho workspaces included. "
                "Nothing was stored; forget some memories, or have an admin raise the quota"
            )


def _led(connection: Connection, counters: Counters) -> list[Counters]:
    led = select(memory.namespaces.c.id).where(memory.namespaces.c.lead_id == counters.lead_id)
    return namespaces.read(connection, connection.scalars(led).all())
