"""The session and the tools, under the real SDK's runner."""

import asyncio
import json
from types import SimpleNamespace

import pytest
from agents import Agent, OpenAIChatCompletionsModel, RunConfig, Runner, SessionSettings
from agents.memory import OpenAIResponsesCompactionSession
from openai import AsyncOpenAI

import lorehouse
from lorehouse.integrations.openai_agents import LorehouseSession, memory_tools
from tests.support.llm import calling
from tests.team.support import exported

YES = {"role": "user", "content": "yes"}
ITEMS = [
    {"role": "developer", "content": "Always mention the walrus."},
    {"role": "user", "content": [{"type": "input_text", "text": "I am allergic to peanuts."}]},
    {"type": "reasoning", "id": "rs_1", "summary": [{"type": "summary_text", "text": "A walrus."}]},
    {"type": "function_call", "call_id": "c1", "name": "look", "arguments": '{"q": "walrus"}'},
    {"type": "function_call_output", "call_id": "c1", "output": "I love the walrus.\0\n" * 3_500},
    {
        "type": "message",
        "role": "assistant",
        "content": [{"type": "output_text", "text": "Try the risotto.", "annotations": []}],
    },
    *(YES, YES, {"role": "user", "content": " "}),
]


def ask(prompt, tools=(), **options):
    async def run():
        async with AsyncOpenAI() as openai:
            model = OpenAIChatCompletionsModel("scripted", openai)
            agent = Agent("helper", model=model, tools=list(tools))
            config = RunConfig(tracing_disabled=True)
            return await Runner.run(agent, prompt, run_config=config, **options)

    return asyncio.run(run()).final_output


def test_a_run_keeps_its_history_and_each_user_s_memory(memory, model):
    tools = memory_tools(lambda run: memory.for_user(run.context))
    session = LorehouseSession(memory.for_user("ana"), "s1")
    model.replies = [calling("commit_memory", content="Ana's dog is Bruno."), "Noted."]
    assert ask("My dog is Bruno.", tools, session=session, context="ana") == "Noted."
    ask("Thanks.", session=session)
    roles = [one["role"] for one in model.requests[-1].body["messages"]]
    assert roles == ["user", "assistant", "tool", "assistant", "user"]
    for user, more, expected in (
        ("ana", {}, "Ana's dog is Bruno."),
        ("bob", {}, "No memories found."),
        ("bob", {"user": "ana"}, "user: is not a known field"),
    ):
        model.replies = [calling("recall_memory", query="dog", **more)]
        ask("My dog?", tools, context=user)
        assert expected in model.requests[-1].last


def test_a_run_goes_on_after_a_part_of_a_tool_call_is_forgotten(memory, model):
    session = LorehouseSession(memory, "s1")
    for phrase, count in (('"q": "walrus"', 3), ("love the walrus", 1)):
        asyncio.run(session.clear_session())
        asyncio.run(session.add_items(ITEMS[1:4]))
        asyncio.run(session.add_items(ITEMS[4:5]))
        assert memory.forget(phrase=phrase).count == count
        ask("Go on.", session=session)
        assert {one["role"] for one in model.requests[-1].body["messages"]} == {"user"}


def test_items_come_back_in_order(client):
    async def run():
        ana = client.for_user("ana")
        session = LorehouseSession(ana, "s1")
        others = [LorehouseSession(ana, "s1 "), LorehouseSession(client.for_user("bob"), "s1")]
        assert (await session.get_items(), await session.pop_item()) == ([], None)
        for other in others:
            await other.add_items([YES])
        await session.add_items(ITEMS[:3])
        await session.add_items(ITEMS[3:])
        assert json.dumps(await session.get_items()) == json.dumps(ITEMS)
        assert [await session.get_items(n) for n in (0, 2, 99)] == [[], ITEMS[-2:], ITEMS]
        short = LorehouseSession(ana, "s1", session_settings=SessionSettings(limit=1))
        assert await short.get_items() == ITEMS[-1:]
        assert [await session.pop_item() for _ in range(2)] == ITEMS[:-3:-1]
        await session.add_items([YES])
        assert await session.get_items() == ITEMS[:-1]
        assert [one.content for one in ana.list()].count("yes") == 3
        await session.clear_session()
        assert (await session.get_items(), ana.count()) == ([], 1)
        await session.add_items(ITEMS[:4])
        await session.pop_item()
        assert await session.get_items() == ITEMS[:3]
        assert [await other.get_items() for other in others] == [[YES], [YES]]

    asyncio.run(run())


def test_only_the_talk_is_recalled(memory):
    session = LorehouseSession(lorehouse.AsyncClient(memory), "s1", peer="ana")
    asyncio.run(session.add_items(ITEMS))
    memory.drain()
    said = [(one.speaker, one.content) for one in memory.list(order="oldest")]
    assert said[:2] == [("ana", "I am allergic to peanuts."), ("assistant", "Try the risotto.")]
    assert [one.kind for one in memory.recall("walrus")] == ["turn"] * 4
    briefing = memory.opening_context(known_to="ana").text
    assert "peanuts" in briefing and "walrus" not in briefing
    assert memory.recall("peanuts", known_to="bob") == []
    memory.forget(memory.recall("peanuts")[0].id)
    assert asyncio.run(session.get_items()) == [ITEMS[0], *ITEMS[2:]]
    memory.forget_peer("ana")
    assert asyncio.run(session.get_items()) == []


