"""Paths as users type them."""

import os
from pathlib import Path


def user_path(given: str | os.PathLike[str]) -> Path:
    """`~` is the home folder, and `~draft.md` a file's name, on which pathlib's own would raise."""
    return Path(os.path.expanduser(given))  # noqa: PTH111
