import json
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import pytest

import lorehouse
from lorehouse.facades.molecule import create_plugin_app
from lorehouse.facades.molecule import plugin_operations as operations
from lorehouse.http import listening
from tests.team.support import ODD_IN_URLS, contents, exported, file_bytes, oddities

FACT = {"kind": "fact", "source": "agent"}


class Host:
    def __init__(self, http):
        self.http = http

    def __call__(self, method, path, **body):
        return self.http.request(method, f"/v1/{path}", json=body or None)

    def commit(self, namespace, content, **more):
        response = self("POST", f"namespaces/{namespace}/memories", content=content, **FACT | more)
        assert response.status_code == 201, response.text
        return response.json()["id"]

    def search(self, *namespaces, **more):
        return self("POST", "search", namespaces=namespaces, **more).json()["memories"]

    def texts(self, *namespaces, **more):
        return [one["content"] for one in self.search(*namespaces, **more)]


@contextmanager
def hosting(client):
    app = create_plugin_app(client.transport.core)
    with (
        listening.in_background(app, listening.bind("127.0.0.1", 0)) as url,
        httpx.Client(base_url=url, trust_env=False, timeout=60) as http,
    ):
        yield Host(http)


@pytest.fixture
def host(boss):
    with hosting(boss) as started:
        yield started


def test_a_namespaces_life(host, target):
    assert host("GET", "health").json()["status"] == "ok"
    first = host("PUT", "namespaces/team:a", kind="team", metadata={"for": "quokkas"}).json()
    assert first == {"name": "team:a", "kind": "team", "metadata": {"for": "quokkas"}} | {
        "created_at": first["created_at"]
    }
    patched = host("PATCH", "namespaces/team:a", expires_at="2999-01-01T00:00:00Z").json()
    assert patched == first | {"expires_at": "2999-01-01T00:00:00Z"}
    replaced = host("PUT", "namespaces/team:a", kind="custom").json()
    assert replaced == {"name": "team:a", "kind": "custom", "created_at": first["created_at"]}
    host.commit("team:a", "The quokka.")
    assert [host("DELETE", "namespaces/team:a").status_code for _ in range(2)] == [204, 404]
    assert host("PATCH", "namespaces/team:a", metadata={}).json()["code"] == "not_found"
    assert host.search("team:a") == []
    if "://" not in target:
        assert b"quokka" not in file_bytes(target)


def test_commit_search_and_forget(host, boss):
    id = host.commit("team:a", "We deploy on Tuesdays.", propagation={"hops": [1, None]})
    host.commit("team:a", "Lunch is at noon.", kind="summary", source="user", pin=True)
    host.commit("team:a", "Expired.", expires_at="2020-01-01T00:00:00Z", pin=True)
    host.commit("team:b", "Newest.")
    boss.drain()
    (hit,) = host.search("team:a", "team:unknown", query="which day is the deploy")
    assert 0 < hit.pop("score") <= 1 and hit.pop("created_at")
    assert hit == FACT | {
        "id": id,
        "namespace": "team:a",
        "content": "We deploy on Tuesdays.",
        "propagation": {"hops": [1, None]},
        "pin": False,
    }
    assert host.texts("team:a", "team:b", limit=2) == ["Lunch is at noon.", "Newest."]
    assert host.texts("team:a", kinds=["fact"], limit=0) == ["We deploy on Tuesdays."]
    assert [
        host("DELETE", f"memories/{id}", requested_by_namespace=name).status_code
        for name in ("team:b", "team:a", "team:a")
    ] == [403, 204, 404]
    assert {one.actor for one in boss.audit(memory_id=id)} == {"plugin"}
    assert boss.audit(outcome="denied")[0].operation == "plugin_forget"


