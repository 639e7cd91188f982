"""What the unmodified SDK must be able to do. This runs in the SDK's environment, not in pytest.

Arguments: the server's address, and for each check a token as JSON. It prints each one's outcome.
"""

import asyncio
import json
import sys
import time
import traceback
from datetime import UTC, datetime

import httpx
from honcho import Honcho
from honcho.api_types import (
    PeerConfig,
    SessionConfiguration,
    SessionPeerConfig,
    WorkspaceConfiguration,
)

URL = sys.argv[1]
# Making a client is slow, for the certificates that it loads.
HTTP = httpx.Client()


def connect(token, workspace="app", http=HTTP):
    return Honcho(base_url=URL, api_key=token, workspace_id=workspace, http_client=http)


def talk(token):
    honcho = connect(token)
    ana, bot, chat = honcho.peer("ana"), honcho.peer("bot"), honcho.session("chat")
    chat.add_peers([ana, bot])
    chat.add_messages([ana.message("I live in Lisbon."), bot.message("The ferry leaves at nine.")])
    return honcho, ana, bot, chat


def refused(call, status, words):
    try:
        call()
    except Exception as error:  # noqa: BLE001 - each version of the SDK has errors of its own
        assert getattr(error, "status", None) == status and words in str(error), repr(error)
    else:
        raise AssertionError(f"succeeded, but should be refused with {status}")


def contents(items):
    return [item.content for item in items]


def check_get_or_create_keeps_metadata(token):
    honcho = connect(token)
    honcho.set_metadata({"plan": "pro"})
    made = honcho.peer("ana", metadata={"age": 30}, configuration=PeerConfig(observe_me=False))
    honcho.session("chat", metadata={"topic": "travel"})
    again = connect(token)
    assert again.get_metadata() == {"plan": "pro"}
    assert again.peer("ana").get_metadata() == {"age": 30}
    assert again.peer("ana").get_configuration().observe_me is False
    assert again.peer("ana").created_at == made.created_at
    assert again.session("chat").get_metadata() == {"topic": "travel"}
    assert list(again.workspaces()) == ["app"]


def check_members(token):
    honcho, ana, bot, chat = talk(token)
    chat.add_peers([(bot, SessionPeerConfig(observe_me=False, observe_others=True))])
    config = chat.get_peer_configuration(bot)
    assert (config.observe_me, config.observe_others) == (False, True)
    chat.set_peer_configuration(ana, SessionPeerConfig(observe_others=False))
    assert chat.get_peer_configuration(ana).observe_others is False
    chat.remove_peers(bot)
    assert [peer.id for peer in chat.peers()] == ["ana"]
    chat.set_peers(["cy"])
    assert [peer.id for peer in chat.peers()] == ["cy"]
    assert sorted(peer.id for peer in honcho.peers()) == ["ana", "bot", "cy"]


def check_messages_and_pages(token):
    honcho = connect(token)
    ana, chat = honcho.peer("ana"), honcho.session("chat")
    when = datetime(2026, 3, 2, 10, tzinfo=UTC)
    (first,) = chat.add_messages(ana.message("dated", metadata={"k": [1]}, created_at=when))
    assert (first.created_at, first.metadata, first.peer_id) == (when, {"k": [1]}, "ana")
    texts = ["ok", "ok", "", "日本語 🙂", *(f"message {n}" for n in range(96))]
    assert contents(chat.add_messages([ana.message(text) for text in texts])) == texts
    page = chat.messages(size=30)
    assert (page.total, page.pages, len(page.items)) == (101, 4, 30)
    assert contents(page) == ["dated", *texts]
    assert contents(chat.messages(size=1, reverse=True).items) == ["message 95"]
    assert contents(chat.messages(filters={"created_at": {"lte": when.isoformat()}})) == ["dated"]
    assert contents(chat.messages(filters={"peer_id": "bo"})) == []
    assert chat.get_message(first.id).content == "dated"
    honcho.session("other")
    assert [one.id for one in honcho.sessions(size=1)] == ["chat", "other"]
    assert [one.id for one in ana.sessions()] == ["chat"]


