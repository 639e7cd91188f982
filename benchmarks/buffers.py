"""What an append costs beyond its commit, at two sizes, and rival processes on one key.

python -m benchmarks.buffers [--messages 10000] [--appends 150] [--redis]
"""

import argparse
import multiprocessing
import os
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

import lorehouse
from benchmarks import harness
from lorehouse.store import redis
from lorehouse.store.sqlite import SqliteDatabase

_SMALL = 10
_RIVALS = 8
_TEXT = "Could you move my appointment to Thursday afternoon? The morning no longer works for me."


def appends(store: Path, backend: str, large: int, count: int) -> list[list[object]]:
    """The two sizes take turns, so that the machine's load weighs on both alike."""
    commits: list[float] = []

    def as_commit(owner: type, name: str):
        method = getattr(owner, name)
        return mock.patch.object(
            owner, name, lambda *given: commits.append(harness.seconds(lambda: method(*given)))
        )

    whole: dict[int, list[float]] = {_SMALL: [], large: []}
    beyond: dict[int, list[float]] = {_SMALL: [], large: []}
    with lorehouse.open(store, worker=False) as memory:
        persistence = {"type": backend, "ttl": "1h"}
        memory.buffer_define({"id": backend, "max_messages": 100_000, "persistence": persistence})
        memory.buffer_write(backend, "large", [_TEXT] * large)
        for number in range(count):
            memory.buffer_write(backend, f"small:{number}", [_TEXT] * _SMALL)
        # Redis syncs its own log before it answers, so its write is a commit too.
        with as_commit(SqliteDatabase, "_commit"), as_commit(redis.Redis, "put"):
            for number in range(count):
                for size, key in ((_SMALL, f"small:{number}"), (large, "large")):
                    commits.clear()
                    took = harness.seconds(lambda k=key: memory.buffer_append(backend, k, _TEXT))
                    whole[size].append(took)
                    beyond[size].append(took - sum(commits))
    extra = {size: harness.Timing.of(seconds) for size, seconds in beyond.items()}
    return [
        [
            backend,
            f"{size:,}",
            f"{harness.Timing.of(whole[size]).p50:.2f}",
            f"{extra[size].p50:.2f}",
            f"{extra[size].p95:.2f}",
            f"{extra[size].p50 / extra[_SMALL].p50:.2f}",
        ]
        for size in whole
    ]


def _rival(store: Path, resource: str, name: int, count: int, start) -> None:
    with lorehouse.open(store, worker=False) as memory:
        start.wait()
        for number in range(count):
            memory.buffer_append(resource, "shared", f"{name} {number}")


def rivals(store: Path, backend: str, count: int) -> list[object]:
    """The window is small, so the rivals flush it all the while."""
    resource = f"rivals_{backend}"
    context = multiprocessing.get_context("spawn")
    start = context.Barrier(_RIVALS + 1, timeout=120)
    with lorehouse.open(store, worker=False) as memory:
        memory.buffer_define({"id": resource, "max_messages": 50, "persistence": {"type": backend}})
        processes = [
            context.Process(target=_rival, args=(store, resource, name, count, start))
            for name in range(_RIVALS)
        ]
        for process in processes:
            process.start()
        start.wait()
        started = time.perf_counter()
        for process in processes:
            process.join()
        took = time.perf_counter() - started
        # A backup is the archive and the window together, in order.
        (key,) = memory.buffer_clear(resource, "shared", confirm=True, backup=True).backup_keys
        seen = [one.content.split() for one in memory.buffer_read(resource, key).messages]
    each = [[int(n) for who, n in seen if who == str(name)] for name in range(_RIVALS)]
    lost = sum(count - len(set(numbers)) for numbers in each)
    repeated = sum(len(numbers) - len(set(numbers)) for numbers in each)
    reordered = sum(numbers != sorted(numbers) for numbers in each)
    return [backend, _RIVALS * count, f"{_RIVALS * count / took:.0f}", lost, repeated, reordered]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=10_000, help="in the large window")
    parser.add_argument("--appends", type=int, default=150, help="for each size and each rival")
    parser.add_argument("--redis", action="store_true", help="also start and use a durable Redis")
    options = parser.parse_args()
    with ExitStack() as held:
        folder = Path(held.enter_context(tempfile.TemporaryDirectory()))
        os.environ["LOREHOUSE_HOME"] = str(folder)
        backends = ["store"]
        if options.redis:
            from tests.support.redis import Redis

            server = Redis(durable=True)
            held.callback(server.remove)
            os.environ["LOREHOUSE_BUFFERS__REDIS_URL"] = server.url
            backends.append("redis")
        store = folder / "store.db"
        print(f"SQLite, audit on. {harness.machine()}. Times in ms.\n")
        harness.print_table(
            ["Back end", "Messages", "Append p50", "Beyond the commit p50", "p95", "Against 10"],
            (
                row
                for backend in backends
                for row in appends(store, backend, options.messages, options.appends)
            ),
        )
        print(f"\n{_RIVALS} processes on one key:\n")
        rows = [rivals(store, backend, options.appends) for backend in backends]
        harness.print_table(["Back end", "Appends", "A second", "Lost", "Twice", "Reordered"], rows)
    if any(any(row[3:]) for row in rows):
        raise SystemExit("Rival processes lost, repeated or reordered messages.")


if __name__ == "__main__":
    main()
