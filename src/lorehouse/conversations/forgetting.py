"""A forget's part in spools: find this machine's spools, and erase matching turns from them."""

import hashlib
import json
import os
from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path

from lorehouse.conversations import spool
from lorehouse.core.text_holders import Matches
from lorehouse.errors import StoreError
from lorehouse.memories.forget_request import ForgetRequest
from lorehouse.paths import home_folder, write_whole
from lorehouse.records.users import caller_id, workspace_of


def default_folder(store: str, workspace: str) -> Path:
    """A spool folder for each store and workspace, so that no turn is sent to the wrong one."""
    return _spools() / _digest(f"{store} {workspace}")


def of_user(folder: Path, user: str | None) -> Path:
    """An end user's own spool folder, below the workspace's, so that only they send it."""
    return folder / caller_id("", user).removeprefix("/")


def register(folder: Path, store: str, workspace: str | None) -> None:
    """Record a spool kept elsewhere, for forgets. No `workspace` keeps the one on record."""
    note = _spools() / f"{_digest(str(folder))}.json"
    with spool.explaining(note.parent):
        if workspace is None and note.exists() and _read(note)["store"] == store:
            return
        noted = {"folder": str(folder), "store": store, "workspace": workspace}
        write_whole(note, json.dumps(noted).encode())


def forget(request: ForgetRequest, store: str, workspaces: Collection[str]) -> Matches:
    """Erase what is wanted from the spools of these workspaces or users."""
    folders: dict[Path, bool] = {}  # Each with whether it is an end user's.
    with spool.explaining(_spools()):
        tops = {
            id: [*_registered(store, [id]), default_folder(store, id)]
            for id in set(map(workspace_of, workspaces))
        }
        for caller in workspaces:
            workspace, _, user = caller.partition("/")
            for top in tops[workspace]:
                folders |= dict.fromkeys(top.glob(user) if user else [top], bool(user))
    takes = partial(_takes, request)
    count = 0
    for folder, is_users in folders.items():
        count += spool.erase(folder, takes, dry_run=request.dry_run)
        if is_users and request.is_everything and not request.dry_run:
            spool.remove_if_blank(folder)  # Its name is a hash of the user's id.
    return Matches(messages=count)


def _registered(store: str, workspaces: Collection[str]) -> Iterator[Path]:
    for note in sorted(_spools().glob("*.json")):
        known = _read(note)
        # A store that was never reached has not said which workspace the turns are for.
        if workspaces and known["store"] == store and known["workspace"] in (None, *workspaces):
            yield Path(known["folder"])


def _takes(request: ForgetRequest, line: bytes) -> bool:
    try:
        record = json.loads(line)
    except ValueError:  # A crash cut it short.
        return request.takes_text(line.decode(errors="replace"))
    return request.takes(record | {"text": "\n".join(spool.texts_in(record))})


def _read(note: Path) -> dict[str, str]:
    try:
        return dict(json.loads(note.read_bytes()))
    except ValueError as error:
        raise StoreError(f"cannot read {note}: {error}; delete it and try again") from error


def _spools() -> Path:
    return home_folder().absolute() / "spool"


def _digest(name: str) -> str:
    return hashlib.sha256(os.fsencode(name)).hexdigest()[:16]
