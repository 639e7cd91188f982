"""Score the text that an agent is given: python -m benchmarks.told --data DIR [SET ...]

A question has `needs`, each a list of phrases of which the text should show one. It may have
`outdated` pairs of `old` and `new` phrases, and `unwanted` one-off orders. A line whose heading
says `outdated` neither meets a need nor misleads.
"""

import argparse
import gzip
import json
import re
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import mean

import lorehouse
from benchmarks import harness
from benchmarks.noise import store
from lorehouse.recall.embedders.names import DEFAULT_MODEL, in_full
from lorehouse.text.terms import is_unspaced

# Model-written and model-labelled, and harder than the others: a change seldom names its matter.
OWN = {
    name: Path(__file__).with_name("statements") / "data" / f"told-{name}.jsonl"
    for name in ("coding-own", "personal-own")
}
SETS = ("rules", "preferences", "changes", "coding", "personal", *OWN)
THROUGH_HOOKS = ("rules", "coding")
TOKENS = 500


def has_any(lines: list[str], phrases: list[str]) -> bool:
    said = re.findall(r"[\w@]+", " ".join(lines).replace("\\n", " ").lower())
    # Chinese and Japanese mark off no words, not even a Latin one among them.
    text = f" {' '.join(said)} "
    spaced = re.sub(r"(?<=[a-z\d])(?=[\u3000-\u9fff])|(?<=[\u3000-\u9fff])(?=[a-z\d])", " ", text)
    return any(
        one in text if any(map(is_unspaced, one)) else f" {one} " in spaced for one in phrases
    )


def text_for(memory: lorehouse.Client, prompt: str, now: str, *, through_hooks: bool) -> str:
    if not through_hooks:
        return memory.context(prompt, max_tokens=TOKENS, now=now)
    briefing = memory.opening_context(session="new", max_tokens=TOKENS)
    told = [one.id for one in briefing.memories]
    beside = memory.prompt_context(prompt, session="new", exclude=told, max_tokens=TOKENS)
    return f"{briefing.text}\n{beside.text}"


def figures(text: str, question: dict) -> dict[str, float]:
    lines = text.splitlines()
    plain = [line for line in lines if "outdated" not in line.split(': "', 1)[0]]
    scored = {"found": mean(has_any(plain, need) for need in question["needs"]), "chars": len(text)}
    if pairs := question["outdated"]:
        scored["misled"] = any(
            has_any(plain, pair["old"])
            and (question.get("strict", False) or not has_any(lines, pair["new"]))
            for pair in pairs
        )
    if orders := question.get("unwanted"):
        scored["unwanted"] = mean(has_any(lines, order) for order in orders)
    return scored


def load(data: Path, name: str) -> list[dict]:
    with OWN[name].open("rb") if name in OWN else gzip.open(data / f"told-{name}.jsonl.gz") as file:
        return [json.loads(line) for line in file]


def measure(data: Path, name: str, folder: Path, misses: int, model: str) -> list[list[object]]:
    scores: dict[str, list[dict[str, float]]] = defaultdict(list)
    for haystack in load(data, name):
        target = folder / f"{name}-{haystack['id']}.db"
        with lorehouse.open(target, worker=False, embedder=model) as memory:
            if not memory.status().memories:
                store(memory, haystack["turns"], model)
            now, hooks = haystack["turns"][-1]["at"], name.startswith(THROUGH_HOOKS)
            for question in haystack["questions"]:
                text = text_for(memory, question["text"], now, through_hooks=hooks)
                scored = figures(text, question)
                scores["all"].append(scored)
                scores[question["category"]].append(scored)
                if misses and (scored["found"] < 1 or scored.get("misled")):
                    misses -= 1
                    needs = [need[0] for need in question["needs"]]
                    print(f"\n{haystack['id']}: {question['text']}\n{needs} {scored}\n{text}")
    shown = scores if len(scores) <= 8 else {"all": scores["all"]}
    return [[name, group, len(own), *_means(own)] for group, own in shown.items()]


def _means(scored: list[dict[str, float]]) -> list[str]:
    def of(figure: str, layout: str) -> str:
        values = [one[figure] for one in scored if figure in one]
        return format(mean(values), layout) if values else ""

    return [of("found", ".2f"), of("misled", ".2f"), of("unwanted", ".2f"), of("chars", ",.0f")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=SETS, help="each is a file told-SET.jsonl.gz")
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--keep", type=Path, help="keep the stores in this folder, and reuse them")
    parser.add_argument("--misses", type=int, default=0, help="print so many misses of each set")
    parser.add_argument("--embedder", type=in_full, default=DEFAULT_MODEL, help="a local model")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = given.keep or Path(scratch)
        folder.mkdir(exist_ok=True)
        rows = [
            row
            for name in given.sets
            for row in measure(given.data, name, folder, given.misses, given.embedder)
        ]
    headings = ["Set", "Questions on", "Count", "Found", "Misled", "One-offs given", "Characters"]
    harness.print_table(headings, rows)


if __name__ == "__main__":
    main()
