"""Cut a turn down to the sentences that matter."""

import re
from collections.abc import Callable, Sequence

from lorehouse.text.sentences import Span, count_words, is_question, sentences

_REQUEST = re.compile(
    r"(?:please )?(?:explain|tell me|give me|show me|describe|list|help me|suggest|recommend"
    r"|(?:what|how|why|where|who|which) (?:is|are|do|does|did|can|should)|(?:can|could) you)\b",
    re.I,
)
_OF_ONESELF = re.compile(r"\b(?:my|our|i'm|i've|i (?:am|have|was)|we)\b", re.I)
_BARE_WORDS = 14
_PASSING = re.compile(r"\b(?:for now|this time|this once|for the moment|temporarily)\b", re.I)


def is_passing(sentence: str) -> bool:
    return bool(_PASSING.search(sentence))


def only_asks(sentence: str) -> bool:
    """A long question about oneself tells something too."""
    asks = is_question(sentence) or _REQUEST.match(sentence)
    return bool(asks) and (count_words(sentence) <= _BARE_WORDS or not _OF_ONESELF.search(sentence))


def sentences_in(text: str, span: Span) -> list[Span]:
    return [(span[0] + start, span[0] + end) for start, end in sentences(text[slice(*span)])]


def best_of(
    text: str, spans: Sequence[Span], weigh: Callable[[str], int], tells: Callable[[Span], bool]
) -> list[Span]:
    """Of the sentences that tell something, those that share the most with a query, each with one
    that goes on from it. `tells` is slow, so it is asked only of those that would be chosen.

    Where none shares a word, the match was by meaning, and any of them may be the reason.
    """
    weights = [weigh(text[slice(*span)]) for span in spans]
    best, chosen = 0, set[int]()
    for n in sorted(range(len(spans)), key=lambda n: -weights[n]):
        if (2 * weights[n] > best or not best) and tells(spans[n]):
            best = max(best, weights[n])
            chosen.add(n)
    for step in (1, -1):
        beside = {n + step for n in chosen if 0 <= n + step < len(spans)} - chosen
        chosen |= {
            n
            for n in beside
            if _goes_on(text, *sorted((spans[n], spans[n - step]))) and tells(spans[n])
        }
    return [spans[n] for n in sorted(chosen)]


_GOES_ON = re.compile(
    r"(?:it|its|that|this|these|those|they|he|she|there|but|so|because|then|the (?:fix|cause))\b"
    r"|[-*•\d`]",
    re.I,
)


def _goes_on(text: str, before: Span, after: Span) -> bool:
    is_next = not any(map(str.isalnum, text[before[1] : after[0]]))
    return is_next and bool(text[before[1] - 1] in ":?" or _GOES_ON.match(text, after[0]))
