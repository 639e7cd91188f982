"""`for_user`: every operation is decided for an end user's client, and none reaches another's."""

import asyncio
import json

import httpx
import pytest

import lorehouse
from lorehouse import Conversations, InvalidInputError, NotFoundError, PermissionDeniedError
from lorehouse.agents import failures
from lorehouse.client.operations import every_operation
from lorehouse.records import as_json

IDS = [
    *("ana", "Ana", " ana", "ana\n", "a/b", "a%2Fb", "../..", "\0", "default", "é", "e\u0301"),
    *("李雷 🙂", "x" * 99_999 + "a", "x" * 99_999 + "b", "語" * 30_000),
    *("sk-ant-api03-" + "a1B2" * 20, "sk-ant-api03-" + "c3D4" * 20),
]
SAID = [{"role": "user", "content": "Hello."}]

# What each is called with, by a user who knows all of Ana's names. None may show or change hers.
FOR_USERS = {
    "recall": {"query": "quillwort"},
    "context": {"query": "What is my allergy?"},
    "prompt_context": {"prompt": "What is my allergy?"},
    "opening_context": {},
    "explain": {"prompt": "What is my allergy?"},
    "knowledge": {},
    "count": {},
    "tally": {"by": "session"},
    "get": {"id": "allergy"},
    "history": {"id": "allergy"},
    "surroundings": {"id": "allergy"},
    "skill": {"id": "allergy"},
    "get_peer": {"peer": "me"},
    "profile": {"peer": "me"},
    "ask": {"question": "What is my allergy?"},
    "get_session": {"session": "talk"},
    "session_context": {"session": "talk"},
    **{name: {} for name in ("list", "export", "status", "statements", "skills", "activity")},
    **{name: {} for name in ("list_peers", "list_sessions", "buffers", "jobs", "drain")},
    **{name: {} for name in ("whoami", "namespaces", "permissions", "traffic", "changes")},
    **{name: {"resource": "chat", "key": "k"} for name in ("buffer_read", "buffer_health")},
    "buffer_stats": {"resource": "chat", "key": "k"},
    **{name: {"collection": "app", "path": []} for name in ("find_items", "item_paths")},
    # From here on they write.
    "update": {"id": "allergy", "content": "None."},
    "add_document": {"notes": [], "session": "talk", "source": "notes"},
    "pin": {"id": "allergy"},
    **{name: {"id": "allergy"} for name in ("dismiss", "mark_outdated", "mark_current")},
    "correct_statement": {"id": "allergy", "content": "None."},
    "retry_jobs": {},
    "extract": {"session": "talk"},
    "remember": {"content": "I like tea.", "id": "allergy"},
    "add_turns": {"turns": [{"text": "Hi.", "session": "talk", "speaker": "me"}]},
    "add_notes": {"notes": [{"text": "A note."}]},
    "put_items": {"collection": "app", "entries": [{"path": [], "key": "k", "value": None}]},
    "append_items": {"collection": "app", "session": "talk", "entries": [{"value": {}}]},
    **{name: {"collection": "app", "session": "talk"} for name in ("pop_item", "clear_items")},
    "add_rule": {"content": "Be brief."},
    "observe": {"peer": "me", "content": "Likes tea."},
    "set_card": {"peer": "me", "lines": ["Likes tea."]},
    "save_peer": {"peer": "me"},
    "clone_session": {"session": "talk"},
    "save_session": {"session": "talk"},
    "restore": {"records": []},
    "buffer_append": {"resource": "chat", "key": "k", "messages": SAID},
    "buffer_write": {"resource": "chat", "key": "k", "messages": SAID},
    "buffer_flush": {"resource": "chat", "key": "k"},
    "buffer_delete": {"resource": "chat", "key": "k"},
    "buffer_clear": {"resource": "chat", "key": "*", "confirm": True},
    "buffer_define": {"definition": {"id": "chat", "max_messages": 3}},
    "buffer_remove": {"resource": "chat", "confirm": True},
    "forget_session": {"session": "talk"},
    "forget_peer": {"peer": "me"},
    "forget": {"everything": True},
}
# Besides all that needs more than memory.read or memory.write.
REFUSED = {
    *("users", "export_user", "forget_user", "readers"),
    *("heartbeat", "heartbeats", "log_activity", "health"),
}


