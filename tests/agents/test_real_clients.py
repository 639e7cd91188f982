"""The real clients. The model's replies are scripted, so this proves the plumbing alone."""

import json
import os
import shutil
import time
from pathlib import Path

import pytest

import lorehouse
from lorehouse.agents import files, link
from lorehouse.paths import OPT_OUT
from tests.support import coding_agents
from tests.support.coding_agents import COMMANDS, EXTRACTED, PROGRAMS, REPLY, SETTINGS

FACT, QUESTION = "We use Postgres 16 for orchard.", "Which database does orchard use?"


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    if missing := coding_agents.what_is_missing():
        pytest.skip(missing)
    with coding_agents.network(tmp_path_factory.mktemp("network")) as network:
        yield network


@pytest.fixture
def converse(network, user, home):
    """Run a client, and give what it sent to the model. Only its settings name Lorehouse."""
    for name, text in SETTINGS.items():
        (user / name).parent.mkdir()
        (user / name).write_text(text)
    (user / ".cache").mkdir()
    (user / ".cache" / "huggingface").symlink_to(os.environ["HF_HOME"])
    (home / "config.toml").write_text("[hooks]\ntimeout_seconds = 25\n")
    path = f"{Path(shutil.which('node')).parent}:/usr/bin:/bin"

    def converse(client, project, *arguments, prompts=()):
        network.requests()
        network.run([*COMMANDS[client], *arguments], project, {"HOME": user, "PATH": path}, prompts)
        return network.requests()

    return converse


@pytest.mark.parametrize("client", COMMANDS)
def test_a_fact_reaches_the_next_conversation_and_no_other_project(
    client, converse, project, new_project, cli, stored, user
):
    cli.json("connect", client)
    converse(client, project, FACT)
    # Another conversation in between, so that the fact must be recalled, and not just left off at.
    with lorehouse.open(workspace="orchard") as memory:
        memory.add_turns([{"speaker": "user", "text": "Tidy the changelog."}], session="between")

    (sent,) = converse(client, project, QUESTION)
    assert sent.count(FACT) == 1 and "Tidy the changelog." in sent
    # Claude Code does not wait for MCP servers, so its first request may lack their tools.
    assert "recall_memory" in sent or client == "claude-code"
    (sent,) = converse(client, new_project("vineyard"), QUESTION)
    assert "Postgres 16" not in sent and "Tidy the changelog." not in sent

    assert stored() == [FACT, REPLY, "Tidy the changelog.", QUESTION, REPLY, QUESTION, REPLY]
    assert cli.json("status")["hooks"]["failures"] == []
    history = {"claude-code": ".claude/projects", "codex": ".codex/sessions"}
    report = cli.json("import", user / history.get(client, ".gemini/tmp"))
    assert (report["added"], report["repeated"]) == (0, 6)


@pytest.mark.parametrize("client", COMMANDS)
def test_an_opt_out_in_mid_conversation_holds(client, converse, project, cli, stored, user):
    def go_on(prompt):
        arguments = {
            "claude-code": [prompt, "--continue"],
            "codex": ["resume", "--last", prompt],
            "gemini": [prompt, "--resume", "latest"],
        }
        return converse(client, project, *arguments[client])

    cli.json("connect", client)
    converse(client, project, FACT)
    (project / OPT_OUT).touch()
    go_on("The vault is behind the Vermeer.")
    (project / OPT_OUT).unlink()
    assert "Vermeer" in go_on(QUESTION)[-1]
    history = {"claude-code": ".claude/projects", "codex": ".codex/sessions"}
    assert cli.json("import", user / history.get(client, ".gemini/tmp"))["off_record"] == 2
    assert stored() == [FACT, REPLY, QUESTION, REPLY]


def test_ten_turns_cause_one_extraction_and_no_further_capture(
    converse, network, project, cli, home
):
    command = json.dumps(str(PROGRAMS / "claude"))
    with (home / "config.toml").open("a") as config:
        config.write(f'[llm]\nprovider = "claude-cli"\nextract = true\ncommand = {command}\n')
    cli.json("connect", "claude-code")
    prompts = [FACT, *(f"Look at module number {number}." for number in range(9))]
    sent = converse("claude-code", project, prompts=prompts)

    deadline = time.monotonic() + 120
    while not (facts := cli.json("list", "--all", "--kind", "fact")):
        assert time.monotonic() < deadline, cli("status").out
        time.sleep(0.2)
    assert [(fact["content"], len(fact["derived_from"])) for fact in facts] == [(EXTRACTED, 1)]
    link.stop()
    (extraction,) = (body for body in sent + network.requests() if "New turns:" in body)
    assert not json.loads(extraction).get("tools")
    turns = cli.texts("list", "--all", "--kind", "turn")
    assert sorted(turns) == sorted(prompts + [REPLY] * 10)
    assert (len(files.listed("conversations")), files.listed("inbox")) == (1, [])
    assert [job for job in cli.json("jobs") if job["kind"] == "extract"] == []


def test_a_codex_sub_agent_uses_up_none_of_its_parents_memories(
    converse, project, cli, stored, monkeypatch
):
    cli.json("connect", "codex")
    earlier = ["Our orchard database is Postgres 16.", "Tidy the changelog."]
    turns = [{"speaker": "user", "text": text, "session": text[:3]} for text in earlier]
    (project / "chat.json").write_text(json.dumps(turns))
    monkeypatch.chdir(project)
    cli.json("import", "chat.json")
    assert cli.texts("list") == earlier[::-1]
    requests = converse("codex", project, coding_agents.DELEGATE)
    (delegated,) = (one for one in requests if coding_agents.DELEGATE not in one)
    assert earlier[0] in delegated and earlier[0] not in requests[-1]
    (sent,) = converse("codex", project, "resume", "--last", QUESTION)
    assert sent.count(earlier[0]) == 1
    assert stored() == [*earlier, coding_agents.DELEGATE, REPLY, QUESTION, REPLY]
