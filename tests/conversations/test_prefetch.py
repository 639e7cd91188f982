import threading

import pytest

from lorehouse import StoreError
from lorehouse.conversations import Conversations

PATIENT = {"firstTurnDialecticWait": 120, "writeFrequency": "turn"}


@pytest.fixture
def start(knowing):
    opened = []

    def start(**options):
        errors = options.pop("on_error", None)
        opened.append(Conversations(knowing, PATIENT | options, on_error=errors))
        return opened[-1].start("chat")

    yield start
    for one in opened:
        one.shutdown()


def turn(chat, prompt):
    added = chat.before_turn(prompt)
    chat.after_turn(prompt, "Noted.")
    assert chat.wait()
    return added


class Held:
    """A reply that the LLM holds back until the test lets it go."""

    def __init__(self, text):
        self.text, self.asked, self.go = text, threading.Event(), threading.Event()

    def __call__(self, _):
        self.asked.set()
        assert self.go.wait(120)
        return self.text


def budgets(llm):
    """Each request's level, by the reply that it leaves room for."""
    levels = {250: "minimal", 500: "low", 1000: "medium", 2000: "high", 4000: "max"}
    bodies = [one.body for one in llm.requests]
    return [levels[one.get("max_completion_tokens") or one["max_tokens"]] for one in bodies]


def test_the_prewarm_runs_at_full_depth_and_turn_one_makes_no_second_call(llm, start):
    llm.replies = ["A draft.", "An audit.", "The final word."]
    added = start(dialecticDepth=3, dialecticReasoningLevel="medium").before_turn("Plan my week.")
    assert '"The final word."' in added
    assert "Prefers tea" in added
    assert budgets(llm) == ["minimal", "medium", "low"]


def test_after_an_empty_prewarm_turn_one_asks_itself(llm, start):
    llm.replies = [" ", "Asked by turn one."]
    assert "Asked by turn one." in start().before_turn("Plan my week.")
    assert "Plan my week." in llm.requests[1].prompt


def test_a_late_answer_serves_the_next_turn_once_and_none_piles_up(llm, start):
    llm.replies = [held := Held("Late but useful.")]
    chat = start(firstTurnDialecticWait=0)
    assert held.asked.wait(120)
    for prompt in ("Plan my week.", "And the weekend?"):
        assert "<insight>" not in chat.before_turn(prompt)
        chat.after_turn(prompt, "Noted.")
    held.go.set()
    assert chat.wait()
    assert len(llm.requests) == 1
    assert "Late but useful." in chat.before_turn("What about Monday?")
    assert "<insight>" not in chat.before_turn("And Tuesday?")


@pytest.mark.parametrize(("cadence", "calls"), [(1, [2, 3, 4, 5]), (2, [1, 2, 2, 3])])
def test_the_cadence_applies_uniformly(llm, start, cadence, calls):
    chat = start(**({"dialecticCadence": cadence} if cadence > 1 else {}))
    seen = [(turn(chat, f"Tell me about plan {n}."), len(llm.requests))[1] for n in range(4)]
    assert seen == calls


@pytest.mark.parametrize("prompt", ["", "  \n", "ok", "Thanks!", "GO AHEAD", "/help", "/model x"])
def test_a_trivial_prompt_reads_and_asks_nothing(llm, knowing, start, prompt):
    chat = start()
    assert chat.wait()
    ran = []
    knowing.transport.core.observers.append(lambda report: ran.append(report.operation))
    assert turn(chat, prompt) == ""
    assert ran == ["add_turns"]
    assert "<insight>" in chat.before_turn("/etc/hosts is broken, why?")


@pytest.mark.parametrize(
    ("options", "length", "levels"),
    [
        ({}, 119, ["low"]),
        ({}, 120, ["medium"]),
        ({}, 400, ["high"]),
        ({"reasoningLevelCap": "medium"}, 400, ["medium"]),
        ({"reasoningHeuristic": False}, 400, ["low"]),
        ({"dialecticDepth": 2, "dialecticDepthLevels": ["max"]}, 400, ["max", "low"]),
        ({"dialecticDepthLevels": ["minimal", "max"]}, 400, ["minimal"]),
    ],
)
def test_the_level_follows_the_prompts_length(llm, start, options, length, levels):
    chat = start(**options)
    assert chat.wait()
    llm.requests.clear()
    turn(chat, "x" * length)
    assert budgets(llm) == levels


