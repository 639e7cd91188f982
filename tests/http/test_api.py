"""The native API as any HTTP client sees it, bad requests above all."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from sqlalchemy import select

from lorehouse.client.operations import every_operation
from lorehouse.core.access import Credentials
from lorehouse.store.schema.work import audit
from tests.support.server import serving


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    store = tmp_path_factory.mktemp("api") / "store.db"
    with serving(store, worker=False, max_body_mb=2, allowed_hosts=["memory.example"]) as started:
        yield started


@pytest.fixture
def http(server):
    with server.http() as opened:
        yield opened


def audited(server, trace_id):
    server.core.audit.flush()
    with server.core.database.connect() as connection:
        return connection.execute(select(audit).where(audit.c.trace_id == trace_id)).all()


def first_line(server, *lines, body=b""):
    """Send a request that is never finished, and give the status line of the answer."""
    url = httpx.URL(server.url)
    head = ["POST /api/v1/remember HTTP/1.1", "Host: localhost", *lines, "", ""]
    with socket.create_connection((url.host, url.port), timeout=20) as raw:
        raw.sendall("\r\n".join(head).encode() + body)
        return raw.makefile().readline().strip()


def test_a_memory_goes_in_and_comes_back_whatever_the_content_type(http):
    kept = http.post("/api/v1/remember", content='\ufeff{"content": "Größe: 42 ✓"}'.encode())
    got = http.post("/api/v1/get", json={"id": kept.json()["id"]})
    assert got.json()["content"] == "Größe: 42 ✓"
    assert http.post("/api/v1/whoami").json()["name"] == "default"


@pytest.mark.parametrize(
    ("path", "body", "status", "says"),
    [
        ("remember", b"{}", 422, "content: is missing"),
        ("remember", b'{"content": "x", "colour": 1}', 422, "colour: is not a known field"),
        ("remember", b'{"content": "x", "scope": "ALL"}', 422, "scope"),
        ("remember", b'{"content": "x", "metadata": {"a": NaN}}', 422, "metadata"),
        ("remember", b'{"content": "x", "\\ud800": 1}', 422, "unicode"),
        ("recall", b'{"limit": 0}', 422, "limit"),
        ("recall", b"[]", 422, "must be an object"),
        ("recall", b'{"query": ', 400, "not valid JSON"),
        ("recall", b'{"limit": ' + b"9" * 5000 + b"}", 400, "not valid JSON"),
        ("recall", '{"query": "é"}'.encode("latin-1"), 400, "not UTF-8"),
        ("recall", b"[" * 100_000, 400, "nested too deeply"),
        ("recall", b'{"all": true}', 403, "owner"),
        ("get", b'{"id": "nothing"}', 404, "nothing"),
        ("backup", b'{"path": "copy.db"}', 404, "no route"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_bad_request_is_told_what_is_wrong(http, path, body, status, says):
    answer = http.post(f"/api/v1/{path}", content=body)
    assert answer.status_code == status
    assert says in answer.json()["error"]


def test_a_wrong_method_is_told_the_right_one(http):
    answer = http.get("/api/v1/recall")
    assert (answer.status_code, answer.json()["error"]) == (405, "this path takes POST, not GET")


def test_a_stranger_hears_of_the_token_before_the_body(server):
    with server.http("") as http:
        answer = http.post("/api/v1/recall", content=b"{", headers={"X-Trace-Id": "stranger"})
    assert (answer.status_code, answer.headers["WWW-Authenticate"]) == (401, "Bearer")
    assert [row.outcome for row in audited(server, "stranger")] == ["denied"]


def test_a_large_body_is_refused_before_it_is_read(server):
    token = f"Authorization: Bearer {server.token}"
    assert " 413 " in first_line(server, token, "Content-Length: 3000000")
    assert " 401 " in first_line(server, "Content-Length: 2000000")
    chunk = b"%x\r\n%s" % (2**30, b" " * (2**21 + 1))
    assert " 413 " in first_line(server, token, "Transfer-Encoding: chunked", body=chunk)


def test_a_chunked_body_within_the_limit_is_read(http):
    chunks = iter([b'{"content": ', b" " * 1_500_000, b'"in pieces"}'])
    assert http.post("/api/v1/remember", content=chunks).json()["content"] == "in pieces"


def test_a_write_sent_again_under_its_key_is_done_once(http):
    def add(text):
        body, key = {"turns": [{"text": text}]}, {"Idempotency-Key": "once"}
        return http.post("/api/v1/add_turns", json=body, headers=key)

    assert add("hello").json()["added"] == add("hello").json()["added"] == 1
    assert add("something else").status_code == 409


def test_the_trace_id_names_the_call_in_the_audit(server, http):
    made = http.post("/api/v1/list").headers["X-Trace-Id"]
    assert {row.operation for row in audited(server, made)} == {"list"}
    given = http.post("/api/v1/status", headers={"X-Trace-Id": "mine-1"})
    assert given.headers["X-Trace-Id"] == "mine-1"
    assert {row.operation for row in audited(server, "mine-1")} == {"status"}
    assert " " not in http.get("/healthz", headers={"X-Trace-Id": "a b"}).headers["X-Trace-Id"]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:1"}, 200),
        ({"Host": "[::1]:1"}, 200),
        ({"Host": "Memory.Example", "Origin": "https://memory.example"}, 200),
        ({"Origin": "https://memory.example"}, 200),
        ({"Host": "localhost:1", "Origin": "http://localhost:1"}, 200),
        ({"Host": "proxied.example", "X-Forwarded-For": "192.0.2.1"}, 200),
        ({"Host": "rebound.example"}, 403),
        ({"Host": "localhost.rebound.example"}, 403),
        ({"Host": "rebound.example", "X-Forwarded-For": "192.0.2.1", "Authorization": ""}, 403),
        ({"Origin": "https://other.example"}, 403),
        ({"Host": "localhost:1", "Origin": "http://localhost:2"}, 403),
        ({"Origin": "null"}, 403),
    ],
    ids=str,
)
def test_hosts_and_origins(http, headers, status):
    assert http.post("/api/v1/whoami", headers=headers).status_code == status


def test_a_server_for_other_machines_answers_to_any_name(tmp_path):
    with serving(tmp_path / "store.db", host="0.0.0.0") as server, server.http() as http:
        named = {"Host": "any.example"}
        assert http.post("/api/v1/whoami", headers=named).status_code == 200
        crossing = named | {"Origin": "https://other.example"}
        assert http.post("/api/v1/whoami", headers=crossing).status_code == 403


def test_each_token_has_its_own_rate(tmp_path):
    with serving(tmp_path / "store.db", requests_per_minute=3) as server:
        other = server.owner.add_workspace("other").token
        with server.http() as http, server.http(other) as quiet:
            answers = [http.post("/api/v1/whoami") for _ in range(4)]
            assert [answer.status_code for answer in answers] == [200, 200, 200, 429]
            assert 1 <= int(answers[-1].headers["Retry-After"]) <= 20
            assert quiet.post("/api/v1/whoami").status_code == 200


def test_an_authenticator_is_asked_before_the_token(server, monkeypatch):
    def sign_in(request):
        return Credentials(owner=True) if "X-Signed-In" in request.headers else None

    monkeypatch.setitem(server.app.state._state, "authenticators", [sign_in])
    with server.http("") as http:
        assert http.post(
            "/api/v1/list", json={"all": True}, headers={"X-Signed-In": "1"}
        ).is_success
        assert http.post("/api/v1/list").status_code == 401


def test_waiting_drains_do_not_hold_up_other_calls(server, http, monkeypatch):
    waiting, over = threading.Semaphore(0), threading.Event()

    def slow_job(_):
        waiting.release()
        over.wait(60)

    monkeypatch.setattr(server.core.worker, "run_one", slow_job)
    with ThreadPoolExecutor(60) as pool:
        drains = [pool.submit(http.post, "/api/v1/drain", json={"timeout": 0}) for _ in range(60)]
        try:
            assert waiting.acquire(timeout=30)
            assert http.post("/api/v1/remember", json={"content": "still here"}).is_success
            assert http.get("/healthz").is_success
            assert not any(drain.done() for drain in drains)
        finally:
            over.set()
    assert {drain.result().status_code for drain in drains} == {200}


def test_a_fault_of_the_server_is_logged_and_not_shown(http, monkeypatch, caplog):
    monkeypatch.setattr(every_operation()["whoami"], "run", lambda *_: 1 / 0)
    answer = http.post("/api/v1/whoami")
    assert answer.status_code == 500
    assert answer.headers["X-Trace-Id"] in answer.json()["error"]
    assert "ZeroDivisionError" in caplog.text
    assert "ZeroDivisionError" not in answer.text


def test_a_fault_of_the_store_does_not_say_where_it_is(tmp_path):
    with serving(tmp_path / "store.db", worker=False) as server, server.http() as http:
        with server.core.database.write() as tx:
            tx.exec_driver_sql("DROP TABLE heartbeats")
        answer = http.post("/api/v1/heartbeats")
    assert answer.json()["code"] == "store_error" and "no such table" in answer.text
    assert "store.db" not in answer.text
