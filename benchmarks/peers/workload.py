"""The one haystack that every system stores, and the questions that it is asked."""

import random
from dataclasses import dataclass
from pathlib import Path

from benchmarks import datasets

_SHORT = 200


@dataclass(frozen=True)
class Workload:
    turns: list[dict]
    """In the order of time. A turn's id is its place in this list."""
    questions: list[dict]
    """Shuffled with a fixed seed, so that the first few are a sample."""


def load(data: Path, size: int) -> Workload:
    """LoCoMo's first `size` turns, filled up with LongMemEval's first distinct short ones."""
    locomo = datasets.together(datasets.load(data, "locomo"))
    turns = locomo[0].turns[:size]
    if len(turns) < size:
        others = datasets.together(datasets.load(data, "longmemeval"))[0].turns
        short: dict[str, dict] = {}
        for turn in others:
            if 0 < len(turn["text"].strip()) <= _SHORT:
                short.setdefault(turn["text"].strip(), turn)
        turns += list(short.values())[: size - len(turns)]
    if len(turns) < size:
        raise SystemExit(f"The sets in {data} give only {len(turns)} turns.")
    turns.sort(key=lambda turn: turn["at"])
    ids = {turn["id"]: str(place) for place, turn in enumerate(turns)}
    questions = []
    for haystack in locomo:
        for question in haystack.questions:
            evidence = [ids.get(turn) for turn in question["evidence"]]
            if all(evidence):
                questions.append({"text": question["text"], "evidence": sorted(set(evidence))})
    random.Random(0).shuffle(questions)
    return Workload([turn | {"id": ids[turn["id"]]} for turn in turns], questions)
