import pytest

import lorehouse
from tests.team.support import acting, contents


@pytest.fixture(params=["local", "server"])
def run(request, cli, monkeypatch):
    """The command line, as the default workspace: of a local store, or through a server."""
    if request.param == "server":
        server = request.getfixturevalue("server")
        monkeypatch.setenv("LOREHOUSE_DB", server.url)
        monkeypatch.setenv("LOREHOUSE_TOKEN", server.token)
    return cli


@pytest.fixture
def example(request):
    return request.config.rootpath / "examples" / "organisation.yaml"


def test_the_tree(run):
    lead = run.json("workspace", "add", "lead", "--parent", "default")
    assert list(lead) == ["id", "name", "token"]
    ana = run.json("workspace", "add", "ana", "--parent", "lead", "--memory", "I test.")
    assert run.texts("--token", ana["token"], "list") == ["I test."]
    assert "· · ana" in run("workspace").out
    assert run.json("workspace", "update", "ana", "--role", "read-only")["roles"] == ["read-only"]
    assert run.json("workspace", "move", "ana", "--parent", "default")["parent"] == "default"
    assert "--parent or --root" in run("workspace", "move", "ana").err
    refused = run("workspace", "remove", "ana")
    assert refused.status == 1 and "1 LOCAL" in refused.err and "--yes" in refused.err
    assert run.json("workspace", "remove", "ana", "--yes") == {"erased": 1}
    assert [one["name"] for one in run.json("workspace", "list")] == ["default", "lead"]


@pytest.mark.parametrize(("answer", "left"), [(b"n\n", 2), (b"y\n", 1)])
def test_removal_asks_a_person(cli, monkeypatch, answer, left):
    cli.json("workspace", "add", "ana", "--memory", "I test.")
    monkeypatch.setattr("lorehouse.cli.output.can_ask", lambda: True)
    assert "would erase. Go on?" in cli("workspace", "remove", "ana", stdin=answer).err
    assert len(cli.json("workspace")) == left


def test_tokens_roles_namespaces_and_records(run):
    run.json("workspace", "add", "ana", "--parent", "default")
    issued = run.json("token", "issue", "ana", "--label", "laptop", "--expires-at", "2999-01-01")
    rotated = run.json("token", "rotate", issued["id"])
    assert "revoked" in run("--token", issued["token"], "list").err
    assert "laptop" in run("token").out and issued["token"] not in run("token", "--json").out

    run.json("role", "define", "scribe", "memory.write")
    assert "scribe" in run("role").out
    assert "scribe" not in [one["name"] for one in run.json("role", "remove", "scribe")]

    limited = run.json("namespace", "set", "workspace:ana", "--max-memories", "0")
    assert limited["lead_name"] == "ana" and "0 of 0" in run("namespace", "list", "--all").out
    assert "is full" in run("--token", rotated["token"], "remember", "x").err
    run.json("namespace", "set", "workspace:ana", "--max-memories", "none")
    run.json("--token", rotated["token"], "remember", "Shared.", "--scope", "TEAM", "--no-wait")
    assert [one["name"] for one in run.json("namespace", "readers", "TEAM")] == ["default", "ana"]
    assert "[TEAM] Shared." in run("activity", "--workspace", "ana").out
    assert '"quota_exceeded"' in run("audit", "--workspace", "ana", "--outcome", "failure").out
    assert run.json("token", "revoke", rotated["id"])["revoked_at"]
    assert run.json("skills") == run.json("activity", "--heartbeats") == []


def test_an_admin_applies_a_file_to_its_own_tree(run, tmp_path):
    file = tmp_path / "org.yaml"
    file.write_text("workspaces:\n- name: default\n  children:\n  - {name: no, id: 007}\n")
    (new,) = run.json("workspace", "apply", file)["created"]
    assert (new["name"], new["id"], new["parent"]) == ("no", "007", "default")
    assert run.json("workspace", "apply", file)["changes"] == []


def test_the_example_is_safe_to_repeat(cli, example, target):
    def apply(*flags):
        return cli.json("--db", target, "workspace", "apply", example, "--no-wait", *flags)

    planned = apply("--dry-run")
    assert planned["created"] == [] and len(cli.json("--db", target, "workspace")) == 1
    applied = apply()
    assert applied["changes"] == planned["changes"]
    tokens = {one["name"]: one["token"] for one in applied["created"]}
    with lorehouse.open(target, worker=False) as boss:
        acme, frontend = acting(boss, tokens["acme"]), acting(boss, tokens["frontend"])
        assert len(frontend.list()) == 3 and frontend.list()[0].pinned
        assert acting(boss, tokens["compliance"]).audit()
        acme.forget(phrase="customer data")
        acme.update(acme.list()[0].id, "Releases go out on Fridays.")
        assert apply() == {"changes": [], "created": [], "dry_run": False}
        assert contents(acme.list()) == ["Releases go out on Fridays."]


