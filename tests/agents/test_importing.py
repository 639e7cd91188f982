import json

import pytest

from lorehouse.paths import OPT_OUT
from tests.support.transcripts import CLIENTS, NOISE, Transcript


@pytest.mark.parametrize("client", CLIENTS)
def test_a_transcript_is_recognised(client, talk, cli):
    one = talk(client)
    one.say("We use Postgres 16. <private>Not the password.</private>", "Noted.")
    assert cli.json("import", one.path)["added"] == 2
    assert cli.texts("list", "--session", one.session) == ["Noted.", "We use Postgres 16."]
    assert cli.json("import", one.path)["repeated"] == 2


@pytest.mark.parametrize("indent", [2, None])
def test_geminis_older_documents(indent, talk, cli, tmp_path):
    one = talk("gemini")
    messages = [one.message("user", "Use tabs."), *one.bookkeeping()]
    document = {"sessionId": "s1", "projectHash": "0", "messages": messages}
    (tmp_path / "session.json").write_text(json.dumps(document, indent=indent))
    cli.json("import", tmp_path / "session.json")
    assert [(hit["content"], hit["session"]) for hit in cli.json("list")] == [("Use tabs.", "s1")]


def test_history_folders_are_sorted_into_projects(new_project, user, cli, monkeypatch):
    projects = [new_project(name) for name in ("orchard", "elsewhere/orchard", "secret")]
    (projects[2] / OPT_OUT).touch()
    for number, project in enumerate(projects):
        paths = {
            "claude-code": f".claude/projects/p{number}/a.jsonl",
            "codex": f".codex/sessions/2026/01/02/rollout-{number}.jsonl",
            "gemini": f".gemini/tmp/p{number}/chats/session-a.jsonl",
        }
        for client, path in paths.items():
            Transcript(client, user / path, project / "src").say(f"{client} in {number}")
        (user / f".gemini/tmp/p{number}/.project_root").write_text(str(project))
    (user / ".claude/projects/p0/a/tool-results").mkdir(parents=True)
    (user / ".claude/projects/p0/a/tool-results/out.txt").write_text(NOISE)
    (user / ".codex/history.jsonl").write_text(json.dumps({"session_id": "a", "text": NOISE}))

    report = cli.json("import", user / ".claude/projects", user / ".codex", user / ".gemini/tmp")
    assert (report["added"], report["skipped_files"]) == (6, 5)
    assert cli.json("status", "--all")["unembedded"] == 0
    for number, project in enumerate(projects[:2]):
        monkeypatch.chdir(project)
        assert sorted(cli.texts("list")) == [f"{client} in {number}" for client in CLIENTS]


@pytest.mark.usefixtures("no_daemon")
def test_importing_what_hooks_captured_adds_nothing(talk, cli, stored):
    for client in CLIENTS[:2]:
        one = talk(client)
        one.say("We use Postgres 16.", "Noted.")
        one.fire("end")
    assert len(stored()) == 4
    for options in (["--dry-run"], []):
        assert cli.json("import", one.path.parent, *options)["repeated"] == 4
