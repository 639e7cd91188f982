"""Which store, token and project a hook or a command means. Nothing here opens a store."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lorehouse.agents import files
from lorehouse.errors import InvalidInputError
from lorehouse.home import home_folder


@dataclass(frozen=True)
class Place:
    """`db` and `token` are what the caller was given. With no `project`, it is the user's own."""

    project: str | None = None
    db: str | None = field(default=None, repr=False)
    token: str | None = field(default=None, repr=False)

    def resolve(self) -> "Access":
        """The caller's choice, else the project's, else `connect`'s, else the configured one."""
        try:
            configured = files.configuration()
        except ValueError as error:
            path = home_folder() / "config.toml"
            raise InvalidInputError(f"cannot read {path}: {error}") from None
        configured.setdefault("db", str(home_folder().absolute() / "lorehouse.db"))
        own = files.read(record_path(self.project)) if self.project else {}
        choices = [one for one in (own, connection(), configured) if one.get("db")]
        address = self.db or choices[0]["db"]
        # A token is sent to no store but the one that it was given with.
        tokens = (one.get("token") for one in choices if one["db"] == address)
        return Access(files.absolute(address), self.token or next(filter(None, tokens), None))


@dataclass(frozen=True)
class Access:
    """A store, and the user's own token for it."""

    address: str = field(repr=False)
    token: str | None = field(repr=False)

    @property
    def key(self) -> str:
        return hashlib.sha256(ascii((self.address, self.token)).encode()).hexdigest()[:16]


def place_of(note: dict[str, Any]) -> Place:
    return Place(note["project"], note["db"], note["token"])


def connection() -> dict[str, Any]:
    """The `clients` that are connected, and the `db` and `token` if `connect` was given them."""
    return files.read(files.state("connected.json"))


def record_path(project: str) -> Path:
    """A project's file: its server's `db` and `token`, and its own token in each of `stores`."""
    return files.keyed("projects", project)


@contextmanager
def editing(path: Path) -> Iterator[dict[str, Any]]:
    with files.locked("places"):
        record = files.read(path)
        yield record
        files.write(path, record, durable=True)


def connected_place(db: str | None, token: str | None) -> Place | None:
    """The working folder's project, if hooks serve it. `db` and `token` are the environment's."""
    if not files.state().is_dir():
        return None
    try:
        folder = Path.cwd().resolve()
    except FileNotFoundError:  # It was deleted, so it is no project.
        return None
    root = files.project_root(folder)
    if files.has_opted_out(folder, root):
        return None
    place = Place(str(root), db and files.absolute(db), token)
    key = place.resolve().key
    if key in files.read(record_path(str(root))).get("stores", {}):
        return place
    will_be_served = connection().get("clients") and files.checkout_of(folder)
    return place if will_be_served and key == Place(str(root)).resolve().key else None
