"""The second stage of a search: the signals of each candidate, which fitted weights then sum.

A signal's name is `part.detail`. The parts are what a hit shows to explain its score.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lorehouse.recall import analysis
from lorehouse.recall.candidates import SEEDS, Background, Scan, choose, describe, saturate, survey
from lorehouse.recall.columns import Array
from lorehouse.recall.index import NamespaceIndex
from lorehouse.recall.query import Query
from lorehouse.recall.restriction import Restriction

Signals = dict[str, Array]


@dataclass(frozen=True)
class Pool:
    """The candidates from all namespaces. `previous` and `next` hold -1 for no candidate."""

    scans: list[Scan]
    background: Background
    fields: dict[str, Array]

    def __getitem__(self, name: str) -> Array:
        return self.fields[name]

    def beside(self, values: Array, direction: str) -> Array:
        """Each candidate's neighbour's value, or zero."""
        padded = np.zeros((len(values) + 1, *values.shape[1:]), values.dtype)
        padded[:-1] = values
        return padded.take(self[direction], axis=0)

    def has(self, bit: int) -> Array:
        flagged: Array = self["shape"] & bit > 0
        return flagged


def gather(
    indexes: Sequence[NamespaceIndex],
    query: Query,
    vector: Array | None,
    restriction: Restriction,
    limit: int,
) -> Pool | None:
    scans = [Scan(index, query, vector, restriction) for index in indexes if index.memories.size]
    scans = [scan for scan in scans if scan.allowed.any()]
    if not scans:
        return None
    background = survey(scans, query)
    parts, offset = [], 0
    for number, scan in enumerate(scans):
        share = scan.index.passages.size / background.passages
        positions = choose(scan, query, background, max(round(SEEDS * share), 3 * limit))
        part, count = describe(scan, positions, background), len(positions)
        for direction in ("previous", "next"):
            part[direction] = np.where(part[direction] == count, -1, part[direction] + offset)
        part["thread_slot"] += offset
        part["scan"] = np.full(count, number)
        parts.append(part)
        offset += count
    if len(parts) == 1:
        return Pool(scans, background, parts[0])
    fields = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return Pool(scans, background, fields)


def measure(pool: Pool, query: Query) -> Signals:
    signals = _own_match(pool, query)
    signals |= _surroundings(pool, signals)
    return signals | _people(pool, query) | _time(pool, query) | _form(pool, query)


def _own_match(pool: Pool, query: Query) -> Signals:
    background, held = pool.background, pool["counts"] > 0
    lengths = pool["length"][:, None] / background.memory_length
    coverage = held @ background.weights
    # Until a memory is embedded, its words stand in for its meaning.
    guess = background.cosine + 0.55 * np.sqrt(coverage)
    cosine = np.where(np.isnan(pool["cosine"]), guess, pool["cosine"])
    opening = np.where(np.isnan(pool["opening_cosine"]), guess, pool["opening_cosine"])
    exact = query.is_identifier[background.columns] * background.rarity**2
    return {
        "meaning.best": (cosine - background.cosine) / background.spread,
        "meaning.opening": (opening - cosine) / background.spread,
        "words.whole": _scaled(saturate(pool["counts"], lengths) @ background.weights),
        "words.passage": _scaled(pool["keyword"]),
        "words.coverage": coverage,
        "identifier.exact": held @ exact / max(query.is_identifier.sum(), 1),
    }


def _scaled(keyword: Array) -> Array:
    """Against the best candidate, unless even that one is a poor match."""
    scaled: Array = keyword / max(keyword.max(), 0.2)
    return scaled


def _surroundings(pool: Pool, own: Signals) -> Signals:
    """What the turns around a turn add. A memory that stands alone is its own surroundings."""
    weights, alone, held = pool.background.weights, pool["alone"], pool["counts"] > 0
    asks = pool.has(analysis.ASKS)
    signals = {}
    for name, values in (("meaning", own["meaning.best"]), ("words", own["words.passage"])):
        values = np.maximum(values, 0)
        for direction in ("previous", "next"):
            near = pool.beside(values, direction)
            far = pool.beside(near, direction)
            signals[f"neighbours.{direction}_{name}"] = np.where(alone, values, near)
            signals[f"neighbours.second_{direction}_{name}"] = np.where(alone, values, far)
        signals[f"neighbours.question_{name}"] = pool.beside(values * asks, "previous")
    before, after = pool.beside(held, "previous"), pool.beside(held, "next")
    window = held | before | after | pool.beside(before, "previous") | pool.beside(after, "next")
    signals["neighbours.pair_coverage"] = _scaled((held | before) @ weights)
    signals["neighbours.coverage"] = _scaled(window @ weights)

    best = np.zeros(len(alone))
    np.maximum.at(best, pool["thread_slot"], own["meaning.best"])
    signals["session.meaning"] = np.where(alone, own["meaning.best"], best[pool["thread_slot"]])
    lengths = pool["thread_length"] / max(pool["thread_length"].mean(), 1)
    in_thread = saturate(pool["thread_counts"] / 2, lengths[:, None]) @ weights * ~alone
    signals["session.words"] = np.where(alone, own["words.passage"], _scaled(in_thread))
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
        "speaker.addressed": addressed,
        "speaker.assistant_about_self": unasked & query.about_self,
        "speaker.assistant_at_length": unasked * np.minimum(pool["chars"] / 1000, 1),
        "speaker.assistant_asked": assistant & query.asks_assistant,
    }


def _time(pool: Pool, query: Query) -> Signals:
    return {
        "date.written": pool["dated"][:, 0],
        "date.named": pool["dated"][:, 1],
        "date.when": pool.has(analysis.TIME) & query.asks_when,
    }


def _form(pool: Pool, query: Query) -> Signals:
    """Whether a turn looks like telling something. A fact was kept because it does."""
    kept = pool["thread"] == 0
    return {
        "form.length": np.where(kept, 0, np.log(pool["chars"].clip(20, 300) / 300)),
        "form.passages": np.log(pool["passages"].clip(1, 8)),
        "form.asks": pool.has(analysis.ASKS),
        "form.ends_asking": pool.has(analysis.ENDS_ASKING),
        "form.answers": pool.beside(pool.has(analysis.ASKS), "previous"),
        "form.first_person": pool.has(analysis.FIRST_PERSON) | kept,
        "form.second_person": pool.has(analysis.SECOND_PERSON) & ~kept,
        "form.time": pool.has(analysis.TIME),
        "form.number": pool.has(analysis.NUMBER),
        "form.amount": pool.has(analysis.NUMBER) & query.asks_amount,
        "form.name": pool.has(analysis.NAME),
        "form.asked_name": pool.has(analysis.NAME) & query.asks_name,
        "form.opens": pool["opens"],
        "pinned.pinned": pool["pinned"],
    }
