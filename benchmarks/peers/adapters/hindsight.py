"""Hindsight's engine, in process and so without the cost of HTTP, with no LLM provider."""

import asyncio
import os
from datetime import UTC, datetime
from pathlib import Path

from benchmarks.peers import adapters
from benchmarks.peers.adapters import EMBEDDER, LIMIT, RERANKED, RERANKER, require, serve, spoken

_BANK = "benchmark"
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

    def ingest(self, turns: list[dict]) -> None:
        contents = [
            {
                "content": spoken(turn),
                "event_date": datetime.fromisoformat(turn["at"]).replace(tzinfo=UTC),
                "metadata": {"turn": turn["id"]},
            }
            for turn in turns
        ]
        for start in range(0, len(contents), _BATCH):
            batch = contents[start : start + _BATCH]
            self.run(self.engine.retain_batch_async(_BANK, batch, **self.caller))

    def search(self, question: str) -> list:
        # With no LLM, every memory is of the type "world".
        recall = self.engine.recall_async(
            _BANK, question, budget=self.budget, fact_type=["world"], max_tokens=1500, **self.caller
        )
        return self.run(recall).results[:LIMIT]

    def ask(self, question: str) -> list[str]:
        return [hit.metadata["turn"] for hit in self.search(question)]

    def vectors(self, probe: str) -> int:
        hits = self.search(probe)
        for part in ("semantic", "keyword"):
            require(any(getattr(hit.scores, part) for hit in hits), f"No hit has a {part} score.")
        return self.run(_count_vectors())

    def close(self) -> None:
        self.run(self.engine.close())


async def _count_vectors() -> int:
    import asyncpg

    connection = await asyncpg.connect(os.environ["DATABASE_URL"])
    count = await connection.fetchval("select count(embedding) from memory_units")
    await connection.close()
    return count


if __name__ == "__main__":
    serve(Hindsight)
