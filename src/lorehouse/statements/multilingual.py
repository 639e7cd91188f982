"""Read a sentence in any language, from the multilingual model's vector for it.

That model puts translations close together. So the cues that `wording` finds in English, and what
was fitted on English sentences, can be had from the vector alone, with no list of words.
`python -m benchmarks.languages.fit` makes the weights.
"""

import re
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from lorehouse.recall import languages
from lorehouse.recall.calibration import MULTILINGUAL, MULTILINGUAL_FOR_TRIVIA, Calibration
from lorehouse.recall.columns import Array
from lorehouse.statements.models import forest, matters, network
from lorehouse.statements.wording import Wording
from lorehouse.text.english import STOP_WORDS

_DIGITS = re.compile(r"\d+(?:[.,:]\d+)*")


class VectorWording(Wording):
    """A sentence with its vector. It is never read by English patterns, which would misread it."""

    asks_for_good = is_of_the_day = gives_up_a_name = False
    left = given_up = source = frozenset[str]()

    def __init__(self, text: str, vector: Array) -> None:
        super().__init__(text)
        self.vector = vector

    @cached_property
    def kinds(self) -> dict[str, float]:
        return network("kind").one_of(self.vector)

    @cached_property
    def signs(self) -> dict[str, float]:
        """How likely each cue is, and that it decides or says who someone is."""
        return network("cues").any_of(self.vector)

    @cached_property
    def _stance(self) -> dict[str, float]:
        return network("stance").one_of(self.vector)

    @cached_property
    def cues(self) -> frozenset[str]:
        return frozenset(cue for cue, chance in self.signs.items() if chance > 0.5)

    @property
    def decides(self) -> bool:
        return "decides" in self.cues

    @property
    def says_who(self) -> bool:
        return "says_who" in self.cues

    @property
    def muses(self) -> bool:
        is_one_off = self.is_for_now and self.kinds["order"] + self.kinds["rule"] > 0.5
        return is_one_off or self._stance["muses"] > 0.6

    @property
    def is_for_now(self) -> bool:
        return self._stance["for_now"] > 0.35

    @property
    def is_reported(self) -> bool:
        return self._stance["reported"] > 0.35

    @property
    def introduces(self) -> bool:
        """Whether another's text is likely to follow, as after "She wrote" or "Translate this"."""
        return self._stance["introduces"] > 0.35

    @cached_property
    def terms(self) -> frozenset[str]:
        found = languages.telling_terms(languages.telling_words(self.text))
        return frozenset(term for term, is_part in found.items() if not is_part)

    @cached_property
    def numbers(self) -> frozenset[str]:
        return frozenset(_DIGITS.findall(self.text))


def leads_into_a_paste(vector: Array) -> bool:
    """Of the words before a colon: "Mail from Tom" does, and "Important" does not."""
    return network("lead").any_of(vector)["introduces"] > 0.5


def for_query(vector: Array) -> Calibration:
    """A question of general knowledge seldom needs a memory, so it takes a nearer one."""
    is_trivia = network("prompt").one_of(vector)["lookup"] > 0.7
    return MULTILINGUAL_FOR_TRIVIA if is_trivia else MULTILINGUAL


def in_english(wording: Wording) -> bool | None:
    is_plain = len(STOP_WORDS.intersection(wording.tokens)) > 3 and wording.text.isascii()
    return is_plain or languages.is_english(wording.text)


def is_surely_english(wording: Wording, whole: str) -> bool:
    """A sentence too terse to tell is in the language of the `whole` text that it stands in."""
    own = in_english(wording)
    return bool(languages.is_english(whole[:1_000]) if own is None else own)


def chances_of_change(pairs: Sequence[tuple[VectorWording, VectorWording, float]]) -> list[float]:
    """As `pairs` does for English: a model reads the two, and trees weigh that with their cues."""
    if not pairs:
        return []
    before, after = np.array([(old.vector, new.vector) for old, new, _ in pairs]).swapaxes(0, 1)
    read = network("pair").scores(joined(before, after))
    near = matters("matters-multilingual").cosines(before, after)
    numbers = np.column_stack(([differences(*pair) for pair in pairs], read, near))
    chances: list[float] = forest("change-multilingual").chances(numbers).tolist()
    return chances


def joined(old: Array, new: Array) -> Array:
    return np.hstack((old, new, 8 * old * new, np.abs(old - new)))


def differences(old: VectorWording, new: VectorWording, rival: float) -> list[float]:
    cosine = float(old.vector @ new.vector)
    return [
        *(chance for one in (old, new) for chance in (*one.kinds.values(), *one.signs.values())),
        *(abs(old.signs[cue] - new.signs[cue]) for cue in ("denies", "others", "own", "likes")),
        *map(bool, (old.terms & new.terms, old.numbers & new.numbers)),
        bool(old.numbers - new.numbers and new.numbers - old.numbers),
        cosine,
        cosine - rival,
    ]
