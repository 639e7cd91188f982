import subprocess
import sys
from contextlib import ExitStack

import pytest

import lorehouse
from tests.faults.harness import PROJECT, contents
from tests.support import redis, wait_for

NAMES = ("ant", "bee")


@pytest.fixture
def server(monkeypatch):
    if not redis.is_installed():
        pytest.skip("redis-server is not installed")
    started = redis.Redis(durable=True)
    monkeypatch.setenv("LOREHOUSE_BUFFERS__REDIS_URL", started.url)
    yield started
    started.remove()


def entries(ledger, outcome):
    lines = (line.partition(" ") for line in ledger.read_text().splitlines())
    return [text for said, _, text in lines if said == outcome]


def append_through_crashes(server, store, ledgers):
    def each_gets(count, outcome):
        for process, ledger in zip(processes, ledgers, strict=True):
            goal = len(entries(ledger, outcome)) + count

            def is_there(process=process, ledger=ledger, goal=goal):
                assert process.poll() is None
                return len(entries(ledger, outcome)) >= goal

            wait_for(is_there, f"{count} appends that are {outcome}")

    with ExitStack() as held:
        processes = []
        for ledger in ledgers:
            command = [sys.executable, "-m", "tests.faults.appender", store, ledger.name]
            output = held.enter_context(ledger.open("wb"))
            process = subprocess.Popen(command, cwd=PROJECT, stdin=subprocess.PIPE, stdout=output)
            processes.append(held.enter_context(process))
        for _ in range(3):
            each_gets(8, "done")
            server.stop()
            each_gets(1, "refused")
            server.start()
        each_gets(8, "done")
    assert [process.returncode for process in processes] == [0, 0]


def test_nothing_acknowledged_is_lost_or_doubled_while_redis_crashes(server, tmp_path):
    store, ledgers = tmp_path / "store.db", [tmp_path / name for name in NAMES]
    with lorehouse.open(store, worker=False) as memory:
        memory.buffer_define({"id": "chat", "max_messages": 6, "persistence": {"type": "redis"}})
        append_through_crashes(server, store, ledgers)

        keys = ["shared", *NAMES]
        windows = [one.content for key in keys for one in memory.buffer_read("chat", key).messages]
        archived = contents(memory)
        acknowledged = [text for ledger in ledgers for text in entries(ledger, "done")]
        # Equal, so an append that was refused left nothing either.
        assert windows and archived and sorted(windows + archived) == sorted(acknowledged)
        for key in keys:
            health = memory.buffer_health("chat", key)
            assert health.healthy and health.backend == "redis" and health.last_flush
