"""Two writes are one only when they are the same write; what is in doubt is kept."""

import json
import random

import pytest

import lorehouse
from lorehouse import times
from lorehouse.importing.importer import Importer
from lorehouse.memories import cleaning
from lorehouse.memories.fingerprints import released_fingerprint
from lorehouse.text.old_redaction import redact_as_released
from tests.support.server import serving
from tests.team.support import exported

WORDS = "Allergic to peanuts."
GREETING = ["Good morning, is anybody there?", "Good morning! How can I help you today?"]


@pytest.fixture
def wait(monkeypatch):
    """Time passes only when the test says so."""
    clock = [times.now()]
    monkeypatch.setattr(times, "now", lambda: clock[0])
    return lambda seconds: clock.append(clock.pop() + int(seconds * times.SECOND))


def say(client, *texts, session="chat", **fields):
    return client.add_turns([{"text": text, **fields} for text in texts], session=session)


def said(client, session="chat"):
    return [one.content for one in client.list(session=session, order="oldest", limit=1000)]


@pytest.mark.parametrize("label", ["speaker", "subject", "session", "source"])
def test_the_same_words_under_another_label_are_another_memory(client, label):
    ana, bo = (client.remember(WORDS, metadata={"of": n}, **{label: n}) for n in ("ana", "bo"))
    assert client.remember(WORDS, **{label: "ana"}).id == ana.id != bo.id
    client.forget(bo.id)
    assert [(one.id, one.metadata) for one in client.list()] == [(ana.id, {"of": "ana"})]


@pytest.mark.parametrize("label", ["speaker", "subject", "session", "source"])
def test_the_same_turn_under_another_label_is_another_turn(memory, tmp_path, label):
    def add(client, name):
        turn = {"id": 2, "at": "2026-03-02", "text": "I consent.", "session": "s", label: name}
        return client.add_turns([turn], source=turn.get("source"))

    assert [add(memory, name).added for name in ("a", "b", "a", "b")] == [1, 1, 0, 0]
    memory.forget(add(memory, "a").ids[0])
    with lorehouse.open(tmp_path / "copy.db") as copy:
        copy.restore(memory.export().items)
        for store in (memory, copy):
            assert (add(store, "a").forgotten, add(store, "b").repeated) == (1, 1)


def test_two_authors_keep_their_own_turns(memory, tmp_path):
    member = memory.add_workspace("member", parent="default")
    turns = [{"id": 1, "text": "Done."}, {"text": "Next?"}]
    with lorehouse.open(tmp_path / "memory.db", token=member.token) as other:
        sent = [who.add_turns(turns, scope="TEAM", session="s") for who in (memory, other) * 2]
    assert [one.added for one in sent] == [2, 2, 0, 0]


def test_an_observer_holds_a_fact_once_for_each_session(client):
    ids = [client.observe("ana", WORDS, observer="bot", session=name).id for name in "aba"]
    assert ids[0] == ids[2] != ids[1]


def test_a_key_with_no_subject_belongs_to_its_speaker(memory, tmp_path):
    for city, speaker in (("Berlin", "ana"), ("Oslo", "bo"), ("Porto", "ana")):
        memory.remember(city, key="city", speaker=speaker)
    with lorehouse.open(tmp_path / "copy.db") as copy:
        copy.restore(memory.export().items)
        for store in (memory, copy):
            assert [one.content for one in store.list()] == ["Porto", "Oslo"]


def test_two_documents_with_equal_words_are_two_and_are_forgotten_apart(client):
    def add(name):
        return client.add_notes([{"text": WORDS, "session": name}])

    first = add("Ana Ruiz.md")
    assert client.get(first.ids[0]).source == "notes"
    client.forget(first.ids[0])
    assert (add("Bo Lind.md").added, add("Bo Lind.md").repeated) == (1, 1)
    assert add("Ana Ruiz.md").forgotten == 1


@pytest.mark.parametrize("fields", [{}, {"at": "2026-03-02"}])
def test_a_second_yes_is_kept(client, fields):
    texts = ["Delete staging?", "yes", "Also prod?", "yes"]
    for text in texts:
        say(client, text, **fields)
    assert said(client) == texts


