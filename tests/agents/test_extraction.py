"""When capture has an LLM distil a conversation. Its replies are scripted."""

import json

import pytest

from tests.support.llm import ScriptedLlm

pytestmark = pytest.mark.usefixtures("no_daemon")


@pytest.fixture
def llm(monkeypatch):
    with ScriptedLlm() as llm:
        for name, value in llm.environment(extract="true", concurrency=3).items():
            monkeypatch.setenv(name, value)
        yield llm


def test_only_an_end_or_a_compaction_extracts_and_only_new_text(llm, talk, stored, cli):
    one = talk()
    one.say("We use Postgres 16.", "Noted.")
    one.fire("reply")
    stored()
    assert llm.requests == []
    assert [job["state"] for job in cli.json("jobs") if job["kind"] == "extract"] == ["scheduled"]
    one.fire("compact")
    stored()
    one.say("Never deploy on Fridays.", "Noted.")
    for _ in range(2):
        one.fire("end")
        stored()
    first, second = (asked.prompt.partition("New turns:")[2] for asked in llm.requests)
    assert "Postgres" in first and "Fridays" in second and "Postgres" not in second
    assert cli.json("status")["hooks"]["extraction_concurrency"] == 3


def test_a_broken_llm_costs_no_turn_and_shows_in_status(llm, talk, cli):
    llm.default = "no JSON"
    one = talk()
    one.say("We use Postgres 16.", "Noted.")
    one.fire("end")
    assert cli("jobs", "drain").status == 1
    assert cli.texts("recall", "Postgres", "--all")[0] == "We use Postgres 16."
    (job,) = json.loads(cli("status", "--json").out)["failed_jobs"]
    assert "malformed" in job["last_error"]
