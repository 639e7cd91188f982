"""Open the store as a project's own workspace, and route what only the user may do to theirs."""

import os
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Self, TypeVar

import lorehouse
from lorehouse.agents import files, repositories
from lorehouse.agents.addresses import Access, StoreAddress, default_store, editing
from lorehouse.client import Client, as_workspace, is_server
from lorehouse.client.clients import Transport
from lorehouse.core.access import AUDIT, MANAGE, OWN, SCOPES, WRITE, Credentials
from lorehouse.core.operation import Operation
from lorehouse.errors import NotFoundError, PermissionDeniedError
from lorehouse.statements.ids import split_id
from lorehouse.store.connecting import require_store

Result = TypeVar("Result")


class Stores:
    """Keeps open the stores that it is asked for. Safe to share between threads."""

    def __init__(self, *, worker: bool = False) -> None:
        self._worker = worker
        self._lock = threading.RLock()
        self._clients: dict[Access, tuple[Client, int | None]] = {}
        self._workspaces: dict[tuple[Access, Path], str] = {}

    def open(self, address: StoreAddress, *, owned: bool = False) -> Client:
        """Closing an `owned` client closes all these stores."""
        access = address.resolve()
        own = self._project(access, address) if address.project else self.user(access)
        close = self.close if owned else lambda: None
        return Client(_Routing(own, lambda: self.user(access), close))

    def user(self, access: Access) -> Client:
        client, file = self._clients.get(access, (None, None))
        if client is not None and file == _file_of(access):
            return client
        # Outside the lock, so that one server which is down holds up no other project.
        opened = lorehouse.open(access.db, token=access.token, worker=self._worker)
        with self._lock:
            current = self._clients.get(access, (None, None))[0]
            if current is client:
                self._clients[access] = opened, _file_of(access)
            spare = client if current is client else opened
        if spare is not None:
            spare.close()
        return self._clients[access][0]

    def is_open(self, db: str) -> bool:
        """For any token, and on the file that is there now."""
        held = list(self._clients.items())
        return any(one.db == db and file == _file_of(one) for one, (_, file) in held)

    def enrol(self, access: Access, address: StoreAddress) -> Credentials:
        """Give the project a workspace if it has none, and on a server a new token."""
        user = self.user(access)
        name = (
            "".join(filter(str.isprintable, Path(str(address.project)).name)).strip()[:100]
            or "root"
        )
        try:
            key = _key_in(user, address)
            workspace = user.project_workspace(key, name).id
        except PermissionDeniedError:
            _check_unclaimed(access, address)
            key, credentials = address.record.stem, Credentials(token=access.token)
        else:
            credentials = Credentials(workspace=workspace)
            if is_server(access.db):
                credentials = Credentials(token=user.issue_token(workspace, label="hooks").token)
        if _tokens(address.record).get(access.key, "") != credentials.token:
            with editing(address.record) as record:
                record |= {"project": address.project, "key": key}
                record.setdefault("stores", {})[access.key] = credentials.token
        return credentials

    def embedded(self) -> list[Client]:
        """The open stores whose jobs are this machine's to run."""
        return [one for key, (one, _) in self._clients.items() if not is_server(key.db)]

    def close(self) -> None:
        with self._lock:
            while self._clients:
                self._clients.popitem()[1][0].close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _project(self, access: Access, address: StoreAddress) -> Client:
        if token := _tokens(address.record).get(access.key):
            return self.user(Access(access.db, token))
        user = self.user(access)
        with self._lock:
            if known := self._workspaces.get((access, address.record)):
                with suppress(NotFoundError):  # It was removed since, and is made anew.
                    return as_workspace(user, known)
            credentials = self.enrol(access, address)
            if credentials.workspace:
                self._workspaces[access, address.record] = credentials.workspace
                return as_workspace(user, credentials.workspace)
        return self.user(Access(access.db, credentials.token))