def fill(user, word):
    user.remember(f"I am allergic to {word}.", id="allergy", subject="me", tags=[f"{word}-tag"])
    user.add_turns([{"text": f"Always avoid {word}.", "session": "talk", "speaker": "me"}])
    user.put_items("app", [{"path": [], "key": "k", "value": {"allergy": word}}])
    user.append_items("app", "talk", [{"value": {"output": word}}])
    user.save_peer("me", metadata={"note": word})
    user.buffer_append("chat", "k", [{"role": "user", "content": f"No {word}, please."}])


def contents(page):
    return sorted(one.content for one in page)


def test_a_user_has_their_own_local_and_reads_what_is_shared(client):
    ana, bob = client.for_user("ana"), client.for_user("bob")
    client.remember("The workspace's tea is green.")
    shared = client.remember("The shop's tea is black.", scope="TEAM")
    own = ana.remember("Ana's tea is white.")
    assert (own.scope, own.user, shared.user) == ("LOCAL", "ana", None)
    assert contents(ana.recall("tea")) == [own.content, shared.content]
    assert contents(bob.recall("tea")) == [shared.content]
    assert own.content not in contents(client.recall("tea"))
    assert {hit.user for hit in client.recall("tea", users=True)} == {"ana", None}
    for change in (
        lambda: ana.remember("Mine.", scope="TEAM"),
        lambda: ana.add_rule("Mine.", scope="GLOBAL"),
        lambda: ana.remember("Mine.", supersedes=shared.id),
        lambda: ana.update(shared.id, content="Mine."),
        lambda: ana.forget(shared.id),
        lambda: ana.for_user("bob"),
    ):
        with pytest.raises(PermissionDeniedError):
            change()
    ana.close()
    client.drain()
    assert client.for_user("ana").status().unembedded == 0


def test_every_operation_is_decided_and_none_reaches_another_user(memory):
    memory.buffer_define({"id": "chat"})
    ana, bob = memory.for_user("ana"), memory.for_user("bob")
    fill(ana, "quillwort")
    memory.drain()
    before, (listed,) = list(ana.export()), memory.users()
    operations = every_operation()
    for name, operation in operations.items():
        if name not in FOR_USERS:
            is_administration = operation.action in ("access.manage", "audit.read", "store.own")
            assert name in REFUSED or is_administration, f"decide what {name} does for a user"
            with pytest.raises(PermissionDeniedError, match="user's client"):
                bob.run(operation, {})
    for name, arguments in FOR_USERS.items():
        if name == "update":
            assert memory.namespaces(all=True)[-1].name == listed.namespace, "a read made a user"
        if name == "remember":
            assert list(memory.users()) == [listed], "a write of nothing listed a user"
        try:
            assert "quillwort" not in json.dumps(as_json(bob.run(operations[name], arguments)))
        except (NotFoundError, lorehouse.LlmError):
            assert name not in ("remember", "recall", "buffer_append")
        for wider in ({"all": True}, {"users": True}, {"scope": listed.namespace}):
            if wider.keys() <= operations[name].signature.parameters.keys():
                with pytest.raises(PermissionDeniedError):
                    bob.run(operations[name], arguments | wider)
    assert list(ana.export()) == before
    assert list(memory.users()) == [listed]


def test_any_string_is_an_id_of_its_own(client):
    for number, id in enumerate(IDS):
        client.for_user(id).remember(str(number))
    assert [contents(client.for_user(id).list()) for id in IDS] == [
        [str(number)] for number in range(len(IDS))
    ]
    first = client.users(limit=10)
    assert [one.id for one in (*first, *client.users(cursor=first.next_cursor))] == IDS
    for wrong, cause in (("", "is empty"), (None, "must be text"), ("\ud800", "surrogate")):
        with pytest.raises(InvalidInputError, match=cause):
            client.for_user(wrong)


def test_an_idempotency_key_is_one_users(memory):
    remember = every_operation()["remember"]
    for id in ("ana", "bob", "ana"):
        assert memory.for_user(id).transport.run(remember, {"content": "Yes."}, "key").user == id


