"""Let one read at a time run Python, while the others embed their queries or wait.

NumPy and SQLite give up the interpreter's lock at hundreds of small steps in a recall. Threads
that pass it back and forth at each of them spend a third of their time on switching.

This protects no data. A read that takes long loses its right, so it holds up no other.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_LONGEST_SECONDS = 0.02


class _Right:
    def __init__(self) -> None:
        self._first_in_line = threading.Lock()  # Only that thread has to watch the clock.
        self._given_up = threading.Condition(threading.Lock())
        self._holder: int | None = None
        self._ends = 0.0

    def take(self) -> None:
        with self._first_in_line, self._given_up:
            while (left := self._ends - time.monotonic()) > 0:
                self._given_up.wait(left)
            self._holder, self._ends = threading.get_ident(), time.monotonic() + _LONGEST_SECONDS

    def give_up(self) -> bool:
        """Whether this thread still had it."""
        with self._given_up:
            if self._holder != threading.get_ident():
                return False
            self._holder, self._ends = None, 0.0
            self._given_up.notify()
            return True


_right = _Right()


@contextmanager
def alone() -> Iterator[None]:
    _right.take()
    try:
        yield
    finally:
        _right.give_up()


@contextmanager
def letting_others_run() -> Iterator[None]:
    """For a wait, or for long work outside Python. Outside `alone` it does nothing."""
    had_it = _right.give_up()
    yield
    if had_it:
        _right.take()