def check_a_retry_doubles_nothing(token):
    class LosesOneAnswer(httpx.BaseTransport):
        def __init__(self):
            self.inner, self.spare, self.lost = httpx.HTTPTransport(), httpx.HTTPTransport(), False

        def handle_request(self, request):
            response = self.inner.handle_request(request)
            if request.url.path.endswith("/messages") and not self.lost:
                self.inner.close()
                self.inner, self.lost = self.spare, True
                raise httpx.ReadError("the connection broke")
            return response

    transport = LosesOneAnswer()
    honcho = connect(token, http=httpx.Client(transport=transport))
    ana, chat = honcho.peer("ana"), honcho.session("chat")
    chat.add_messages(ana.message("yes"))
    assert transport.lost and contents(chat.messages()) == ["yes"]
    chat.add_messages(ana.message("yes"))
    assert contents(chat.messages()) == ["yes", "yes"]


def check_context(token):
    _, ana, bot, chat = talk(token)
    whole = chat.context(peer_target="ana", peer_perspective="bot", search_query="home")
    assert contents(whole.messages) == ["I live in Lisbon.", "The ferry leaves at nine."]
    assert "Lisbon" in whole.peer_representation and whole.peer_card == ["I live in Lisbon."]
    assert whole.summary is None and whole.to_openai(assistant=bot)
    chat.add_messages([ana.message(f"Item {n} of the plan is to pack bag {n}.") for n in range(80)])
    short = chat.context(tokens=300)
    assert short.summary.content and short.messages[-1].content.startswith("Item 79")
    assert short.summary.token_count + sum(one.token_count for one in short.messages) <= 300
    assert chat.context(tokens=300, summary=False).summary is None


def check_cards_and_representations(token):
    honcho, ana, bot, _ = talk(token)
    honcho.session("alone").add_messages(ana.message("I work at Globex."))
    assert "Globex" in ana.representation() and "Globex" not in bot.representation(target=ana)
    assert "Globex" not in ana.representation(session="chat")
    focused = ana.representation(search_query="Where does she live?", search_top_k=1)
    assert "Lisbon" in focused and "Globex" not in focused
    assert len(ana.representation(max_conclusions=1).splitlines()) == 1
    assert bot.set_card(["Name: Ana", "Likes tea"], target=ana) == ["Name: Ana", "Likes tea"]
    seen = bot.context(target=ana, search_query="city")
    assert seen.peer_card == ["Name: Ana", "Likes tea"] and "Lisbon" in seen.representation
    assert "Likes tea" not in ana.get_card()
    assert honcho.peer("stranger").get_card() is None


def check_chat(token):
    honcho, ana, bot, _ = talk(token)
    answer = bot.chat("Where does Ana live?", target=ana, reasoning_level="minimal")
    assert "Lisbon" in answer and "No LLM" in answer
    pieces = list(bot.chat_stream("Where does Ana live?", target=ana, reasoning_level="minimal"))
    assert len(pieces) > 1 and "".join(pieces) == answer
    assert honcho.peer("stranger").chat("Where does Ana live?", target=ana) is None
    assert "Lisbon" in asyncio.run(ana.aio.chat("Where do I live?"))


def check_search(token):
    honcho, ana, bot, chat = talk(token)
    chat.remove_peers(bot)
    chat.add_messages(ana.message("The ferry was late."))
    honcho.session("alone").add_messages(ana.message("The ferry is blue."))
    assert len(honcho.search("ferry", limit=2)) == 2
    heard = contents(honcho.search("ferry", filters={"peer_perspective": "bot"}))
    assert [text for text in heard if "ferry" in text] == ["The ferry leaves at nine."]
    assert {one.peer_id for one in ana.search("ferry")} == {"ana"}
    assert {one.session_id for one in chat.search("ferry")} == {"chat"}
    assert contents(honcho.search("ferry", filters={"session_id": "alone"})) == [
        "The ferry is blue."
    ]


def check_conclusions(token):
    _, ana, bot, _ = talk(token)
    held = bot.conclusions_of(ana)
    nuts, _ = held.create([{"content": "Allergic to walnuts"}, {"content": "Plays the cello"}])
    ana.conclusions.create([{"content": "Afraid of moths", "session_id": "chat"}])
    assert (nuts.observer_id, nuts.observed_id) == ("bot", "ana")
    assert contents(held.list()) == ["Plays the cello", "Allergic to walnuts"]
    assert contents(ana.conclusions.list(session="chat")) == ["Afraid of moths"]
    assert contents(held.query("walnuts", top_k=1)) == ["Allergic to walnuts"]
    assert contents(held.query("tax law in Peru", distance=0.3)) == []
    assert "walnuts" in held.representation() and "walnuts" not in ana.representation()
    held.delete(nuts.id)
    assert contents(held.list()) == ["Plays the cello"]
    refused(lambda: held.delete(nuts.id), 404, "there is no")


