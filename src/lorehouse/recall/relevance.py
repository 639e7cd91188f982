"""Absolute evidence that a memory is about a query. A ranking always has a winner; this may not.

Evidence is in log-odds, so a relevance of one half is the point where a match beats chance.
"""

import math
from collections.abc import Callable

import numpy as np

from lorehouse.recall.calibration import Calibration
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
# In a language that the model cannot read: the share that is enough, and the least that can be.
_ENOUGH_IF_UNREAD, _LEAST_IF_UNREAD = 0.42, 0.3
# The cosines between which a word of many senses comes to count as shared.
_OTHER_SENSE, _SAME_SENSE = 0.2, 0.27
_MOST_WORDS = 0.6
# For a query that only names a date, a memory is of that date or it is not. So for a subject.
_SURE, _ALL_WORDS = 4.0, 0.99
# What a turn keeps of the relevance of the turn that it follows.
_REPLY = 0.6


def relevance(
    pool: Pool, query: Query, signals: Signals, model: Calibration, multilingual: Callable[[], bool]
) -> Array:
    """`multilingual` tells whether the model that made the vectors reads more than English."""
    if query.only_dates:
        spelled = signals["words.coverage"] > _ALL_WORDS
        evidence = np.select([signals["date.only"], spelled], [_SURE, 0], -_SURE)
    else:
        evidence = _evidence(pool, query, signals, model, multilingual)
        if pool.background.only_names:
            evidence[pool["about"]] = _SURE
    own = 1 / (1 + np.exp(-evidence - _FOR_IDENTIFIER * signals["identifier.exact"]))
    inherited: Array = np.maximum(own, _REPLY * pool.beside(own, "previous"))
    return inherited


def _evidence(
    pool: Pool, query: Query, signals: Signals, model: Calibration, multilingual: Callable[[], bool]
) -> Array:
    background, cosine = pool.background, model.comparable(pool["cosine"])
    is_embedded = ~np.isnan(cosine)
    unread = (pool["foreign"] | query.is_foreign) & is_embedded
    if unread.any() and multilingual():
        unread[:] = False
    says_nothing = not (query.in_plain_words or query.is_foreign)
    chance = max(
        _CHANCE + _CHANCE_GROWTH * math.log(min(background.passages, _LARGE_STORE)),
        model.comparable(background.cosine + background.spread),
    )
    chances = np.maximum(chance, _CHANCE_IF_UNREADABLE * (unread | says_nothing))
    # A memory of the right day accounts for the words that name the day.
    on_the_day = np.maximum(*pool["dated"].T) ** 2
    coverage = signals["words.coverage"] - _in_another_sense(pool, cosine)
    coverage = np.minimum(coverage + query.date_share * on_the_day, 1)

    by_meaning = _PER_COSINE * (cosine - chances) + _PER_SHARED_WORDS * coverage
    by_meaning += _FOR_PERSON * signals["speaker.named"]
    # A cosine of unread text can speak for a memory that shares some words, but never on its own.
    most = np.where(unread, _PER_COVERAGE * (coverage - _LEAST_IF_UNREAD), np.inf)
    judged = is_embedded & (not says_nothing)
    enough = np.where(judged, _ENOUGH_AGAINST_VECTORS, _ENOUGH_WORDS)
    enough[unread] = _ENOUGH_IF_UNREAD
    evidence: Array = np.fmax(np.minimum(by_meaning, most), _PER_COVERAGE * (coverage - enough))
    return evidence


def _in_another_sense(pool: Pool, cosine: Array) -> Array | float:
    """The share of the query that a memory holds in words that it seems to mean otherwise."""
    background = pool.background
    weights = background.weights * background.has_many_senses
    if weights.sum() <= _MOST_WORDS:  # Other words carry the query, and settle the sense.
        return 0.0
    shared = pool["held"] @ weights
    doubt = np.interp(cosine, (_OTHER_SENSE, _SAME_SENSE), (1, 0))
    doubted: Array = shared * np.nan_to_num(doubt)
    return doubted
