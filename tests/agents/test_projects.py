"""A project is its repository, not its path."""

import json
import shutil
import subprocess

import pytest

import lorehouse
from lorehouse.agents import files
from lorehouse.agents.addresses import StoreAddress
from lorehouse.paths import plain_remote
from tests.support.transcripts import CLIENTS, Transcript

pytestmark = pytest.mark.usefixtures("no_daemon")

FACT, REMOTE = "We use Postgres 16.", "https://example.com/ana/orchard.git"


def git(folder, *arguments):
    identity = ["-c", "user.name=A", "-c", "user.email=a@example.com"]
    subprocess.run(["git", *identity, "-C", folder, *arguments], check=True, capture_output=True)


@pytest.fixture
def repository(tmp_path):
    def repository(name="apples", remote=None):
        git(tmp_path, "init", name)
        git(tmp_path / name, "commit", "--allow-empty", "-m", "Start")
        if remote:
            git(tmp_path / name, "remote", "add", "origin", remote)
        return tmp_path / name

    return repository


@pytest.fixture
def tell(talk):
    def tell(folder, text=FACT):
        one = talk(project=folder)
        one.say(text)
        one.fire("end")
        return one

    return tell


@pytest.fixture
def known_in(cli, monkeypatch, user):
    def known_in(folder):
        cli.json("jobs", "drain")
        monkeypatch.chdir(folder)
        texts = cli.texts("list", "--oldest")
        monkeypatch.chdir(user)
        return texts

    return known_in


@pytest.mark.parametrize("remote", [None, REMOTE])
def test_memories_move_with_a_repository_and_not_to_its_successor(
    remote, repository, tell, known_in, cli, tmp_path
):
    old = repository(remote=remote)
    first = tell(old)  # It is taken in only after the move.
    moved = old.rename(tmp_path / "renamed")
    tell(repository(), "Unrelated.")
    assert (known_in(moved), known_in(old)) == ([FACT], ["Unrelated."])
    assert cli.json("import", first.path.parent)["added"] == 0


def test_a_repository_made_anew_in_the_same_place_starts_empty(repository, tell, known_in):
    tell(folder := repository())
    assert known_in(folder) == [FACT]
    shutil.rmtree(folder)
    assert known_in(repository()) == []
    shutil.rmtree(folder / ".git")
    tell(folder, "A plain folder.")
    assert known_in(folder) == ["A plain folder."]


def test_clones_share_a_project_and_forks_do_not(repository, tell, known_in, tmp_path):
    tell(first := repository())
    git(tmp_path, "clone", first, "local")
    assert known_in(tmp_path / "local") == [FACT]
    git(first, "remote", "add", "origin", REMOTE)
    tell(second := repository("second", "git@example.com:ana/orchard"), "More.")
    assert known_in(second) == known_in(first) == [FACT, "More."]
    copy = shutil.copytree(first, tmp_path / "copy")
    git(copy, "remote", "set-url", "origin", "https://example.com/bo/orchard")
    tell(copy, "A fork.")
    assert (known_in(copy), known_in(first)) == (["A fork."], [FACT, "More."])


def test_a_templates_next_clone_is_another_project(repository, tell, known_in):
    tell(first := repository(remote=REMOTE))
    git(first, "remote", "set-url", "origin", "https://example.com/bo/shop")
    tell(second := repository("second", REMOTE), "Other.")
    assert (known_in(first), known_in(second)) == ([FACT], ["Other."])


@pytest.mark.parametrize(
    "address",
    ["https://ana:pw@Example.com/a/b.git/", "ssh://git@example.com:22/a/b", "git@example.com:a/b"],
)
def test_a_remote_has_one_spelling(address):
    assert plain_remote(address) == "example.com/a/b"


def test_a_folder_keeps_its_project_when_it_becomes_a_repository(
    repository, tell, known_in, tmp_path
):
    (tmp_path / "apples").mkdir()
    tell(tmp_path / "apples")
    assert known_in(repository()) == [FACT]


