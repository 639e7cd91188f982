"""Each key is a person of its own."""

import gzip
import json

import pytest

import lorehouse
from lorehouse.buffers.writing import buffer_append

SAID = {"customer:carl": "I live in Lisbon.", "customer:dora": "I live in Oslo."}


def profiles(memory):
    return {peer.name: memory.profile(peer.name).text for peer in memory.list_peers()}


def test_keys_never_share_a_profile(embedded):
    memory = embedded.define()
    embedded.define("other")
    for resource, key, text in [
        *(("chat", *pair) for pair in SAID.items()),
        ("other", "customer:carl", "I live in Rome."),
    ]:
        memory.buffer_append(resource, key, [text, {"role": "assistant", "content": "Noted."}])
        memory.buffer_flush(resource, key, keep=0)
    told = profiles(memory)
    assert "Lisbon" in told["user@chat:customer:carl"] and not memory.profile("user").text
    assert max(text.count("I live") for text in told.values()) == 1
    memory.buffer_append("chat", "customer:carl", "Unflushed.")
    assert memory.forget_peer("user@chat:customer:carl").count == 3
    assert memory.forget(speaker="assistant").count == 2
    assert embedded.archive() == ["I live in Oslo.", "I live in Rome."]
    memory.buffer_append("chat", "customer:dora", "Unflushed.")
    assert memory.forget_peer("customer:dora").count == 2 and len(embedded.archive()) == 1


def test_a_key_that_a_server_has_deleted_is_in_no_answer_kept_for_a_retry(server, tmp_path):
    with lorehouse.open(server.url, token=server.token) as memory:
        memory.buffer_define({"id": "chat"})
        asked = (buffer_append, {"resource": "chat", "key": "quillwort", "messages": "Hi."}, "1")
        assert memory.transport.run(*asked) == memory.transport.run(*asked)
        memory.buffer_delete("chat", "quillwort")
        assert not any(b"quillwort" in path.read_bytes() for path in tmp_path.glob("*.db*"))


@pytest.mark.parametrize("kept_as", ["store", "export"])
def test_what_the_first_release_flushed_is_told_apart(kept_as, released):
    with released(kept_as) as memory:
        told = profiles(memory)
        assert "Lisbon" in told["user@chat:customer:carl"] and "user" not in told
        assert "Oslo" in told["user@chat:customer:dora"]
        assert not any("Lisbon" in text and "Oslo" in text for text in told.values())
        assert sorted(one.content for one in memory.list(kind="fact")) == [
            "Lives in Lisbon.",
            "Lives in Oslo.",
        ]
        memory.forget_peer("user@chat:customer:dora")
        assert sorted(one.content for one in memory.list()) == [
            SAID["customer:carl"],
            "Lives in Lisbon.",
        ]


@pytest.fixture
def released(request, tmp_path, target):
    """Both keys have flushed, and an LLM took Dora's home for a correction of Carl's."""
    folder = request.path.parent / "released"

    def released(kept_as):
        path = target
        if kept_as == "store":
            path = tmp_path / "released.db"
            path.write_bytes(gzip.decompress((folder / "flushed.db.gz").read_bytes()))
        memory = lorehouse.open(path)
        if kept_as == "export":
            memory.restore(map(json.loads, (folder / "flushed.jsonl").read_text().splitlines()))
        return memory

    return released


@pytest.mark.parametrize("by_phrase", [False, True])
def test_a_key_whose_session_is_redacted_is_forgotten_whole(memory, by_phrase):
    memory.buffer_define({"id": "chat"})
    for key in ("auth:user123", "auth:user456"):
        memory.buffer_append("chat", key, ["Flushed.", "In the window."])
        memory.buffer_flush("chat", key, keep=1)
    assert "REDACTED" in memory.list()[0].session
    gone = memory.forget(phrase="auth:user123") if by_phrase else memory.forget_peer("auth:user123")
    assert gone.count == 2 and len(memory.list()) == 1
    assert [one.key for one in memory.buffers("chat")[0].keys] == ["auth:user456"]


def test_a_secret_is_no_key(memory):
    memory.buffer_define({"id": "chat"})
    with pytest.raises(lorehouse.InvalidInputError, match="key: holds a secret"):
        memory.buffer_append("chat", "user:ghp_" + "a1B2c3D4e5F6" * 3, "Hello.")


@pytest.mark.parametrize("how", ["peer", "session"])
def test_forgetting_a_key_takes_its_backups(memory, how):
    memory.buffer_define({"id": "chat"})
    for key in ("carl", "dora"):
        memory.buffer_append("chat", key, f"I am {key}.")
    copies = memory.buffer_clear("chat", "*", confirm=True, backup=True).backup_keys
    memory.forget_peer("carl") if how == "peer" else memory.forget_session("buffer:chat:carl")
    assert [memory.buffer_read("chat", key).count for key in copies] == [0, 1]
