"""One call in progress: its caller, its connection and what its audit record will say."""

from __future__ import annotations

import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

from lorehouse import times
from lorehouse.core.access import Caller, Grant, as_user, caller_for, find_workspace, lead_of
from lorehouse.errors import UnavailableError
from lorehouse.records.users import is_user, workspace_of
from lorehouse.store import jobs, namespaces, store_state
from lorehouse.store.database import Connection
from lorehouse.store.store_state import State

if TYPE_CHECKING:
    from lorehouse.core.engine import Core
    from lorehouse.core.worker import Run

WHILE_WAITING: ContextVar[Callable[[], AbstractContextManager[object]]] = ContextVar(
    "while_waiting", default=nullcontext
)
"""What a server does while one of its threads only waits."""


class Call:
    caller: Caller
    state: State
    """The store's own row, as it was when the call began."""

    def __init__(self, core: Core, trace_id: str) -> None:
        self.core = core
        self.trace_id = trace_id
        self.now = times.now()
        self.resource = "all"
        self.root_id: str | None = None
        """The tree of the workspace that is the `resource`, if the call takes it out of there."""
        self.details: dict[str, Any] = {}
        """For the audit log and for spans: ids, counts and lengths, never users' text."""
        self.returned: list[tuple[str, str]] = []
        """The namespace and id of each memory shown, where the result does not name just those."""
        self.query: str | None = None
        self.before_commit: Callable[[Connection, Any], None] | None = None
        self.marks_retries = False
        """Whether its caller chose an idempotency key, so that a new key means a new write."""
        self.committed = False
        self.has_erased = False
        self.is_thorough = False
        """Whether its caller waits for the file to be rewritten, however large it is."""
        self.clearing: list[Callable[[], bool]] = []
        """What clears erased text outside the database, after the commit. False: not yet."""
        self._transaction: Callable[[], AbstractContextManager[Connection]] = core.database.write
        self._held = ExitStack()
        self._connection: Connection | None = None
        self._server = ""
        self._writing = False
        self._enqueued = False

    @classmethod
    @contextmanager
    def in_job(cls, run: Run) -> Iterator[tuple[Call, Grant]]:
        """A call by the lead of the job's namespace. Its transaction ends the job."""
        call = cls(run.core, str(uuid.uuid4()))
        call._transaction = run.commit
        try:
            call.read_state()
            (counters,) = namespaces.read(call.reader, [run.namespace_id])
            call.caller = lead_of(call.reader, counters.id)
            yield call, call.destination(counters.name)
        except BaseException as error:
            call.release(error)
            raise
        call.release()

    def is_outdated(self) -> bool:
        """Whether access, the model or the epoch has changed since the call began."""
        return self._state_now() != self.state

    def read_state(self) -> None:
        self.state = self._state_now()
        self._server = self.state.server

    def _state_now(self) -> State:
        now = store_state.read(self.reader)
        # After a failover, the ids that the call has read may be someone else's.
        if self._server not in ("", now.server):
            raise UnavailableError("the database restarted or failed over just now; try again")
        return now

    @property
    def reader(self) -> Connection:
        """Where to read: in the transaction if one is open, so that the call sees its writes."""
        if self._connection is None:
            self._connection = self._held.enter_context(self.core.database.connect())
            if self._server:
                self._state_now()
        return self._connection

    @property
    def tx(self) -> Connection:
        """The call's transaction. It begins here, so do slow work before asking for it."""
        self.begin()
        return self.reader

    def begin(self) -> None:
        if not self._writing:
            self.release()
            self._connection = self._held.enter_context(self._transaction())
            self._writing = True
            if self._server:  # What the call has read may be of a commit that a failover lost.
                self._state_now()

    def snapshot(self) -> AbstractContextManager[Connection]:
        """For reads that must all see the same moment."""
        return nullcontext(self.tx) if self._writing else self.core.database.snapshot(self.reader)

    @property
    def is_writing(self) -> bool:
        return self._writing

    def destination(self, scope: str | None) -> Grant:
        """The namespace that a write to `scope` lands in, if the caller may write there."""
        grant = self.caller.readable([scope or "LOCAL"])[0]
        self.resource = self.details["memory_scope"] = grant.scope
        return self.caller.check_writable(grant)

    def enqueue(
        self,
        kind: str,
        key: object,
        namespace_id: int | None,
        *,
        payload: dict[str, Any] | None = None,
        run_at: int | None = None,
    ) -> None:
        jobs.enqueue(self.tx, kind, key, namespace_id, payload=payload, run_at=run_at)
        self.wake_worker()

    def wake_worker(self) -> None:
        """There will be work to do, once the transaction has committed."""
        self._enqueued = True

    @contextmanager
    def acting_as(self, id: str) -> Iterator[None]:
        """Act as another workspace or a user. The operation has made sure that its caller may."""
        caller = acting = self.caller
        if workspace_of(id) != caller.workspace_id or not is_user(id):
            acting = caller_for(self.reader, find_workspace(self.reader, workspace_of(id)))
        self.caller = as_user(self.reader, acting, id) if is_user(id) else acting
        try:
            yield
        finally:
            self.caller = caller

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """Wait for another call, keeping neither a connection nor a server's thread from others."""
        self.release()
        with WHILE_WAITING.get()():
            yield

    def commit(self, result: object) -> None:
        """Commit what was written, with its audit record. The core does so when the call ends."""
        if self._writing:
            if self.before_commit is not None:
                self.before_commit(self.tx, result)
            self.release()
            self.committed = True
            if self._enqueued:
                self.core.worker.wake()

    def roll_back(self) -> None:
        self.release(Exception("rolled back"))

    def release(self, error: BaseException | None = None) -> None:
        """Give the connection back, as before a long wait. With an `error`, roll back."""
        self._connection, self._writing = None, False
        self._held.__exit__(type(error) if error else None, error, None)