def check_upload(token):
    _, ana, _, chat = talk(token)
    text = "Café notes. " * 3_000
    parts = chat.upload_file(
        ("n.md", text.encode("utf-8-sig"), "text/plain"), ana, {"from": "disk"}
    )
    assert len(parts) == 2 and "".join(contents(parts)) == text
    assert parts[0].metadata == {"from": "disk"}
    pdf = ("a.pdf", b"%PDF-1.7 ...", "application/pdf")
    refused(lambda: chat.upload_file(pdf, ana), 422, "not supported")


def check_deletes(token):
    honcho, ana, _, chat = talk(token)
    honcho.session("other").add_messages(ana.message("I work at Globex."))
    chat.delete()
    assert [one.id for one in honcho.sessions()] == ["other"]
    assert "Lisbon" not in ana.representation() and "Globex" in ana.representation()
    honcho.delete_workspace("app")
    again = connect(token)
    assert (list(again.sessions()), list(again.peers()), again.search("Globex")) == ([], [], [])


def ids(items):
    return [item.id for item in items]


def check_filters(token):
    honcho, ana, bot, chat = talk(token)
    honcho.set_metadata({"plan": "pro"})
    connect(token, "other").set_metadata({"plan": "free"})
    assert list(honcho.workspaces({"metadata": {"plan": "free"}})) == ["other"]
    ana.set_metadata({"age": 30})
    assert ids(honcho.peers({"metadata": {"age": {"gte": 18}}})) == ["ana"]
    for number in range(5):
        honcho.session(f"s{number}", metadata={"odd": number % 2 == 1}).add_peers(ana)
    even = ana.sessions({"metadata": {"odd": False}, "is_active": True}, size=2)
    assert (even.total, ids(even.items), ids(even)) == (3, ["s0", "s2"], ["s0", "s2", "s4"])
    assert ids(honcho.sessions({"is_active": False})) == []
    (late,) = chat.add_messages(ana.message("The ferry was late.", metadata={"mood": "cross"}))
    assert ids(chat.messages(filters={"metadata": {"mood": "cross"}})) == [late.id]
    either = {"OR": [{"peer_id": "bot"}, {"metadata": {"mood": {"contains": "CROSS"}}}]}
    assert len(honcho.search("ferry", either)) == chat.messages(filters=either).total == 2
    assert ids(ana.search("ferry", either)) == [late.id]
    assert bot.search("ferry", {"peer_id": "ana"}) == []


def check_editing_a_message(token):
    _, ana, _, chat = talk(token)
    (said,) = chat.add_messages(ana.message("Book it.", metadata={"draft": True}))
    changed = chat.update_message(said, {"sent": 1})
    assert (changed.id, changed.content, changed.metadata) == (said.id, "Book it.", {"sent": 1})
    assert chat.messages(filters={"metadata": {"draft": True}}).total == 0
    assert chat.update_message(said.id, {}).metadata == chat.get_message(said.id).metadata == {}
    refused(lambda: chat.update_message("missing", {}), 404, "missing")


def check_cloning(token):
    honcho, ana, _, chat = talk(token)
    chat.set_metadata({"topic": "travel"})
    first, second = chat.messages()
    whole, part = chat.clone(), chat.clone(message_id=first.id)
    assert whole.metadata == {"topic": "travel"} and ids(whole.peers()) == ["ana", "bot"]
    assert contents(whole.messages()) == [first.content, second.content]
    part.add_messages(ana.message("I will fly."))
    assert contents(part.messages()) == [first.content, "I will fly."]
    assert ids(chat.messages()) == [first.id, second.id]
    refused(lambda: part.clone(message_id=second.id), 404, "there is no turn")
    assert honcho.sessions().total == 3


def check_queue_status(token):
    honcho, ana, bot, chat = talk(token)
    honcho.session("alone").add_messages(ana.message("I work at Globex."))
    while (status := honcho.queue_status()).completed_work_units < status.total_work_units:
        time.sleep(0.05)
    assert (status.total_work_units, status.pending_work_units) == (3, 0)
    assert status.sessions["alone"].completed_work_units == 1
    assert honcho.queue_status(observer=bot, sender=ana).total_work_units == 1
    assert (chat.queue_status().total_work_units, chat.queue_status().sessions) == (2, None)


