"""The `lorehouse` executable. It imports only what the chosen command needs."""

import atexit
import gc
import os
import sys

from lorehouse.cli.table import COMMANDS, command_name


def main(arguments: list[str] | None = None) -> int:
    """With no `arguments`, this is the whole of the process."""
    if arguments is not None:
        return _run(list(arguments))
    # Imports make many objects and no garbage, so the first collection comes after them.
    gc.set_threshold(300_000)
    gc.callbacks.append(lambda *_: gc.set_threshold(50_000))
    # Looking for pydantic's plugins reads every installed package's list of entry points.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    # Our matrices are too small for OpenBLAS's threads, which spin for 0.1 s when they start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if sys.stdout is None:  # It was closed, as by `>&-`.
        sys.stdout = open(os.devnull, "w")  # noqa: PTH123, SIM115
    atexit.register(gc.freeze)  # Spares the exit a search for garbage among all the modules.
    return _run(sys.argv[1:])


def _run(arguments: list[str]) -> int:
    command = COMMANDS.get(command_name(arguments))
    if command and command.direct:
        return int(command.load()(arguments))

    from lorehouse.cli.app import run

    return run(arguments)


if __name__ == "__main__":
    sys.exit(main())
