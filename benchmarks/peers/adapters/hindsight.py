"""Hindsight's engine, in process and so without the cost of HTTP, with no LLM provider."""

import asyncio
import os
from datetime import UTC, datetime
from pathlib import Path

from benchmarks.peers import adapters
from benchmarks.peers.adapters import (
    EMBEDDER,
    LIMIT,
    PASSAGES,
    RERANKED,
    RERANKER,
    require,
    serve,
    spoken,
)

_BATCH = 100
_SETTINGS = {
    "LLM_PROVIDER": "none",
    "EMBEDDINGS_PROVIDER": "onnx",
    "EMBEDDINGS_ONNX_MODEL_ID": EMBEDDER,
    "EMBEDDINGS_ONNX_FILE": adapters.EMBEDDER_FILE,
    "EMBEDDINGS_ONNX_QUERY_PREFIX": "",
    "EMBEDDINGS_ONNX_PASSAGE_PREFIX": "",
    # Its default of 0.3 suits a model whose cosines run higher.
    "SEMANTIC_MIN_SIMILARITY": "0.1",
    # With no LLM to find entities, the graph holds little but nearness in time, and harms recall.
    "ENABLE_GRAPH_RETRIEVAL": "false",
    "RERANKER_LOCAL_MODEL": RERANKER,
    # Small batches of like length waste less time on padding.
    "RERANKER_LOCAL_BATCH_SIZE": "4",
    "RERANKER_LOCAL_BUCKET_BATCHING": "true",
}
_MODES = {
    "plain": {"RERANKER_PROVIDER": "rrf", "ENABLE_RERANKING": "false"},
    "reranked": {"RERANKER_MAX_CANDIDATES": str(RERANKED)},
    "deep": {},  # Its default is to rerank 300.
}


class Hindsight:
    def __init__(self, store: Path, mode: str) -> None:
        settings = _SETTINGS | _MODES[mode] | {"DATABASE_URL": os.environ["DATABASE_URL"]}
        os.environ |= {f"HINDSIGHT_API_{name}": value for name, value in settings.items()}
        from hindsight_api import MemoryEngine, RequestContext
        from hindsight_api.engine.memory_engine import Budget
        from hindsight_api.engine.task_backend import SyncTaskBackend

        self.budget = Budget.MID if mode == "deep" else Budget.LOW
        self.run = asyncio.Runner().run
        self.caller = {"request_context": RequestContext()}
        self.engine = MemoryEngine(task_backend=SyncTaskBackend())
        self.run(self.engine.initialize())
        self.open(str(store))

    def open(self, folder: str) -> None:
        self.bank = Path(folder).name

    def ingest(self, turns: list[dict]) -> None:
        # A run that was stopped may have left a part.
        self.run(self.engine.delete_bank(self.bank, **self.caller))
        contents = [
            {
                "content": spoken(turn),
                "event_date": _in_utc(turn["at"]),
                "metadata": {"turn": turn["id"]},
            }
            for turn in turns
        ]
        for start in range(0, len(contents), _BATCH):
            batch = contents[start : start + _BATCH]
            self.run(self.engine.retain_batch_async(self.bank, batch, **self.caller))

    def search(self, question: str, **options) -> list:
        # With no LLM, every memory is of the type "world".
        recall = self.engine.recall_async(
            self.bank, question, budget=self.budget, fact_type=["world"], **options, **self.caller
        )
        return self.run(recall).results

    def ask(self, question: str) -> list[str]:
        return [hit.metadata["turn"] for hit in self.search(question, max_tokens=1500)[:LIMIT]]

    def passages(self, asked: dict) -> list[tuple[str | None, str]]:
        hits = self.search(asked["text"], question_date=_in_utc(asked["now"]), max_tokens=20_000)
        return [(hit.mentioned_at, hit.text) for hit in hits[:PASSAGES]]

    def vectors(self, probe: str) -> int:
        hits = self.search(probe)
        for part in ("semantic", "keyword"):
            require(any(getattr(hit.scores, part) for hit in hits), f"No hit has a {part} score.")
        return self.run(_count_vectors(self.bank))

    def close(self) -> None:
        self.run(self.engine.close())


def _in_utc(time: str) -> datetime:
    return datetime.fromisoformat(time).replace(tzinfo=UTC)


async def _count_vectors(bank: str) -> int:
    import asyncpg

    connection = await asyncpg.connect(os.environ["DATABASE_URL"])
    query = "select count(embedding) from memory_units where bank_id = $1"
    count = await connection.fetchval(query, bank)
    await connection.close()
    return count


if __name__ == "__main__":
    serve(Hindsight)
