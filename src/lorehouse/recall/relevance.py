"""Absolute evidence that a memory is about a query. A ranking always has a winner; this may not."""

import numpy as np

from lorehouse.recall.candidates import Pool
from lorehouse.recall.columns import Array
from lorehouse.recall.signals import Signals


def relevance(pool: Pool, signals: Signals) -> Array:
    coverage = signals["words.coverage"]
    # The more passages there are, the higher the best cosine that chance alone will give.
    chance = 0.2 + 0.018 * np.log(min(pool.background.passages, 2000))
    by_meaning = 18 * (pool["cosine"] - chance) + 2 * coverage
    evidence = np.fmax(by_meaning, 8 * (coverage - 0.45)) + 6 * signals["identifier.exact"]
    chances: Array = 1 / (1 + np.exp(-evidence))
    return chances
