"""How long saving a turn takes in async mode, beyond the one fsync that makes it safe."""

import os
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import lorehouse
from benchmarks import harness
from lorehouse.conversations import Conversations


@contextmanager
def timing_fsyncs():
    """Gives a list that grows by the seconds of each fsync that Python makes."""
    spent, fsync = [], os.fsync
    with mock.patch("os.fsync", lambda file: spent.append(harness.seconds(lambda: fsync(file)))):
        yield spent


def measure(folder: Path, texts: list[str], *, paced: bool) -> list[harness.Timing]:
    """`paced` lets the writer and the embedder finish between turns, as a model's reply does."""
    whole, synced = [], []
    with (
        lorehouse.open(folder / "store.db") as memory,
        Conversations(memory, spool=folder / "spool") as conversations,
        timing_fsyncs() as fsyncs,
    ):
        chat = conversations.start("benchmark")
        chat.wait()
        for prompt, reply in zip(texts[::2], texts[1::2], strict=True):
            fsyncs.clear()
            started = time.perf_counter()
            chat.save(prompt, reply)
            whole.append(time.perf_counter() - started)
            if len(fsyncs) != 1:
                raise SystemExit(f"A save made {len(fsyncs)} fsyncs, not one.")
            synced += fsyncs
            if paced:
                conversations.flush_all()
                memory.drain()
        conversations.flush_all()
        if (stored := memory.status().memories) != len(texts):
            raise SystemExit(f"{stored} of {len(texts)} messages were stored.")
    beyond = [one - fsync for one, fsync in zip(whole, synced, strict=True)]
    return [harness.Timing.of(seconds) for seconds in (whole, synced, beyond)]


def main() -> None:
    parser = harness.arguments(__doc__)
    parser.add_argument("--turns", type=int, default=1_000)
    given = parser.parse_args()
    texts = [turn["text"] for turn in harness.corpus(given.data).turns(2 * given.turns)]
    rows = []
    for name, paced in (("one at a time", True), ("back to back", False)):
        with tempfile.TemporaryDirectory() as folder:
            timings = measure(Path(folder), texts, paced=paced)
        rows.append([name, *(f"{one.p50:.2f} / {one.p95:.2f}" for one in timings)])
    print(f"{given.turns:,} turns, embedded SQLite; {harness.machine()}; ms, p50 / p95\n")
    harness.print_table(["Turns come", "Save", "Its fsync", "Beyond the fsync"], rows)


if __name__ == "__main__":
    main()
