"""What ranking reads in a query."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lorehouse.recall import analysis, languages
from lorehouse.recall.columns import Array
from lorehouse.text.dates import DATE_WORDS, Period, find_past_weekdays, find_periods
from lorehouse.text.english import (
    ASKING_FOR_ALL,
    COUNTS,
    EVERYDAY,
    MANY_SENSES,
    MONTHS,
    PLEASANTRIES,
    STOP_WORDS,
    WEEKDAYS,
)
from lorehouse.text.forms import english_forms, foreign_forms
from lorehouse.text.terms import fold, hashes_of, identifiers, term_hash, terms, words

# A long prompt says what it wants at its start or its end, around whatever was pasted in.
_EMBEDDED_CHARS = 900
_READ_CHARS = 4_000
_MOST_PERIODS = 4
_EVERYDAY, _MANY_SENSES = hashes_of(EVERYDAY), hashes_of(MANY_SENSES)
# A longer query has words enough, without their other forms.
_MOST_WORDS_WITH_FORMS = 24
_EMPTY_WORDS = STOP_WORDS | PLEASANTRIES
_DATING_WORDS = DATE_WORDS | {*COUNTS, "next", "day", "days", "weeks", "months", "years"}
_PAST = frozenset(("did", "was", "were", "happened", "had", "recap", "summarise", "summarize"))
_REQUESTING = frozenset(
    (
        "what",
        "recap",
        "remind",
        "show",
        "summarise",
        "summarize",
        "summary",
        "tell",
        "anything",
        "everything",
    )
)

_BEYOND = re.compile(r"(?<!day )\b(?:before|after)\b|\b(?:since|until|between|from .* to)\b")
_WHEN = re.compile(r"\bwhen\b|\bhow long\b|\b(?:what|which|many) (?:date|day|week|month|year)")
_AMOUNT = re.compile(r"\bhow (?:many|much|long|often|old)\b")
_SEVERAL = re.compile(
    r"\b(?:what|which) (?:\w+ ){0,2}\w+[^s\W]s (?:has|have|do|does|did|are|were)\b"
    r"|\bwhat (?:are|were|has|have)\b|\b(?:has|have) \w+ \w+e[dn]\b|\bhow many\b|\blist\b"
)
_NAME = re.compile(r"\b(?:who|where|which|names?|called)\b")
_YOU_SAID = re.compile(
    r"\b(?:did|had|have) (?:you|the assistant)\b"
    r"|\b(?:you|the assistant)(?: had| have|'ve)? (?:\w{2,}[^e\W]ed|said|told|gave|wrote|made)\b"
    r"|\byour (?:\w+ )?(?:answer|advice|suggestion|recommendation|explanation|reply|response)"
)


@dataclass(frozen=True)
class Query:
    words: list[str]
    capitalised: frozenset[str]
    terms: Array
    followers: Array  # For each term, the next one's bits as a mark holds them; or 1, for none.
    is_identifier: Array
    is_everyday: Array
    has_many_senses: Array
    with_forms: list[str]  # The words whose other forms may count for them.
    identifier_share: float  # How much of the query is identifiers.
    periods: list[Period]
    utc_offset: int  # The periods' days are the asker's.
    date_share: float  # How much of the query only names those periods.
    only_dates: bool  # It asks for whatever belongs to those periods.
    may_be_foreign: bool  # Nothing shows its language, as with a few keywords.
    is_foreign: bool  # It says something, in a language other than English.
    in_plain_words: bool  # It says something in English, so the default model's cosines hold.
    asks_when: bool
    asks_amount: bool
    asks_several: bool
    asks_name: bool
    asks_assistant: bool
    about_self: bool

    def forms(self, wanted: Sequence[bool]) -> dict[int, int]:
        """The terms that count as the `wanted` ones of `terms`, each with that one's place.

        So "allergic" counts as "allergies".
        """
        places = {term: place for place, term in enumerate(self.terms.tolist())}
        related = foreign_forms if self.is_foreign else english_forms
        return {
            form: places[term]
            for word in self.with_forms
            for term in map(term_hash, terms(word)[:1])
            if term in places and wanted[places[term]]
            for form in related(word)
            if form not in places
        }


def query_text(query: str) -> str:
    """The text to embed for a query."""
    return _ends(query.strip(), _EMBEDDED_CHARS)


def parse(query: str, asked_at: int, utc_offset: int = 0) -> Query:
    """`utc_offset` is how far the asker's clock is ahead of UTC, in microseconds."""
    text = _ends(query, _READ_CHARS)
    folded, tokens = fold(text), text.split()
    marked, shape = analysis.marks_and_shape(text)
    cited = [
        cites for token in tokens if not token.isalpha() and (cites := identifiers(fold(token)))
    ]
    exact = {term_hash(form) for cites in cited for form in cites}
    content = sum(fold(token) not in _EMPTY_WORDS for token in tokens) if cited else 1
    capitals = words(" ".join(token for token in tokens if token[0].isupper()))
    every_word = words(text)
    telling = [word for word in every_word if word not in _EMPTY_WORDS]
    dating = [word for word in telling if word in _DATING_WORDS or word[0].isdigit()]
    periods = find_periods(folded, asked_at + utc_offset)
    asks_for_all = _asks_for_all(folded, set(every_word), set(dating))
    if asks_for_all and not periods and not _PAST.isdisjoint(every_word):
        periods = find_past_weekdays(dating, asked_at + utc_offset)
    only_dates = asks_for_all and bool(periods)
    is_english = languages.is_english(text)
    is_foreign, everyday = is_english is False, _EVERYDAY
    sought = languages.telling_words(text) if is_foreign else telling
    if only_dates:
        # A memory's "yesterday" is another day than the asker's, but its "3 March" is the same.
        spelled = [word for word in dating if word in (*MONTHS, *WEEKDAYS) or word[0].isdigit()]
        kept = exact | hashes_of(spelled)
        marked = {term: mark for term, mark in marked.items() if term in kept}
    elif is_foreign:
        found = {term_hash(term): part for term, part in languages.telling_terms(sought).items()}
        marked = {term: marked.get(term, 0) for term in (*found, *sorted(exact))}
        everyday = frozenset(term for term, is_part in found.items() if is_part)
    with_forms = dict.fromkeys(sought) if len(set(sought)) <= _MOST_WORDS_WITH_FORMS else {}
    # A bare keyword is meant in every sense.
    is_sentence = not is_foreign and not STOP_WORDS.isdisjoint(every_word)
    return Query(
        words=every_word,
        capitalised=frozenset(capitals) - (STOP_WORDS & frozenset(capitals[:1])),
        terms=np.fromiter(marked, np.uint64, len(marked)),
        followers=np.array([m & analysis.FOLLOWER_BITS or 1 for m in marked.values()], np.uint16),
        is_identifier=np.array([term in exact for term in marked], bool),
        is_everyday=np.array([term in everyday for term in marked], bool),
        has_many_senses=np.array([is_sentence and term in _MANY_SENSES for term in marked], bool),
        with_forms=[word for word in with_forms if word.isalpha() and word not in EVERYDAY],
        identifier_share=len(cited) / content,
        periods=periods[:_MOST_PERIODS],
        utc_offset=utc_offset,
        date_share=len(dating) / len(telling) if periods and telling else 0.0,
        only_dates=only_dates,
        may_be_foreign=is_english is None,
        is_foreign=is_foreign,
        in_plain_words=not is_foreign and any(map(str.isalnum, telling)),
        asks_when=bool(_WHEN.search(folded)),
        asks_amount=bool(_AMOUNT.search(folded)),
        asks_several=bool(_SEVERAL.search(folded)),
        asks_name=bool(_NAME.search(folded)),
        asks_assistant=bool(_YOU_SAID.search(folded)),
        about_self=bool(shape & analysis.FIRST_PERSON),
    )


def _asks_for_all(folded: str, said: set[str], dating: set[str]) -> bool:
    """Whether a query asks for whatever belongs to its dates. "Good work today!" does not."""
    rest = said - dating
    is_request = "?" in folded or not _REQUESTING.isdisjoint(rest) or rest <= {"on", "in", "of"}
    return is_request and rest - _EMPTY_WORDS <= ASKING_FOR_ALL and not _BEYOND.search(folded)


def _ends(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length // 2]} {text[-length // 2 :]}"
