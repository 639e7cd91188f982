"""A clone's copies are no more public or lasting than their originals."""

import pytest

import lorehouse
from lorehouse import ConflictError, NotFoundError
from tests.team.support import exported


def said(memory, **filters):
    return [one.content for one in memory.list(order="oldest", **filters)]


def test_a_clone_has_the_turns_in_their_order_and_then_goes_its_own_way(client):
    turns = [{"speaker": "ana", "text": text, "metadata": {"n": 1}} for text in ("1", "too", "3")]
    _, second, _ = client.add_turns(turns, session="chat").ids
    client.update(second, "2")
    client.save_session("chat", metadata={"topic": "sums"})
    fork = client.clone_session("chat", name="fork", through=second)
    assert (fork.name, fork.metadata, fork.peers) == ("fork", {"topic": "sums"}, ["ana"])
    assert said(client, session="fork", metadata={"n": 1}) == ["1", "2"]
    with pytest.raises(ConflictError, match="already"):
        client.clone_session("chat", name="fork")
    with pytest.raises(NotFoundError, match="no turn"):
        client.clone_session("fork", through=second)
    client.forget_session("fork")
    assert said(client) == ["1", "2", "3"]


@pytest.mark.parametrize("how", ["id", "phrase", "peer"])
def test_a_forget_reaches_copies_of_copies_even_after_a_move(tmp_path, say, how):
    with lorehouse.open(tmp_path / "old.db") as old:
        (id,) = say(old, "ana", "I love quokkas.")
        old.clone_session(old.clone_session("chat").name)
        records = exported(old)
    (tmp_path / "new").mkdir()
    with lorehouse.open(tmp_path / "new" / "store.db") as memory:
        memory.restore(records)
        assert len(said(memory)) == 3
        {
            "id": lambda: memory.forget(id),
            "phrase": lambda: memory.forget(phrase="quokkas"),
            "peer": lambda: memory.forget_peer("ana"),
        }[how]()
        memory.restore(records)
        assert said(memory) == []
        assert not any(b"quokka" in file.read_bytes() for file in (tmp_path / "new").iterdir())


def test_a_clone_outlives_the_session_that_it_came_from(memory, say):
    (first,) = say(memory, "ana", "I love quokkas.")
    say(memory, "ana", "And wombats.")
    memory.clone_session("chat", name="second")
    memory.clone_session("second", name="third")
    assert memory.forget(session="second", dry_run=True).count == 2
    gone = memory.forget_session("second")
    assert gone.count == 2 and "clones" in gone.remaining[0]
    assert memory.forget(first).count == 2  # Its copy's copy is still linked to it.
    memory.forget_session("chat")
    assert said(memory) == said(memory, session="third") == ["And wombats."]
    assert said(memory, known_to="bob") == []


def test_each_peer_knows_of_a_clone_what_it_knew_of_the_original(memory, say):
    memory.save_session("chat", peers=["ana", "bo"])
    say(memory, "ana", "Early ferry.")
    memory.save_session("chat", peers=["cy"], leaving=["bo"])
    say(memory, "ana", "Late ferry.")
    memory.clone_session("chat", name="fork")
    say(memory, "dee", "My ferry.", session="fork")
    heard = {"bo": ["Early ferry."], "cy": ["Late ferry.", "My ferry."], "dee": ["My ferry."]}
    for peer, texts in heard.items():
        assert said(memory, session="fork", known_to=peer) == texts
        hits = memory.recall("ferry", session="fork", known_to=peer)
        assert sorted(hit.content for hit in hits) == texts


def test_a_clone_revives_nothing_and_tells_nothing_twice(memory, say):
    rule, _, old, _ = say(
        memory,
        "ana",
        "Always answer in French.",
        "Never use emojis.",
        "I live in Lisbon.",
        "I moved to Porto, I no longer live in Lisbon.",
    )
    memory.drain()
    memory.dismiss(rule)
    before = memory.profile("ana").text, memory.opening_context(left_off=False).text
    memory.clone_session("chat", through=old)
    memory.drain()
    assert (memory.profile("ana").text, memory.opening_context(left_off=False).text) == before
    assert {hit.outdated for hit in memory.recall("Lisbon") if "I live" in hit.content} == {True}
    memory.dismiss(memory.statements("emojis", kind="rule")[0].id)
    assert "emojis" in before[1] and "emojis" not in memory.opening_context(left_off=False).text


@pytest.mark.parametrize("how", ["edit", "correct"])
def test_new_words_reach_every_copy_that_has_none_of_its_own(client, how):
    turns = [{"speaker": "ana", "text": text} for text in ("I live in Lisbon.", "Bye.")]
    id = client.add_turns(turns, session="chat").ids[0]
    for session, name in (("chat", "fork"), ("fork", "twig"), ("chat", "own")):
        client.clone_session(session, name=name)
    client.update(client.list(session="own", order="oldest")[0].id, "I live in Oslo.")
    for words in ("I live in Faro.", "I live in Porto."):
        new = client.update(id, words) if how == "edit" else client.remember(words, supersedes=id)
        id = new.id
    for session in ("chat", "fork", "twig"):
        assert said(client, session=session) == ["I live in Porto.", "Bye."]
    assert said(client, session="own") == ["I live in Oslo.", "Bye."]
    client.forget_session("fork")
    assert said(client, session="twig") == ["I live in Porto.", "Bye."]
    client.forget(id)
    assert "I live" not in repr(exported(client))
