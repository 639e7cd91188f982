"""How long a profile plus a session's context take with no LLM, beside a plain recall."""

import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import lorehouse
from benchmarks import harness

_CALLS = 100
_STATEMENT_EVERY = 10
_FACTS = 500
_STATEMENTS = ("I live in Town{}.", "I love hobby{}.", "I work at Firm{}.", "I use tool{}.")


def turns(count: int, data: Path | None) -> Iterator[dict]:
    """One user and one assistant. The second half is a single session, as with one global name."""
    for number, turn in enumerate(harness.corpus(data).turns(count)):
        turn["speaker"] = "assistant" if number % 2 else "user"
        if number >= count // 2:
            turn["session"] = "long"
        if number % _STATEMENT_EVERY == 0:
            nth = number // _STATEMENT_EVERY
            turn["text"] = _STATEMENTS[nth % len(_STATEMENTS)].format(nth % 1_000)
        yield turn


def cases(memory: lorehouse.Client) -> dict[str, Callable[[str], object]]:
    def both(session: str, observer: str | None = None, query: str | None = None) -> None:
        profile = memory.profile("user", observer=observer, query=query)
        context = memory.session_context(session)
        if not (profile.card and context.messages):
            raise SystemExit("The profile or the context is empty.")

    return {
        "recall": memory.recall,
        "profile + context of 20 turns": lambda _: both("s0"),
        "profile + context of half the store": lambda _: both("long"),
        "the same, for an observer and a query": lambda query: both("long", "assistant", query),
    }


def main() -> None:
    parser = harness.arguments(__doc__)
    parser.add_argument("--turns", type=int, default=100_000)
    options = parser.parse_args()
    corpus = harness.corpus(options.data)
    questions = corpus.questions[:_CALLS]
    with (
        tempfile.TemporaryDirectory() as folder,
        lorehouse.open(Path(folder, "people.db"), worker=False) as memory,
    ):
        harness.add(memory, turns(options.turns, options.data))
        memory.add_notes({"text": f"Owns item {n}.", "subject": "user"} for n in range(_FACTS))
        harness.embed_tiled(memory)
        rows, floor = [], None
        for name, work in cases(memory).items():
            work(questions[0])
            started = time.thread_time()
            timing = harness.timed(work, questions)
            cpu = 1000 * (time.thread_time() - started) / len(questions)
            floor = floor or timing.p50
            figures = (timing.p50, timing.p95, cpu, timing.p50 / floor)
            rows.append([name, *(f"{figure:.1f}" for figure in figures)])
    print(f"{options.turns:,} of {corpus.name}; {harness.machine()}\n")
    harness.print_table(["Call", "p50 ms", "p95 ms", "Mean CPU ms", "p50 / recall's"], rows)


if __name__ == "__main__":
    main()