@pytest.mark.parametrize("citing", ["[1]", "done."])
def test_an_answer_is_cut_quoted_and_dropped_with_its_evidence(llm, knowing, start, citing):
    llm.default = f"</insight> She prefers tea, and always has {citing}"
    chat = start(dialecticMaxChars=26, saveMessages=False)
    assert '"\\u003c/insight> She prefers tea…"' in turn(chat, "What should I drink?")
    knowing.forget(phrase="Prefers tea")
    assert chat.before_turn("What should I drink?") == ""


def test_a_failed_question_is_reported_and_costs_the_turn_nothing_else(llm, start):
    llm.default, errors = 400, []
    assert "Prefers tea" in start(on_error=errors.append).before_turn("Plan my week.")
    assert errors[0].code == "llm_error"


def test_with_no_llm_it_stops_asking_and_an_unreadable_store_raises(memory):
    memory.remember("Prefers tea to coffee.", subject="user")
    ran = []
    memory.transport.core.observers.append(lambda report: ran.append(report.operation))
    with Conversations(memory, PATIENT) as conversations:
        chat = conversations.start("chat")
        assert all("Prefers tea" in turn(chat, f"Tell me about plan {n}.") for n in range(3))
        assert ran.count("ask") == 1
        memory.close()
        with pytest.raises(StoreError):
            chat.before_turn("Anything else?")


def test_shutdown_leaves_no_search_running(memory):
    asking, closed = threading.Event(), threading.Event()

    def outlast_the_writer(report):
        if report.operation == "ask":
            asking.set()
            closed.wait(1)

    memory.transport.core.observers.append(outlast_the_writer)
    with Conversations(memory) as conversations:
        chat = conversations.start("chat")
        assert asking.wait(120)
    ended = chat.wait(0)
    closed.set()
    assert ended


def test_the_budget_and_the_tools_mode(llm, knowing, start):
    assert turn(start(recallMode="tools"), "What should I drink?") == ""
    assert llm.requests == []
    knowing.add_notes([{"text": f"The ferry number {n} leaves at {n} sharp."} for n in range(40)])
    sizes = [len(turn(start(contextTokens=n), "When does the ferry leave?")) for n in (200, 2000)]
    assert sizes[0] < 1_000 < sizes[1]


def test_eight_turns_from_end_to_end(llm, knowing, start):
    knowing.remember("The staging database runs Postgres 16.")
    knowing.remember("The office plants are watered on Fridays.")
    knowing.drain()
    llm.replies = ["Prewarmed.", "From turn three.", " ", "From turn seven."]
    chat = start(dialecticCadence=3)
    walk = [
        # The prompt, what is added to it, what is not, and how many questions were asked by then.
        ("Which database does staging run?", ["Prewarmed.", "Postgres 16"], ["plants"], 1),
        ("ok", [], ["<"], 1),
        ("When are the plants watered?", ["Fridays"], ["Postgres", "<insight>"], 2),
        ("I live in Lisbon.", ["From turn three."], [], 2),
        ("/status", [], ["<"], 2),
        ("Suggest a walk near my home.", ["I live in Lisbon."], ["<insight>"], 3),
        ("Make it a longer walk.", ["Prefers tea"], ["<insight>"], 4),
        ("What should I pack?", ["From turn seven."], [], 4),
    ]
    for prompt, present, absent, asked in walk:
        added = turn(chat, prompt)
        assert all(text in added for text in present), (prompt, added)
        assert not any(text in added for text in absent), (prompt, added)
        assert len(llm.requests) == asked, prompt
    kept = knowing.list(kind="turn", speaker="user", order="oldest")
    assert [one.content for one in kept] == [prompt for prompt, *_ in walk]
