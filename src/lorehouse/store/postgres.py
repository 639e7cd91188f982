"""A store in a PostgreSQL database. It needs no extension.

No setting, lock or cursor outlasts a transaction, since a pooler such as PgBouncer may give each
transaction another of the server's connections.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from math import ceil
from typing import Any

from sqlalchemy import URL, Connection, event, make_url
from sqlalchemy.exc import ArgumentError

from lorehouse import interpreter
from lorehouse.errors import MAY_BE_KEPT, InvalidInputError, StoreError, UnavailableError
from lorehouse.store.database import BULK, IS_PATIENT, WAIT_SECONDS, Database, transaction
from lorehouse.store.schema.base import add_postgres_options

_POOL_SIZE = 10
_UPKEEP_STALLED_MS = 600_000
_CONNECTION_DEFAULTS = {"connect_timeout": "5", "tcp_user_timeout": "30000"}


class PostgresDatabase(Database):
    begin_snapshot = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"

    def __init__(
        self, address: str, timeout: float = WAIT_SECONDS, *, server: str = "primary"
    ) -> None:
        """A standby lags, and would show what was forgotten: hence the kind of `server`."""
        url = _parse(address)
        where = url.difference_update_query(["password"]).render_as_string(hide_password=True)
        defaults = _CONNECTION_DEFAULTS | {"target_session_attrs": server}
        url = url.set(drivername="postgresql+psycopg", query={**defaults, **url.query})
        add_postgres_options()
        try:
            from lorehouse.store.postgres_connection import TimedConnection
        except ImportError as error:
            raise StoreError("PostgreSQL needs the `postgres` extra of lorehouse") from error
        super().__init__(
            url,
            where,
            pool_size=_POOL_SIZE,
            max_overflow=_POOL_SIZE,
            pool_pre_ping=True,
            pool_timeout=timeout / 2,
            client_encoding="utf8",
        )
        # A stalled writer is ended before those who wait for it give up, and they are told why
        # before their own connections count as silent.
        self._stalled_ms, self._lock_ms = ceil(timeout * 1000 / 3), ceil(timeout * 2000 / 3)
        event.listen(
            self.engine,
            "do_connect",
            lambda _dialect, _record, args, options: TimedConnection.open(
                timeout, *args, **options
            ),
        )
        event.listen(self.engine, "do_execute", _fetch_bulk_in_binary)

    def connect(self) -> Connection:
        # Those who have the pool's connections need a turn before they can give one back.
        with interpreter.letting_others_run():
            return super().connect()

    @contextmanager
    def write(self) -> Iterator[Connection]:
        if IS_PATIENT.get():
            begin = _BEGIN_WRITE.format(work="upkeep", stalled_ms=_UPKEEP_STALLED_MS, lock_ms=0)
        else:
            begin = _BEGIN_WRITE.format(
                work="write", stalled_ms=self._stalled_ms, lock_ms=self._lock_ms
            )
        with self.connect() as connection:
            driver: Any = connection.connection.driver_connection
            is_committing = False
            try:
                with transaction(connection, begin):
                    yield connection
                    is_committing, driver.warning = True, None
            except UnavailableError as error:
                if is_committing:
                    raise UnavailableError(f"{error}. {MAY_BE_KEPT}") from error
                if getattr(error.__cause__, "sqlstate", None) == _LOCK_TIMEOUT:
                    connection.exec_driver_sql(_END_STALLED.format(stalled_ms=self._stalled_ms))
                raise
            # A COMMIT whose wait for the standby is cancelled succeeds, with only a warning.
            if driver.warning:
                raise UnavailableError(
                    f"the database did not confirm the commit ({driver.warning}); "
                    f"check its standby. {MAY_BE_KEPT}"
                )

    def explain(self, error: BaseException) -> StoreError:
        state = getattr(error, "sqlstate", None) or ""
        # Only the first line, or each host's: the detail that follows may quote a row.
        hosts = [] if state else re.findall(r"^- (host: .*)", str(error), re.MULTILINE)
        cause = "; ".join(hosts) or str(error).partition("\n")[0]
        if state in _COLLISIONS:
            return UnavailableError("the write ran into another and was undone; try again")
        if state == _LOCK_TIMEOUT:
            return UnavailableError(
                "the write waited too long for another and was undone; try again"
            )
        driver = self.engine.dialect.loaded_dbapi
        is_lost = not state and isinstance(error, driver.OperationalError | driver.InterfaceError)
        if (is_lost or state.startswith(_PASSING)) and not _LASTING.search(cause):
            return UnavailableError(
                f"the database is unavailable ({cause}); check that PostgreSQL is running "
                "and reachable, then try again"
            )
        return StoreError(f"the database refused: {cause}")


def _parse(address: str) -> URL:
    try:
        if not (several := _SEVERAL_HOSTS.fullmatch(address)):
            return make_url(address)
        hosts = [make_url(f"postgresql://{one}") for one in several["hosts"].split(",")]
        return make_url(several["before"] + several["after"]).update_query_dict(
            {
                "host": ",".join(one.host or "" for one in hosts),
                "port": ",".join(str(one.port or 5432) for one in hosts),
            }
        )
    except (ArgumentError, ValueError):
        raise InvalidInputError(
            "the database URL is malformed; write postgresql://USER:PASSWORD@HOST:PORT/NAME"
        ) from None


def _fetch_bulk_in_binary(cursor: Any, _sql: str, _values: object, context: Any) -> None:
    """As text, blobs travel in hexadecimal: twice the bytes, to be encoded and decoded."""
    if context is not None and BULK.items() <= context.execution_options.items():
        from psycopg.pq import Format

        cursor.format = Format.BINARY


_COLLISIONS = ("40001", "40P01")  # A serialization failure, and a deadlock.
_LOCK_TIMEOUT = "55P03"
# The connection, the server's resources, an operator or a time limit, its disk, an object in use.
_PASSING = ("08", "53", "57", "58", "55006", "25P03", "25P04")
# An error from connecting, or from the driver itself, has words but no state.
_LASTING = re.compile(
    r"authentication failed|no password supplied|pg_hba\.conf|(?:role|database) .* does not exist"
    r"|no such (?:database|user)|permission denied for|not permitted to log in|unsupported startup"
    r"|invalid .* value|does not support SSL|certificate verify failed|number of parameters"
)
# libpq's form, which SQLAlchemy takes only as parameters.
_SEVERAL_HOSTS = re.compile(
    r"(?P<before>[^/]*//(?:[^@]*@)?)(?P<hosts>[^/?@]*,[^/?@]*)(?P<after>(?:[/?][^@]*)?)"
)
# Writers wait on row locks and then read what they waited for, a commit waits for the disk, and
# warnings arrive, whatever the server's defaults.
_BEGIN_WRITE = """BEGIN ISOLATION LEVEL READ COMMITTED;
SET LOCAL application_name = 'lorehouse {work}';
SET LOCAL idle_in_transaction_session_timeout = {stalled_ms};
SET LOCAL lock_timeout = {lock_ms};
SET LOCAL client_min_messages = warning;
SELECT set_config('synchronous_commit', 'on', true)
WHERE current_setting('synchronous_commit') = 'off'"""
# PostgreSQL times a writer that stalls between two statements, but not one that stalls within one.
_END_STALLED = """SELECT pg_terminate_backend(pid) FROM pg_stat_activity
WHERE application_name = 'lorehouse write' AND usename = current_user
AND datname = current_database() AND wait_event IN ('ClientRead', 'ClientWrite')
AND state_change < now() - interval '{stalled_ms} ms'"""
