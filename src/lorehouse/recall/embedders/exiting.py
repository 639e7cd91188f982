"""Hold the interpreter's exit until no thread is inside a model, which would abort the process."""

import atexit
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_inside: set[threading.Thread] = set()


@contextmanager
def holding_exit() -> Iterator[None]:
    _inside.add(thread := threading.current_thread())
    try:
        yield
    finally:
        _inside.discard(thread)


# This runs after open stores were closed, and so told their workers to stop, since they were
# registered later.
@atexit.register
def _wait() -> None:
    # The child of a fork has the set, but not its threads.
    while any(thread.is_alive() for thread in _inside.copy()):
        time.sleep(0.01)
