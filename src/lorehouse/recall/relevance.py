"""Absolute evidence that a memory is about a query. A ranking always has a winner; this may not.

Evidence is in log-odds, so a relevance of one half is the point where a match beats chance.
"""

import math

import numpy as np

from lorehouse.recall.candidates import Pool
from lorehouse.recall.columns import Array
from lorehouse.recall.query import Query
from lorehouse.recall.signals import Signals

# The cosine that chance gives the best passage of a store: it grows with the store's size.
_CHANCE, _CHANCE_GROWTH, _LARGE_STORE = 0.25, 0.017, 2_000
# A model gives high cosines to any two texts that it cannot read, or that say nothing.
_CHANCE_IF_UNREADABLE = 0.62
_PER_COSINE, _PER_SHARED_WORDS, _FOR_PERSON, _FOR_IDENTIFIER = 15.0, 2.5, 2.0, 12.0
# The share of a query's words that is enough alone: more, if the vectors had a say and disagree.
_ENOUGH_WORDS, _ENOUGH_AGAINST_VECTORS, _PER_COVERAGE = 0.33, 0.55, 8.0
# What a turn keeps of the relevance of the turn that it follows.
_REPLY = 0.6


def relevance(pool: Pool, query: Query, signals: Signals) -> Array:
    background = pool.background
    chance = max(
        _CHANCE + _CHANCE_GROWTH * math.log(min(background.passages, _LARGE_STORE)),
        background.cosine + background.spread,
        0 if query.in_plain_words else _CHANCE_IF_UNREADABLE,
    )
    # A memory of the right day accounts for the words that name the day.
    on_the_day = np.maximum(*pool["dated"].T) ** 2
    coverage = np.minimum(signals["words.coverage"] + query.date_share * on_the_day, 1)

    by_meaning = _PER_COSINE * (pool["cosine"] - chance) + _PER_SHARED_WORDS * coverage
    by_meaning += _FOR_PERSON * signals["speaker.named"]
    judged = ~np.isnan(pool["cosine"]) & query.in_plain_words
    by_words = _PER_COVERAGE * (coverage - np.where(judged, _ENOUGH_AGAINST_VECTORS, _ENOUGH_WORDS))
    evidence = np.fmax(by_meaning, by_words) + _FOR_IDENTIFIER * signals["identifier.exact"]
    own = 1 / (1 + np.exp(-evidence))
    inherited: Array = np.maximum(own, _REPLY * pool.beside(own, "previous"))
    return inherited
