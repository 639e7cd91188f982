import pytest

import lorehouse
from tests.support.llm import ScriptedLlm


@pytest.fixture
def llm(monkeypatch):
    with ScriptedLlm(default="She likes short answers.") as scripted:
        for name, value in scripted.environment().items():
            monkeypatch.setenv(name, value)
        yield scripted


@pytest.fixture
def knowing(llm, tmp_path):
    """A store with an LLM, and one fact about the user for it to reason from."""
    with lorehouse.open(tmp_path / "knowing.db") as memory:
        memory.remember("Prefers tea to coffee.", subject="user")
        yield memory
