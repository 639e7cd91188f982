from contextlib import ExitStack

import pytest

import lorehouse
from tests.support import redis
from tests.support.server import serving


@pytest.fixture(scope="session")
def shared_redis():
    if not redis.is_installed():
        pytest.skip("redis-server is not installed")
    server = redis.Redis()
    yield server
    server.remove()


@pytest.fixture
def own_redis(monkeypatch):
    """Starts a configured Redis that the test may stop."""
    if not redis.is_installed():
        pytest.skip("redis-server is not installed")
    with ExitStack() as held:

        def start(**options):
            server = redis.Redis(**options)
            held.callback(server.remove)
            monkeypatch.setenv("LOREHOUSE_BUFFERS__REDIS_URL", server.url)
            return server

        yield start


class Setup:
    """A store and a back end. `define` makes the resource "chat" on that back end."""

    def __init__(self, client, address, backend):
        self.client, self.address, self.backend = client, address, backend

    def define(self, id="chat", ttl=None, **options):
        persistence = {"type": self.backend, "ttl": ttl}
        self.client.buffer_define({"id": id, "persistence": persistence, **options})
        return self.client

    def window(self, key="k", id="chat"):
        return [message.content for message in self.client.buffer_read(id, key).messages]

    def archive(self):
        found = self.client.list(limit=1000)
        return sorted(memory.content for memory in found if memory.source == "buffer")


def _setup(request, tmp_path, monkeypatch):
    database, backend = request.param.split("-")
    if backend == "redis":
        url = request.getfixturevalue("shared_redis").url
        monkeypatch.setenv("LOREHOUSE_BUFFERS__REDIS_URL", url)
    address = str(tmp_path / "store.db")
    if database == "postgres":
        address = request.getfixturevalue("postgres").new_database()
    with ExitStack() as held:
        if database == "remote":
            client = held.enter_context(serving(address, worker=False)).open()
        else:
            client = lorehouse.open(address, worker=False)
        yield Setup(held.enter_context(client), address, backend)


@pytest.fixture(params=["sqlite-store", "postgres-store", "sqlite-redis", "remote-store"])
def each(request, tmp_path, monkeypatch):
    """Each back end in turn. Tests that use it are the contract."""
    yield from _setup(request, tmp_path, monkeypatch)


@pytest.fixture(params=["sqlite-store", "postgres-store", "postgres-redis"])
def embedded(request, tmp_path, monkeypatch):
    yield from _setup(request, tmp_path, monkeypatch)


@pytest.fixture(params=["sqlite-store"])
def one(request, tmp_path, monkeypatch):
    """For what no back end has a part in."""
    yield from _setup(request, tmp_path, monkeypatch)
