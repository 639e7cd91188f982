import itertools

import pytest

_days = itertools.count()


@pytest.fixture
def say():
    """Add turns to a client, each a day after the last. Gives their memory ids."""

    def say(memory, speaker, *texts, session="chat", scope=None):
        turns = [
            {"speaker": speaker, "text": text, "at": 1_700_000_000 + 86_400 * next(_days)}
            for text in texts
        ]
        return memory.add_turns(turns, session=session, scope=scope).ids

    return say
