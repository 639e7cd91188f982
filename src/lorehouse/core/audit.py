"""Write the audit log. A write commits with its record; reads are recorded in batches.

That way a recall never waits for the write lock.
"""

import dataclasses
import logging
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any

from lorehouse import times
from lorehouse.core.access import MANAGE, READ, WRITE, Caller, RefusedTokenError
from lorehouse.core.call import Call
from lorehouse.core.operation import Operation
from lorehouse.errors import AuthenticationError, PermissionDeniedError, StoreError
from lorehouse.records import Memory
from lorehouse.records.memories import Quote
from lorehouse.records.users import workspace_of
from lorehouse.store import audit, namespaces, workspaces
from lorehouse.store.database import Connection, Database

Record = dict[str, Any]

logger = logging.getLogger(__name__)

_BATCH_SECONDS = 0.5
# Reads go on while the store cannot be written, so what waits for it has to be bounded.
_WAITING_RECORDS = 100_000


def outcome_of(error: BaseException) -> str:
    return "denied" if isinstance(error, PermissionDeniedError | AuthenticationError) else "failure"


def _returned(value: object, namespace: str = "") -> Iterator[tuple[str, str]]:
    """A result's memories and quotes, and its `memory_id` and `evidence` fields."""
    if isinstance(value, Memory | Quote):
        yield value.namespace, value.id
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _returned(item, namespace)
    elif dataclasses.is_dataclass(value):
        namespace = getattr(value, "namespace", namespace)
        for field in dataclasses.fields(value):
            held = getattr(value, field.name)
            if field.name == "memory_id" and held:
                yield namespace, held
            elif field.name == "evidence":
                yield from ((namespace, id) for id in held)
            else:
                yield from _returned(held, namespace)


def _by_tree(call: Call, returned: Sequence[tuple[str, str]]) -> dict[str, list[str]]:
    """The ids of these memories, by the root of the tree that each is in."""
    found = (namespaces.named(call.reader, name) for name in dict(returned) if name)
    leads = {one.name: workspace_of(one.lead_id) for one in found if one}
    known = workspaces.by_id(call.reader, set(leads.values()))
    trees: dict[str, list[str]] = {}
    for namespace, id in returned:
        if lead := known.get(leads.get(namespace, "")):
            trees.setdefault(lead.root_id, []).append(id)
    return trees


class AuditLog:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: deque[Record] = deque(maxlen=_WAITING_RECORDS)
        self._lock = threading.Lock()
        self._flushing = threading.Lock()
        self._closing = threading.Event()
        self._thread: threading.Thread | None = None
        self._failing = False

    def records(
        self, operation: Operation[..., Any], call: Call, caller: Caller, outcome: str = "success"
    ) -> list[Record]:
        allowed = _record(operation, call, caller, "allowed")
        if "all_workspaces" in call.details:
            allowed["details"] = {"all_workspaces": True}
        ended = {"at": times.now(), "outcome": outcome, "details": dict(call.details)}
        return [allowed, allowed | ended]

    def read_records(
        self, operation: Operation[..., Any], call: Call, result: object
    ) -> list[Record]:
        """A read's records, with the ids of the memories that it returned.

        The owner's read of all workspaces is also recorded in each tree whose memories it returned,
        with that tree's ids and nothing else: even a count would tell of the other trees.
        """
        returned = list(dict.fromkeys(call.returned or _returned(result)))
        ids = list(dict.fromkeys(id for _, id in returned))
        if ids and ids != [call.details.get("memory_id")]:
            call.details["memory_ids"] = ids
        allowed, ended = records = self.records(operation, call, call.caller)
        if "all_workspaces" in call.details:
            for root, own in _by_tree(call, returned).items():
                there = {"root": root, "resource": "all"}
                details = allowed["details"] | {"memory_ids": list(dict.fromkeys(own))}
                if "dry_run" in call.details:
                    details["dry_run"] = call.details["dry_run"]
                records += [allowed | there, ended | there | {"details": details}]
        return records

    def refusal(
        self,
        operation: Operation[..., Any],
        call: Call,
        caller: Caller | None,
        error: BaseException,
    ) -> None:
        # The code and not the message, which may quote the request.
        call.details["error"] = getattr(error, "code", None) or type(error).__name__
        if outcome_of(error) == "denied":
            details = {
                "attempted_action": operation.action,
                "roles": caller.roles if caller else [],
            }
            denial = {
                "event_type": "rbac",
                "action": "rbac.deny",
                "details": call.details | details,
            }
            if isinstance(known := error.__cause__, RefusedTokenError):
                denial |= {"workspace_id": known.workspace_id, "actor": f"token:{known.token_id}"}
                denial |= {"root_of": known.workspace_id}
            self.later([_record(operation, call, caller, "denied") | denial])
            # Someone with no valid token must not be able to force a commit for each request.
            if caller is not None:
                self._try_flush()
        elif caller is not None:
            self.later(self.records(operation, call, caller, "failure"))

    def write(self, tx: Connection, records: Sequence[Record]) -> None:
        audit.add(tx, records)

    def later(self, records: Sequence[Record]) -> None:
        """Queue records, for a background thread to write."""
        with self._lock:
            self._waiting.extend(records)
            if self._thread is None and not self._closing.is_set():
                self._thread = threading.Thread(
                    target=self._run, name="lorehouse-audit", daemon=True
                )
                self._thread.start()

    def flush(self) -> None:
        with self._flushing:
            with self._lock:
                batch = list(self._waiting)
                self._waiting.clear()
            if not batch:
                return
            try:
                with self._database.write() as tx:
                    self.write(tx, batch)
            except BaseException:
                with self._lock:
                    self._waiting = deque([*batch, *self._waiting], maxlen=_WAITING_RECORDS)
                raise

    def close(self) -> None:
        self._closing.set()
        if thread := self._thread:
            thread.join()
        self._failing = False
        self._try_flush()

    def _run(self) -> None:
        while not self._closing.wait(_BATCH_SECONDS):
            self._try_flush()
            with self._lock:
                if not self._waiting:
                    self._thread = None
                    return

    def _try_flush(self) -> None:
        try:
            self.flush()
        except StoreError as error:
            if not self._failing:
                logger.warning("%d audit records are not written: %s", len(self._waiting), error)
            self._failing = True
        else:
            self._failing = False


def _record(
    operation: Operation[..., Any], call: Call, caller: Caller | None, outcome: str
) -> Record:
    return {
        "at": call.now,
        "event_type": operation.action.partition(".")[0],
        "workspace_id": caller.id if caller else None,
        "actor": caller.actor if caller else "unknown",
        "action": operation.action,
        "operation": operation.name,
        "resource": call.resource,
        "outcome": outcome,
        "trace_id": call.trace_id,
        "details": {},
    } | _tree(operation.action, call, caller)


def _tree(action: str, call: Call, caller: Caller | None) -> Record:
    """The tree where a call happened: its `root`, or else the workspace that it is `root_of`.

    The owner acts on every tree from the default workspace, so what it touched decides.
    """
    root = root_of = None
    at_home = action in (READ, WRITE) and "all_workspaces" not in call.details
    if caller is not None and (caller.actor != "owner" or at_home):
        root = caller.root_id
    elif caller is not None and action == MANAGE and call.resource != "all":
        root, root_of = call.root_id, call.resource
    return {"root": root, "root_of": root_of}
