"""The refusals and endings here are worded as the real servers word them."""

import json
from datetime import UTC, datetime

import pytest

import lorehouse
from tests.support.llm import Ended, Refused
from tests.support.server import serving

pytestmark = pytest.mark.filterwarnings("ignore::lorehouse.LorehouseWarning", "ignore:Model ")

QUESTION = "When do we deploy?"


@pytest.fixture
def told(extracting, request):
    def told(**settings):
        # What a server refuses is remembered by its port and model, and ports are used again.
        memory = extracting(**{"model": request.node.name} | settings)
        memory.remember("We deploy on Tuesdays.")
        return memory

    return told


def extract(memory, *texts, session="chat"):
    memory.add_turns([{"speaker": "ana", "text": text} for text in texts], session=session)
    memory.extract(session)
    return memory.drain().failed


@pytest.mark.parametrize(
    ("provider", "reply", "cause"),
    [
        ("openai", Ended("On Tues", "length", written=8_500), "cut off at its limit"),
        ("openai", Ended("On Tues", "length"), "window was full"),
        ("openai", Ended("", "content_filter"), "refused"),
        ("openai", "<think>It may be Monday", "only its thinking"),
        ("openai", "<thought>It may be Monday</thought>", "only its thinking"),
        ("openai", "[THINK]It may be Monday", "only its thinking"),
        ("openai", Ended("On Tues", "model_length"), "window was full"),
        ("openai", "It may be Monday</think>", "only its thinking"),
        ("anthropic", Ended("On Tues", "max_tokens", written=8_500), "cut off"),
        ("anthropic", Ended("I can", "refusal"), "refused"),
    ],
)
def test_a_reply_that_is_not_whole_is_no_answer(llm, told, provider, reply, cause):
    llm.default = reply
    with pytest.raises(lorehouse.LlmError, match=cause):
        told(provider=provider).ask(QUESTION)


def test_a_model_that_must_think_is_given_room(llm, told):
    def reply(asked):
        most = asked.body["max_tokens"]
        return "<think>Hm.</think> Tuesdays." if most > 3_000 else Ended("", "length", 900, most)

    memory, llm.default = told(), reply
    assert [memory.ask(QUESTION).text for _ in range(2)] == ["Tuesdays."] * 2
    assert [asked.body["max_tokens"] for asked in llm.requests] == [500, 8_500, 8_500]
    assert llm.requests[0].body["reasoning_effort"] == "none"


@pytest.mark.parametrize(
    ("field", "message"),
    [
        ("max_tokens", "'max_tokens' is not supported. Use 'max_completion_tokens' instead."),
        ("response_format", "This response_format type is unavailable now"),
        ("reasoning_effort", "Unrecognized request argument supplied: reasoning_effort"),
        ("response_format", "Bad request"),
    ],
)
def test_what_a_server_refuses_is_left_out_from_then_on(llm, told, field, message):
    refusal = Refused(400, {"message": message})
    memory, llm.default = told(), lambda asked: refusal if field in asked.body else {"facts": []}
    assert extract(memory, "One.") == extract(memory, "Two.") == []
    first, _, last = (asked.body for asked in llm.requests)
    assert first["response_format"]["json_schema"]["schema"]["required"] == ["facts", "summary"]
    assert (last.get("max_tokens") or last["max_completion_tokens"]) == 2_000


@pytest.mark.parametrize(
    ("provider", "model", "sent"),
    [
        ("openai", "gpt-5", {"max_completion_tokens", "reasoning_effort", "response_format"}),
        ("anthropic", "claude-sonnet-4-5", {"max_tokens", "output_config"}),
    ],
)
def test_a_vendor_s_model_behind_an_address_is_asked_in_its_own_terms(
    llm, told, provider, model, sent
):
    assert extract(told(provider=provider, model=model), "One.") == []
    assert sent <= llm.requests[0].body.keys()


def test_the_provider_s_words_are_shown_but_not_the_user_s(llm, told):
    said = 'Key k-123 may not use this region; got "We deploy on Tuesdays" and \\u4e2d\\u6587.'
    llm.default = Refused(403, {"message": said})
    with pytest.raises(
        lorehouse.LlmError, match=r'Key \*\*\* may not use this region; got "…" and …'
    ):
        told(api_key="k-123").ask(QUESTION)


@pytest.mark.parametrize("is_silent", [False, True])
def test_every_word_reaches_a_model_with_a_small_window(llm, told, is_silent):
    seen = []

    def reply(asked):
        if len(json.dumps(asked.body["messages"], ensure_ascii=False)) < 3_500:
            seen.append(asked.prompt)
            return {"facts": []}
        full = Refused(400, {"message": "request exceeds the available context size"})
        return Ended('{"facts": []}', read=1_026) if is_silent else full

    llm.default = reply
    crates = [f"Crate {n} is packed and labelled for the long voyage." for n in range(200)]
    assert extract(told(), *crates[:40], " ".join(crates[40:])) == []
    assert [crate for crate in crates if crate not in "".join(seen)] == []


def test_a_rate_limit_is_one_and_holds_back_every_job(llm, told):
    memory, llm.default = told(), Refused(429, {"message": "Slow down"}, retry_after="900")
    with pytest.raises(lorehouse.RateLimitError, match="Slow down") as raised:
        memory.ask(QUESTION)
    assert raised.value.retry_after == 900
    memory.add_turns([{"speaker": "ana", "text": "One."}], session="other")
    memory.extract("other")
    extract(memory, "Two.")
    waits = [job.run_at - datetime.now(UTC) for job in memory.jobs() if job.kind == "extract"]
    assert ([wait.total_seconds() > 800 for wait in waits], len(llm.requests)) == ([True] * 2, 2)


def test_an_account_with_no_credit_is_not_asked_again_until_told(llm, told):
    memory = told()
    llm.replies = [Refused(429, {"code": "insufficient_quota", "message": "Check your plan"})]
    (job,) = extract(memory, "One.")
    assert job.state == "failed" and "no credit" in job.last_error
    assert memory.drain().failed and len(llm.requests) == 1
    assert memory.retry_jobs() == 1 and not memory.drain().failed


def test_a_rate_limit_reaches_a_server_s_callers(llm, monkeypatch, tmp_path):
    llm.default = Refused(429, {"message": "Slow down"}, retry_after="900")
    for name, value in llm.environment().items():
        monkeypatch.setenv(name, value)
    with serving(tmp_path / "store.db", worker=False) as server, server.http() as http:
        server.owner.remember("We deploy on Tuesdays.")
        answer = http.post("/api/v1/ask", json={"question": QUESTION})
        assert (answer.status_code, answer.headers["Retry-After"]) == (429, "900")
        with (
            lorehouse.open(server.url, token=server.token) as remote,
            pytest.raises(lorehouse.RateLimitError, match="Slow down") as raised,
        ):
            remote.ask(QUESTION)
    assert (raised.value.retry_after, len(llm.requests)) == (900, 2)