def check_summaries(token):
    _, ana, _, chat = talk(token)
    assert chat.summaries().short_summary is None
    said = chat.add_messages([ana.message(f"Pack bag {n} for day {n}.") for n in range(20)])
    short, long = chat.summaries().short_summary, chat.summaries().long_summary
    assert ("Lisbon" in short.content, short.message_id, long) == (True, said[-1].id, None)
    chat.set_configuration(SessionConfiguration(summary={"messages_per_long_summary": 21}))
    assert chat.summaries().long_summary.summary_type.endswith("long")
    chat.set_configuration(SessionConfiguration(summary={"enabled": False}))
    assert chat.summaries().short_summary is chat.context(tokens=150).summary is None


def check_the_nearest_configuration_decides_what_is_observed(token):
    honcho = connect(token)
    off, on = ({"reasoning": {"enabled": value}} for value in (False, True))
    honcho.set_configuration(WorkspaceConfiguration(**off))
    honcho.set_configuration(WorkspaceConfiguration(dream={"enabled": False}))
    honcho.set_metadata({"plan": "pro"})
    stored = connect(token).get_configuration()
    assert stored.reasoning.enabled is stored.dream.enabled is False
    ana, quiet = honcho.peer("ana"), honcho.session("quiet")
    open_one = honcho.session("open", configuration=SessionConfiguration(**on))
    quiet.add_messages(ana.message("I live in Lisbon."))
    quiet.add_messages(ana.message("I work at Globex.", configuration=on))
    open_one.add_messages(ana.message("I love jazz."))
    open_one.upload_file(("n.txt", b"I love moths.", "text/plain"), ana, configuration=off)
    known = ana.representation()
    words = ("Lisbon", "Globex", "jazz", "moths")
    assert [word for word in words if word in known] == ["Globex", "jazz"]
    assert honcho.search("Lisbon")[0].content == "I live in Lisbon."


def check_what_the_current_sdk_adds(token):
    honcho, ana, bot, chat = talk(token)
    if not hasattr(honcho, "chat"):
        return
    assert len({honcho.uid, ana.uid, bot.uid, chat.uid, chat.clone().uid, None}) == 6
    assert [one.uid for one in chat.peers()] == [one.uid for one in honcho.peers()]
    held = bot.conclusions_of(ana)
    (nuts,) = held.create([{"content": "Allergic to walnuts"}])
    assert ids(held.list(filters={"level": "explicit"})) == [nuts.id]
    assert ids(held.query("walnuts", filters={"level": {"ne": "explicit"}})) == []
    assert ids(held.derived(nuts.id)) == [] and ids(held.get_many([nuts.id])) == [nuts.id]
    assert "ferry" in honcho.chat("When does the ferry leave?")
    answer = bot.chat("Is Ana allergic to walnuts?", target=ana, include_evidence=True)
    assert nuts.id in ids(answer.evidence.conclusions)
    stream = ana.chat_stream("Where do I live?", include_evidence=True)
    assert "Lisbon" in "".join(stream) and stream.evidence.messages[0].peer_id == "ana"


def check_scopes(token):
    honcho, ana, _, chat = talk(token)
    if not hasattr(honcho, "scope"):  # The SDK that Hermes pins has none.
        return
    home = honcho.scope("home", metadata={"floor": 2})
    home.add_sessions([chat])
    honcho.session("job", scopes=["work"]).add_messages(ana.message("I work at Globex."))
    assert ids(honcho.scopes()) == ["home", "work"] and ids(home.sessions()) == ["chat"]
    assert honcho.get_scope("home").metadata == {"floor": 2}
    assert home.status()["chat"].state == "completed"
    refused(lambda: honcho.get_scope("typo"), 404, "there is no scope")
    for only in ({"scope": home}, {"sessions": [chat, "empty"]}):
        context = chat.context(peer_target="ana", **only).peer_representation
        for told in (ana.chat("Who am I?", **only), ana.representation(**only), context):
            assert "Lisbon" in told and "Globex" not in told
    home.remove_session(chat)
    assert honcho.search("Lisbon", scope=home) == []


def check_what_is_not_supported_says_so(token):
    honcho, ana, _, _ = talk(token)
    refused(lambda: honcho.schedule_dream(ana), 501, "not supported")
    refused(lambda: honcho.sessions({"topic": "travel"}), 422, "not supported")
    refused(lambda: connect("wrong").peer("ana"), 401, "the token is not known")


def outcome(name, token):
    try:
        globals()[name](token)
    except Exception:  # noqa: BLE001 - the test that this check belongs to reports it
        return traceback.format_exc()
    return "passed"


if __name__ == "__main__":
    print(
        json.dumps({name: outcome(name, token) for name, token in json.loads(sys.argv[2]).items()})
    )