def test_the_async_client_has_users(tmp_path):
    async def talk():
        async with lorehouse.open_async(tmp_path / "store.db") as memory:
            await memory.for_user("ana").remember("Tea.")
            return [len(await memory.for_user(id).list()) for id in ("ana", "bob")]

    assert asyncio.run(talk()) == [1, 0]


def test_turns_left_in_a_shared_spool_folder_reach_only_their_user(memory, tmp_path):
    def talks(user):
        options = {"writeFrequency": "session"}
        return Conversations(memory.for_user(user), options, spool=tmp_path / "spool")

    with talks("ana") as anas, talks("bob") as bobs:
        anas.start("talk").after_turn("I have asthma.", "Noted.")
        bobs.start("talk").after_turn("I have gout.", "Noted.")
        assert len({path.parent for path in tmp_path.glob("spool/*/*.jsonl")}) == 2
        assert memory.forget_user("bob").count == 2
        bobs.start("talk").after_turn("I have piles.", "Noted.")
        assert memory.forget(phrase="piles", users=True).count == 1
        assert memory.forget_user("bob").count == 1
    assert contents(memory.for_user("ana").list()) == ["I have asthma.", "Noted."]
    assert [one.id for one in memory.users()] == ["ana"]


def test_over_http_and_mcp_the_user_is_a_header(server):
    def post(path, user, body):
        headers = [("Authorization", f"Bearer {server.token}"), ("Accept", "application/json")]
        headers += [("Lorehouse-User", one) for one in user]
        return httpx.post(server.url + path, json=body, headers=headers, trust_env=False)

    def tool(user, name, **arguments):
        call = {"method": "tools/call", "params": {"name": name, "arguments": arguments}}
        return post("/mcp", user, {"jsonrpc": "2.0", "id": 1, **call}).text

    tool(["Zo%C3%AB"], "commit_memory", content="I have asthma.")
    assert "only LOCAL" in tool(["Zo%C3%AB"], "commit_memory", content="Asthma.", scope="TEAM")
    assert "asthma" in tool(["Zoë".encode()], "recall_memory", query="asthma")
    for other in (["bob"], []):
        assert "have asthma" not in tool(other, "recall_memory", query="asthma")
    for wrong in ([""], ["ana", "bob"], ["%FF"]):
        assert post("/api/v1/list", wrong, {}).status_code == 422
    assert post("/v3/workspaces", ["ana"], {"id": "clinic"}).status_code == 403
    # A Honcho workspace is an app, not a person, so an equal id is another namespace.
    for id in ("first", "Zoe"):
        assert post("/v3/workspaces", [], {"id": id}).is_success
    post("/api/v1/remember", ["Zoe"], {"content": "Mine."})
    assert post("/api/v1/list", [], {}).json()["items"] == []
    paths = httpx.get(f"{server.url}/openapi.json", trust_env=False).json()["paths"]
    assert "Lorehouse-User" in str(paths["/api/v1/recall"])


@pytest.mark.parametrize("is_whole_workspace", [False, True])
def test_an_erased_users_spool_folder_goes(memory, tmp_path, is_whole_workspace):
    spool = tmp_path / "spool"
    for user in ("ana", "bob"):
        Conversations(memory.for_user(user), spool=spool).shutdown()
    for folder in spool.iterdir():  # As a crash and a refusal leave it.
        for name in ("1-a.jsonl", "refused.txt"):
            (folder / name).write_text(json.dumps({"text": "I have gout."}) + "\n")
        (folder / "1-a.lock").touch()
    assert memory.forget_user("bob", dry_run=True).count == 2
    assert len(list(spool.iterdir())) == 2
    if is_whole_workspace:
        assert memory.forget(everything=True).count == 4
    else:
        assert memory.forget_user("bob").count == 2
    assert len(list(spool.iterdir())) == (0 if is_whole_workspace else 1)


def test_a_users_forget_leaves_the_causes_of_the_hooks_failures(memory):
    failures.report("capture", "the disk is full", "/project")
    memory.for_user("ana").remember("Tea.")
    memory.forget_user("ana")
    assert "the disk is full" in failures.take_untold("/project")[0]
