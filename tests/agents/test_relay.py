"""A running daemon handles a hook's event. The other hooks' tests go this way too, once it runs."""

import json
import os
import signal
import subprocess
import sys

import pytest

from lorehouse.agents import failures, files, link, relay


@pytest.mark.parametrize("data", [None, "/srv/data", "relative"])
def test_the_socket_is_looked_for_in_the_default_home_or_not_at_all(data, monkeypatch):
    with monkeypatch.context() as patch:
        patch.delenv("LOREHOUSE_HOME")
        patch.setenv("HOME", "/home/ana")
        patch.setenv("XDG_DATA_HOME", data or "")
        is_told = not data or (data != "relative" and sys.platform != "darwin")
        assert relay.usual_socket() == (str(link.socket_path()) if is_told else None)


def test_a_hook_needs_only_the_relay_and_outlives_a_stuck_daemon(talk, hook, monkeypatch):
    chat = talk()
    chat.start()
    script = (
        "import sys; before = set(sys.modules); from lorehouse.__main__ import main;"
        "main(['hook', 'claude-code']); print(*set(sys.modules) - before)"
    )
    payload = json.dumps(chat.payload("prompt", prompt="Which port is staging on?"))

    def imported():
        command = [sys.executable, "-c", script]
        return set(subprocess.check_output(command, input=payload, text=True).split())

    # On a loaded machine, the daemon may be too slow to take any one event.
    assert any(not imported() & {"json", "re", "pathlib", "hashlib"} for _ in range(50))

    # Only the hook knows what a relative path means.
    chat.project.joinpath(".lorehouse-ignore").touch()
    monkeypatch.chdir(chat.project)
    (trail,) = files.listed("trails")
    assert chat.fire("reply", cwd=".") == {} and files.read(trail)["off"]
    assert str(chat.project) in files.read(files.listed("off-record")[0])["folders"]
    chat.project.joinpath(".lorehouse-ignore").unlink()

    monkeypatch.setenv(relay.TIMEOUT_VARIABLE, "0.3")
    os.kill(pid := link.running_pid(), signal.SIGSTOP)
    try:
        assert "did not answer in time" in hook("claude-code", payload.encode())["systemMessage"]
        assert files.listed("inbox")
    finally:
        os.kill(pid, signal.SIGCONT)
    link.stop()
    assert [one["what"] for one in failures.current()] == ["recall"]
