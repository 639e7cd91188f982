from types import SimpleNamespace

import pytest

import lorehouse
from tests.cli.conftest import cli  # noqa: F401
from tests.team.support import acting, plant


@pytest.fixture
def boss(target):
    """The owner of a new store, on each database. Jobs run only when a test drains."""
    with lorehouse.open(target, worker=False) as opened:
        yield opened


@pytest.fixture
def org(boss):
    """A client for each workspace of `plant`'s two trees."""
    tokens = plant(boss)
    return SimpleNamespace(**{name: acting(boss, token) for name, token in tokens.items()})


@pytest.fixture
def later(monkeypatch):
    """Move the store's clock on."""
    real = lorehouse.times.now

    def by(days):
        monkeypatch.setattr(lorehouse.times, "now", lambda: real() + int(days * 86_400e6))

    return by
