"""The one way in: every operation, from every surface, passes through `Core.run`."""

import atexit
import os
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from lorehouse import interpreter, times
from lorehouse.core import access, disk
from lorehouse.core.access import Caller, Credentials
from lorehouse.core.audit import AuditLog, outcome_of
from lorehouse.core.call import Call
from lorehouse.core.idempotency import AUTOMATIC_KEY, AlreadyAnsweredError, Replay
from lorehouse.core.indexes import Indexes
from lorehouse.core.models import Models
from lorehouse.core.operation import Operation
from lorehouse.core.text_holders import Holders
from lorehouse.core.worker import JobKind, Worker
from lorehouse.errors import LorehouseError, StoreError
from lorehouse.recall.embedders.names import DEFAULT_MODEL, to_record
from lorehouse.records import Memory
from lorehouse.records.users import caller_id
from lorehouse.settings import Settings
from lorehouse.store import jobs, store_state, subspaces, workspaces
from lorehouse.store.connecting import open_database
from lorehouse.store.database import Connection, patiently
from lorehouse.store.namespaces import UNMADE

Result = TypeVar("Result")

_CALLERS_KEPT = 10_000


@dataclass(frozen=True, kw_only=True)
class Report:
    """How a call went, for those who observe the core: metrics and tracing."""

    operation: str
    action: str
    workspace_id: str | None
    resource: str
    outcome: str
    trace_id: str
    started_ns: int
    ended_ns: int
    details: Mapping[str, Any]
    query: str | None