@pytest.mark.parametrize(
    "calls",
    [
        ["y", "y", "y"],
        ["Q y", "R y", "Q y"],
        ["y A", "y B", "y A"],
        ["Q y done", "R y done", "Q y failed"],
        ["A B", "B C"],
    ],
)
def test_calls_that_bring_only_new_turns_lose_none(memory, calls):
    for call in calls:
        say(memory, *call.split())
    assert said(memory) == " ".join(calls).split()


@pytest.mark.parametrize(
    ("calls", "held"),
    [
        (["A", "A y", "A y B", "A y B y", "A y B y"], "A y B y"),
        (["y", "y y", "y y y"], "y y y"),
        (["Q y", "R y", "R y"], "Q y R y"),
        (["A y B", "y B y", "B y C"], "A y B y C"),
        (["A B C D", "A B C"], "A B C D"),
        (["A B C D", "A B C E", "A B C E F", "A B C E F G"], "A B C D E F G"),
        (["S A B C D E", "T A B C D E F"], "S A B C D E T F"),
    ],
    ids=["history", "all alike", "retry", "window", "late retry", "new reply", "new opening"],
)
def test_turns_that_are_sent_again_are_stored_once(client, wait, calls, held):
    for call in calls:
        say(client, *call.split())
        wait(0.5)
    assert said(client) == held.split()


@pytest.mark.parametrize("fields", [{}, {"at": "2026-03-02"}])
@pytest.mark.parametrize("exchange", [["Continue?", "yes"], ["Go?", "yes", "Done.", "ok"]])
def test_an_exchange_that_is_said_again_is_kept_and_its_retry_is_not(
    memory, wait, exchange, fields
):
    for _ in range(3):
        assert say(memory, *exchange, **fields).added == len(exchange)
        wait(1)
        assert say(memory, *exchange, **fields).added == 0
        wait(4)
    assert said(memory) == exchange * 3


def test_all_that_a_named_session_holds_is_its_history_at_any_time(memory, wait):
    added = []
    for seconds in (7 * 86_400, 0):
        added.append(say(memory, *GREETING).added)
        wait(seconds)
    assert added == [2, 0]


def test_longer_words_take_longer_to_say_again(memory, wait):
    added = []
    for seconds in (5, 7 * 86_400, 0):
        added.append(say(memory, *GREETING, session=None).added)
        wait(seconds)
    assert added == [2, 0, 2]


@pytest.mark.parametrize(
    ("calls", "held"),
    [
        (["A", "A B", "A B"], "A B"),
        (["A B", "A B C D", "A B C D", "A B C", "A B C E"], "A B C D E"),
        (["A B C D E", "A B C D E"], "A B C D E"),
        (["A B C D", "B C D E"], "A B C D E"),
        (["A B C", "Q y", "A B C", "Q y", "Q y done"], "A B C Q y A B C Q y Q y done"),
    ],
)
def test_a_day_later_a_history_is_still_known_and_an_exchange_is_new(memory, wait, calls, held):
    for call in calls:
        say(memory, *call.split())
        wait(86_400)
    assert said(memory) == held.split()


def test_a_call_of_several_sessions_is_known_a_day_later_and_brings_nothing_back(memory, wait):
    batch = [{"text": "Ready?", "session": name} for name in "ab"]
    memory.add_turns(batch)
    memory.forget_session("a")
    wait(86_400)
    again = memory.add_turns(batch)
    assert (again.added, again.repeated, again.forgotten) == (0, 1, 1)


def test_a_load_of_many_short_sessions_is_known_a_day_later(memory, wait):
    batch = [{"text": text, "session": f"s{n}"} for n in range(4) for text in ("Ready?", "yes")]
    memory.add_turns(batch[:6])
    wait(86_400)
    assert memory.add_turns(batch).added == 2


@pytest.mark.parametrize("reply", [GREETING[1], "Hello again."])
@pytest.mark.parametrize("how", ["session", "peer", "user"])
def test_an_exchange_that_was_forgotten_can_be_said_again(memory, how, reply):
    def talk(*texts):
        speakers = ["ana", "assistant"] * 2
        turns = [{"speaker": who, "text": text} for who, text in zip(speakers, texts, strict=False)]
        return memory.for_user("ana").add_turns(turns, session="ana")

    talk(*GREETING)
    getattr(memory.for_user("ana") if how != "user" else memory, f"forget_{how}")("ana")
    ids = talk(GREETING[0], reply).ids
    assert len(ids) == 2 and all(ids)
    assert talk(GREETING[0], reply, "Any news?", "None.").ids[:2] == ids


