"""A read through a scope, or through a list of sessions, knows nothing else."""

import pytest

from lorehouse.store import extraction
from tests.facades.honcho.test_facade import W
from tests.support.server import serving
from tests.team.support import exported, file_bytes

WORDS = ("Lisbon", "insomnia", "Porto", "Globex", "cello", "Tall")
QUESTION = {"query": "Where does Ana live and work? Insomnia, cello, tall?"}


class App:
    def __init__(self, http):
        self.http = http

    def __call__(self, method, path, **body):
        answer = self.http.request(method, f"{W}/app{path}", json=body or None).raise_for_status()
        return answer.json() if answer.content else None

    def ids(self, path, method="POST"):
        return [one["id"] for one in self(method, path)["items"]]

    def told(self, peer="ana", **only):
        """The marked words in all that a peer is told of Ana."""
        focus = {"target": "ana", "search_query": "home", "search_top_k": 20}
        answers = [
            self("POST", f"/peers/{peer}/chat", target="ana", **QUESTION, **only),
            self("POST", f"/peers/{peer}/representation", **focus, **only),
        ]
        return words_in(answers)


def words_in(answer):
    return [word for word in WORDS if word in str(answer)]


@pytest.fixture
def server(target):
    with serving(target) as started:
        yield started


@pytest.fixture
def app(server):
    with server.http() as http:
        app = App(http)
        app("POST", "/scopes", id="therapy", metadata={"clinic": "quokka"})
        for session, scopes, said in (
            ("couch", ["therapy"], ["I live in Lisbon."]),
            ("desk", ["billing"], ["I moved to Porto.", "I work at Globex."]),
        ):
            app("POST", "/sessions", id=session, scopes=scopes, peers={"ana": {}, "bot": {}})
            messages = [{"peer_id": "ana", "content": text} for text in said]
            app("POST", f"/sessions/{session}/messages", messages=messages)
        held = {"observer_id": "ana", "observed_id": "ana"}
        facts = [{"content": "Has insomnia.", "session_id": "couch"}, {"content": "Plays cello."}]
        app("POST", "/conclusions", conclusions=[held | one for one in facts])
        app("PUT", "/peers/ana/card", peer_card=["Tall"])
        server.owner.drain()
        yield app


def test_a_read_knows_only_its_sessions_and_nothing_else_outdates_them(app, server):
    summary = {"kind": "summary", "session": "couch", "source": extraction.SOURCE}
    server.owner.remember("Ana has insomnia, and works at Globex.", **summary)
    therapy = ["Lisbon", "insomnia"]
    assert app.told(scope="therapy") == app.told(filters={"session_id": ["couch"]}) == therapy
    assert words_in(app("POST", "/chat", scope="therapy", **QUESTION)) == therapy
    assert "outdated" not in app("POST", "/peers/ana/chat", scope="therapy", **QUESTION)["content"]
    assert words_in(app("POST", "/search", scope="therapy", **QUESTION)) == ["Lisbon"]
    for only in ("scope=therapy", "sessions=couch&sessions=other", "limit_to_session=true"):
        assert words_in(app("GET", f"/sessions/couch/context?peer_target=ana&{only}")) == therapy
    both = app("POST", "/peers/ana/representation", scope=["therapy", "billing"])
    assert words_in(both) == ["insomnia", "Porto", "Globex"]
    assert app.told("bot", scope="therapy") == therapy
    assert app.told("stranger", scope="therapy") == []

    app("DELETE", "/scopes/therapy/sessions/couch")
    assert app.told(scope="therapy") == app.told(filters={"session_id": []}) == []
    assert app("POST", "/search", scope="therapy", **QUESTION) == []
    assert app("POST", "/chat", scope="therapy", **QUESTION) == {"content": None}


def test_a_scope_is_no_peer_and_is_exported_and_forgotten(app, server, target, tmp_path):
    owner = server.owner
    assert app.ids("/peers/list") == app.ids("/sessions/couch/peers", "GET") == ["ana", "bot"]
    assert [one.name for one in owner.list_peers()] == ["ana", "bot"]
    app("PUT", "/sessions/couch/peers", ana={}, bot={})
    some = {"session_ids": ["desk", "typo"]}
    assert app.http.post(f"{W}/app/scopes/therapy/sessions", json=some).status_code == 404
    clone = app("POST", "/sessions/couch/clone")["id"]
    assert sorted(app.ids("/scopes/therapy/sessions/list")) == sorted(["couch", clone])

    before = exported(owner)
    with serving(tmp_path / "new.db") as new, new.http() as http:
        new.owner.restore(before)
        assert App(http).told(scope="therapy") == ["Lisbon", "insomnia"]
    app("DELETE", "/scopes/billing/sessions/desk")
    owner.restore(before)
    assert app.ids("/scopes/billing/sessions/list") == []

    owner.forget(phrase="scope")
    owner.forget(phrase="quokka")
    assert app("GET", "/scopes/therapy")["metadata"] == {}
    # Still a one-to-one session, so the replies go with the peer.
    app("POST", "/sessions/couch/messages", messages=[{"peer_id": "bot", "content": "Sleep."}])
    owner.forget_peer("ana")
    assert not owner.list() and app.ids("/scopes/therapy/sessions/list") == []
    app("DELETE", "")
    assert "therapy" not in repr(exported(owner))
    if "://" not in target:
        assert b"therapy" not in file_bytes(target)
