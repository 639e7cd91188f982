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

    monkeypatch.setenv("LOREHOUSE_HOOKS__TIMEOUT_SECONDS", "0.3")
    os.kill(pid := link.running_pid(), signal.SIGSTOP)
    try:
        assert "did not answer in time" in hook("claude-code", payload.encode())["systemMessage"]
        assert files.listed("inbox")
    finally:
        os.kill(pid, signal.SIGCONT)
    link.stop()
    assert [one["what"] for one in failures.current()] == ["recall"]


def test_each_client_has_its_own_settings_zone_and_failures(talk, cli, project, monkeypatch):
    monkeypatch.chdir(project)
    monkeypatch.setenv("LOREHOUSE_HOOKS__PROMPT_TOKENS", "0")
    monkeypatch.setenv("TZ", "UTC0")
    told = talk()
    told.start()
    late = "2026-03-01T23:30:00+00:00"
    told.write(told.message("user", "Staging listens on port 8443.", timestamp=late))
    told.fire("reply")
    cli.json("jobs", "drain")
    question = "Which port does staging listen on?"
    assert talk().ask(question) == ""

    monkeypatch.delenv("LOREHOUSE_HOOKS__PROMPT_TOKENS")
    monkeypatch.setenv("TZ", "JST-9")
    for cwd in (str(project), "."):  # By the relay, and by the hook's own process.
        context = talk().context("prompt", prompt=question, cwd=cwd)
        assert "8443" in context and "2026-03-02" in context

    # What the daemon did not expect must not reach the client as the hook's output.
    for trail in files.listed("trails"):
        files.write(trail, {"home": 7})
    assert told.fire("reply") == {}
    assert "TypeError" in next(one["cause"] for one in failures.current() if one["what"] == "hook")

    for seconds in ("inf", "soon"):
        monkeypatch.setenv("LOREHOUSE_HOOKS__TIMEOUT_SECONDS", seconds)
        assert "hooks.timeout_seconds" in talk().fire("prompt", prompt=question)["systemMessage"]
