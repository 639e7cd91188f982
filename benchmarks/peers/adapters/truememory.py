"""TrueMemory's engine, which takes a sender and a time where its simple client does not."""

import json
import logging
import os
import sys
from functools import partial
from pathlib import Path

import pysqlite3

from benchmarks.peers.adapters import (
    LIMIT,
    PASSAGES,
    RERANKER,
    TORCH_EMBEDDER,
    require,
    serve,
    spoken,
)

# Where Python's SQLite cannot load extensions, TrueMemory drops to keyword search.
sys.modules["sqlite3"] = pysqlite3
os.environ |= {
    "TRUEMEMORY_EMBED_MODEL": "custom",
    "TRUEMEMORY_CUSTOM_ALLOW_DOWNLOAD": "1",
    "TRUEMEMORY_CUSTOM_EMBED_MODEL": TORCH_EMBEDDER,
    "TRUEMEMORY_CUSTOM_EMBED_DIM": "384",
    "TRUEMEMORY_CUSTOM_RERANKER": RERANKER,
    "TRUEMEMORY_NO_MODEL_SERVER": "1",
}
# Some hits are summaries, which should not take the place of turns.
_WANTED = LIMIT + 2


class TrueMemory:
    def __init__(self, store: Path, mode: str) -> None:
        from truememory import reranker, vector_search

        # It reports a layer that failed at the debug level only.
        logging.basicConfig()
        logging.getLogger("truememory.engine").setLevel(logging.DEBUG)
        vector_search.set_embedding_model("custom")
        # Small batches waste less time on padding.
        reranker.rerank = partial(reranker.rerank, batch_size=4)
        self.mode = mode
        self.open(str(store))

    def open(self, folder: str) -> None:
        from truememory import TrueMemoryEngine

        self.store = Path(folder)
        self.engine = TrueMemoryEngine(self.store / "memory.db")
        if self.engine.db_path.exists():
            # Opened any other way, a custom tier's vectors are moved to where it never looks.
            self.engine.open(rebuild_vectors=False)

    def ingest(self, turns: list[dict]) -> None:
        messages = [
            {
                "content": spoken(turn),
                "sender": turn["speaker"],
                "timestamp": turn["at"],
                "category": turn["session"],
                "modality": "conversation",
            }
            for turn in turns
        ]
        path = self.store / "messages.json"
        path.write_text(json.dumps(messages))
        steps = self.engine.ingest(path)
        print(steps)
        require(not any("ERROR" in str(step) for step in steps.values()), "A step failed.")

    def search(self, question: str, limit: int = _WANTED) -> list[dict]:
        return self.engine.search(question, limit=limit, _skip_reranker=self.mode == "plain")

    def ask(self, question: str) -> list[str]:
        # Rows count from 1 in the order of writing, and turns from 0.
        return [str(hit["id"] - 1) for hit in self.search(question) if self.is_turn(hit)][:LIMIT]

    def passages(self, asked: dict) -> list[tuple[str | None, str]]:
        # It reranks three times as many as it is asked for.
        hits = self.search(asked["text"], PASSAGES if self.mode == "plain" else _WANTED)
        return [(hit["timestamp"], hit["content"]) for hit in hits]

    def is_turn(self, hit: dict) -> bool:
        message = self.engine.get(hit["id"])
        return message is not None and message["content"] == hit["content"]

    def vectors(self, probe: str) -> int:
        sources = {hit["source"] for hit in self.search(probe)}
        require(any("vec" in s or "both" in s for s in sources), f"Hits came from {sources} only.")
        return self.engine.conn.execute("select count(*) from vec_messages").fetchone()[0]

    def close(self) -> None:
        self.engine.close()


if __name__ == "__main__":
    serve(TrueMemory)
