"""What no SDK shows: whose data a workspace id reaches, bad requests, and the rule for retries."""

import itertools
import tempfile

import pytest

import lorehouse
from lorehouse import limits, times
from lorehouse.client import wire
from lorehouse.facades.honcho.messages import honcho_add_messages
from tests.support.server import serving

W = "/v3/workspaces"
_numbers = itertools.count()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("honcho") / "store.db") as started:
        yield started


@pytest.fixture
def tenant(server):
    return server.owner.add_workspace(f"tenant-{next(_numbers)}")


@pytest.fixture
def http(server, tenant):
    with server.http(tenant.token) as client:
        yield client


@pytest.fixture
def native(server, tenant):
    with server.open(tenant.token) as client:
        yield client


def say(http, workspace, text, **headers):
    body = {"messages": [{"peer_id": "ana", "content": text}]}
    answer = http.post(f"{W}/{workspace}/sessions/chat/messages", json=body, headers=headers)
    return answer.raise_for_status().json()[0]


def all_it_tells(http, workspace):
    base, question = f"{W}/{workspace}", {"query": "Where does Ana live or work?"}
    answers = [
        http.post(f"{base}/search", json=question),
        http.post(f"{base}/peers/ana/chat", json=question),
        http.get(f"{base}/peers/ana/context"),
        http.get(f"{base}/sessions/chat/context?peer_target=ana"),
        http.post(f"{base}/sessions/chat/messages/list"),
        http.post(f"{base}/conclusions/list"),
    ]
    return "".join(answer.raise_for_status().text for answer in answers)


def test_a_token_reaches_only_its_own_data_whatever_id_it_names(server, tenant, http):
    said = say(http, "app", "I live in Lisbon.")
    with server.http() as admin:
        for name in ("app", tenant.id, tenant.name):
            admin.post(W, json={"id": name}).raise_for_status()
            assert "Lisbon" not in all_it_tells(admin, name)
            assert admin.get(f"{W}/{name}/sessions/chat/messages/{said['id']}").status_code == 404
            assert admin.delete(f"{W}/{name}").status_code == 202
    assert "Lisbon" in all_it_tells(http, "app")


def test_two_ids_of_one_token_stay_apart_and_native_recall_finds_both(http, native):
    say(http, "first", "I live in Lisbon.")
    say(http, "second", "I work at Globex.")
    native.remember("Ana lives above a bakery.", subject="ana")

    first, second = all_it_tells(http, "first"), all_it_tells(http, "second")
    assert ("Lisbon" in first, "bakery" in first, "Globex" in first) == (True, True, False)
    assert ("Lisbon" in second, "bakery" in second, "Globex" in second) == (False, False, True)
    for word in ("Lisbon", "Globex"):
        hit = native.recall(word)[0]
        assert (word in hit.content, hit.scope, hit.speaker) == (True, "LOCAL", "ana")


def test_deleting_a_workspace_erases_its_bytes_and_spares_what_came_natively(server, http, native):
    http.post(W, json={"id": "first", "metadata": {"note": "quokka-meta"}}).raise_for_status()
    http.put(f"{W}/first/peers/ana/card", json={"peer_card": ["quokka-card"]}).raise_for_status()
    say(http, "first", "quokka-said")
    say(http, "second", "Kept apart.")
    native.remember("Kept natively.")

    assert http.delete(f"{W}/first").status_code == 202

    assert {one.content for one in native.list()} == {"Kept apart.", "Kept natively."}
    files = server.core.database.path.parent.iterdir()
    assert not any(b"quokka" in path.read_bytes() for path in files)


def test_a_workspace_of_more_than_one_batch_can_be_deleted(http, native, monkeypatch):
    for text in ("One.", "Two.", "Three."):
        say(http, "app", text)
    monkeypatch.setattr(limits, "BATCH_ITEMS", 2)
    assert http.delete(f"{W}/app").json() == {"forgotten": 3}
    assert len(native.list()) == 0


