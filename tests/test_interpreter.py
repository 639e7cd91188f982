import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from lorehouse import interpreter
from lorehouse.core.call import WHILE_WAITING
from lorehouse.statements.index_view import IndexView


def test_a_read_that_is_stuck_holds_up_no_other(memory):
    memory.remember("We deploy on Thursdays.")
    is_stuck, may_end = threading.Event(), threading.Event()

    def stuck():
        with interpreter.alone():
            is_stuck.set()
            may_end.wait()

    with ThreadPoolExecutor(5) as pool:
        pool.submit(stuck)
        try:
            assert is_stuck.wait(60)
            found = list(pool.map(memory.recall, ["when do we deploy?"] * 8, timeout=60))
        finally:
            may_end.set()
    assert [hit.content for (hit,) in found] == ["We deploy on Thursdays."] * 8


def test_ctrl_c_as_a_wait_for_an_index_ends_leaves_the_index_free(memory, monkeypatch):
    memory.remember("We deploy on Thursdays.")
    memory.drain()
    is_held, is_wanted, ranked = threading.Event(), threading.Event(), IndexView.ranked

    def slowly(*arguments):
        is_held.set()
        assert is_wanted.wait(60)
        return ranked(*arguments)

    @contextmanager
    def interrupted():
        is_wanted.set()
        yield
        raise KeyboardInterrupt

    def recall_meanwhile():
        thread = threading.Thread(target=memory.recall, args=["deploy"], daemon=True)
        thread.start()
        return thread

    monkeypatch.setattr(IndexView, "ranked", slowly)
    recall_meanwhile()
    assert is_held.wait(60)
    token = WHILE_WAITING.set(interrupted)
    with pytest.raises(KeyboardInterrupt):
        memory.recall("deploy")
    WHILE_WAITING.reset(token)
    (later := recall_meanwhile()).join(60)
    assert not later.is_alive()


_FORKING = """
import os, signal, threading
from lorehouse import interpreter

def read():
    with interpreter.alone():
        threading.Event().wait(0.005)

def keep_reading():
    while True:
        read()

for _ in range(4):
    threading.Thread(target=keep_reading, daemon=True).start()
for _ in range(3):
    read()
    if not (child := os.fork()):
        signal.alarm(20)
        read()
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0
"""


def test_a_child_forked_while_reads_wait_can_read():
    subprocess.run([sys.executable, "-W", "ignore", "-c", _FORKING], check=True, timeout=60)
