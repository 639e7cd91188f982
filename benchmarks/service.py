"""What HTTP adds to a recall, and what one server does for many clients at once.

The server is a real `lorehouse serve`, with audit and the job worker on. The load comes from this
process, so both share the machine. Filling takes the longest: `--store` keeps it for another run.
"""

import http.client
import json
import random
import statistics
import tempfile
import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path

import psutil

import lorehouse
from benchmarks import harness
from tests.support.server import serve_process

_ROUNDS = 11


def fill(store: str, workspaces: int, memories: int, corpus: harness.Corpus) -> list[str]:
    """Add the workspaces that the store lacks, and give a token for each."""
    names = [f"agent-{number}" for number in range(workspaces)]
    with lorehouse.open(store, worker=False) as owner:
        there = {workspace.name for workspace in owner.workspaces()}
        for number, name in enumerate(names):
            if name not in there:
                owner.add_workspace(name)
                with lorehouse.open(store, workspace=name, worker=False) as memory:
                    harness.add(memory, corpus.turns(memories, start=number * memories))
        harness.embed_tiled(owner)
        return [owner.issue_token(name).token for name in names]


def embedded_cpu(memory: lorehouse.Client, questions: Sequence[str]) -> float:
    """Mean milliseconds for a recall with no server, its audit record included."""
    began = time.process_time()
    for question in questions:
        memory.recall(question)
    return 1000 * (time.process_time() - began) / len(questions)


def overhead(store: str, url: str, token: str, questions: Iterable[str]) -> None:
    taken: dict[str, list[float]] = {"embedded": [], "over HTTP": [], "through the client": []}
    with (
        lorehouse.open(store, token=token, worker=False) as embedded,
        lorehouse.open(url, token=token) as remote,
        closing(connect(url)) as bare,
    ):
        ways = [
            embedded.recall,
            lambda query: post(bare, token, "recall", {"query": query}),
            remote.recall,
        ]
        # In turns, so that the machine's noise falls on all alike. The ending keeps any cache out.
        for question in questions:
            for way, times, ending in zip(ways, taken.values(), ".!?", strict=True):
                times.append(harness.seconds(partial(way, question + ending)))
    timings = {name: harness.Timing.of(times[20:]) for name, times in taken.items()}
    floor = timings["embedded"].p50
    harness.print_table(
        ["Recall", "p50 ms", "p95 ms", "p50 added, ms"],
        [
            (name, f"{one.p50:.2f}", f"{one.p95:.2f}", f"{one.p50 - floor:.2f}")
            for name, one in timings.items()
        ],
    )


def connect(url: str) -> http.client.HTTPConnection:
    # The standard library's client takes the least from the cores that the server needs.
    return http.client.HTTPConnection(url.removeprefix("http://"), timeout=120)


def post(connection: http.client.HTTPConnection, token: str, operation: str, body: dict) -> int:
    headers = {"Authorization": f"Bearer {token}", "Idempotency-Key": uuid.uuid4().hex}
    connection.request("POST", f"/api/v1/{operation}", json.dumps(body).encode(), headers)
    response = connection.getresponse()
    response.read()
    return response.status


def load(
    url: str,
    server: psutil.Process,
    clients: int,
    operation: str,
    draw: Callable[[], tuple[str, dict] | None],
) -> list[object]:
    """Each client sends what `draw` gives, one request after another, until it gives None."""

    def client(_: int) -> list[tuple[int, float]]:
        outcomes = []
        with closing(connect(url)) as connection:
            while drawn := draw():
                began = time.perf_counter()
                status = post(connection, drawn[0], operation, drawn[1])
                outcomes.append((status, time.perf_counter() - began))
        return outcomes

    family = [server, *server.children()]
    cpu, began = cpu_seconds(family), time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        outcomes = [one for some in pool.map(client, range(clients)) for one in some]
    elapsed, cpu = time.perf_counter() - began, cpu_seconds(family) - cpu
    timing = harness.Timing.of([seconds for _, seconds in outcomes])
    errors = Counter(status for status, _ in outcomes if status != 200)
    return [
        f"{(len(outcomes) - errors.total()) / elapsed:.0f}",
        f"{timing.p50:.0f}",
        f"{timing.p95:.0f}",
        dict(errors) or 0,
        f"{1000 * cpu / len(outcomes):.1f}",
        f"{sum(one.memory_info().rss for one in family) / 2**20:.0f}",
    ]


def cpu_seconds(processes: list[psutil.Process]) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def main() -> None:
    parser = harness.arguments(__doc__)
    parser.add_argument("--workspaces", type=int, default=100)
    parser.add_argument("--memories", type=int, default=1_000, help="in each workspace")
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--workers", type=int, default=1, help="the server's processes")
    parser.add_argument("--seconds", type=float, default=10, help="for each kind of load")
    parser.add_argument("--store", help="a path or postgresql://...; default: a temporary file")
    options = parser.parse_args()
    corpus = harness.corpus(options.data)

    def question() -> dict:
        return {"query": random.choice(corpus.questions)}

    def fact() -> dict:
        return {"content": f"{random.choice(corpus.texts)[1]} ({uuid.uuid4().hex[:8]})"}

    def for_a_while(
        body: Callable[[], dict], seconds: float = options.seconds
    ) -> Callable[[], tuple[str, dict] | None]:
        end = time.monotonic() + seconds
        return lambda: (random.choice(tokens), body()) if time.monotonic() < end else None

    with tempfile.TemporaryDirectory() as folder:
        store = options.store or str(Path(folder) / "service.db")
        tokens = fill(store, options.workspaces, options.memories, corpus)
        print(
            f"{harness.machine()}; {options.workspaces:,} workspaces of {options.memories:,} "
            f"{corpus.name}; {options.clients} clients; {options.workers} server process(es)\n"
        )
        budget = {"LOREHOUSE_INDEX_BUDGET_MB": str(1024 // options.workers)}
        with serve_process(store, "--workers", str(options.workers), env=budget) as server:
            overhead(store, server.url, tokens[0], corpus.questions[:220])
            run = partial(load, server.url, psutil.Process(server.pid), options.clients)
            each = iter([(token, question()) for token in tokens])
            rows = [["first recall of each", *run("recall", lambda: next(each, None))]]
            rows.append(["recalls", *run("recall", for_a_while(question))])
            ratios = []
            with lorehouse.open(store, token=tokens[0], worker=False) as embedded:
                embedded_cpu(embedded, corpus.questions[:200])
                for _ in range(_ROUNDS):  # Short ones, since the machine drifts.
                    floor = embedded_cpu(embedded, random.sample(corpus.questions, 150))
                    ratios.append(float(run("recall", for_a_while(question, 1))[-2]) / floor)
            rows.append(["single writes", *run("remember", for_a_while(fact))])
        print()
        heading = ["Load", "a second", "p50 ms", "p95 ms", "errors", "server CPU ms", "server MB"]
        harness.print_table(heading, rows)
        print(
            f"\nThe server's CPU for a recall is {statistics.median(ratios):.2f} embedded recalls "
            f"({min(ratios):.2f} to {max(ratios):.2f} in {_ROUNDS} rounds)."
        )


if __name__ == "__main__":
    main()
