"""The store against a simple model of it: a list of facts, with no index, cache or SQL."""

import itertools
from dataclasses import dataclass, field

from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

import lorehouse

WORDS = ["walrus", "pelican", "quokka", "narwhal"]
words = st.sampled_from(WORDS)
picks = st.integers(0, 50)


@dataclass
class Fact:
    id: str
    texts: list[str]
    key: str | None = None
    turn: tuple | None = None
    current: bool = True
    pinned: bool = False
    family: object = field(default_factory=object)


class Store(RuleBasedStateMachine):
    names = itertools.count()

    def __init__(self, owner, target):
        super().__init__()
        name = owner.add_workspace(f"model{next(self.names)}").id
        self.writer = lorehouse.open(target, workspace=name, worker=False)
        # Another connection with caches of its own, as another process would have.
        self.reader = lorehouse.open(target, workspace=name, worker=False)
        self.facts, self.buried = [], set()

    def teardown(self):
        self.writer.close()
        self.reader.close()

    def current(self, **fields):
        return [
            fact
            for fact in self.facts
            if fact.current and all(getattr(fact, name) == value for name, value in fields.items())
        ]

    @rule(word=words, key=st.sampled_from([None, "a", "b"]))
    def remember(self, word, key):
        stored = self.writer.remember(word, key=key)
        rivals = self.current(key=key, turn=None)
        if repeats := [fact.id for fact in rivals if fact.texts[-1] == word]:
            assert stored.id in repeats
            return
        new = Fact(stored.id, [word], key)
        for old in rivals if key else ():
            old.current, new.family, new.pinned = False, old.family, old.pinned
        self.facts.append(new)

    @rule(word=words, number=st.integers(1, 2), session=st.sampled_from("xy"))
    def add_turn(self, word, number, session):
        turn = (word, number, session)
        added = self.writer.add_turns([{"id": number, "session": session, "text": word}])
        known = any(fact.turn == turn for fact in self.facts)
        assert (added.repeated, added.forgotten) == (known, turn in self.buried)
        if added.added:
            self.facts.append(Fact(added.ids[0], [word], turn=turn))

    @precondition(lambda self: self.current())
    @rule(pick=picks, word=words, pinned=st.booleans())
    def edit(self, pick, word, pinned):
        fact = self.current()[pick % len(self.current())]
        self.writer.update(fact.id, word, pinned=pinned)
        fact.pinned = pinned
        fact.texts += [word] if word != fact.texts[-1] else []

    @precondition(lambda self: self.facts)
    @rule(pick=picks)
    def forget(self, pick):
        fact = self.facts[pick % len(self.facts)]
        assert self.writer.forget(fact.id).count == self.drop([fact])

    @rule(word=words)
    def forget_phrase(self, word):
        matches = [fact for fact in self.facts if word in fact.texts]
        assert self.writer.forget(phrase=word).count == self.drop(matches)

    def drop(self, chosen):
        """With the versions that they replaced. Gives how many went."""
        last = {fact.family: self.facts.index(fact) for fact in chosen}
        facts = [fact for n, fact in enumerate(self.facts) if n <= last.get(fact.family, -1)]
        self.buried |= {fact.turn for fact in facts}
        self.facts = [fact for fact in self.facts if fact not in facts]
        return len(facts)

    @rule()
    def embed(self):
        assert not self.writer.drain().failed

    @precondition(lambda self: self.facts)
    @rule(pick=picks)
    def history(self, pick):
        asked = self.facts[pick % len(self.facts)]
        family = [fact for fact in self.facts if fact.family is asked.family]
        expected = [(fact.id, text) for fact in family for text in fact.texts]
        assert [(one.id, one.content) for one in self.reader.history(asked.id)] == expected

    @invariant()
    def reads_give_the_current_facts(self):
        expected = {(fact.id, fact.texts[-1], fact.pinned) for fact in self.current()}
        for found in (self.reader.list(limit=100), self.reader.recall(" ".join(WORDS), limit=100)):
            assert sorted((hit.id, hit.content, hit.pinned) for hit in found) == sorted(expected)


def test_the_store_behaves_as_its_model(owner, target):
    # Shrinking a failure takes minutes.
    chosen = settings(max_examples=10, stateful_step_count=25, phases=[Phase.generate])
    run_state_machine_as_test(lambda: Store(owner, target), settings=chosen)
