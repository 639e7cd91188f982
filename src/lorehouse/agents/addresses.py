"""Work out which store, token and project a hook or a command uses. Nothing is opened here."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lorehouse.agents import files, repositories
from lorehouse.errors import InvalidInputError
from lorehouse.paths import checkout_of, home_folder


@dataclass(frozen=True)
class StoreAddress:
    """A project, with the `db` and `token` that the caller gave. No `project` means the user."""

    project: str | None = None
    db: str | None = field(default=None, repr=False)
    token: str | None = field(default=None, repr=False)
    key: str | None = None
    """The project, if it was found earlier: its folder may since have come to hold another."""

    @property
    def record(self) -> Path:
        """A project's file: its server's `db` and `token`, and its token in each of `stores`."""
        key = self.key or repositories.key_of(Path(str(self.project)))
        return files.state("projects", f"{key}.json")

    def resolve(self) -> "Access":
        """The caller's choice, else the project's, else `connect`'s, else the configured one."""
        try:
            configured = files.configuration()
        except (ValueError, InvalidInputError) as error:
            path = home_folder() / "config.toml"
            raise InvalidInputError(f"cannot read {path}: {error}") from None
        configured.setdefault("db", str(default_store()))
        is_known = self.project and (self.key or repositories.is_known(Path(self.project)))
        own = files.read(self.record) if is_known else {}
        choices = [one for one in (own, connection(), configured) if one.get("db")]
        address = self.db or choices[0]["db"]
        # A token is sent to no store but the one that it was given with.
        tokens = (one.get("token") for one in choices if one["db"] == address)
        return Access(files.absolute(address), self.token or next(filter(None, tokens), None))


@dataclass(frozen=True)
class Access:
    """A store, and the user's own token for it."""

    db: str = field(repr=False)
    token: str | None = field(repr=False)

    @property
    def key(self) -> str:
        return hashlib.sha256(ascii((self.db, self.token)).encode()).hexdigest()[:16]


def default_store() -> Path:
    return home_folder().absolute() / "lorehouse.db"


def address_of(note: dict[str, Any]) -> StoreAddress:
    return StoreAddress(note["project"], note["db"], note["token"], note.get("key"))


def connection() -> dict[str, Any]:
    """What `connect` saved: its `clients`, and the `db` and `token` if it was given them."""
    return files.read(files.state("connected.json"))


@contextmanager
def editing(path: Path) -> Iterator[dict[str, Any]]:
    """Change one of the hooks' JSON files under a lock."""
    with files.locked("addresses"):
        record = files.read(path)
        yield record
        files.write(path, record, durable=True)


def connected_address(db: str | None, token: str | None) -> StoreAddress | None:
    """The working folder's project, if hooks serve it. `db` and `token` are the environment's."""
    if not files.state().is_dir():
        return None
    try:
        folder = Path.cwd().resolve()
    except FileNotFoundError:  # It was deleted, so it is no project.
        return None
    will_be_served = connection().get("clients") and checkout_of(folder)
    if files.is_opted_out(folder) or not (will_be_served or repositories.is_known(folder)):
        return None
    root = str(files.project_root(folder))
    address = StoreAddress(root, db and files.absolute(db), token, repositories.key_of(folder))
    key = address.resolve().key
    if key in files.read(address.record).get("stores", {}):
        return address
    return (
        address
        if will_be_served and key == StoreAddress(root, key=address.key).resolve().key
        else None
    )
