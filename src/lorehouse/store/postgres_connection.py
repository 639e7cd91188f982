"""A connection that gives up on a silent server, and hears when a commit was not replicated."""

import time
from collections.abc import Generator
from typing import Any, TypeVar

import psycopg
from psycopg.errors import Diagnostic

from lorehouse import interpreter
from lorehouse.store.database import IS_PATIENT

Result = TypeVar("Result")

_RUNS_BEFORE_PREPARING = 5


class TimedConnection(psycopg.Connection[Any]):
    """TCP's own timeouts are not enough: a stuck proxy or server still acknowledges packets."""

    timeout: float
    warning: str | None = None
    """The server's last, for whoever has cleared it."""

    @classmethod
    def open(cls, timeout: float, *arguments: Any, **options: Any) -> "TimedConnection":
        connection = cls.connect(*arguments, **options, autocommit=True, prepare_threshold=None)
        connection.timeout = timeout
        connection.add_notice_handler(connection._note)
        # Prepared statements halve the cost of a read for one peer, but belong to one server
        # process. A pooler greets its clients with a process id of its own making.
        process = connection.execute("SELECT pg_backend_pid()").fetchone()
        if process == (connection.info.backend_pid,):
            connection.prepare_threshold = _RUNS_BEFORE_PREPARING
        return connection

    def wait(self, gen: Generator[Any, Any, Result], *arguments: Any, **options: Any) -> Result:
        exchange = gen if IS_PATIENT.get() else self._timed(gen)
        with interpreter.letting_others_run():
            return super().wait(exchange, *arguments, **options)

    def _timed(self, exchange: Generator[Any, Any, Result]) -> Generator[Any, Any, Result]:
        """The driver resumes an exchange when its socket is ready, and ten times a second."""
        try:
            wanted, heard = next(exchange), time.monotonic()
            while True:
                if ready := (yield wanted):
                    heard = time.monotonic()
                elif time.monotonic() - heard > self.timeout:
                    self.close()
                    raise psycopg.OperationalError(f"no answer for {self.timeout:g} s")
                wanted = exchange.send(ready)
        except StopIteration as end:
            result: Result = end.value
            return result

    def _note(self, notice: Diagnostic) -> None:
        if notice.severity_nonlocalized == "WARNING":
            self.warning = notice.message_primary