@pytest.mark.parametrize("length", [1, 2])
def test_a_short_history_that_goes_on_brings_back_nothing_forgotten(memory, length):
    say(memory, *GREETING[:length])
    memory.forget_session("chat")
    say(memory, *GREETING[:length], "Any news?")
    assert said(memory) == ["Any news?"]


def test_a_caller_with_idempotency_keys_says_itself_what_is_a_retry(tmp_path, wait):
    body = {"session": "chat", "turns": [{"text": "Continue?"}, {"text": "yes"}]}
    with serving(tmp_path / "served.db", worker=False) as server:
        with server.http(server.owner.issue_token("default").token) as http:
            for key in "aab":
                http.post("/api/v1/add_turns", json=body, headers={"Idempotency-Key": key})
        assert said(server.owner) == ["Continue?", "yes"] * 2


def test_two_files_of_a_session_may_hold_the_same_exchange(memory, tmp_path):
    paths = [tmp_path / f"{day}.jsonl" for day in ("monday", "friday")]
    for path in paths:
        path.write_text("".join(json.dumps({"session": "s", "text": t}) + "\n" for t in GREETING))
    assert [Importer(memory).run(paths).added for _ in range(2)] == [4, 0]
    memory.forget_session("s")
    assert Importer(memory).run(paths).forgotten == 4


def test_a_turn_with_an_id_vouches_for_its_neighbour(memory):
    first, second = ([{"id": n, "text": "Sure?"}, {"text": "yes"}] for n in (1, 2))
    assert [memory.add_turns(one).added for one in (first, second, first)] == [2, 2, 0]


def test_a_dated_turn_is_known_by_its_time(memory):
    for added in (1, 0):
        for minute, text in enumerate(["yes", "Sure?", "yes"]):
            assert say(memory, text, at=f"2026-03-02T10:0{minute}:00").added == added


def test_a_tombstone_blocks_a_replay_and_nothing_newly_said(client):
    history = ["Delete staging?", "yes", "Also prod?", "yes"]
    say(client, *history)
    client.forget_session("chat")
    assert say(client, *history).forgotten == 4
    assert say(client, "yes", "Very well.").added == 2
    assert say(client, "yes").added == say(client, "yes").added == 1
    assert said(client) == ["yes", "Very well.", "yes", "yes"]


@pytest.mark.parametrize("seed", range(5))
def test_a_history_sent_whole_keeps_all_but_what_was_forgotten(memory, tmp_path, seed):
    chance = random.Random(seed)
    history, ids, gone = ["Hello, who is there today?"], [], set()
    with lorehouse.open(tmp_path / "copy.db") as copy:
        for _ in range(25):
            history += chance.choices(["yes", "no", "Sure?"], k=chance.randint(1, 2))
            sent = say(memory, *history).ids
            assert sent[: len(ids)] == [None if id in gone else id for id in ids]
            ids += sent[len(ids) :]
            if chance.random() < 0.3 and (id := chance.choice(ids)) not in gone:
                memory.forget(id)
                gone.add(id)
        copy.restore(memory.export().items)
        kept = [text for text, id in zip(history, ids, strict=True) if id not in gone]
        for store in (memory, copy):
            assert say(store, *history).added == 0
            assert said(store) == kept


def test_files_of_one_session_are_imported_once_each(memory, tmp_path):
    files = {"a": ["yes"], "b": ["Also prod?", "yes"], "c": ["ok", "Sure?", "ok"] * 700}
    for name, texts in files.items():
        lines = (json.dumps({"session": "chat", "text": text}) + "\n" for text in texts)
        (tmp_path / f"{name}.jsonl").write_text("".join(lines))
    paths = [tmp_path / f"{name}.jsonl" for name in files]
    assert [Importer(memory).run(paths).added for _ in range(2)] == [2103, 0]


