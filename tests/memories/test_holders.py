"""A forget reaches every place that holds users' text, and no byte of it stays."""

import itertools
import sqlite3
from contextlib import closing

import pytest

import lorehouse
from lorehouse.buffers.writing import buffer_append
from lorehouse.client.operations import every_operation
from lorehouse.client.registry import HOLDERS
from lorehouse.core import disk
from lorehouse.memories.remembering import remember
from lorehouse.store.schema import metadata
from tests.support.server import serving

TEXT = "Nothing to see."
NUMBERS = itertools.count()
# Beside these, `memories` and `texts` are what a forget itself erases.
WITHOUT_USERS_TEXT = {
    "user_totals",
    *("store_state", "roles", "namespaces", "buffer_resources", "erased_texts", "llm_days"),
    *("tombstones", "tombstone_keys", "extracted", "honcho_batches", "llm_requests"),
}
GONE_WITH_A_MEMORY = {
    *("vectors", "derivations", "statements", "statement_choices", "skill_candidates"),
}


def text():
    """Each is new, so that no write is a repeat of another."""
    return f"Number {next(NUMBERS)}."


def turn(memory, **fields):
    memory.add_turns([{"text": text(), "speaker": "ana", "session": "s"} | fields])


def flushed(memory, key, message):
    memory.buffer_append("chat", key, message)
    memory.buffer_flush("chat", key, keep=0)


def read_by_id(memory, word):
    memory.get(memory.remember(text(), id=word).id)


def once_tagged(memory, word):
    memory.update(memory.remember(text(), tags=[word]).id, tags=[])


def retried(memory, word):
    memory.transport.run(buffer_append, {"resource": "chat", "key": word, "messages": TEXT}, "1")
    memory.transport.run(remember, {"content": TEXT, "id": word}, "2")


WRITES = {
    "text": lambda m, w: m.remember(f"About {w}."),
    "corrected": lambda m, w: m.remember(text(), supersedes=m.remember(f"About {w}.").id),
    "tag": lambda m, w: m.remember(text(), tags=[f"x:{w}"], scope="TEAM"),
    "old tag": once_tagged,
    "metadata": lambda m, w: m.remember(text(), metadata={"a": [{"b": f"to {w.upper()}"}]}),
    "metadata name": lambda m, w: m.remember(text(), metadata={w: 1}),
    "id": read_by_id,
    "key": lambda m, w: m.remember(text(), key=w),
    "source": lambda m, w: m.remember(text(), source=w),
    "subject": lambda m, w: m.observe(w, text()),
    "speaker": lambda m, w: turn(m, speaker=w),
    "session": lambda m, w: turn(m, session=w),
    "turn id": lambda m, w: turn(m, id=w),
    "peer": lambda m, w: m.save_peer(w),
    "peer's metadata": lambda m, w: m.save_peer("ana", metadata={"city": w}),
    "member": lambda m, w: m.save_session("s", peers=[w, "bo"]),
    "saved session": lambda m, w: m.save_session(w, peers=["bo"], scope="TEAM"),
    "session's configuration": lambda m, w: m.save_session("s", configuration={"a": w}),
    "activity": lambda m, w: m.log_activity("agent_log", request_body={"to": w}),
    "heartbeat": lambda m, w: m.heartbeat(current_task=f"Calling {w}"),
    "buffer key": lambda m, w: m.buffer_append("chat", f"customer:{w}", TEXT),
    "flushed key": lambda m, w: flushed(m, f"customer:{w}", TEXT),
    "buffered": lambda m, w: m.buffer_append("chat", "k", {"content": TEXT, "metadata": {"a": w}}),
    "retried": retried,
}


def on_disk(folder):
    return b"".join(path.read_bytes() for path in folder.iterdir() if path.is_file()).lower()


def test_every_table_is_a_holders_or_has_no_users_text():
    held = {table for holder in HOLDERS for table in getattr(holder, "tables", ())}
    known = held | WITHOUT_USERS_TEXT | GONE_WITH_A_MEMORY | {"memories", "texts"}
    assert set(metadata.tables) - known == set()


@pytest.mark.parametrize("by_phrase", [True, False])
def test_every_kind_of_write_is_reached(client, tmp_path, by_phrase):
    client.buffer_define({"id": "chat"})
    words = {kind: f"quill{chr(97 + n)}wort" for n, kind in enumerate(WRITES)}
    for kind, word in words.items():
        WRITES[kind](client, word)
    # Neighbours on both sides make SQLite move the marked rows between pages.
    others = [
        {"text": "Kept.", "speaker": f"p{n}", "session": f"{n * 7919 % 300}"} for n in range(300)
    ]
    client.add_turns(others)
    is_file = bool(on_disk(tmp_path))
    for kind, word in words.items() if by_phrase else ():
        assert not is_file or kind == "old tag" or word.encode() in on_disk(tmp_path), kind
        gone = client.forget(phrase=word)
        assert not (gone.erasure_pending or gone.remaining), kind
        assert word.encode() not in on_disk(tmp_path), kind
    if by_phrase:
        assert [one.content for one in client.list(limit=1000)].count("Kept.") == len(others)
    else:
        client.forget(everything=True)
    shown = [client.export(), client.activity(), client.heartbeats(), client.buffers()]
    assert "quill" not in repr([*shown, list(client.audit(limit=1000))]).lower()
    assert b"quill" not in on_disk(tmp_path)