class _Routing:
    """A project reads GLOBAL memories, but only the user's workspace can change them."""

    def __init__(self, own: Client, user: Callable[[], Client], close: Callable[[], None]) -> None:
        self._own, self._user, self._close = own, user, close
        self.where = own.transport.where

    def run(
        self,
        operation: Operation[..., Result],
        arguments: Mapping[str, Any],
        idempotency_key: str | None = None,
    ) -> Result:
        client = self._user() if self._is_the_users(operation, arguments) else self._own
        return client.transport.run(operation, arguments, idempotency_key)

    def for_user(self, user: str) -> Transport:
        return self._own.transport.for_user(user)

    def close(self) -> None:
        self._close()

    def _is_the_users(self, operation: Operation[..., Any], arguments: Mapping[str, Any]) -> bool:
        if arguments.get("all") or operation.action in (AUDIT, MANAGE, OWN):
            return True
        if operation.name in ("drain", "jobs", "retry_jobs"):
            return not is_server(str(self.where))  # Their owner sees every job.
        if operation.action != WRITE:
            return False
        if scope := arguments.get("scope"):
            scopes = map(str, scope if isinstance(scope, list) else [scope])
            return all(one.upper() == "GLOBAL" or one.startswith("org:") for one in scopes)
        changed = arguments.get(
            "supersedes" if "supersedes" in operation.signature.parameters else "id"
        )
        try:
            return (
                isinstance(changed, str) and self._own.get(split_id(changed)[0]).scope == "GLOBAL"
            )
        except NotFoundError:  # The operation itself will say so, unless it can reach what expired.
            return False


def _key_in(user: Client, address: StoreAddress) -> str:
    """A store that came from another home may know the project by its path alone."""
    from lorehouse.team.projects import id_stem

    key, record = address.record.stem, files.read(address.record)
    former = repositories.former_key(str(address.project))
    if "stores" in record or former in (None, key):
        return str(record.get("key", key))
    me, ids = user.whoami().id, [one.id for one in user.workspaces()]
    held = (one for one in (key, str(former)) for id in ids if id.startswith(id_stem(me, one)))
    return next(held, key)


def project_named(address: str, scopes: list[str]) -> str | None:
    """The project's workspace, if all these scopes name it. Projects are their user's own."""
    names = {scope.removeprefix("workspace:") for scope in scopes}
    if len(names) != 1 or (name := names.pop()).upper() in SCOPES.values():
        return None
    from lorehouse.team.projects import PROJECT_PREFIX

    with lorehouse.open(address, worker=False) as memory:
        found = [one.id for one in memory.workspaces() if name in (one.id, one.name)]
    return found[0] if len(found) == 1 and found[0].startswith(PROJECT_PREFIX) else None


def require_if_named(address: str) -> None:
    """The default store is there for whoever asks. Any other must have been made."""
    if not is_server(address) and Path(address).absolute() != default_store():
        require_store(address)


def is_enrolled(address: StoreAddress) -> bool:
    """Whether the project has a workspace in its store, so that opening it makes none."""
    access = address.resolve()
    return access.key in _tokens(address.record) and _file_of(access) != -1


def _tokens(record: Path) -> dict[str, str | None]:
    return dict(files.read(record).get("stores", {}))


def _check_unclaimed(access: Access, address: StoreAddress) -> None:
    """A token that cannot add workspaces stands for one project, so that projects stay apart."""
    for path in files.listed("projects"):
        if path != address.record and _tokens(path).get(access.key, "") == access.token:
            raise PermissionDeniedError(
                f"the token may not add workspaces, and already serves "
                f"{files.read(path)['project']}; run `lorehouse connect` here with an admin's "
                "token, or with one for this project"
            )


def _file_of(access: Access) -> int | None:
    """Changes when the file is deleted or replaced, after which its connections see the old one."""
    try:
        return None if "://" in access.db else os.stat(access.db).st_ino  # noqa: PTH116
    except FileNotFoundError:
        return -1
