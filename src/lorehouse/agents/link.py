"""Reach the background process, and start it if need be. One JSON line goes each way.

Whoever starts it takes its lock and binds its socket first, and hands both over. So there is never
a second one, `stop` finds one that is still loading, and callers queue instead of polling.
"""

from __future__ import annotations

import _socket as socket  # `socket` would add a tenth to the time of a hook.
import json
import os
import stat
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

from lorehouse.agents import files
from lorehouse.agents.relay import installed_at
from lorehouse.errors import UnavailableError
from lorehouse.paths import home_folder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_LONGEST_SOCKET_PATH = 100
_PAUSE_SECONDS = 0.02
_STOP_SECONDS = 10


def socket_path() -> Path:
    path = files.state("daemon.sock")
    if len(os.fsencode(path)) <= _LONGEST_SOCKET_PATH:
        return path
    # Not TMPDIR, which may be as long, and differs between the processes that must meet here.
    folder = Path(f"/tmp/lorehouse-{os.getuid()}")
    folder.mkdir(0o700, exist_ok=True)
    found = folder.lstat()
    if found.st_uid != os.getuid() or found.st_mode & 0o077 or not stat.S_ISDIR(found.st_mode):
        raise UnavailableError(f"{folder} is not a folder of this user alone; remove it")
    return folder / files.keyed("", str(path.resolve())).with_suffix(".sock").name


def ask(request: dict[str, Any], patience: float | None) -> dict[str, Any]:
    """Send a request, and wait up to `patience` seconds in all for its answer."""
    deadline = time.monotonic() + (patience or 6 * _STOP_SECONDS)
    while (left := deadline - time.monotonic()) > 0:
        connection = _connect() or _start()
        if connection is None:  # One process is leaving, or another is about to listen.
            time.sleep(_PAUSE_SECONDS)
            continue
        try:
            answer = _exchange(connection, request, left if patience else None)
        except TimeoutError:
            break
        if "restarting" not in answer:
            return answer
    raise UnavailableError("the background process did not answer in time")


def ask_if_running(request: dict[str, Any], patience: float) -> dict[str, Any]:
    """For work that the caller can do itself, only slower. Empty if nobody answers in time."""
    if files.state("daemon.lock").exists() and (connection := _connect()):
        with suppress(TimeoutError, UnavailableError):
            return _exchange(connection, request, patience)
    return {}


def environment() -> dict[str, str]:
    """The variables that two processes must share to give the same answer from one store."""
    return {
        name: value
        for name, value in os.environ.items()
        if name == "TZ" or name.startswith("LOREHOUSE_EMBEDDER")
    }


def nudge() -> None:
    """Have the notes taken in, without waiting. If this fails, they keep for the next time."""
    if connection := _connect() or _start():
        with closing(connection), suppress(ConnectionError):
            connection.sendall(_encoded({"do": "wake"}))


def running_pid() -> int | None:
    """The process that holds the lock; 0 while it is being started."""
    if not files.state("daemon.lock").exists():
        return None
    # Shared, or two that look at once would each take the other for it, and trust an old id.
    lock = files.take_lock("daemon", wait=False, shared=True)
    if lock is not None:
        os.close(lock)
        return None
    return int(files.state("daemon.lock").read_bytes() or 0)


def stop() -> bool:
    """End the background process and wait for it. False if there was none."""
    import signal

    asked, deadline = None, time.monotonic() + _STOP_SECONDS
    while (pid := running_pid()) is not None:
        late = time.monotonic() - deadline
        if late > _STOP_SECONDS:
            raise UnavailableError(f"the background process, {pid}, does not stop")
        with suppress(ProcessLookupError):
            if pid and late > 0:
                os.killpg(pid, signal.SIGKILL)
            elif pid and pid != asked:
                os.kill(asked := pid, signal.SIGTERM)
        time.sleep(_PAUSE_SECONDS)
    return asked is not None


def _encoded(request: dict[str, Any]) -> bytes:
    sender = {"installed_at": installed_at(), "zone": time.strftime("%z")}
    return json.dumps(request | sender).encode() + b"\n"


def _exchange(
    connection: socket.socket, request: dict[str, Any], seconds: float | None
) -> dict[str, Any]:
    with closing(connection), suppress(ConnectionError):
        connection.settimeout(seconds)
        connection.sendall(_encoded(request))
        answer = b"".join(iter(lambda: connection.recv(1 << 20), b""))
        if answer.endswith(b"\n"):
            return dict(json.loads(answer))
    raise UnavailableError(
        f"the background process ended without answering; see {files.log_path('daemon')}"
    )


def _connect() -> socket.socket | None:
    path = socket_path()
    connection = socket.socket(socket.AF_UNIX)
    connection.settimeout(1)
    try:
        connection.connect(str(path))
    except (FileNotFoundError, ConnectionError, BlockingIOError, TimeoutError):
        connection.close()
        return None
    return connection


def _start() -> socket.socket | None:
    lock = files.take_lock("daemon", wait=False)
    if lock is None:
        return None
    with os.fdopen(lock, "wb") as holder, closing(socket.socket(socket.AF_UNIX)) as listener:
        holder.truncate()
        path = socket_path()
        path.unlink(missing_ok=True)
        listener.bind(str(path))
        path.chmod(0o600)
        listener.listen(socket.SOMAXCONN)
        holder.write(b"%d" % _spawn(lock, listener.fileno()))
        return _connect()


def _spawn(lock: int, listener: int) -> int:
    import subprocess

    # Each request names its own store, so the first caller's must not become everyone's.
    own = ("LOREHOUSE_DB", "LOREHOUSE_TOKEN")
    inherited = {name: value for name, value in os.environ.items() if name not in own}
    # -P, or a project's own files could stand in for the modules that it imports.
    command = [sys.executable, "-P", "-m", "lorehouse.agents.daemon"]
    with os.fdopen(files.open_log("daemon"), "wb") as log:
        return subprocess.Popen(
            [*command, str(listener), str(installed_at())],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            cwd="/",
            env=inherited | {"LOREHOUSE_HOME": str(home_folder().absolute())},
            pass_fds=(lock, listener),
            start_new_session=True,
        ).pid
