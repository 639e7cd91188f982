import json
from pathlib import Path

import pytest

from tests.support.talk import block, talk

EXAMPLE = Path(__file__).parents[2] / "examples" / "conversation.jsonl"


def test_the_readmes_example_is_answered_in_few_lines(memory):
    memory.add_turns(list(map(json.loads, EXAMPLE.read_text(encoding="utf-8").splitlines())))
    memory.drain()
    lines = block(memory.context("When do we deploy?"), "memories")
    assert "Thursdays" in lines[0] and len(lines) <= 3
    assert not any("Tuesdays" in line for line in lines)
    assert "Thursdays" in memory.recall("When do we deploy?")[0].content


@pytest.mark.parametrize(
    "prompt", ["Give me a recipe for satay", "book somewhere for dinner", "How do I make pesto?"]
)
def test_a_constraint_comes_with_a_request_for_advice(client, prompt):
    talk(client, 2, "I have a severe peanut allergy.", "Understood.")
    assert "peanut allergy" in client.context(prompt)
    assert "peanut allergy" in client.prompt_context(prompt).text
    assert client.context("What is the capital of Peru?") == ""


def test_a_constraint_is_its_own_persons(memory):
    talk(memory, 2, "I have a severe peanut allergy.", speaker="ana")
    talk(memory, 3, "I love spicy food.", speaker="bo")
    assert "peanut" not in memory.context("Give me a recipe for satay")
    assert "peanut" not in memory.context("Give me a recipe for satay", known_to="bo")
    assert "peanut" in memory.context("Give me a recipe for satay", known_to="ana")
    assert "peanut" in memory.context("What should I cook for Ana?")


def test_the_sentence_that_matters_comes_without_filler_or_bare_questions(memory):
    talk(
        memory,
        2,
        "What a week it has been. Staging runs Postgres 16. Could you tidy the changelog?",
        "Understood. Let me check the staging database.",
        "Which database does staging use again?",
    )
    assert block(memory.context("Which database does staging run?"), "memories") == [
        '- 2026-03-02 "user" said: "Staging runs Postgres 16."'
    ]


def test_a_short_answer_comes_with_its_question(memory):
    talk(memory, 2, "Which port does the metrics exporter listen on?", "9464.")
    told = memory.context("port of the metrics exporter")
    assert told.index("Which port") < told.index("9464")


def test_a_lesson_that_the_agent_found_is_marked_unverified(memory):
    lesson = "The root cause was a stale lock file, and deleting it fixed the build."
    talk(memory, 2, "why is CI red?", f"Let me look. {lesson} Anything else?")
    (line,) = block(memory.prompt_context("the build fails on a lock file again").text, "memories")
    assert line.endswith(f'(lesson) (unverified): "{lesson}"')


def test_open_tasks_answer_a_question_for_them(memory):
    talk(memory, 2, "I need to renew my passport.", "Noted.", "I also need to call the plumber.")
    talk(memory, 3, "I finally renewed my passport.")
    told = memory.context("What is left on my to-do list?")
    assert "plumber" in told and "need to renew" not in told


def test_a_near_miss_says_why_it_was_left_out(memory):
    (old,) = talk(memory, 2, "We deploy on Tuesdays.")
    (new,) = talk(memory, 3, "We deploy on Thursdays now.")
    told = memory.prompt_context("Do we deploy on Tuesdays?")
    assert [one.id for one in told.memories] == [new]
    assert [(one.id, one.reason) for one in told.left_out] == [
        (old, f"it was outdated by {new[:8]}")
    ]


@pytest.mark.parametrize("query", ["Bo", "what do we know about Bo Lind?"])
def test_a_name_alone_gives_the_facts_about_that_person(memory, query):
    memory.remember("Drives a Volvo", subject="Bo Lind")
    memory.remember("Prefers green tea.", subject="Renée")
    memory.drain()
    (line,) = block(memory.context(query), "memories")
    assert "Volvo" in line