def test_forgetting_everything_reaches_every_id_and_its_metadata(http, native):
    for name in ("first", "second"):
        http.post(W, json={"id": name, "metadata": {"note": "private"}}).raise_for_status()
        say(http, name, "I live in Lisbon.")
    native.forget(everything=True)
    assert [one["metadata"] for one in http.post(f"{W}/list").json()["items"]] == [{}, {}]
    assert "Lisbon" not in all_it_tells(http, "first") + all_it_tells(http, "second")


def test_a_second_id_is_no_way_around_a_quota_or_a_retention(server, tenant, http):
    local = f"workspace:{tenant.id}"
    say(http, "first", "Hello there.")
    say(http, "earlier", "Made before the limits were set.")
    server.owner.set_limits(local, max_memories=3, retention_days=30)
    say(http, "later", "Made after.")
    body = {"messages": [{"peer_id": "ana", "content": "One too many."}]}
    for id in ("first", "earlier", "later"):
        answer = http.post(f"{W}/{id}/sessions/chat/messages", json=body)
        assert answer.status_code == 409
        assert "its quota is 3 memories" in answer.json()["detail"]

    def retentions():
        known = server.owner.namespaces(all=True)
        return [one.retention_days for one in known if one.name.startswith(local)]

    assert retentions() == [30] * 3
    server.owner.set_limits(local, clear=["max_memories", "retention_days"])
    assert retentions() == [None] * 3
    say(http, "later", "There is room again.")


def test_an_option_that_would_turn_nothing_off_is_refused(http):
    peer = {"id": "ana", "configuration": {"observe_others": False}}
    answer = http.post(f"{W}/app/peers", json=peer)
    assert answer.status_code == 422
    assert "'observe_others' is not supported" in answer.json()["detail"]


def test_a_token_that_only_reads_can_get_but_not_write(server, tenant, http):
    say(http, "app", "I live in Lisbon.")
    server.owner.update_workspace(tenant.id, role="read-only")
    for path, id in ((W, "app"), (f"{W}/app/peers", "ana"), (f"{W}/app/sessions", "chat")):
        assert http.post(path, json={"id": id}).status_code == 200
    assert "Lisbon" in all_it_tells(http, "app")
    assert http.post(f"{W}/app/peers", json={"id": "new"}).status_code == 403
    assert http.delete(f"{W}/app").status_code == 403


@pytest.mark.parametrize(
    ("kept_open", "seconds", "is_new", "text", "stored"),
    [
        (True, 0.6, True, "yes", 1),
        (False, 0.6, True, "yes", 2),
        (True, 0.6, False, "yes", 2),
        (True, 0.1, True, "yes", 2),
        (True, 1, True, "yes", 2),
        (True, 0.6, True, "no", 2),
    ],
)
def test_only_what_looks_like_the_sdks_retry_is_merged(
    memory, monkeypatch, kept_open, seconds, is_new, text, stored
):
    start = times.now()
    for at, is_first, said in ((0, not kept_open, "yes"), (seconds, is_new, text)):
        monkeypatch.setattr(times, "now", lambda at=at: start + int(at * times.SECOND))
        batch = {"turns": [{"speaker": "ana", "text": said}], "session": "chat", "scope": "LOCAL"}
        memory.run(honcho_add_messages, batch | {"connection": "a", "is_first_request": is_first})
    assert len(memory.list()) == stored


@pytest.mark.parametrize(
    ("at", "seconds", "stored"), [("00.123", 5, 1), ("00.123", 0.1, 2), ("00", 5, 2)]
)
def test_behind_a_proxy_an_exact_time_shows_a_retry(memory, monkeypatch, at, seconds, stored):
    start, turn = times.now(), {"speaker": "ana", "text": "yes", "at": f"2026-03-02T10:00:{at}Z"}
    for pause in (0, int(seconds * times.SECOND)):
        monkeypatch.setattr(times, "now", lambda pause=pause: start + pause)
        memory.run(honcho_add_messages, {"turns": [turn], "session": "chat", "scope": "LOCAL"})
    assert len(memory.list()) == stored


