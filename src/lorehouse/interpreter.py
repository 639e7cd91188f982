"""Let one read at a time run Python, while the others embed their queries or wait.

NumPy and SQLite give up the interpreter's lock at hundreds of small steps in a recall. Threads
that pass it back and forth at each of them spend a third of their time on switching.

This protects no data. A read holds up others for 20 ms in all, and after that runs beside them.
"""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_LONGEST_SECONDS = 0.02


class _Queue:
    """Each turn has a lock of its own, so one that is never given up (after Ctrl-C) just ends."""

    def __init__(self) -> None:
        self.empty()
        if hasattr(os, "register_at_fork"):  # A child has none of the threads that were in line.
            os.register_at_fork(after_in_child=self.empty)

    def empty(self) -> None:
        self._first_in_line = threading.Lock()  # Only that thread has to watch the clock.
        self._turn = threading.Lock(), 0.0
        self._own = threading.local()

    def take_turn(self, seconds: float) -> None:
        own = threading.Lock()
        own.acquire()
        with self._first_in_line:
            running, ends = self._turn
            running.acquire(timeout=max(ends - time.monotonic(), 0))
            self._turn = self._own.turn = own, time.monotonic() + seconds

    def end_turn(self) -> float:
        """The seconds that this thread had left, if it had a turn."""
        if (turn := vars(self._own).pop("turn", None)) is None:
            return 0
        own, ends = turn
        own.release()
        return float(ends - time.monotonic())


_queue = _Queue()


@contextmanager
def alone() -> Iterator[None]:
    _queue.take_turn(_LONGEST_SECONDS)
    try:
        yield
    finally:
        _queue.end_turn()


@contextmanager
def letting_others_run() -> Iterator[None]:
    """For a wait, or for long work outside Python. Outside `alone` it does nothing."""
    left = _queue.end_turn()
    yield
    if left > 0:
        _queue.take_turn(left)
