"""Recognise a folder's project, even after its repository is moved or cloned.

A clone is known by a random mark in its git folder, and a new clone by its remote. A folder with no
repository has only its path. One file lists each *sighting*, oldest first: what was found in a
`folder`, `since` when, and the `key` of its project. Hooks import this, so it never runs git.
"""

from __future__ import annotations

import os
import re
import time
from contextlib import suppress
from pathlib import Path

from lorehouse.agents import files
from lorehouse.paths import checkout_of, plain_remote, write_whole

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Sighting = dict[str, Any]

MARK = "lorehouse-id"
_WORKTREES = ".git/worktrees"
_REMOTE = re.compile(r'^\s*\[remote "(.*)"\][^\[]*?^\s*url\s*=\s*"?([^"\n]+)', re.M | re.I)


def key_of(folder: Path) -> str:
    """The folder's project, which is added if it is new."""
    return str(_sighting(folder)["key"])


def is_known(folder: Path) -> bool:
    """Whether `key_of` could give a project that there already is. This changes nothing."""
    found = _look(folder)
    signs = {found[name] for name in ("folder", "root", "mark", "remote")} - {None}
    every = _sightings()
    return (
        files.keyed("projects", found["root"]).exists()
        or any(signs & {one["folder"], one["mark"]} for one in every)
        or bool(found["remote"] and _clone_of(every, found["remote"]))
    )


def project_of_history(folder: Path, at: float, remote: str | None) -> Sighting:
    """The project of a conversation that was held in `folder` then, whatever is there now.

    If it is `lost`, the folder is gone, and nothing shows which repository it was of.
    """
    now = _sighting(_nearest(folder), remote)
    every = _sightings()
    there = _in(every, now["folder"])
    then = next((one for one in reversed(there) if one["since"] <= at), there[0])
    if remote and (then["remote"] != remote or then["lost"]):
        then = _clone_of(every, remote) or then
    return [one for one in every if one["key"] == then["key"]][-1]


def is_recorded(folder: Path) -> bool:
    """Whether `project_of_history` would write nothing for it."""
    return _unchanged(_sightings(), _look(_nearest(folder))) is not None


def _nearest(folder: Path) -> Path:
    """The folder, or if it is gone, the repository that it was a part of."""
    if folder.exists():
        return folder
    checkout, known = checkout_of(folder), [one for one in _sightings() if one["mark"]]
    around = (one for one in (folder, *folder.parents) if one == checkout or _in(known, str(one)))
    return next(around, None) or _owner_of_worktree(folder) or folder


def former_key(root: str) -> str | None:
    """The key that a project had by its path, unless another project has been there before."""
    keys = {one["key"] for one in _sightings() if one["root"] == root}
    return files.keyed("", root).stem if len(keys) == 1 else None


def _sightings() -> list[Sighting]:
    return list(files.read(files.state("repositories.json")).get("sightings", []))


def _in(every: list[Sighting], folder: str) -> list[Sighting]:
    names = folder, files.forgotten(folder)
    return [one for one in every if one["folder"] in names]


def _sighting(folder: Path, remote: str | None = None) -> Sighting:
    """The folder's entry, added if need be. `remote` is from a transcript, if it is gone."""
    if known := _unchanged(_sightings(), _look(folder)):
        return known
    with files.locked("repositories"):
        every = _sightings()
        _adopt_paths(every)
        sighting = _add(every, folder, remote)
        files.write(files.state("repositories.json"), {"sightings": every}, durable=True)
    return sighting


def _unchanged(every: list[Sighting], found: Sighting) -> Sighting | None:
    for last in _in(every, found["folder"])[-1:]:
        if found["lost"] or all(last[name] == value for name, value in found.items()):
            return last
    return None


def _look(folder: Path) -> Sighting:
    """What is in the folder now: its root, and its repository's mark and remote, if any."""
    checkout = folder if _is_bare(folder) else checkout_of(folder)
    root = folder if _is_bare(folder) else files.project_root(folder)
    found: Sighting = {"folder": str(checkout or folder), "root": str(root)}
    git = checkout and _git(found)
    if git and git.is_dir():
        # Where no mark can be written, the git folder's inode must do.
        mark = _text(git / MARK).strip() or str(git.stat().st_ino)
        return found | {"mark": mark, "remote": _remote(git), "inode": None, "lost": False}
    inode = folder.stat().st_ino if checkout is None and folder.exists() else None
    return found | {"mark": None, "remote": None, "inode": inode, "lost": inode is None}


def _add(every: list[Sighting], folder: Path, remote: str | None, depth: int = 0) -> Sighting:
    found = _look(folder)
    if known := _unchanged(every, found):
        return known
    there, since = _in(every, found["folder"]), time.time()
    if found["mark"]:
        made_at = _made_at(found)
        key = _key_of_repository(every, found, made_at, depth)
        is_copy = key is None and any(one["mark"] == found["mark"] for one in every)
        # A mark starts with its project's key, for a home that has the store but not this list.
        hint = re.fullmatch(r"([0-9a-f]{32})-\w+", found["mark"])
        usual = files.keyed("", found["remote"]).stem if found["remote"] else None
        key = key or _free(every, hint[1] if hint and not is_copy else usual)
        found = _marked(found, key, anew=is_copy)
        since = made_at if there and there[-1]["since"] < made_at < since else since
        for one in every:
            one["remote"] = found["remote"] if one["mark"] == found["mark"] else one["remote"]
    elif found["lost"] and remote:
        clone = _clone_of(every, remote)
        key = clone["key"] if clone else _free(every, files.keyed("", remote).stem)
        found |= {"remote": remote} | ({"root": clone["root"], "lost": False} if clone else {})
    elif there and not (there[-1]["mark"] or there[-1]["remote"]):
        key = there[-1]["key"]
    else:
        key = _free(every, files.keyed("", found["root"]).stem)
    if there and there[-1]["key"] == key:
        there[-1] |= found
        return there[-1]
    every.append(found | {"key": key, "since": since})
    return every[-1]