def test_one_who_left_is_back_by_speaking_with_the_choices_it_made(http):
    path, choices = f"{W}/app/sessions/chat/peers", {"observe_me": False, "observe_others": None}
    http.post(path, json={"ana": choices, "bob": {}}).raise_for_status()
    http.request("DELETE", path, json=["ana", "bob"]).raise_for_status()
    say(http, "app", "I am back.")
    assert [one["id"] for one in http.get(path).json()["items"]] == ["ana"]
    assert http.get(f"{path}/ana/config").json() == choices


def test_listing_a_workspace_does_not_make_it(http):
    for path in ("/new/peers", "/new/sessions", "/new/sessions/chat/messages", ""):
        assert http.post(f"{W}{path}/list").json()["total"] == 0
    assert http.post(f"{W}/new/search", json={"query": "q"}).status_code == 404


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le", "cp1252"])
def test_an_upload_is_read_in_its_encoding_and_cut_between_words(http, encoding):
    text = "Zoë’s café is déjà vu. " * 1_100
    path, file = f"{W}/w/sessions/chat/messages/upload", {"file": ("a.txt", text.encode(encoding))}
    stored = http.post(path, data={"peer_id": "ana"}, files=file).raise_for_status().json()
    first, second = (one["content"] for one in stored)
    assert first + second == text and first.endswith(" ")


@pytest.mark.parametrize("seconds", [0.6, 1])
def test_each_yes_on_a_connection_of_its_own_is_kept(server, monkeypatch, seconds):
    start, said = times.now(), {"messages": [{"peer_id": "ana", "content": "yes"}]}
    session = f"yes-{int(seconds * 10)}"
    for number in range(3):
        monkeypatch.setattr(times, "now", lambda n=number: start + int(n * seconds * times.SECOND))
        with server.http() as http:
            http.post(f"{W}/app/sessions/{session}/messages", json=said).raise_for_status()
    assert len(server.owner.list(session=session)) == 3


def test_equal_conclusions_of_two_sessions_are_two(http):
    held = {"content": "Allergic to peanuts.", "observer_id": "bot", "observed_id": "ana"}
    for name in "ab":
        http.post(f"{W}/app/sessions", json={"id": name}).raise_for_status()
    body = {"conclusions": [held | {"session_id": name} for name in "aba"]}
    made = http.post(f"{W}/app/conclusions", json=body).raise_for_status().json()
    assert made[0]["id"] == made[2]["id"] != made[1]["id"]
    http.delete(f"{W}/app/sessions/a").raise_for_status()
    assert [one["id"] for one in http.post(f"{W}/app/conclusions/list").json()["items"]] == [
        made[1]["id"]
    ]


def test_a_message_with_nothing_in_it_does_not_sink_its_batch(http):
    said = ["", " \n", "\x00", "\ufeff", "\u200b", "Hello."]
    body = {"messages": [{"peer_id": "ana", "content": text} for text in said]}
    stored = http.post(f"{W}/app/sessions/chat/messages", json=body).raise_for_status().json()
    assert [one["content"] for one in stored] == ["", "", "", "", "\u200b", "Hello."]


def test_a_label_that_ends_in_a_time_is_not_taken_for_a_secret(http):
    described = {"metadata": {"batchKey": "nightly-run-1772445600000"}}
    http.post(W, json={"id": "app"} | described).raise_for_status()
    assert http.post(f"{W}/list", json={"filters": described}).json()["total"] == 1


