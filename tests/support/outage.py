"""A server that a test can stop, and start again at the same address."""

from contextlib import ExitStack, contextmanager

from lorehouse.http import listening
from lorehouse.http.app import create_app


class Switch:
    def __init__(self, core):
        self._core = core
        self._running = ExitStack()
        self._port = 0
        self.up()

    def up(self):
        listener = listening.bind("127.0.0.1", self._port)
        self._port = listener.getsockname()[1]
        app = create_app(self._core)
        self.url = self._running.enter_context(listening.in_background(app, listener))

    def down(self):
        self._running.close()


@contextmanager
def switchable(core):
    switch = Switch(core)
    try:
        yield switch
    finally:
        switch.down()