def test_what_the_released_rules_stored_or_forgot_is_still_known(memory, monkeypatch):
    turns = [{"id": n, "text": f"Door {n} opens with swordfish."} for n in (1, 2)]
    turns += [{"text": f"Gate {n} opens with swordfish."} for n in (1, 2)]
    monkeypatch.setattr(cleaning, "redact", redact_as_released)
    for id in memory.add_turns(turns, session="s").ids[::2]:
        memory.forget(id)
    monkeypatch.setattr(cleaning, "redact", lambda text: text.replace("swordfish", "[REDACTED]"))
    again = memory.add_turns(turns, session="s")
    assert (again.added, again.repeated, again.forgotten) == (0, 2, 2)


def test_a_released_note_is_known_by_its_file_whatever_its_session_is_now(memory, monkeypatch):
    def add(session, source="docs/README.md"):
        notes = [{"text": text, "session": session} for text in (WORDS, "Lives in Porto.")]
        return memory.add_notes(notes, source=source)

    with monkeypatch.context() as released:
        released.setattr(cleaning, "fingerprint", released_fingerprint)
        memory.forget(add("docs/README.md").ids[1])
    again = add("alpha/docs/README.md")
    assert (again.added, again.repeated, again.forgotten) == (0, 1, 1)
    assert add("Bo Lind.md", "people/Bo Lind.md").added == 1


def test_secrets_in_metadata_are_redacted_whatever_their_type(client):
    stored = client.remember("Set up.", metadata={"password": 12345678, "port": 5432})
    assert stored.metadata == {"password": "[REDACTED:SECRET]", "port": 5432}


def test_a_retried_call_of_several_sessions_stores_nothing_twice(memory, wait):
    batch = [{"text": f"Parcel {n} arrived.", "session": f"s{n}"} for n in range(3)]
    first = memory.add_turns(batch)
    memory.forget(session="s0")
    assert memory.add_turns(batch).ids == [None, *first.ids[1:]]


@pytest.mark.parametrize("more", [{}, {"kind": "turn", "at": "2026-03-02", "session": "s"}])
def test_other_metadata_makes_another_memory_and_a_retry_finds_its_own(owner, more):
    values = [{"ticket": 1}, {"ticket": 2}, {"ticket": True}, {"ticket": {"a": 1}}]
    ids = [owner.remember(WORDS, metadata=one, **more).id for one in values]
    assert [owner.remember(WORDS, metadata=one, **more).id for one in values] == ids
    assert len(set(ids)) == 4 and [owner.get(id).metadata for id in ids] == values
    merged = owner.remember(WORDS, metadata={"ticket": 2, "seen": True}, **more)
    assert (merged.id, merged.metadata) == (ids[1], {"ticket": 2, "seen": True})
    assert owner.remember(WORDS, **more).id in ids


def test_notes_with_other_metadata_are_kept_apart_through_a_forget_and_an_export(memory, tmp_path):
    notes = [{"text": WORDS, "metadata": {"ticket": n}} for n in (1, 2, 2, 3)]
    assert (memory.add_notes(notes[:3]).added, memory.add_notes(notes).added) == (2, 1)
    memory.forget(metadata={"ticket": 1})
    again = memory.add_notes(notes)
    assert (again.added, again.repeated, again.forgotten) == (0, 3, 1)
    with lorehouse.open(tmp_path / "other.db") as other:
        other.restore(exported(memory))
        assert sorted(one.metadata["ticket"] for one in other.list()) == [2, 3]


@pytest.mark.parametrize("ids", [(None, None), (1, 2)])
def test_turns_with_other_metadata_are_kept_and_a_retry_is_not(owner, wait, ids):
    def add(**metadata):
        said = zip(ids, ("I consent.", "Noted."), strict=True)
        return owner.add_turns([{"id": id, "text": t, "metadata": metadata} for id, t in said])

    assert [add(ticket=n).added for n in (1, 2, 2)] == [2, 2, 0]
    assert add(ticket=2, seen=True).added == 0
    assert owner.forget(metadata={"seen": True}).count == 2
    assert [one.metadata for one in owner.list()] == [{"ticket": 1}] * 2


def test_a_turn_that_its_id_names_takes_the_later_metadata(owner):
    turns = [{"id": 1, "text": WORDS, "metadata": one} for one in ({"a": 1}, {"b": 1}, {"a": 2})]
    assert [owner.add_turns(some, session="s").added for some in (turns[:2], turns[2:])] == [1, 0]
    assert [one.metadata for one in owner.list()] == [{"a": 2, "b": 1}]