def test_a_phrase_spares_what_only_the_product_named_so(memory):
    memory.buffer_define({"id": "chat"})
    flushed(memory, "k", TEXT)
    session = "claude-code:0a2024bc-0000-4000-8000-000000000000"
    memory.add_turns([{"text": TEXT, "role": "user"}], session=session, source="claude-code")
    memory.log_activity("agent_log", summary=TEXT)
    for phrase in ("code", "user", "2024", "buffer", "summary"):
        assert memory.forget(phrase=phrase).is_nothing, phrase
    assert memory.forget(phrase="chat").count == 0
    assert memory.forget(phrase="0a2024bc-0000").count == 1


def test_a_phrase_takes_only_its_own_entries_of_a_peer(memory):
    memory.save_peer(
        "ana", metadata={"phone": 5550199, "a": 1}, configuration={"observe_me": False}
    )
    assert memory.forget(phrase="5550199", dry_run=True).records == 1
    assert memory.get_peer("ana").metadata["phone"] and memory.forget(phrase="5550199").records == 1
    peer = memory.get_peer("ana")
    assert (peer.metadata, peer.configuration) == ({"a": 1}, {"observe_me": False})


def test_a_forget_leaves_another_workspaces_posts_and_says_which_names_stay(memory, tmp_path):
    token = memory.add_workspace("quillwort", parent="default").token
    with lorehouse.open(tmp_path / "memory.db", token=token) as child:
        child.heartbeat(current_task="Picking quillwort")
        assert memory.forget(phrase="quillwort").records == 0
        gone = memory.forget(phrase="quillwort", all=True)
        assert gone.records == 1 and child.heartbeats()[0].current_task is None
        assert f"the name of workspace {child.whoami().id}; " in gone.remaining[0]


def test_a_forget_erases_the_names_that_can_go_and_says_how_to_remove_the_rest(owner, tmp_path):
    live, removed = (owner.add_workspace(f"Quill {n}", parent="default") for n in (1, 2))
    owner.remove_workspace(removed.id)
    owner.issue_token(live.id, label="Quill's laptop")
    owner.define_role("wren-reader", ["memory.read"])
    assert "role remove" in owner.forget(phrase="wren").remaining[0]
    policy = {"redact_patterns": ["Quill"]}
    owner.buffer_define({"id": "chat", "description": "With Quill", "privacy_policy": policy})
    preview, gone = (owner.forget(phrase="quill", dry_run=dry) for dry in (True, False))
    assert (preview.records, preview.remaining) == (gone.records, gone.remaining)
    assert gone.records == 3 and "quill" not in repr(gone).lower()
    ways = ("workspace update", "buffer_remove")
    assert all(way in note for way, note in zip(ways, gone.remaining, strict=True))
    assert owner.buffers()[0].definition.privacy_policy.redact_patterns == ["Quill"]
    owner.update_workspace(live.id, name="one")
    owner.buffer_remove("chat", confirm=True)
    assert owner.forget(phrase="quill").is_nothing
    assert b"quill" not in on_disk(tmp_path)


def test_only_an_admin_erases_a_label_and_nobody_learns_of_others_names(memory, tmp_path):
    memory.add_workspace("quill", parent="default")
    child = memory.add_workspace("child", id="kid-7", parent="default")
    token = memory.issue_token(child.id, label="quill").token
    with lorehouse.open(tmp_path / "memory.db", token=token) as operator:
        (left,) = operator.forget(phrase="quill").remaining
        assert "only an admin" in left
        assert "workspace's id" in operator.forget(phrase="kid-7").remaining[0]
        assert len(operator.forget(everything=True).remaining) == 2


def test_a_short_phrase_erases_no_label_that_has_it_by_chance(memory):
    child = memory.add_workspace("child", parent="default").id
    memory.remove_workspace(memory.add_workspace("Channels", parent="default").id)
    for label in ("planning", "Ann's phone", "AnnLaptop", "ci-ann2", "田中のPC"):
        memory.issue_token(child, label=label)
    gone = memory.forget(phrase="Ann")
    assert gone.records == 3 and "(2)" in gone.remaining[0]
    assert memory.forget(phrase="田中").records == 1
    assert memory.forget(phrase="token").is_nothing
    assert {one.label for one in memory.tokens(child)} == {"first token", "planning", None}


