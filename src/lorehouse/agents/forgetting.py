"""A forget's part in the hooks' files: logs, saved errors, and the paths of what they watch."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from lorehouse.agents import files
from lorehouse.core.text_holders import Matches
from lorehouse.errors import StoreError
from lorehouse.memories.forget_request import ForgetRequest
from lorehouse.paths import has_opted_out
from lorehouse.records.users import is_user

# The folders of state files, each with the lock under which they are changed.
_LOCKS = {
    **dict.fromkeys(("inbox", "conversations", "trails", "why", "failures"), "intake"),
    "projects": "addresses",
    "off-record": "off-record",
}
_PATHS = ("project", "transcript", "folder", "root", "home", "folders", "remote")


def forget(request: ForgetRequest, store: str, workspaces: Collection[str]) -> Matches:
    """These files do not say which store they are about, so a forget in any store erases them."""
    if request.is_filtered or not workspaces:
        return Matches()
    try:
        if not request.dry_run:
            _erase_from_logs(request)
        if all(map(is_user, workspaces)):  # The daemon may log for an end user; no hook is one's.
            return Matches()
        if not request.dry_run:
            _erase_causes(request)
        return _erase_paths(request) if request.reaches_names else Matches()
    except OSError as error:
        raise StoreError(f"cannot erase from the hooks' files: {error}") from None


def _erase_from_logs(request: ForgetRequest) -> None:
    for path in files.log_path().parent.glob("*.log*"):
        with path.open("r+b") as log:  # In place, since the daemon holds its own open.
            lines = log.readlines()
            kept = [one for one in lines if not request.takes_text(one.decode(errors="replace"))]
            if kept != lines:
                log.seek(0)
                log.writelines(kept)
                log.truncate()


def _erase_causes(request: ForgetRequest) -> None:
    for folder, name in (("failures", "cause"), ("conversations", "error")):
        for path in files.listed(folder):
            saved = files.read(path)
            if saved.get(name) and request.takes_text(saved[name]):
                files.write(path, saved | {name: "its cause was forgotten"})


def _erase_paths(request: ForgetRequest) -> Matches:
    """Leave only the hash of a path that leads nowhere. The others are still needed."""
    gone: set[str] = set()
    kept: set[str] = set()

    def cleared(value: Any, name: str = "", place: str | None = None) -> Any:
        if isinstance(value, dict):
            return {key: cleared(one, key, value.get("folder")) for key, one in value.items()}
        if isinstance(value, list):
            return [cleared(one, name) for one in value]
        is_path = name in _PATHS and value and value != files.forgotten(value)
        if not (is_path and request.takes_text(value)):
            return value
        is_needed = _is_needed(place if name == "remote" and place else value)
        (kept if is_needed else gone).add(value)
        return value if is_needed else files.forgotten(value)

    for path, lock in _state_files():
        if cleared(saved := files.read(path)) != saved and not request.dry_run:
            with files.locked(lock):
                if path.parent.name == "failures":  # It is named after its project's path.
                    path.unlink(missing_ok=True)
                elif saved := files.read(path):
                    files.write(path, cleared(saved), durable=True)
    left = (
        f"the paths by which this machine's hooks find projects and transcripts ({len(kept):,}); "
        "move or delete those, and then forget again"
    )
    return Matches(records=len(gone), remaining=[left] * bool(kept))


def _state_files() -> Iterator[tuple[Path, str]]:
    yield files.state("repositories.json"), "repositories"
    for folder, lock in _LOCKS.items():
        yield from ((path, lock) for path in files.listed(folder))


def _is_needed(path: str) -> bool:
    """An opt-out above a folder that is gone still keeps its conversations off the record."""
    return os.path.lexists(path) or has_opted_out(Path(path.replace("\0", "")))
