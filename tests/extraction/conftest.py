from contextlib import ExitStack

import pytest

import lorehouse
from tests.support.llm import ScriptedLlm


@pytest.fixture
def llm():
    with ScriptedLlm() as llm:
        yield llm


@pytest.fixture
def extracting(llm, monkeypatch, tmp_path):
    """Open a store with extraction on, and with no worker, so that `drain` runs the jobs."""
    with ExitStack() as opened:

        def extracting(target=tmp_path / "store.db", worker=False, token=None, **settings):
            with monkeypatch.context() as patch:
                for name, value in llm.environment(**{"extract": True} | settings).items():
                    patch.setenv(name, value)
                return opened.enter_context(lorehouse.open(target, worker=worker, token=token))

        yield extracting
