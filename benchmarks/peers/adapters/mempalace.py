"""MemPalace, with one drawer a turn."""

from pathlib import Path

from mempalace.embedding import get_embedding_function
from mempalace.palace import get_collection
from mempalace.searcher import search_memories

from benchmarks.peers.adapters import LIMIT, PASSAGES, dated, require, serve, undated

_BATCH = 500


class MemPalace:
    def __init__(self, store: Path, mode: str) -> None:
        self.strategy = mode
        self.open(str(store))

    def open(self, folder: str) -> None:
        self.palace = f"{folder}/palace"

    def ingest(self, turns: list[dict]) -> None:
        drawers = get_collection(self.palace)
        # Left to itself, Chroma pads every text to 256 tokens, which takes most of the time.
        embed = get_embedding_function()
        embed.tokenizer.no_padding()
        for start in range(0, len(turns), _BATCH):
            batch = turns[start : start + _BATCH]
            drawers.upsert(
                ids=[turn["id"] for turn in batch],
                documents=[dated(turn) for turn in batch],
                embeddings=[embed([dated(turn)])[0].tolist() for turn in batch],
                metadatas=[_labels(turn) for turn in batch],
            )

    def search(self, question: str, limit: int = LIMIT) -> list[dict]:
        found = search_memories(
            question, self.palace, n_results=limit, candidate_strategy=self.strategy, lang="en"
        )
        require("error" not in found and "fallback" not in found, str(found))
        return found["results"]

    def ask(self, question: str) -> list[str]:
        return [hit["source_file"] for hit in self.search(question)]

    def passages(self, asked: dict) -> list[tuple[str | None, str]]:
        hits = self.search(asked["text"], PASSAGES)
        return [(hit["authored_at"], undated(hit["text"])) for hit in hits]

    def vectors(self, probe: str) -> int:
        require(any(hit["distance"] for hit in self.search(probe)), "No hit has a distance.")
        return get_collection(self.palace).count()

    def close(self) -> None:
        """It has nothing to close."""


def _labels(turn: dict) -> dict:
    # Hits from one source file are merged, so each turn is a source of its own.
    return {
        "wing": "benchmark",
        "room": "general",
        "source_file": turn["id"],
        "chunk_index": 0,
        "authored_at": turn["at"],
    }


if __name__ == "__main__":
    serve(MemPalace)
