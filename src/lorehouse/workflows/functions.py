"""The functions that `basic` tasks call. A workflow names them; only the caller loads them."""

import importlib
import inspect
import runpy
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from lorehouse.errors import InvalidInputError

Functions = Mapping[str, Callable[..., Any]]


def load_functions(sources: Iterable[str] | None) -> Functions:
    """The public functions that these .py files or modules define, and none that they import."""
    functions: dict[str, Callable[..., Any]] = {}
    for source in sources or ():
        try:
            if source.endswith(".py"):
                members = runpy.run_path(source, run_name=Path(source).stem)
            else:
                members = vars(importlib.import_module(source))
        except Exception as error:
            raise InvalidInputError(
                f"cannot load functions from {source}: {type(error).__name__}: {error}"
            ) from error
        functions |= {
            name: member
            for name, member in members.items()
            if inspect.isfunction(member)
            and member.__module__ == members["__name__"]
            and not name.startswith("_")
        }
    return functions
