"""Crashes, rivals, and a Redis that is away or has lost its data."""

import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest

import lorehouse
from lorehouse.buffers.writing import buffer_append

ON_REDIS = {"id": "chat", "max_messages": 4, "persistence": {"type": "redis", "ttl": "1h"}}

# Dies without any clean-up, just before the commit or just after it.
CRASH = """
import os, sys, lorehouse
from lorehouse.buffers.writing import buffer_append
from lorehouse.core.call import Call

commit = Call.commit
def crash(call, result):
    if sys.argv[2] == "after":
        commit(call, result)
    os._exit(9)
Call.commit = crash
memory = lorehouse.open(sys.argv[1], worker=False)
memory.transport.run(buffer_append, {"resource": "chat", "key": "k", "messages": "d"}, "step")
"""


@pytest.mark.parametrize("when", ["before", "after"])
def test_a_crash_in_a_flush_loses_and_repeats_nothing(embedded, when):
    memory = embedded.define(max_messages=5)
    memory.buffer_append("chat", "k", list("abc"))
    command = [sys.executable, "-c", CRASH, embedded.address, when]
    assert subprocess.run(command, check=False).returncode == 9
    assert embedded.archive() + embedded.window() == list("abcd" if when == "after" else "abc")
    memory.transport.run(buffer_append, {"resource": "chat", "key": "k", "messages": "d"}, "step")
    assert (embedded.archive(), embedded.window()) == (["a", "b"], ["c", "d"])


def test_rival_writers_lose_and_reorder_nothing_while_a_reader_sees_whole_windows(embedded):
    memory = embedded.define(max_messages=10)

    def write(name):
        with lorehouse.open(embedded.address, worker=False) as own:
            for number in range(15):
                own.buffer_append("chat", "k", f"{name} {number:02}")

    with ThreadPoolExecutor(4) as pool:
        writing = [pool.submit(write, name) for name in "wxyz"]
        while not all(one.done() for one in writing):
            seen = memory.buffer_read("chat", "k")
            assert seen.count == seen.total_count < 8
        for one in writing:
            one.result()
    (key,) = memory.buffer_clear("chat", "k", confirm=True, backup=True).backup_keys
    for name in "wxyz":
        own = [text for text in embedded.window(key) if text[0] == name]
        assert own == [f"{name} {number:02}" for number in range(15)]


def test_without_a_url_the_store_stands_in_and_says_so_once(memory):
    memory.buffer_define(ON_REDIS)
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        memory.buffer_append("chat", "k", "a")
        memory.buffer_append("chat", "k", "b")
    assert ["redis_url is not set" in str(one.message) for one in said] == [True]
    assert memory.buffer_stats("chat", "k").backend == "store"


def test_a_redis_that_is_down_is_an_error_and_a_durable_one_loses_nothing(
    own_redis, tmp_path, monkeypatch
):
    server = own_redis(durable=True)
    with lorehouse.open(tmp_path / "store.db", worker=False) as memory:
        memory.buffer_define(ON_REDIS)
        memory.buffer_append("chat", "k", list("abcd"))
        assert not [one for one in memory.status().warnings if "Redis" in one]
        server.stop()
        for attempt in (
            lambda: memory.buffer_read("chat", "k"),
            lambda: memory.buffer_append("chat", "k", "lost?"),
            lambda: memory.buffer_delete("chat", "k"),
        ):
            with pytest.raises(lorehouse.UnavailableError, match="Redis"):
                attempt()
        assert not memory.buffer_health("chat", "k").healthy
        assert any("Redis is unavailable" in one for one in memory.status().warnings)
        server.start()
        assert [m.content for m in memory.buffer_read("chat", "k").messages] == ["c", "d"]
        with server.client() as redis:
            (name,) = redis.keys()
            assert redis.zcard(name) == 2 and redis.ttl(name) > 0

            with monkeypatch.context() as patch:
                patch.delenv("LOREHOUSE_BUFFERS__REDIS_URL")
                with (
                    lorehouse.open(tmp_path / "store.db", worker=False) as unconfigured,
                    pytest.raises(lorehouse.StoreError, match="redis_url is not set"),
                ):
                    unconfigured.buffer_read("chat", "k")
            memory.buffer_delete("chat", "k")
            assert redis.keys() == []


def test_lost_messages_never_look_like_an_empty_key(own_redis, tmp_path):
    server = own_redis()
    with lorehouse.open(tmp_path / "store.db", worker=False) as memory:
        assert any("appendfsync always" in one for one in memory.status().warnings)
        memory.buffer_define(ON_REDIS)
        memory.buffer_append("chat", "k", ["a", "b"])
        server.restart()
        memory.buffer_append("chat", "k", "c")
        with pytest.raises(lorehouse.StoreError, match="Redis has lost 2"):
            memory.buffer_read("chat", "k")
        assert not memory.buffer_health("chat", "k").healthy
        assert memory.buffer_flush("chat", "k").message_count == 1
        assert [m.content for m in memory.buffer_read("chat", "k").messages] == ["c"]


def test_a_removed_workspace_leaves_nothing_in_redis(own_redis, tmp_path):
    server = own_redis()
    with lorehouse.open(tmp_path / "store.db", worker=False) as owner, server.client() as redis:
        owner.add_workspace("leaver")
        with lorehouse.open(tmp_path / "store.db", workspace="leaver", worker=False) as leaver:
            leaver.buffer_define(ON_REDIS)
            leaver.buffer_append("chat", "k", "a")
        assert redis.keys()
        owner.remove_workspace("leaver", erase_local=True)
        assert owner.drain().failed == [] and redis.keys() == []
