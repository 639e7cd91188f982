"""Windows count towards their workspace's LOCAL quota, on either back end."""

from sqlalchemy import func, select

from lorehouse.buffers.admission import local_namespace
from lorehouse.core.annexes import check_quota
from lorehouse.core.call import Call
from lorehouse.errors import QuotaError
from lorehouse.store import namespaces
from lorehouse.store.buffers import column


def check(call: Call) -> None:
    """For a window that has grown and is saved. Without a quota, nothing is locked or summed."""
    namespace_id = local_namespace(call)
    (counters,) = namespaces.read(call.tx, [namespace_id])
    if counters.max_rows is None and counters.max_bytes is None:
        return
    counters = namespaces.lock_one(call.tx, namespace_id)
    messages, size = call.tx.execute(
        select(func.sum(column.next - column.first), func.sum(column.size)).where(
            column.workspace_id == call.caller.id,
            column.expires_at.is_(None) | (column.expires_at > call.now),
        )
    ).one()
    for used, quota, unit in (
        (counters.stored_rows + messages, counters.max_rows, "memories"),
        (counters.stored_bytes + size, counters.max_bytes, "bytes"),
    ):
        if quota is not None and used > quota:
            raise QuotaError(
                f"{counters.name} is full: its quota is {quota:,} {unit}, buffered messages "
                "included. Nothing was stored; clear some keys, or have an admin raise the quota"
            )
    check_quota(call.tx, counters, messages, size)