def test_projects_that_were_known_by_their_path_are_adopted(repository, known_in, cli, tmp_path):
    folders = [repository(name, REMOTE) for name in ("one", "two")]
    for folder in folders:
        record = files.keyed("projects", str(folder))
        with lorehouse.open() as memory:
            workspace = memory.project_workspace(record.stem, folder.name)
        cli.json("--as", workspace.id, "remember", folder.name)
        files.write(
            record, {"project": str(folder), "stores": {StoreAddress().resolve().key: None}}
        )
    assert known_in(folders[0]) == ["one"]
    assert known_in(folders[1].rename(tmp_path / "renamed")) == ["two"]
    assert known_in(repository("two")) == []


def test_a_store_finds_its_projects_without_the_hooks_files(repository, tell, known_in, cli):
    new, old = repository("new"), repository("old")
    tell(new)
    git(new, "remote", "add", "origin", REMOTE)
    with lorehouse.open() as memory:
        workspace = memory.project_workspace(files.keyed("", str(old)).stem, "old")
    cli.json("--as", workspace.id, "remember", "Old.")
    assert known_in(new) == [FACT]
    files.state("repositories.json").unlink()
    shutil.rmtree(files.state("projects"))
    files.write(files.state("connected.json"), {"clients": ["codex"]})
    assert (known_in(new), known_in(old)) == ([FACT], ["Old."])
    assert known_in(old.rename(old.with_name("renamed"))) == ["Old."]
    assert known_in(repository("old")) == []


def test_worktrees_of_a_bare_repository(repository, tell, known_in, tmp_path):
    git(tmp_path, "clone", "--bare", repository(), "bare.git")
    for name in ("one", "two"):
        git(tmp_path / "bare.git", "worktree", "add", tmp_path / name)
    tell(tmp_path / "one")
    assert known_in(tmp_path / "two") == [FACT]


@pytest.mark.parametrize("client", CLIENTS)
@pytest.mark.parametrize("trace", ["a hook ran", "it is not pruned", None])
def test_history_of_a_removed_worktree(
    client, trace, repository, talk, known_in, cli, user, tmp_path
):
    main, branch = repository(), tmp_path / "branch"
    git(main, "worktree", "add", branch)
    Transcript(client, user / "history/p/chats/a.jsonl", branch).say(FACT)
    (user / "history/p/.project_root").write_text(str(branch))
    if trace == "a hook ran":
        talk(project=branch).fire("end")
    shutil.rmtree(branch)
    if trace != "it is not pruned":
        git(main, "worktree", "prune")
    result = cli("import", user / "history")
    assert known_in(main) == ([FACT] if trace else [])
    assert (f"{branch} is gone" in result.err) == (trace is None)
    assert trace or cli.texts("list", "--as", "branch") == [FACT]


def test_codex_names_the_remote_of_a_folder_that_is_gone(repository, known_in, cli, user, tmp_path):
    main = repository(remote=REMOTE)
    gone = Transcript("codex", user / "history/a.jsonl", tmp_path / "gone")
    gone.say(FACT)
    cwd = json.dumps({"git": {"repository_url": REMOTE}})[1:-1] + ', "cwd"'
    gone.path.write_text(gone.path.read_text().replace('"cwd"', cwd))
    Transcript("codex", user / "history/b.jsonl", main).say("More.")
    cli.json("import", user / "history")
    assert known_in(main) == [FACT, "More."]


@pytest.mark.parametrize("remote", [None, "https://example.com/ana/zelda.git"])
def test_a_forget_takes_the_paths_of_what_is_gone_and_an_import_revives_nothing(
    repository, tell, cli, home, remote
):
    folder = repository("zelda", remote)
    transcript = tell(folder, "Zelda uses Postgres 16.").path
    cli.json("jobs", "drain")
    left = cli("forget", "--all", "--phrase", "zelda").err.splitlines()
    assert "workspace update" in left[0] and "move or delete those" in left[1]
    (project,) = (one for one in cli.json("workspace", "list") if one["name"] == "zelda")
    cli.json("workspace", "update", project["id"], "--name", "old")
    shutil.rmtree(folder)
    moved = transcript.rename(folder.with_name("history.jsonl"))
    assert cli.json("forget", "--all", "--phrase", "zelda")["remaining"] == []
    kept = [path for path in home.rglob("*") if path.is_file()]
    assert not [path for path in kept if b"zelda" in path.read_bytes().lower()]
    transcript.write_bytes(moved.read_bytes())
    cli.json("import", transcript.parent)
    assert cli.texts("list", "--all") == []
