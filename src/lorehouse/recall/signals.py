"""The second stage of a search: the signals of each candidate, which fitted weights then sum.

A signal's name is `part.detail`. The parts are what a hit shows to explain its score.
"""

import math

import numpy as np

from lorehouse.recall import analysis
from lorehouse.recall.candidates import Pool, saturate
from lorehouse.recall.columns import Array
from lorehouse.recall.query import Query

Signals = dict[str, Array]


def measure(pool: Pool, query: Query) -> Signals:
    own = _own_match(pool, query)
    return (
        own | _surroundings(pool, query, own) | _people(pool, query) | _time_and_form(pool, query)
    )


def _own_match(pool: Pool, query: Query) -> Signals:
    background, held, firsts = pool.background, pool["counts"] > 0, pool["first_passage"]
    coverage = held @ background.weights
    # Until a memory is embedded, its words stand in for its meaning.
    missing = np.isnan(pool["cosine"])
    cosine = np.where(missing, background.cosine + 0.55 * np.sqrt(coverage), pool["cosine"])
    opening = np.where(missing, cosine, pool["passage_cosine"].take(firsts))
    meaning, words = (cosine - background.cosine) / background.spread, _scaled(pool["keyword"])
    # The more a query says, the more its best matches by keyword stand out from chance.
    detail = math.log(min(background.query_weight, 8) + 0.5)
    citing = math.sqrt(query.identifier_share) / max(int(query.is_identifier.sum()), 1)
    return {
        "meaning.best": meaning,
        "meaning.opening": np.maximum((opening - cosine) / background.spread, -1.5),
        "meaning.detailed": meaning * detail,
        "words.passage": words,
        "words.strong": words**2,
        "words.detailed": words * detail,
        "words.coverage": coverage,
        "words.phrases": np.minimum(np.maximum.reduceat(pool["passage_phrases"], firsts), 2),
        "identifier.exact": held @ background.exactness**2 * citing,
    }


def _scaled(keyword: Array) -> Array:
    """Against the best candidate, unless even that one is a poor match."""
    scaled: Array = keyword / max(keyword.max(), 0.2)
    return scaled


def _surroundings(pool: Pool, query: Query, own: Signals) -> Signals:
    """What the turns around a turn add. A memory that stands alone is its own surroundings."""
    weights, held = pool.background.weights, pool["counts"] > 0
    alone, asks = pool["alone"], pool.has(analysis.ASKS)
    meaning, words = own["meaning.best"], own["words.passage"]
    # A short turn leans on its neighbours for its sense; a long one speaks for itself.
    brevity = np.exp(pool["chars"] / -300)
    match = np.array((np.maximum(meaning, 0), words)).T
    previous = pool.beside(match, "previous")
    signals = {}
    for place, values in (
        ("previous", previous),
        ("second_previous", pool.beside(previous, "previous")),
        ("next", pool.beside(match, "next")),
    ):
        values = np.where(alone[:, None], match, values)
        signals[f"neighbours.{place}_meaning"], signals[f"neighbours.{place}_words"] = values.T
    answered = previous.T * pool.beside(asks, "previous")
    signals["neighbours.question_meaning"], signals["neighbours.question_words"] = answered
    signals["neighbours.question_when"] = answered[1] * query.asks_when
    signals["neighbours.brief_meaning"] = brevity * signals["neighbours.previous_meaning"]

    before, after = pool.beside(held, "previous"), pool.beside(held, "next")
    earlier = before | pool.beside(before, "previous")
    window = (held | earlier | after | pool.beside(after, "next")) @ weights
    scale, coverage = max(window.max(), 0.2), own["words.coverage"]
    added = (window - coverage) / scale
    signals["neighbours.added"], signals["neighbours.brief_added"] = added, brevity * added
    signals["neighbours.previous_added"] = (before & ~held) @ weights / scale
    signals["words.share"] = coverage / scale
    signals["words.introduced"] = (held & ~earlier) @ weights

    best, together = np.zeros(len(alone)), meaning / 3 + words
    np.maximum.at(best, pool["thread_slot"], together)
    signals["session.best_turn"] = np.where(alone, together, best.take(pool["thread_slot"]))
    # Several answers are seldom all in one session.
    signals["session.one_of_several"] = signals["session.best_turn"] * query.asks_several
    lengths = pool["thread_length"] / max(pool["thread_length"].sum() / len(alone), 1)
    in_thread = saturate(pool["thread_counts"] / 2, lengths[:, None]) @ weights * ~alone
    signals["session.words"] = np.where(alone, words, _scaled(in_thread))
    return signals


def _people(pool: Pool, query: Query) -> Signals:
    mentions = pool["counts"] @ pool.background.is_name > 0
    named, assistant = pool["named"], pool["assistant"]
    addressed = mentions & (pool.beside(named, "previous") | pool.beside(named, "next"))
    about = pool["about"] | (mentions & ~addressed)
    unasked = assistant & (not query.asks_assistant)
    return {
        "speaker.named": named | about,
        "speaker.named_first": pool["named_first"] | about,
        "speaker.named_on_self": (named & pool.has(analysis.FIRST_PERSON)) | about,
        "speaker.addressed": addressed,
        "speaker.assistant_about_self": unasked & query.about_self,
        "speaker.assistant_at_length": unasked * np.minimum(pool["chars"] / 1000, 1),
        "speaker.assistant_asked": assistant & query.asks_assistant,
    }


def _time_and_form(pool: Pool, query: Query) -> Signals:
    """Dates, and whether a turn looks like telling something. A fact was kept because it does."""
    kept = pool["thread"] == 0
    time, number = pool.has(analysis.TIME), pool.has(analysis.NUMBER)
    return {
        "date.written": pool["dated"][:, 0],
        "date.named": pool["dated"][:, 1],
        "date.when": time & query.asks_when,
        "form.scant": (pool["length"] < 5) & ~kept,
        "form.passages": np.log(np.minimum(pool["passages"], 8)),
        "form.asks": pool.has(analysis.ASKS),
        "form.ends_asking": pool.has(analysis.ENDS_ASKING),
        "form.first_person": pool.has(analysis.FIRST_PERSON) | kept,
        "form.time": time,
        "form.amount": number & query.asks_amount,
        "form.name": pool.has(analysis.NAME) & query.asks_name,
        "form.opens": pool["opens"],
        "pinned.pinned": pool["pinned"],
    }
