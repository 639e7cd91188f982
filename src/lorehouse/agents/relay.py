"""Hand a hook's whole event to the daemon, if one is running.

Importing `json`, `pathlib` and `hashlib` takes longer than starting Python and searching together,
so this uses none of them. Whatever goes wrong here, `hook` handles the event again in this process,
and reports the cause.

The request is one JSON line. The daemon takes the event with a line that says how many seconds it
may need, and then sends the hook's output as a second line.
"""

# ruff: noqa: PTH111, PTH116
import _socket as socket
import os
import sys
import time

from lorehouse import version

HOOK_VARIABLES = "LOREHOUSE_HOOKS__"
_SECONDS_TO_TAKE = 0.1


def installed_at() -> int:
    """Rises with every upgrade or downgrade, even under a process that is running."""
    return os.stat(version.__file__).st_ctime_ns


def own_variables() -> str:
    """This client's `[hooks]` settings, as `NAME=value` with a NUL between them."""
    names = (name for name in os.environ if name.upper().startswith(HOOK_VARIABLES))
    return "\0".join(f"{name}={os.environ[name]}" for name in names)


def usual_socket() -> str | None:
    """`link.socket_path`, where that can be told without `platformdirs` and a hash."""
    home, data = os.environ.get("LOREHOUSE_HOME"), os.environ.get("XDG_DATA_HOME")
    if not home and sys.platform == "darwin":
        home = "" if data else "~/Library/Application Support/lorehouse"
    elif not home:
        home = f"{data or '~/.local/share'}/lorehouse"
    home = os.path.expanduser(home)
    return f"{home}/agents/daemon.sock" if home.startswith("/") else None


def hand_over(client: str, db: str | None, token: str | None, payload: bytes) -> bytes | None:
    """The hook's output; or None, if the daemon has not handled the event in time."""
    if (path := usual_socket()) is None or "LOREHOUSE_EXTRACTING" in os.environ:
        return None
    texts = {"client": client, "db": db, "token": token, "variables": own_variables()}
    values = {name: os.fsencode(text or "") for name, text in texts.items()} | {"payload": payload}
    fields = ", ".join(f'"{name}": "{value.hex()}"' for name, value in values.items())
    started, received = time.monotonic(), b""
    connection = socket.socket(socket.AF_UNIX)
    try:
        sender = f'"installed_at": {installed_at()}, "zone": "{time.strftime("%z")}"'
        connection.settimeout(_SECONDS_TO_TAKE)
        connection.connect(path)
        connection.sendall(f'{{"do": "hook", {sender}, "hex": {{{fields}}}}}\n'.encode())
        while piece := connection.recv(1 << 16):
            received += piece
            deadline = started + float(received.partition(b"\n")[0])
            connection.settimeout(max(deadline - time.monotonic(), 0))
    except (OSError, ValueError):  # A daemon that is leaving, or older, sends no number.
        pass
    finally:
        connection.close()
    lines = received.splitlines(keepends=True)
    return lines[1].lstrip() if received.count(b"\n") > 1 else None