def test_filters_have_honchos_meaning(http):
    described = {
        "a": {"team": "Ops", "rank": 1, "tags": ["x", "y"], "home": {"city": "Oslo", "zip": 1}},
        "b": {"team": "dev", "rank": 5, "a.b": 1, "AND": "z"},
        "c": {},
    }
    said = [
        {"peer_id": name, "content": "The ferry.", "metadata": one, "created_at": f"202{n}-01-01"}
        for n, (name, one) in enumerate(described.items())
    ]
    http.post(f"{W}/app/sessions/chat/messages", json={"messages": said}).raise_for_status()
    cases = [
        ({"metadata": {"team": "*"}, "peer_id": "*"}, "abc"),
        ({"metadata": {"team": {"ne": "dev"}}}, "a"),
        ({"metadata": {"team": {"contains": "oP"}}}, "a"),
        ({"metadata": {"tags": ["y"], "home": {"city": "Oslo"}}}, "a"),
        ({"metadata": {"a.b": 1, "AND": "z"}}, "b"),
        ({"metadata": {"home.city": "Oslo"}}, ""),
        ({"metadata": {"team": "dev", "rank": {"gt": 1, "lte": 5}}}, "b"),
        ({"NOT": [{"peer_id": "a"}, {"metadata": {"rank": 5}}]}, "c"),
        ({"peer_id": ["a", "c"], "session_id": {"ne": "other"}}, "ac"),
        ({"peer_id": {"in": []}}, ""),
        ({"created_at": {"gt": "2020-01-01", "lte": "2021-01-01"}}, "b"),
        ({"AND": [{"created_at": {"gte": "2021-01-01T01:00:00+01:00"}}]}, "bc"),
        ({"token_count": {"gt": 100}}, ""),
    ]
    for filters, names in cases:
        listed = http.post(f"{W}/app/sessions/chat/messages/list", json={"filters": filters})
        found = http.post(f"{W}/app/search", json={"query": "ferry", "filters": filters})
        for shown in (listed.raise_for_status().json()["items"], found.json()):
            assert "".join(sorted(one["peer_id"] for one in shown)) == names, filters


def test_forgetting_a_phrase_takes_a_configuration_but_turns_no_reasoning_on(http, native):
    off = {"enabled": False, "custom_instructions": "Mind the wombat."}
    for path in (W, f"{W}/app/sessions"):
        http.post(path, json={"id": "app", "configuration": {"reasoning": off}}).raise_for_status()
    native.forget(phrase="wombat")
    for path in (W, f"{W}/app/sessions"):
        left = http.post(path, json={"id": "app"}).json()["configuration"]
        assert left == {"reasoning": {"enabled": False}}


def test_messages_are_pending_until_their_jobs_have_run(tmp_path):
    with serving(tmp_path / "store.db", worker=False) as server, server.http() as http:
        say(http, "w", "Hello.")
        server.owner.drain()
        say(http, "w", "Hello again.")
        status = http.get(f"{W}/w/queue/status").json()
    assert (status["completed_work_units"], status["pending_work_units"]) == (1, 1)


MESSAGE = {"peer_id": "ana", "content": "x"}
MESSAGES = "POST /sessions/chat/messages"


@pytest.mark.parametrize(
    ("route", "body", "status", "words"),
    [
        ("POST /peers", {"id": "no spaces"}, 422, "id: String should match"),
        ("POST /peers", ["ana"], 422, "must be an object"),
        ("POST /peers", b"{broken", 400, "not valid JSON"),
        (MESSAGES, {"messages": [MESSAGE] * 101}, 422, "at most 100"),
        (MESSAGES, {"messages": [MESSAGE | {"content": "x" * 25_001}]}, 422, "25000"),
        (MESSAGES, {"messages": [MESSAGE, MESSAGE | {"created_at": "soon"}]}, 422, "not a time"),
        (MESSAGES + "/upload", {}, 422, "file: is missing"),
        (MESSAGES + "/list?size=0", {}, 422, "size"),
        (MESSAGES + "/list", {"filters": {"peer_id": {"like": "a"}}}, 422, "the operators are"),
        (MESSAGES + "/list", {"filters": {"OR": [{"mood": "a"}]}}, 422, "'mood' is not supported"),
        (MESSAGES + "/list", {"filters": {"created_at": {"gt": "soon"}}}, 422, "not a time"),
        ("POST /conclusions/list", {"filters": {"NOT": {"level": "x"}}}, 422, "a list of filters"),
        ("POST /sessions/list", {"filters": {"is_active": "yes"}}, 422, "of type bool"),
        ("POST /peers/list", {"filters": {"metadata": {"a": {"in": 1}}}}, 422, "needs a list"),
        ("POST /sessions", {"id": "s", "configuration": {"reasoning": 1}}, 422, "reasoning"),
        ("POST /sessions/chat/clone", None, 404, "there is no session"),
        ("GET /sessions/chat/summaries", None, 404, "there is no session"),
        (
            "POST /peers/ana/chat",
            {"query": "q", "reasoning_level": "huge"},
            422,
            "'minimal', 'low'",
        ),
        ("POST /peers/ana/chat", {"query": "q", "response_format": {}}, 422, "not supported"),
        ("GET /sessions/chat/context?scope=a", None, 422, "needs a peer_target"),
        ("GET /sessions/s/context?scope=a&sessions=s&peer_target=p", None, 422, "only one of"),
        ("POST /chat", {"query": "q", "scope": []}, 422, "scope"),
        ("POST /chat", {"query": "q", "scope": "typo"}, 404, "there is no scope 'typo'"),
        ("POST /chat", {"query": "q", "scope": "a", "session_id": "s"}, 422, "give scope without"),
        ("POST /chat", {"query": "q", "filters": {"peer_id": "a"}}, 422, "not supported"),
        ("POST /chat", {"query": "q", "filters": {"session_id": "*"}}, 422, "name each session"),
        ("POST /search", {"query": "q", "filters": {"peer_perspective": ""}}, 422, "one id"),
        ("PUT /sessions/s/peers/scope.a/config", {}, 422, "names a scope"),
        ("GET /sessions/chat/peers/ana/config", None, 404, "there is no session"),
        ("POST /schedule_dream?x=1", {}, 501, "not supported"),
        ("PATCH /peers/ana", {}, 501, "not supported"),
    ],
)
def test_a_bad_request_names_its_fault_and_stores_nothing(http, native, route, body, status, words):
    http.post(W, json={"id": "app"})
    method, path = route.split()
    given = {"content": body} if isinstance(body, bytes) else {"json": body}
    answer = http.request(method, f"{W}/app{path}", **given)
    assert (answer.status_code, words in answer.json()["detail"]) == (status, True), answer.text
    assert len(native.list()) == 0


