"""The `lorehouse` executable. It imports only what the chosen command needs."""

import sys
from collections.abc import Sequence

from lorehouse.cli.table import COMMANDS, command_name


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    command = COMMANDS.get(command_name(arguments))
    if command and command.direct:
        return int(command.load()(arguments))

    from lorehouse.cli.app import run

    return run(arguments)


if __name__ == "__main__":
    sys.exit(main())
