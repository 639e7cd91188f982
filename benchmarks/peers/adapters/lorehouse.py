"""Lorehouse, embedded, on SQLite, with its default settings."""

import os
import threading
from pathlib import Path

import lorehouse
from benchmarks.peers.adapters import LIMIT, require, serve

_BATCH = 1_000


class Lorehouse:
    def __init__(self, store: Path, mode: str) -> None:
        self.memory = lorehouse.open(store / "store.db")

    def open(self, folder: str) -> None:
        self.memory.close()
        self.memory = lorehouse.open(Path(folder, "store.db"))

    def ingest(self, turns: list[dict]) -> None:
        # It embeds on as many threads as it has cores, and the peers have one thread.
        cores = {min(os.sched_getaffinity(0))}
        for thread in threading.enumerate():
            os.sched_setaffinity(thread.native_id, cores)
        for start in range(0, len(turns), _BATCH):
            self.memory.add_turns(turns[start : start + _BATCH])
        self.memory.drain()
        require(not self.memory.status().unembedded, "Some turns have no vector.")

    def ask(self, question: str) -> list[str]:
        return [hit.turn_id for hit in self.memory.recall(question, limit=LIMIT)]

    def told(self, asked: dict) -> str:
        # Imported here, so that it does not count towards the time of the first answer.
        from benchmarks.told import text_for

        return text_for(self.memory, asked["text"], asked["now"], through_hooks=asked["hooks"])

    def vectors(self, probe: str) -> int:
        # With no model, only memories that match a word are returned.
        require(self.ask("zxqvjk"), "The search used no vectors.")
        status = self.memory.status()
        return status.memories - status.unembedded

    def close(self) -> None:
        self.memory.close()


if __name__ == "__main__":
    serve(Lorehouse)