def test_every_route_wants_a_token_and_explains_the_key_that_hermes_makes_up(server):
    with server.http("") as nobody, server.http("local") as hermes:
        assert nobody.post(W, json={"id": "app"}).status_code == 401
        assert nobody.get(f"{W}/app/queue/status").status_code == 401
        assert "apiKey" in hermes.post(W, json={"id": "app"}).json()["detail"]


def test_an_edited_message_keeps_its_place(server, http):
    path = f"{W}/app/sessions/edited/messages"
    said = [{"peer_id": "ana", "content": text} for text in ("one", "too", "three")]
    http.post(path, json={"messages": said}).raise_for_status()
    (wrong,) = (
        one for one in server.owner.list(session="edited", all=True) if one.content == "too"
    )
    with lorehouse.open(server.core.database.path, workspace=wrong.author) as author:
        author.update(wrong.id, "two")
    listed = http.post(f"{path}/list").json()["items"]
    assert [one["content"] for one in listed] == ["one", "two", "three"]


def test_an_upload_is_redacted_before_it_is_cut_or_reaches_a_disk(http, monkeypatch):
    monkeypatch.delattr(tempfile.SpooledTemporaryFile, "rollover")
    text = f"Hello. <private>{'Hush. ' * 200_000}</private> Bye."
    path, file = f"{W}/w/sessions/chat/messages/upload", {"file": ("a.txt", text)}
    stored = http.post(path, data={"peer_id": "ana"}, files=file).raise_for_status().json()
    assert [one["content"] for one in stored] == ["Hello. [REDACTED:PRIVATE] Bye."]


def test_behind_a_backlog_the_facades_warn(tmp_path):
    with serving(tmp_path / "store.db", worker=False) as server, server.http() as http:
        say(http, "w", "Hello.")
        server.owner.add_notes([{"text": f"Ticket {n} was closed."} for n in range(400)])
        call = {"name": "recall_memory", "arguments": {"query": "food"}}
        rpc = {"id": 1, "method": "tools/call", "params": call}
        told = [
            http.post(f"{W}/w/search", json={"query": "food"}).headers[wire.WARNINGS_HEADER],
            http.get("/workspaces/default/memories?q=food").headers[wire.WARNINGS_HEADER],
            http.post("/workspaces/default/mcp", json=rpc).text,
        ]
    assert all("still waiting to be indexed" in one for one in told)
