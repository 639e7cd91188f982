"""Reasoning levels: how much each retrieves and spends, and which one each pass runs at."""

from collections.abc import Sequence
from typing import NamedTuple

from lorehouse.errors import InvalidInputError
from lorehouse.records.people import LEVELS, LevelName


class Effort(NamedTuple):
    memories: int
    evidence_tokens: int
    reply_tokens: int


EFFORT: dict[LevelName, Effort] = {
    "minimal": Effort(4, 400, 250),
    "low": Effort(8, 1_000, 500),
    "medium": Effort(16, 2_500, 1_000),
    "high": Effort(32, 6_000, 2_000),
    "max": Effort(64, 16_000, 4_000),
}
_RAISED_AT_CHARS = (120, 400)


def raised(level: LevelName, question: str, cap: LevelName) -> LevelName:
    """A long question gets a higher level. The cap bounds the rise, and never lowers `level`."""
    start = LEVELS.index(level)
    steps = sum(len(question) >= chars for chars in _RAISED_AT_CHARS)
    return LEVELS[max(start, min(start + steps, LEVELS.index(cap)))]


def plan(base: LevelName, depth: int, given: Sequence[LevelName] | None) -> list[LevelName]:
    if given is not None:
        if len(given) > depth:
            raise InvalidInputError(f"pass_levels: has {len(given)} levels, but depth is {depth}")
        missing: list[LevelName] = ["low"] * (depth - len(given))
        return [*given, *missing]
    plans: list[list[LevelName]] = [[base], ["minimal", base], ["minimal", base, "low"]]
    return plans[depth - 1]
