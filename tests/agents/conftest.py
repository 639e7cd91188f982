import json
import os
import subprocess
import uuid
from pathlib import Path

import pytest

from lorehouse.agents import connecting, files, link
from lorehouse.agents.hook import EVENTS
from tests.cli.conftest import cli  # noqa: F401
from tests.support.transcripts import Transcript

_MODELS = os.environ.get("HF_HOME") or Path(
    os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "huggingface"
)


@pytest.fixture(autouse=True)
def user(tmp_path_factory, monkeypatch):
    """An empty HOME and working folder, so that no test can touch a real client's settings."""
    folder = tmp_path_factory.mktemp("user")
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("HF_HOME", str(_MODELS))
    monkeypatch.setenv("LOREHOUSE_HOOKS__TIMEOUT_SECONDS", "25")
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture(autouse=True)
def _no_daemon_left(home):
    yield
    link.stop()


@pytest.fixture
def no_daemon(home, _no_daemon_left):
    """With its lock held, none can start, so notes wait for the test to drain them."""
    lock = files.take_lock("daemon", wait=False)
    yield
    os.close(lock)


@pytest.fixture
def new_project(tmp_path):
    def new_project(name):
        (tmp_path / name / ".git").mkdir(parents=True)
        return tmp_path / name

    return new_project


@pytest.fixture
def project(new_project):
    return new_project("orchard")


class Talk(Transcript):
    """A conversation that also fires its client's hooks, each as a process."""

    def payload(self, event, **fields):
        names = {kind: name for name, kind in EVENTS[self.client].items()}
        return {
            "session_id": self.session,
            "transcript_path": str(self.path),
            "cwd": str(self.project),
            "hook_event_name": names[event],
        } | fields

    def fire(self, event, **fields):
        return run_hook(self.client, json.dumps(self.payload(event, **fields)).encode())

    def context(self, event, **fields):
        output = self.fire(event, **fields)
        assert "systemMessage" not in output
        if not output:
            return ""
        assert output.keys() == {"hookSpecificOutput"}
        assert output["hookSpecificOutput"]["hookEventName"] in EVENTS[self.client]
        return output["hookSpecificOutput"]["additionalContext"]

    def start(self, source="startup"):
        return self.context("start", source=source)

    def ask(self, prompt):
        return self.context("prompt", prompt=prompt)


def run_hook(client, stdin):
    command = [*connecting.executable(), "hook", *client.split()]
    done = subprocess.run(command, input=stdin, capture_output=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, b"")
    return json.loads(done.stdout or "{}")


@pytest.fixture
def hook():
    return run_hook


@pytest.fixture
def talk(project, tmp_path):
    def talk(client="claude-code", project=project):
        return Talk(client, tmp_path / "transcripts" / f"{uuid.uuid4()}.jsonl", project)

    return talk


@pytest.fixture
def stored(cli):  # noqa: F811
    """Drain, and give the text of all that is stored, oldest first."""

    def stored():
        cli.json("jobs", "drain")
        hits = cli.json("list", "--all", "--limit", 1000)
        return [hit["content"] for hit in reversed(hits)]

    return stored
