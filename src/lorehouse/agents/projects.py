"""Open a project's memory: its own workspace, with the user's for what only that one may do."""

import os
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self, TypeVar

import lorehouse
from lorehouse.agents import files
from lorehouse.agents.places import Access, Place, editing, record_path
from lorehouse.client import Client
from lorehouse.client.transports import Embedded
from lorehouse.core.access import AUDIT, MANAGE, OWN, WRITE, Credentials
from lorehouse.core.operation import Operation
from lorehouse.errors import NotFoundError, PermissionDeniedError

Result = TypeVar("Result")


class Stores:
    """Keeps open the stores that it is asked for. Safe to share between threads."""

    def __init__(self, *, worker: bool = False) -> None:
        self._worker = worker
        self._lock = threading.RLock()
        self._clients: dict[Access, tuple[Client, int | None]] = {}
        self._workspaces: dict[tuple[Access, str], Credentials] = {}

    def open(self, place: Place, *, owned: bool = False) -> Client:
        """Closing an `owned` client closes all these stores."""
        access = place.resolve()
        own = self._project(access, place.project) if place.project else self.user(access)
        close = self.close if owned else lambda: None
        return Client(_Routing(own, lambda: self.user(access), close))

    def user(self, access: Access) -> Client:
        client, file = self._clients.get(access, (None, None))
        if client is not None and file == _file_of(access):
            return client
        # Outside the lock, so that one server which is down holds up no other project.
        opened = lorehouse.open(access.address, token=access.token, worker=self._worker)
        with self._lock:
            current = self._clients.get(access, (None, None))[0]
            if current is client:
                self._clients[access] = opened, _file_of(access)
            spare = client if current is client else opened
        if spare is not None:
            spare.close()
        return self._clients[access][0]

    def enrol(self, access: Access, project: str) -> Credentials:
        """Give the project a workspace if it has none, and on a server a new token."""
        user = self.user(access)
        name = "".join(filter(str.isprintable, Path(project).name)).strip()[:100] or "root"
        try:
            workspace = user.project_workspace(record_path(project).stem, name).id
        except PermissionDeniedError:
            _check_unclaimed(access, project)
            credentials = Credentials(token=access.token)
        else:
            credentials = Credentials(workspace=workspace)
            if not isinstance(user.transport, Embedded):
                credentials = Credentials(token=user.issue_token(workspace, label="hooks").token)
        if _tokens(record_path(project)).get(access.key, "") != credentials.token:
            with editing(record_path(project)) as record:
                record["project"] = project
                record.setdefault("stores", {})[access.key] = credentials.token
        return credentials

    def embedded(self) -> list[Client]:
        """The open stores whose jobs are this machine's to run."""
        return [one for one, _ in self._clients.values() if isinstance(one.transport, Embedded)]

    def close(self) -> None:
        with self._lock:
            while self._clients:
                self._clients.popitem()[1][0].close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _project(self, access: Access, project: str) -> Client:
        if token := _tokens(record_path(project)).get(access.key):
            return self.user(Access(access.address, token))
        transport = self.user(access).transport
        with self._lock:
            credentials = self._workspaces.get((access, project))
            if credentials is None or not _exists(transport, credentials):
                credentials = self._workspaces[access, project] = self.enrol(access, project)
        if credentials.token is None and isinstance(transport, Embedded):
            return Client(Embedded(transport.core, credentials, shared=True))
        return self.user(Access(access.address, credentials.token))


@dataclass
class Sorter:
    """Finds the project for each conversation of an imported history."""

    stores: Stores
    db: str | None
    token: str | None
    projects: set[Path] = field(default_factory=set)

    def memory_for(self, held_in: str) -> Client | None:
        folder = Path(held_in.replace("\0", "")).resolve()
        root = files.project_root(folder)
        if files.has_opted_out(folder, root):
            return None
        self.projects.add(root)
        return self.stores.open(Place(str(root), self.db, self.token))


class _Routing:
    """A project reads GLOBAL memories, but only the user's workspace can change them."""

    def __init__(self, own: Client, user: Callable[[], Client], close: Callable[[], None]) -> None:
        self._own, self._user, self._close = own, user, close

    def run(
        self,
        operation: Operation[..., Result],
        arguments: Mapping[str, Any],
        idempotency_key: str | None = None,
    ) -> Result:
        client = self._user() if self._is_the_users(operation, arguments) else self._own
        return client.transport.run(operation, arguments, idempotency_key)

    def close(self) -> None:
        self._close()

    def _is_the_users(self, operation: Operation[..., Any], arguments: Mapping[str, Any]) -> bool:
        if arguments.get("all") or operation.action in (AUDIT, MANAGE, OWN):
            return True
        if operation.name in ("drain", "jobs", "retry_jobs"):
            return isinstance(self._own.transport, Embedded)  # Their owner sees every job.
        if operation.action != WRITE:
            return False
        if scope := arguments.get("scope"):
            scopes = map(str, scope if isinstance(scope, list) else [scope])
            return all(one.upper() == "GLOBAL" or one.startswith("org:") for one in scopes)
        changed = arguments.get("supersedes" if operation.name == "remember" else "id")
        try:
            return isinstance(changed, str) and self._own.get(changed).scope == "GLOBAL"
        except NotFoundError:  # The operation itself will say so, unless it can reach what expired.
            return False


def _tokens(record: Path) -> dict[str, str | None]:
    return dict(files.read(record).get("stores", {}))


def _check_unclaimed(access: Access, project: str) -> None:
    """A token that cannot add workspaces stands for one project, so that projects stay apart."""
    for path in files.listed("projects"):
        if path != record_path(project) and _tokens(path).get(access.key, "") == access.token:
            raise PermissionDeniedError(
                f"the token may not add workspaces, and already serves "
                f"{files.read(path)['project']}; run `lorehouse connect` here with an admin's "
                "token, or with one for this project"
            )


def _exists(transport: object, credentials: Credentials) -> bool:
    try:
        return isinstance(transport, Embedded) and bool(transport.core.identify(credentials))
    except NotFoundError:
        return False


def _file_of(access: Access) -> int | None:
    """Changes when the file is deleted or replaced, after which its connections see the old one."""
    try:
        return None if "://" in access.address else os.stat(access.address).st_ino  # noqa: PTH116
    except FileNotFoundError:
        return -1