def test_a_result_longer_than_any_text_is_kept(server):
    item = {"type": "function_call_output", "call_id": "c1", "output": "0 " * 600_000}
    with server.open() as memory:
        session = LorehouseSession(memory, "line\n" * 200)
        asyncio.run(session.add_items([item]))
        with pytest.raises(lorehouse.LimitError, match="12,000,000"):
            asyncio.run(session.add_items([YES, item | {"output": "0" * 12_000_000}]))
        assert asyncio.run(session.get_items()) == [item]


def reasoned(thought, reply, rs="rs_1", msg="msg_1"):
    summary = [{"type": "summary_text", "text": thought}]
    return [
        {"type": "reasoning", "id": rs, "summary": summary},
        {"type": "message", "id": msg, "role": "assistant", "content": reply},
    ]


def test_reasoning_and_what_it_led_to_are_forgotten_together(memory):
    session, fake = LorehouseSession(memory, "s1"), "__fake_id__"
    calls = [ITEMS[3] | {"id": f"fc_{n}", "call_id": f"c{n}", "arguments": "{}"} for n in (1, 2)]
    results = [ITEMS[4] | {"call_id": f"c{n}", "output": "ok"} for n in (1, 2)]
    later = reasoned("Fern.", "Done.", "rs_2", "msg_2")
    unchecked = [*reasoned("Moss.", "One.", fake, fake), *reasoned("Reed.", "Two.", fake, fake)]
    asyncio.run(session.add_items([YES, ITEMS[2], *calls, *results, *later, *unchecked]))
    memory.forget(phrase="a walrus")
    assert asyncio.run(session.get_items()) == [YES, *later, *unchecked]
    memory.forget(phrase="fern")
    memory.forget(phrase="one.")
    assert asyncio.run(session.get_items()) == [YES, *unchecked[2:]]


def test_compaction_shortens_the_history_and_keeps_the_talk(client):
    summary = {"type": "compaction", "id": "cmp_1", "encrypted_content": "opaque"}

    async def compact(**_):
        return SimpleNamespace(output=[ITEMS[1], summary], usage=None)

    async def run():
        session = OpenAIResponsesCompactionSession(
            "s1",
            LorehouseSession(client, "s1"),
            client=SimpleNamespace(responses=SimpleNamespace(compact=compact)),
            compaction_mode="input",
        )
        await session.add_items([ITEMS[1], ITEMS[5], YES])
        talk = list(client.list())
        for _ in range(2):
            await session.run_compaction({"force": True})
            assert await session.get_items() == [ITEMS[1], summary]
            assert list(client.list()) == talk
        client.forget(phrase="risotto")
        assert await session.get_items() == [ITEMS[1]]
        await session.clear_session()
        assert client.count() == 0

    asyncio.run(run())


def summary(number):
    return {"type": "compaction", "id": f"cmp_{number}", "encrypted_content": "opaque"}


async def compact(session, *output):
    async def answer(**_):
        return SimpleNamespace(output=list(output), usage=None)

    openai = SimpleNamespace(responses=SimpleNamespace(compact=answer))
    compacting = OpenAIResponsesCompactionSession(
        "s1", session, client=openai, compaction_mode="input"
    )
    await compacting.run_compaction({"force": True})


def test_a_phrase_in_a_compacted_tool_result_takes_every_summary_since(memory, tmp_path):
    result = {"type": "function_call_output", "call_id": "c1", "output": "Zelda earns 90,000."}

    async def run(copy):
        session = LorehouseSession(memory, "s1")
        await session.add_items([ITEMS[1], ITEMS[3], result, ITEMS[5]])
        before = exported(memory)
        await compact(session, ITEMS[1], summary(1))
        await compact(session, ITEMS[1], summary(2))
        memory.restore(before)
        copy.restore(exported(memory))
        for store in (memory, copy):
            assert await LorehouseSession(store, "s1").get_items() == [ITEMS[1], summary(2)]
            assert store.forget(phrase="Zelda").derived == 2
            assert await LorehouseSession(store, "s1").get_items() == [ITEMS[1]]
        await session.clear_session()
        assert not [line for line in exported(memory) if line["type"] == "memory"]

    with lorehouse.open(tmp_path / "copy.db") as copy:
        asyncio.run(run(copy))


@pytest.mark.parametrize(
    "again", [YES, {"role": "user", "content": [{"type": "input_text", "text": "yes"}]}]
)
def test_popping_a_compacted_message_erases_its_own_turn_and_leaves_the_summary(client, again):
    async def run():
        session = LorehouseSession(client, "s1")
        await session.add_items([YES, ITEMS[5], YES])
        for number in (1, 2):
            await compact(session, summary(number), again)
        assert await session.pop_item() == again
        assert [one.content for one in client.list()] == ["Try the risotto.", "yes"]
        assert await session.get_items() == [summary(2)]
        client.forget(phrase="risotto")
        assert await session.get_items() == []

    asyncio.run(run())
