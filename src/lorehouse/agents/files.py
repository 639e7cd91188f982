"""Read, write and lock the hooks' state files and logs; and find a folder's git root.

None of these files holds anything that was said, unless an error quotes it: see `failures`.
"""

from __future__ import annotations

import json
import os
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from lorehouse.paths import (
    checkout_of,
    has_opted_out,
    home_folder,
    make_private,
    user_path,
    write_whole,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

LOG_BYTES = 1_000_000
_FORGOTTEN = "/forgotten-path/"


def inside_extractor() -> bool:
    """An extractor's own conversation must not be captured, or extraction would feed itself."""
    return os.environ.get("LOREHOUSE_EXTRACTING") == "1"


def state(*names: str) -> Path:
    return home_folder().absolute().joinpath("agents", *names)


def listed(folder: str) -> list[Path]:
    try:
        return sorted(path for path in state(folder).iterdir() if path.suffix == ".json")
    except FileNotFoundError:
        return []


def keyed(folder: str, *key: str) -> Path:
    """A file for an untrusted key, which never becomes a part of a path."""
    import hashlib

    return state(folder, hashlib.sha256(json.dumps(key).encode()).hexdigest()[:32] + ".json")


def forgotten(path: str) -> str:
    """What is kept of a path that was forgotten. A later import can still recognise it by this."""
    return path if path.startswith(_FORGOTTEN) else _FORGOTTEN + keyed("", path).stem


def read(path: Path) -> dict[str, Any]:
    """Empty if the file is absent. A damaged one is reported and set aside."""
    try:
        value = json.loads(path.read_bytes())
        if isinstance(value, dict):
            return value
    except FileNotFoundError:
        return {}
    except ValueError:
        pass
    log(f"{path} is damaged, and was set aside")
    with suppress(FileNotFoundError):
        path.replace(path.with_suffix(".damaged"))
    return {}


def write(path: Path, value: dict[str, Any], *, durable: bool = False) -> None:
    write_whole(path, json.dumps(value).encode(), durable=durable)


def take_lock(name: str, *, wait: bool, shared: bool = False) -> int | None:
    """The descriptor that holds the lock, which ends with the last process that has it open."""
    import fcntl

    make_private(state())
    descriptor = os.open(state(f"{name}.lock"), os.O_RDWR | os.O_CREAT, 0o600)
    try:
        kind = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
        fcntl.flock(descriptor, kind | (0 if wait else fcntl.LOCK_NB))
    except BlockingIOError:
        os.close(descriptor)
        return None
    return descriptor


@contextmanager
def locked(name: str) -> Iterator[None]:
    descriptor = take_lock(name, wait=True)
    assert descriptor is not None
    try:
        yield
    finally:
        os.close(descriptor)


def log_path(name: str = "hooks") -> Path:
    return home_folder().absolute() / "logs" / f"{name}.log"


def open_log(name: str = "hooks") -> int:
    """A full log takes the place of the one before it, so that two are kept."""
    path = log_path(name)
    make_private(path.parent)
    with suppress(FileNotFoundError):
        if path.stat().st_size > LOG_BYTES:
            path.replace(path.with_suffix(".log.1"))
    return os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)


def log(message: str) -> None:
    from lorehouse.text.redaction import redact

    line = f"{time.strftime('%Y-%m-%dT%H:%M:%SZ', time.gmtime())} {redact(message)[:10_000]}\n"
    with os.fdopen(open_log(), "wb") as file:
        file.write(line.encode(errors="backslashreplace"))


def configuration() -> dict[str, Any]:
    """`config.toml` as written: neither checked, nor overridden by this process's environment."""
    import tomllib

    from lorehouse.text.encodings import decode

    try:
        return tomllib.loads(decode((home_folder() / "config.toml").read_bytes()))
    except FileNotFoundError:
        return {}


def absolute(store: str) -> str:
    """A store's address with any relative path made absolute, for use from other folders."""
    return store if "://" in store else str(user_path(store).absolute())


def signature(path: str) -> list[int]:
    """Inode, size and time of change. Empty unless it is a plain file: a pipe would never end."""
    try:
        found = os.stat(path)  # noqa: PTH116 - to pathlib, "" is the working folder
    except (OSError, ValueError) as error:
        if isinstance(error, PermissionError):
            raise
        return []
    return [found.st_ino, found.st_size, found.st_mtime_ns] if stat.S_ISREG(found.st_mode) else []


def project_root(folder: Path) -> Path:
    """The main checkout of the folder's git repository; outside of one, the folder itself."""
    checkout = checkout_of(folder)
    if checkout is None:
        return folder
    own = _own_git_folder(checkout)
    # A submodule has no `commondir`, and is a project of its own.
    if (common := git_folder(checkout)) == own:
        return checkout
    return common.parent if common.name == ".git" else common


def git_folder(checkout: Path) -> Path:
    """The one that all worktrees of its repository share."""
    own = _own_git_folder(checkout)
    if not (own / "commondir").is_file():
        return own
    return (own / os.fsdecode((own / "commondir").read_bytes()).strip()).resolve()


def _own_git_folder(checkout: Path) -> Path:
    if not (checkout / ".git").is_file():
        return checkout / ".git"
    return checkout / os.fsdecode((checkout / ".git").read_bytes()).removeprefix("gitdir:").strip()


def is_opted_out(folder: Path) -> bool:
    """Whether the folder, or the main checkout of its worktree, has opted out of memory."""
    return has_opted_out(folder, project_root(folder))