def test_a_workspace_with_an_id_follows_the_file(memory):
    def described(ana, under):
        children = {"a": [], "b": []} | {under: [ana | {"id": "ana"}]}
        return {"workspaces": [{"name": name, "children": c} for name, c in children.items()]}

    memory.apply_organisation(described({"name": "ana"}, "a"))
    applied = memory.apply_organisation(described({"name": "anna", "role": "read-only"}, "b"))
    assert applied.changes == [
        "rename ana to anna",
        "place anna under b",
        "give anna the role read-only",
    ]


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("workspaces:\n- name: a\n  children:\n  - name: b\n    role: boss\n", 5, "'boss' is not"),
        ("workspaces:\n- name: a\n  chidren: [x]\n", 3, "chidren: is not a known field"),
        ("workspaces:\n- name: a\n- id: b\n", 3, "name: is missing"),
        ("workspaces:\n- name: a\n- name: a\n", 3, "listed twice"),
        ("workspaces:\n- name: a\n  name: b\n", 3, "given twice"),
        ("workspaces:\n- name: a\n\tid: b\n", 3, "not valid YAML"),
        ("workspaces:\n- name: a\n  id: !env X\n", 3, "tag !env"),
        ("roles:\n  x.y: [fly]\nworkspaces:\n- name: a\n", 2, "'fly' is not"),
        ("workspaces:\n- name: a\n  limits:\n    LOCAL:\n      max_bytes: lots\n", 5, "max_bytes"),
        ("workspaces:\n- name: a\n  initial_memories:\n  - Note: this\n", 4, "content: is missing"),
        (
            "workspaces:\n- name: a\n  children:\n  - name: b\n    initial_memories:\n"
            "    - Fine.\n    - {content: x, scope: global}\n",
            7,
            "only the root",
        ),
        ("- name: a\n", 1, "must be an object"),
    ],
)
def test_an_error_names_the_file_and_the_line_and_changes_nothing(cli, tmp_path, text, line, cause):
    file = tmp_path / "org.yaml"
    file.write_text(text)
    result = cli("workspace", "apply", file)
    assert result.status == 1 and f"{file}:{line}: " in result.err and cause in result.err
    assert len(cli.json("workspace")) == 1


def test_a_file_as_windows_saves_it_with_anchors(cli, tmp_path):
    text = "workspaces:\n- &a {name: Zoë, role: admin}\n- <<: *a\n  name: Bo\n  children:\n"
    file = tmp_path / "org.yaml"
    assert "cannot be read" in cli("workspace", "apply", "~draft.yaml").err
    file.write_text(text, encoding="utf-16", newline="\r\n")
    created = cli.json("workspace", "apply", file)["created"]
    assert [(one["name"], one["roles"]) for one in created] == [
        ("Zoë", ["admin"]),
        ("Bo", ["admin"]),
    ]


def test_aliases_cannot_blow_a_file_up(cli, tmp_path):
    file = tmp_path / "org.yaml"
    levels = [f"l{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 9)}]" for n in range(1, 12)]
    file.write_text("\n".join(["l0: &l0 x", *levels]))
    assert "the limit" in cli("workspace", "apply", file).err
    file.write_text("workspaces: &w\n- {name: a, children: *w}\n")
    assert "inside itself" in cli("workspace", "apply", file).err


@pytest.mark.parametrize("text", ["%YAML 1.3\n---\na: 1", r'a: "\U00110000"', r'a: "\UFFFFFFFF"'])
def test_what_the_parser_cannot_locate_is_still_a_fault_of_the_file(cli, tmp_path, text):
    (file := tmp_path / "odd.yaml").write_text(text)
    for command in (("workspace", "apply"), ("validate",)):
        assert "not valid YAML" in cli(*command, file).err


def test_a_new_workspaces_token_is_labelled_and_can_expire_or_be_left_out(cli):
    assert cli.json("workspace", "add", "none", "--no-token")["token"] is None
    cli("workspace", "add", "brief", "--expires-at", "2999-01-01")
    assert "until it is revoked" in cli("workspace", "add", "lasting").out
    brief, lasting = cli.json("token", "list")
    assert (brief["label"], brief["expires_at"][:4]) == ("first token", "2999")
    second = cli.json("token", "issue", "lasting")
    assert lasting["id"] in cli("token", "revoke", second["id"]).err
    assert cli.json("token", "revoke", second["id"])["still_valid"] == [lasting["id"]]
    assert cli.json("token", "revoke", second["id"], "--others")["still_valid"] == []
    assert [one["id"] for one in cli.json("token", "list") if not one["revoked_at"]] == [
        brief["id"]
    ]
