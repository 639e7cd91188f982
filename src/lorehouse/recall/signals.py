"""The second stage of a search: the signals of each candidate, which fitted weights then sum.

A signal's name is `part.detail`. The parts are what a hit shows to explain its score.
"""

import math

import numpy as np

from lorehouse.recall import analysis
from lorehouse.recall.candidates import Pool
from lorehouse.recall.columns import Array
from lorehouse.recall.query import Query
from lorehouse.recall.scan import in_period

Signals = dict[str, Array]


def measure(pool: Pool, query: Query) -> Signals:
    own = _own_match(pool, query)
    around = _neighbours(pool, query, own) | _session(pool, query, own)
    return own | around | _people(pool, query) | _time_and_form(pool, query)


def _own_match(pool: Pool, query: Query) -> Signals:
    background, held, firsts = pool.background, pool["held"], pool["first_passage"]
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
        "words.with_meaning": words * np.minimum(meaning, 4) / 3,
        "words.coverage": coverage,
        "words.phrases": np.minimum(np.maximum.reduceat(pool["passage_phrases"], firsts), 2),
        "identifier.exact": held @ background.exactness**2 * citing,
    }


def _scaled(keyword: Array) -> Array:
    """Against the best candidate, unless even that one is a poor match."""
    scaled: Array = keyword / max(keyword.max(), 0.2)
    return scaled


def _neighbours(pool: Pool, query: Query, own: Signals) -> Signals:
    """What the turns around a turn add. A memory that stands alone is its own neighbour."""
    match = np.array((np.maximum(own["meaning.best"], 0), own["words.passage"])).T
    previous = pool.beside(match, "previous")
    signals = {}
    for place, values in (
        ("previous", previous),
        ("second_previous", pool.beside(previous, "previous")),
        ("next", pool.beside(match, "next")),
    ):
        values = np.where(pool["alone"][:, None], match, values)
        signals[f"neighbours.{place}_meaning"], signals[f"neighbours.{place}_words"] = values.T
    question_meaning, question_words = previous.T * pool.beside(pool.has(analysis.ASKS), "previous")

    weights, held = pool.background.weights, pool["held"]
    before, after = pool.beside(held, "previous"), pool.beside(held, "next")
    earlier = before | pool.beside(before, "previous")
    window: Array = (held | earlier | after | pool.beside(after, "next")) @ weights
    scale = max(float(window.max()), 0.2)
    added = (window - own["words.coverage"]) / scale

    # A short turn leans on its neighbours for its sense; a long one speaks for itself.
    brevity = np.exp(pool["chars"] / -300)
    # An assistant's long turns touch on everything, so lying next to one says little.
    lecture = pool["assistant"] & (pool["passages"] > 1)
    lecture |= pool.beside(lecture, "previous") | pool.beside(lecture, "next")
    signals |= {
        "neighbours.question_meaning": question_meaning,
        "neighbours.question_words": question_words,
        "neighbours.question_when": question_words * query.asks_when,
        "neighbours.question_by_lecture": question_words * lecture,
        "neighbours.brief_meaning": brevity * signals["neighbours.previous_meaning"],
        "neighbours.added": added,
        "neighbours.added_to_brief": added * brevity,
        "neighbours.added_by_lecture": added * lecture,
        "neighbours.added_by_previous": ((before & ~held) @ weights) / scale,
        "words.share": own["words.coverage"] / scale,
        "words.introduced": (held & ~earlier) @ weights,
    }
    return signals


def _session(pool: Pool, query: Query, own: Signals) -> Signals:
    """What a turn's session adds. A memory that stands alone is its own session."""
    alone, words = pool["alone"], own["words.passage"]
    best, match = np.zeros(len(alone)), own["meaning.best"] / 3 + words
    np.maximum.at(best, pool["thread_slot"], match)
    best = np.where(alone, match, best.take(pool["thread_slot"]))
    # A word marks a session out if few of the candidates' sessions have it.
    held = pool["in_thread"] & ~alone[:, None]
    sessions = held[pool["thread_slot"] == np.arange(len(alone))]
    rarity = np.log1p(len(sessions) / (sessions.sum(axis=0) + 0.5)) * ~pool.background.is_name
    in_thread = held @ rarity / max(rarity.sum(), 1)
    return {
        "session.best_turn": best,
        # Several answers are seldom all in one session.
        "session.one_of_several": best * query.asks_several,
        "session.words": np.where(alone, words, _scaled(in_thread)),
    }


def _people(pool: Pool, query: Query) -> Signals:
    # As booleans: in float32, NumPy's BLAS can warn of an invalid value that is not there.
    mentions = pool["held"] @ pool.background.is_name
    named, assistant = pool["named"], pool["assistant"]
    addressed = mentions & (pool.beside(named, "previous") | pool.beside(named, "next"))
    about = pool["about"] | (mentions & ~addressed)
    unasked = assistant & (not query.asks_assistant)
    return {
        "speaker.absent": _without_the_named(pool, about),
        "speaker.named": named | about,
        "speaker.named_first": pool["named_first"] | about,
        "speaker.named_on_self": (named & pool.has(analysis.FIRST_PERSON)) | about,
        "speaker.addressed": addressed,
        "speaker.assistant_about_self": unasked & query.about_self,
        "speaker.assistant_at_length": unasked * np.minimum(pool["chars"] / 1000, 1),
        "speaker.assistant_asked": assistant & query.asks_assistant,
    }


def _without_the_named(pool: Pool, about: Array) -> Array:
    """Turns of other people's sessions, in which the named speaker neither talks nor comes up."""
    involved = np.full(len(about), not pool["named"].any())
    involved[pool["thread_slot"][pool["named"] | about]] = True
    comes_up = pool["in_thread"] @ pool.background.is_name
    absent: Array = ~(involved.take(pool["thread_slot"]) | comes_up | pool["alone"])
    return absent


def _time_and_form(pool: Pool, query: Query) -> Signals:
    """Dates, and whether a turn looks like telling something. A fact was kept because it does."""
    kept = pool["thread"] == 0
    time, number = pool.has(analysis.TIME), pool.has(analysis.NUMBER)
    return {
        "date.written": pool["dated"][:, 0],
        "date.named": pool["dated"][:, 1],
        "date.only": in_period(*pool["dated"].T) & query.only_dates,
        "date.when": time & query.asks_when,
        "form.scant": (pool["length"] < 5) & ~kept,
        "form.passages": np.log(np.minimum(pool["passages"], 8)),
        "form.ends_asking": pool.has(analysis.ENDS_ASKING),
        "form.first_person": pool.has(analysis.FIRST_PERSON) | kept,
        "form.amount": number & query.asks_amount,
        "form.name": pool.has(analysis.NAME) & query.asks_name,
        "form.opens": pool["opens"],
        "pinned.pinned": pool["pinned"],
    }
