"""The provider as Hermes's own loader and memory manager drive it, with no model."""

import json

import lorehouse
from lorehouse.integrations.hermes import connect
from tests.support.outage import switchable

START = """
import json, os
from agent.memory_manager import MemoryManager
from plugins.memory import load_memory_provider

warnings = []

def agent(run="run-1", platform="cli", **more):
    manager = MemoryManager(external_prefetch_timeout=60)
    manager.add_provider(load_memory_provider("lorehouse"))
    manager.initialize_all(run, platform=platform, warning_callback=warnings.append, **more)
    return manager

def say(manager, prompt):
    manager.sync_all(prompt, "Noted.")
    assert manager.flush_pending(60)
"""


def test_sessions_users_schedules_and_a_killed_service(hermes, tmp_path):
    connect(db=str(tmp_path / "store.db"))
    options = {"sessionStrategy": "per-session", "hosts": {"hermes": {"writeFrequency": "turn"}}}
    (hermes.home / "lorehouse.json").write_text(json.dumps(options), encoding="utf-8-sig")

    seen = hermes.python(
        START
        + """
import sys
me, cron = agent(), agent("run-2", "cron")
bo = agent("b", "telegram", user_id="b", gateway_session_key="dm:b")
cy = agent("c", "telegram", user_id="c")
say(me, "before the switch")
me.on_session_switch("run-3", reset=True)
say(cron, "a scheduled prompt")
say(bo, "My locker code is on the fridge.")
say(cy, "Good morning.")
process = sys.modules[type(me.providers[0]).__module__]._CHANNEL._service._process
process.kill()
say(me, "after the service was killed")
seen = {
    name: one.handle_tool_call("lorehouse_recall", {"query": "locker code"})
    for name, one in (("bo", bo), ("cy", cy))
}
id = seen["bo"].split("(id ")[1].split(")")[0]
seen["refused"] = cy.handle_tool_call("lorehouse_forget", {"id": id})
seen["bad"] = me.handle_tool_call("lorehouse_ask", {"question": "Who?", "level": "huge"})
for one in (me, cron, bo, cy):
    one.shutdown_all()
print(json.dumps(seen | {"warnings": warnings}))
"""
    )

    assert seen["warnings"] == []
    assert "fridge" in seen["bo"]
    assert "fridge" not in seen["cy"]
    assert "there is no memory" in json.loads(seen["refused"])["error"]
    assert "level: Input should be 'minimal', 'low'" in json.loads(seen["bad"])["error"]
    with lorehouse.open(tmp_path / "store.db") as memory:
        said = memory.list(kind="turn", order="oldest")
    assert [(one.session, one.speaker, one.content) for one in said][::2] == [
        ("run-1", "user", "before the switch"),
        ("dm:b", "telegram-b", "My locker code is on the fridge."),
        ("telegram-c", "telegram-c", "Good morning."),
        ("run-3", "user", "after the service was killed"),
    ]


def test_a_bad_setting_and_then_an_outage_are_shown_and_lose_no_turn(hermes, server):
    with switchable(server.core) as switch:
        connect(db=switch.url, token=server.token)
    (hermes.home / "lorehouse.json").write_text('{"peerName": "ana", "writeFrequency": "often"}')

    seen = hermes.python(
        START
        + """
me = agent()
seen = [me.prefetch_all("Where do I live?")]
say(me, "I am a nurse.")
me.providers[0].on_memory_write("add", "user", "Owns a red bicycle")
with open(os.path.expanduser("~/.hermes/lorehouse.json"), "w") as file:
    file.write('{"peerName": "ana", "recallMode": "context"}')
other = agent()
seen += [other.prefetch_all("Where do I live?"), other.get_all_tool_schemas()]
say(other, "I live in Lisbon.")
me.shutdown_all()
other.shutdown_all()
print(json.dumps([*seen, warnings]))
"""
    )

    setting, outage, tools, warnings = seen
    assert "writeFrequency: must be 'async', 'turn', 'session' or a number" in setting
    assert "could not be read" in outage
    assert tools == []
    assert "writeFrequency" in warnings[0]
    spools = hermes.home / "lorehouse"
    assert list((spools / "held").iterdir()) == []
    (edits,) = (spools / "edits").glob("*.jsonl")
    assert "red bicycle" in edits.read_text()
    with lorehouse.Conversations(server.owner, spool=spools / "turns") as later:
        later.flush_all()
    said = server.owner.list(speaker="ana", order="oldest")
    assert [one.content for one in said] == ["I am a nurse.", "I live in Lisbon."]