def test_no_answer_kept_for_a_retry_outlives_a_forget(owner, tmp_path):
    def sent(client, name, key=None, /, **arguments):
        return client.transport.run(every_operation()[name], arguments, key or text())

    token = owner.add_workspace("other", parent="default", role="admin").token
    with lorehouse.open(owner.status().store, token=token) as other:
        sent(other, "remember", content=TEXT, id="quill-a", scope="TEAM")
        sent(other, "revoke_token", id=other.issue_token("other", label="quill-b").id)
        kept = sent(other, "remember", "once", content=TEXT, id="kept")
        other.buffer_define({"id": "chat"})
        for key in ("quill-c", "quill-d"):
            other.buffer_append("chat", key, TEXT)
            made = sent(other, "buffer_clear", resource="chat", key=key, confirm=True, backup=True)
        for word, forget in {
            b"quill-d": lambda: other.buffer_delete("chat", made.backup_keys[0]),
            b"quill-c": lambda: other.forget_peer("quill-c"),
            b"quill-b": lambda: owner.forget(phrase="quill-b"),
            b"quill-a": lambda: owner.forget(everything=True),
        }.items():
            forget()
            assert word not in on_disk(tmp_path)
        assert sent(other, "remember", "once", content=TEXT, id="kept") == kept


def test_a_honcho_id_is_named_while_in_use_and_erased_once_deleted(tmp_path):
    with (
        serving(tmp_path / "served.db", worker=False) as server,
        server.http(server.owner.issue_token("default").token) as http,
    ):
        for id in ("first", "quill-clinic"):
            http.post("/v3/workspaces", json={"id": id}).raise_for_status()
        (left,) = server.owner.forget(phrase="quill").remaining
        assert "DELETE /v3/workspaces/ID" in left
        http.delete("/v3/workspaces/quill-clinic").raise_for_status()
        gone = server.owner.forget(phrase="quill")
        assert (gone.records, gone.remaining) == (1, [])
        assert b"quill" not in on_disk(tmp_path)
        with lorehouse.open(tmp_path / "copy.db") as copy:
            copy.restore(server.owner.export(all=True).items, all=True)
        path = "/v3/workspaces/quill-clinic/sessions/s/messages"
        http.post("/v3/workspaces", json={"id": "quill-clinic"}).raise_for_status()
        http.post(path, json={"messages": [{"peer_id": "a", "content": "Back."}]})
        assert http.post(f"{path}/list", json={}).json()["total"] == 1


@pytest.mark.parametrize("how", ["user", "everything"])
def test_no_log_lets_anyone_guess_an_erased_user(owner, how):
    ana = owner.for_user("ana@example.com")
    hashed = ana.remember("I like tea.").author.partition("@")[2]
    ana.list()
    owner.export_user("ana@example.com")
    owner.forget_user("ana@example.com") if how == "user" else owner.forget(everything=True)
    records = list(owner.audit(limit=1000))
    assert not [
        one for one in (*records, *owner.activity(), *ana.activity()) if hashed in repr(one)
    ]
    assert "/@erased-" in next(one for one in records if one.operation == "remember").workspace_id


def test_forgetting_by_id_clears_the_last_use_of_a_name(memory, tmp_path):
    marked = [memory.remember(text(), subject=f"s{n}quill", tags=[f"{n}quill"]) for n in range(8)]
    memory.add_notes([{"text": f"Note {n}", "subject": f"s{n * 7919 % 400}"} for n in range(400)])
    for one in marked:
        assert not memory.forget(one.id).erasure_pending
    assert b"quill" not in on_disk(tmp_path)


def test_a_large_file_is_rewritten_by_a_job_and_the_result_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(disk, "REWRITE_AT_ONCE_BYTES", 0)
    with lorehouse.open(tmp_path / "store.db", worker=False) as memory:
        assert not memory.forget(memory.remember(text()).id).erasure_pending
        assert memory.forget(memory.remember(text(), tags=["quill"]).id).erasure_pending
        assert "rewrite" in [job.kind for job in memory.jobs()]
        memory.drain()
        assert not memory.jobs() and not memory.forget(phrase="quill").erasure_pending


def test_an_operation_with_no_field_for_it_warns_that_erasure_is_pending(tmp_path):
    path = tmp_path / "store.db"
    with lorehouse.open(path, worker=False) as memory, closing(sqlite3.connect(path)) as reader:
        memory.set_card("ana", ["Lives in Porto."])
        memory.add_workspace("child", parent="default")
        reader.execute("BEGIN")
        reader.execute("SELECT count(*) FROM texts").fetchall()
        for erase in (lambda: memory.set_card("ana", []), lambda: memory.remove_workspace("child")):
            with pytest.warns(lorehouse.LorehouseWarning, match="bytes stay"):
                erase()


def test_a_retry_of_a_forgotten_write_does_not_do_it_again(memory):
    memory.buffer_define({"id": "chat"})
    retried(memory, "quill")
    memory.forget(phrase="quill")
    with pytest.raises(lorehouse.ConflictError, match="already done"):
        retried(memory, "quill")
    assert memory.buffers("chat")[0].keys == [] and not memory.list()


def test_a_honcho_workspaces_forgotten_metadata_stays_gone_after_an_import(server):
    with server.open() as memory, server.http() as http:
        described = {"id": "clinic", "metadata": {"owner": "quillwort"}}
        assert http.post("/v3/workspaces", json=described).is_success
        earlier = list(memory.export())
        assert "quillwort" in repr(earlier) and memory.forget(phrase="quillwort").records == 1
        memory.restore(earlier)
        assert "quillwort" not in repr(list(memory.export()))