def _key_of_repository(
    every: list[Sighting], found: Sighting, made_at: float, depth: int
) -> str | None:
    there, remote = _in(every, found["folder"])[-1:], found["remote"]
    # An inode is used again once its folder is deleted, so it counts only in the same folder.
    is_marked = not found["mark"].isdigit()
    same = [one for one in (every if is_marked else there) if one["mark"] == found["mark"]]
    # A copy of a folder that was given another remote is the start of another project.
    is_copy = not any(one in same for one in there) and any(
        _is_there(one) and _remote_now(one) not in (remote, None) for one in same
    )
    if same and not (is_copy and remote):
        return str(same[-1]["key"])
    for last in there:
        was_away = last["lost"] and made_at < last["since"]
        is_begun_here = last["inode"] == Path(found["folder"]).stat().st_ino and not _cloned(found)
        if was_away or is_begun_here:
            return str(last["key"])
    if remote and Path(remote).is_absolute() and Path(remote, ".git").exists() and depth < 5:
        return str(_add(every, Path(remote), None, depth + 1)["key"])
    clone = _clone_of(every, remote) if remote else None
    return str(clone["key"]) if clone else None


def _adopt_paths(every: list[Sighting]) -> None:
    """Projects that were known by their path alone go to what is at that path now."""
    keys = {one["key"] for one in every}
    for path in files.listed("projects"):
        root = None if path.stem in keys else files.read(path).get("project")
        if root and files.keyed("projects", root) == path and not _in(every, root):
            found = _look(Path(root))
            if found["root"] != root:  # It has since become a part of a repository.
                continue
            found = _marked(found, path.stem) if found["mark"] else found
            every.append(found | {"key": path.stem, "since": time.time()})


def _free(every: list[Sighting], key: str | None) -> str:
    """`key` if it is unused, or else a random one. Keys from a remote match across machines."""
    return key if key and all(one["key"] != key for one in every) else os.urandom(16).hex()


def _marked(found: Sighting, key: str, *, anew: bool = False) -> Sighting:
    """Write a mark into a repository that has none. Only a copy's is replaced (`anew`)."""
    if anew or found["mark"].isdigit():
        try:
            write_whole(_git(found) / MARK, f"{key}-{os.urandom(8).hex()}\n".encode(), mode=0o644)
        except OSError as error:
            files.log(f"{found['folder']} cannot be marked, so a move may lose it: {error}")
    return _look(Path(found["folder"]))


def _clone_of(every: list[Sighting], remote: str) -> Sighting | None:
    clones = [one for one in every if _remote_now(one) in (remote, files.forgotten(remote))]
    return min(clones, key=lambda one: one["lost"], default=None)


def _is_there(one: Sighting) -> bool:
    return bool(one["mark"]) and _look(Path(one["folder"]))["mark"] == one["mark"]


def _remote_now(one: Sighting) -> str | None:
    """It may have been added or changed since the last conversation there."""
    return _remote(_git(one)) if _is_there(one) else one["remote"]


def _remote(git: Path) -> str | None:
    addresses = dict(reversed(_REMOTE.findall(_text(git / "config"))))
    if not addresses:
        return None
    remote = plain_remote(addresses.get("origin") or addresses[min(addresses)])
    if remote.startswith(("/", ".")):
        return str((git.parent / remote).resolve()).removesuffix("/.git")
    return remote


def _owner_of_worktree(folder: Path) -> Path | None:
    """Git lists a deleted worktree until it is pruned. Its repository is known, or lies near."""
    roots = {Path(one["root"]) for one in _sightings() if one["mark"]}
    for near in folder.parents[:2]:
        with suppress(OSError):  # It is gone too, or another user's.
            roots.update(near.iterdir())
    own = {str(one / ".git") for one in (folder, *folder.parents)}
    for root in sorted(roots):
        with suppress(OSError):
            if any(_text(one / "gitdir").strip() in own for one in (root / _WORKTREES).iterdir()):
                return root
    return None


def _git(found: Sighting) -> Path:
    folder = Path(found["folder"])
    return folder if _is_bare(folder) else files.git_folder(folder)


def _is_bare(folder: Path) -> bool:
    """With no main checkout, a repository's worktrees have its git folder as their root."""
    return folder.name != ".git" and (folder / "HEAD").is_file() and (folder / "objects").is_dir()


def _made_at(found: Sighting) -> float:
    """When the repository was created. Git writes `description` only then."""
    git = _git(found)
    return (git / "description" if (git / "description").exists() else git).stat().st_mtime


def _cloned(found: Sighting) -> bool:
    return "\tclone: " in _text(_git(found) / "logs" / "HEAD").partition("\n")[0]


def _text(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return ""