class Core:
    """An open store, with the caches and threads that serve it. Safe to share between threads."""

    def __init__(
        self,
        target: str | os.PathLike[str],
        settings: Settings,
        job_kinds: Mapping[str, JobKind],
        *,
        read_memory: Callable[[Call, str, str], Memory],
        mark_outdated: str,
        holders: Holders = (),
        worker: bool = True,
        export_parts: Sequence[str] = (),
    ) -> None:
        self.settings = settings
        self.read_memory = read_memory
        """By id and namespace. A repeated write is answered with it, since no text is kept."""
        self.mark_outdated = mark_outdated
        self.holders = holders
        self.export_parts = export_parts
        self.database = open_database(target, self._fill, settings.database_timeout_seconds)
        self.audit = AuditLog(self.database)
        self.models = Models(settings)
        self.indexes = Indexes(self.database, settings.index_budget_mb * 2**20)
        self.worker = Worker(self, job_kinds, background=worker)
        self.observers: list[Callable[[Report], None]] = []
        self._callers: dict[tuple[str, int, Credentials], Caller] = {}
        self._closed = False
        atexit.register(self.close)

    def run(
        self,
        operation: Operation[..., Result],
        credentials: Credentials,
        arguments: object,
        *,
        idempotency_key: str | None = None,
        trace_id: str | None = None,
    ) -> Result:
        """Identify the caller, check access, validate, run, commit and audit."""
        if self._closed:
            raise StoreError("this store was closed")
        started_ns = time.time_ns()
        call = Call(self, trace_id or str(uuid.uuid4()))
        caller, outcome = None, "success"
        try:
            with interpreter.alone() if operation.action == access.READ else nullcontext():
                caller = call.caller = self._identify(call, credentials)
                caller.check_unexpired(call.now)
                caller.require(operation.action)
                if not operation.for_users:
                    caller.require_workspace()
                with nullcontext() if operation.remote else patiently():
                    result = self._perform(operation, call, credentials, arguments, idempotency_key)
                if operation.audited and not call.committed:
                    self.audit.later(self.audit.read_records(operation, call, result))
                call.release()
            return disk.finish(call, result)
        except BaseException as error:
            outcome = outcome_of(error)
            call.release(error)
            self.audit.refusal(operation, call, caller, error)
            raise
        finally:
            for observer in self.observers if operation.audited or outcome != "success" else ():
                observer(
                    Report(
                        operation=operation.name,
                        action=operation.action,
                        workspace_id=caller.workspace_id if caller else None,
                        resource=call.resource,
                        outcome=outcome,
                        trace_id=call.trace_id,
                        started_ns=started_ns,
                        ended_ns=time.time_ns(),
                        details=call.details,
                        query=call.query,
                    )
                )

    def identify(self, credentials: Credentials) -> Caller:
        """Check credentials on their own, as a server does before it reads a request's body."""
        call = Call(self, "")
        try:
            caller = self._identify(call, credentials)
            caller.check_unexpired(call.now)
            return caller
        finally:
            call.release()

    def close(self) -> None:
        if self._closed:
            return
        self._closed = True
        atexit.unregister(self.close)
        try:
            self.worker.close()
            self.audit.close()
        finally:
            self.indexes.clear()
            self.database.close()

    def _perform(
        self,
        operation: Operation[..., Result],
        call: Call,
        credentials: Credentials,
        arguments: object,
        key: str | None,
    ) -> Result:
        valid = operation.validate(arguments)
        may_write = operation.action == access.WRITE and not getattr(valid, "dry_run", False)
        if may_write and credentials.user is not None:
            self._make_user(call)
        caller = call.caller
        replay = Replay(operation, call, key, valid) if key else None
        call.marks_retries = bool(key and not key.endswith(AUTOMATIC_KEY))

        def seal(tx: Connection, result: Result) -> None:
            if operation.action == access.WRITE and call.is_outdated():
                access.identify(tx, credentials)  # It may have been revoked while it waited.
            if caller.user is not None:
                subspaces.list_user(tx, caller.grants[0].id, caller.user, call.now)
            if replay:
                replay.keep(tx, result)
            if call.returned or call.details.get("dry_run"):
                self.audit.write(tx, self.audit.read_records(operation, call, result))
            else:
                self.audit.write(tx, self.audit.records(operation, call, caller))

        call.before_commit = seal
        if replay and replay.is_answered():
            return self._answer_again(operation, call, replay)
        try:
            result = operation.run(call, valid)
            if may_write and call.state.server and not call.committed:
                call.begin()  # What it found done already may not have reached the standby yet.
            call.commit(result)
        except (AlreadyAnsweredError, LorehouseError) as error:
            # A request and its retry ran at once. The later one may have failed for that alone:
            # what it was to forget is gone, or what it was to correct is corrected.
            call.release(error)
            if replay is None or isinstance(error, StoreError) or not replay.is_answered():
                raise
            return self._answer_again(operation, call, replay)
        return result

    def _answer_again(
        self, operation: Operation[..., Result], call: Call, replay: Replay[Result]
    ) -> Result:
        """The first commit may not have reached the standby. Once a later one has, so has that."""
        result = replay.answer()
        call.before_commit = None
        self.audit.write(call.tx, self.audit.records(operation, call, call.caller))
        call.commit(result)
        return result

    def _make_user(self, call: Call) -> None:
        """A user's first write needs a namespace. It is anonymous until something is stored."""
        own, *shared = call.caller.grants
        if own.id == UNMADE:
            own = own._replace(id=subspaces.add_user(call.tx, own.lead_id, call.now))
            call.release()
            call.caller = replace(call.caller, grants=[own, *shared])

    def _identify(self, call: Call, credentials: Credentials) -> Caller:
        if credentials.user is not None:
            # Not cached, so that neither the cache nor the access version depends on the users.
            workspace = self._identify(call, replace(credentials, user=None))
            user = access.as_user(call.reader, workspace, caller_id(workspace.id, credentials.user))
            return replace(user, user=credentials.user)
        # Reading the access version on every call is what makes a revocation take effect at once.
        call.read_state()
        key = (call.state.epoch, call.state.access_version, credentials)
        caller = self._callers.get(key)
        if caller is None:
            caller = access.identify(call.reader, credentials)
            if len(self._callers) >= _CALLERS_KEPT:
                self._callers.clear()
            self._callers[key] = caller
        return caller

    def _fill(self, tx: Connection) -> None:
        store_state.add(tx, to_record(self.settings.embedder or DEFAULT_MODEL))
        # The same id in every store, so that an export of one lands in the default of another.
        name = access.DEFAULT_WORKSPACE
        workspaces.add(
            tx, id=name, name=name, parent=None, roles=[access.ADMIN], created_at=times.now()
        )
        jobs.enqueue(tx, "tidy", "store", None, run_at=times.now() + times.DAY)