def test_an_id_makes_an_upsert_even_across_namespaces(host):
    id = str(uuid.uuid4())
    host.commit("team:a", "One.", id=id, pin=True, propagation={"a": 1})
    (first,) = host.search("team:a")
    for namespace, content in (("team:a", "One."), ("team:a", "Two."), ("team:b", "Three.")):
        assert host.commit(namespace, content, id=id.upper()) == id
        assert host.search("team:a", "team:b") == [
            FACT
            | {"id": id, "namespace": namespace, "content": content, "pin": False}
            | {"created_at": first["created_at"]}
        ]


def test_an_id_that_many_move_at_once_ends_in_one_place(host):
    id, names = str(uuid.uuid4()), ["team:a", "team:b", "team:c"]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda n: host.commit(names[n % 3], f"Move {n}.", id=id), range(30)))
    assert len(host.search(*names)) == 1


def test_a_hosts_own_vectors_are_searched_by_cosine(host):
    for content, vector in (("East.", [1, 0]), ("North.", [0, 2]), ("Other.", [1, 0, 0])):
        host.commit("team:a", content, embedding=vector)
    hits = host.search("team:a", embedding=[3, 4])
    assert [(one["content"], one["score"]) for one in hits] == [("North.", 0.8), ("East.", 0.6)]


def test_an_expired_namespace_is_hidden_and_then_erased(host, boss, later):
    soon = lorehouse.times.from_micros(lorehouse.times.now() + 86_400 * 10**6).isoformat()
    for name in ("team:a", "team:b"):
        host("PUT", f"namespaces/{name}", kind="team", expires_at=soon)
        host.commit(name, f"In {name}.")
    host("PATCH", "namespaces/team:b", expires_at="2999-01-01T00:00:00Z")
    later(days=2)
    assert host.texts("team:a", "team:b") == ["In team:b."]
    boss.drain()
    assert contents(boss.list(all=True)) == ["In team:b."]


@pytest.mark.parametrize("by_expiry", [False, True])
def test_a_namespace_that_ends_leaves_no_byte(memory, tmp_path, later, by_expiry):
    soon = lorehouse.times.from_micros(lorehouse.times.now() + 86_400 * 10**6).isoformat()
    with hosting(memory) as host:
        host.commit("team:b", "Stays.")
        host("PUT", "namespaces/team:a", kind="team", expires_at=soon, metadata={"a": "quokka"})
        id = host.commit("team:a", "I keep a quokka.", propagation={"quokka": 1})
        host.commit("team:a", "I keep two quokkas now.", id=id)
        host.commit("team:a", "A quokka, expired.", expires_at="2020-01-01T00:00:00Z")
        assert host.texts("team:a", query="quokka")
        memory.drain()
        if by_expiry:
            later(days=2)
            memory.drain()
        else:
            host("DELETE", "namespaces/team:a").raise_for_status()
        assert b"quokka" not in file_bytes(tmp_path / "memory.db")
        assert contents(memory.list(all=True)) == ["Stays."]


def test_the_plugin_and_the_workspaces_never_meet(host, boss, org):
    kept = [org.root.remember(f"Tokened {s}.", scope=s) for s in ("LOCAL", "TEAM", "GLOBAL")]
    names = [one.namespace for one in kept] + ["plugin:org:root", "workspace:default"]
    assert host.search(*names) == host.search(*names, query="Tokened") == []
    for one in kept:
        forgetting = host("DELETE", f"memories/{one.id}", requested_by_namespace=one.namespace)
        assert forgetting.status_code == 404
        assert host("DELETE", f"namespaces/{one.namespace}").status_code == 404
        host.commit(one.namespace, "Hosted.", id=one.id)
    hosted = host.commit("workspace:default", "Hosted.")
    assert contents(org.root.list()) == contents(kept) and not boss.list()
    assert "Hosted" not in repr([org.root.activity(), exported(org.root)])
    for attempt in (
        lambda: org.root.list(scope="plugin:org:root"),
        lambda: org.root.remember("x", scope="plugin:org:root"),
        lambda: org.root.forget(hosted, scope="plugin:workspace:default"),
        lambda: org.root.run(operations.plugin_search, {"namespaces": names}),
        lambda: org.root.run(operations.plugin_delete_namespace, {"name": "org:root"}),
    ):
        with pytest.raises(lorehouse.PermissionDeniedError):
            attempt()
    assert len(boss.list(all=True)) == boss.status(all=True).memories == 7
    assert boss.recall("Hosted", all=True)[0].scope == "CUSTOM"
    assert boss.forget(hosted, all=True).count == 1


