"""How time and memory grow with one namespace, and whether its cold load stalls another's reads.

Texts repeat under new ids, and each distinct text is embedded once: the vectors are tiled.
"""

import multiprocessing
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import lorehouse
from benchmarks import harness
from benchmarks.harness import Timing, seconds
from lorehouse.client.transports import Embedded
from lorehouse.core.access import Credentials

HEADING = (
    *(
        "Turns",
        "`add_turns`, turns/s",
        "Cold load, s",
        "Neighbour's recall during it, p95 / max, ms",
    ),
    *("Recall p50 / p95, ms", "Bare scan, ms", "Resident, MB"),
)


def read(target: str, turns: int, questions: list[str]) -> list[str]:
    """In a fresh process, so that the load is cold and the peak memory is this store's."""
    with lorehouse.open(target, worker=False) as memory:
        as_neighbour = Credentials(workspace="neighbour")
        neighbour = lorehouse.Client(Embedded(memory.transport.core, as_neighbour, shared=True))
        neighbour.recall(questions[0])
        cold = seconds(lambda: memory.recall(questions[0]))
        warm = harness.timed(memory.recall, questions)
        peak = harness.peak_megabytes()
        memory.transport.core.indexes.clear()
        neighbour.recall(questions[0])
        with ThreadPoolExecutor(1) as pool:
            loading, waits = pool.submit(memory.recall, questions[0]), []
            while not (waits and loading.done()):
                waits.append(seconds(lambda: neighbour.recall(questions[0])))
            loading.result()
    scan = harness.bare_scan(turns)
    bare = Timing.of([seconds(scan) for _ in range(50)]).p50
    return [
        f"{cold:.2f}",
        f"{Timing.of(waits).p95:.0f} / {1000 * max(waits):.0f}",
        f"{warm.p50:.1f} / {warm.p95:.1f}",
        f"{bare:.1f}",
        f"{peak:.0f}",
    ]


def grow(target: str, sizes: list[int], data: Path | None):
    corpus, held = harness.corpus(data), 0
    with lorehouse.open(target, worker=False) as owner:
        owner.add_workspace("neighbour")
    harness.fill(target, 1_000, data=data, workspace="neighbour")
    for size in sizes:
        with lorehouse.open(target, worker=False) as memory:
            more = corpus.turns(size - held, held)
            rate = (size - held) / seconds(
                lambda memory=memory, more=more: harness.add(memory, more)
            )
            harness.embed_tiled(memory)
        held = size
        with multiprocessing.get_context("spawn").Pool(1) as fresh:
            cells = fresh.apply(read, (target, size, corpus.questions[:200]))
        yield f"{size:,}", f"{rate:,.0f}", *cells


def main() -> None:
    parser = harness.arguments(__doc__)
    parser.add_argument("--db", help="an empty store to fill; default: a temporary SQLite file")
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000, 1_000_000])
    options = parser.parse_args()
    print(f"{harness.corpus(options.data).name}; {harness.machine()}\n")
    with tempfile.TemporaryDirectory() as folder:
        target = options.db or f"{folder}/growth.db"
        harness.print_table(HEADING, grow(target, options.sizes, options.data))


if __name__ == "__main__":
    main()
