"""Recognise a namespace's speakers and subjects in a query."""

from collections.abc import Sequence

from lorehouse.recall.english import ASSISTANT_ROLES, ROLES, STOP_WORDS
from lorehouse.recall.query import Query
from lorehouse.recall.terms import fold, words


class People:
    def __init__(self) -> None:
        self.assistants: list[str] = []
        self._by_first_word: dict[str, dict[str, list[str]]] = {}
        self._seen = [0, 0]

    def learn(self, speakers: Sequence[str | None], subjects: Sequence[str | None]) -> None:
        """Take in the labels that were added to either list since the last call."""
        for label in filter(None, (*speakers[self._seen[0] :], *subjects[self._seen[1] :])):
            if fold(label) in ASSISTANT_ROLES:
                self.assistants.append(label)
            elif (name := words(label)) and fold(label) not in ROLES:
                self._by_first_word.setdefault(name[0], {})[label] = name
        self._seen = [len(speakers), len(subjects)]

    def named_in(self, query: Query) -> list[str]:
        """The labels that the query names, in the order in which it names them."""
        named = []
        for place, word in enumerate(query.words):
            for label, name in self._by_first_word.get(word, {}).items():
                whole = query.words[place : place + len(name)] == name
                # "Ana" names Ana Silva and "Will" names Will, but "will" and "deploy" name neither
                # Will nor Deploy Bot.
                if (whole and word not in STOP_WORDS) or word in query.capitalised:
                    named.append(label)
        return list(dict.fromkeys(named))