def test_an_export_of_everything_brings_the_plugins_namespaces_back(host, boss, memory):
    declared = host("PUT", "namespaces/x:a", kind="team", metadata={"a": 1}).json()
    host.commit("x:a", "Kept.", propagation={"b": 2})
    host.commit("x:gone", "Deleted.")
    host("DELETE", "namespaces/x:gone")
    memory.restore(exported(boss, all=True), all=True)
    with hosting(memory) as second:
        assert second.search("x:a") == host.search("x:a") != []
        assert second("PATCH", "namespaces/x:a", metadata={"a": 1}).json() == declared
        assert second("DELETE", "namespaces/x:gone").status_code == 404


def test_bad_input_is_400(memory):
    with hosting(memory) as host:
        for method, path, body in (
            *(("PUT", f"namespaces/{name}", {"kind": "team"}) for name in ("a", "A:b", "a:b/c")),
            ("PUT", "namespaces/a:" + "b" * 255, {"kind": "team"}),
            ("PUT", "namespaces/a:b", {"kind": "club"}),
            ("PATCH", "namespaces/a:b", {}),
            ("POST", "namespaces/a:b/memories", FACT | {"content": " "}),
            ("POST", "namespaces/a:b/memories", FACT | {"content": "x", "kind": "turn"}),
            ("POST", "namespaces/a:b/memories", FACT | {"content": "x", "id": "7"}),
            ("POST", "search", {"namespaces": []}),
            ("POST", "search", {"namespaces": ["a:b"], "limit": 101}),
            ("DELETE", f"memories/{uuid.uuid4()}", {}),
        ):
            response = host(method, path, **body)
            assert (response.status_code, response.json()["code"]) == (400, "bad_request"), path
        assert host.http.post("/v1/search", content=b"{").json()["code"] == "bad_request"
        page = {"Origin": "https://example.com"}
        assert host.http.get("/v1/health", headers=page).status_code == 403
    assert len(memory.namespaces(all=True)) == 3


def test_no_odd_value_in_any_field_is_a_500(memory):
    more = {"id": None, "expires_at": None, "propagation": {"a": 1}, "embedding": [1]}
    with hosting(memory) as host:
        for method, path, body in (
            ("PUT", "namespaces/a:b", {"kind": "org", "expires_at": None, "metadata": {"a": 1}}),
            ("POST", "namespaces/a:b/memories", FACT | {"content": "x"} | more),
            ("POST", "search", {"namespaces": ["a:b"], "query": "", "limit": 1, "embedding": [1]}),
        ):
            for odd in oddities(body):
                response = host.http.request(method, f"/v1/{path}", content=json.dumps(odd))
                assert response.status_code < 500, odd


def test_every_refusal_has_the_contracts_shape(host):
    body = {"content": "x", "requested_by_namespace": "a:b", "metadata": {}} | FACT
    answers = [
        host.http.get("/v1/health", headers={"Origin": "http://localhost:1"}),
        host.http.post("/v1/search", content=b"\xff"),
        host.http.get("/v1/search"),
    ]
    for odd in ODD_IN_URLS:
        answers += [host(verb, f"namespaces/{odd}", **body) for verb in ("PUT", "PATCH", "DELETE")]
        answers.append(host("POST", f"namespaces/{odd}/memories", **body))
        answers.append(host("DELETE", f"memories/{odd}", **body))
    for answer in answers:
        assert answer.is_client_error and answer.json().keys() == {"code", "message"}, answer.url


def test_a_hosts_memories_leave_no_failed_job(host, boss):
    host.commit("team:a", "We always deploy on Mondays.")
    assert boss.drain().failed == []
