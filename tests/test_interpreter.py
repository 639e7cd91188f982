import threading
from concurrent.futures import ThreadPoolExecutor

from lorehouse import interpreter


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
