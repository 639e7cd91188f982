"""mem0 with `infer=False`, on its default store: a local Qdrant with BM25."""

from functools import partial
from pathlib import Path

from fastembed import TextEmbedding
from fastembed.common.model_description import ModelSource, PoolingType
from mem0 import Memory
from mem0.embeddings import fastembed

from benchmarks.peers import adapters
from benchmarks.peers.adapters import (
    EMBEDDER,
    LIMIT,
    PASSAGES,
    RERANKED,
    RERANKER,
    dated,
    require,
    serve,
    undated,
)

_USER = {"user_id": "benchmark"}


class Mem0:
    def __init__(self, store: Path, mode: str) -> None:
        TextEmbedding.add_custom_model(
            EMBEDDER,
            PoolingType.MEAN,
            normalization=True,
            sources=ModelSource(hf=EMBEDDER),
            dim=384,
            model_file=adapters.EMBEDDER_FILE,
        )
        # mem0 has no setting for the model's threads.
        fastembed.TextEmbedding = partial(TextEmbedding, threads=1)
        self.rerank = mode == "reranked"
        self.open(str(store))

    def open(self, folder: str) -> None:
        qdrant = {"path": f"{folder}/qdrant", "on_disk": True, "embedding_model_dims": 384}
        config = {
            "embedder": {"provider": "fastembed", "config": {"model": EMBEDDER}},
            "vector_store": {"provider": "qdrant", "config": qdrant},
            "llm": {"provider": "openai", "config": {"api_key": "never-called"}},
            "history_db_path": f"{folder}/history.db",
        }
        if self.rerank:
            # Small batches waste less time on padding.
            reranker = {"model": RERANKER, "batch_size": 4}
            config["reranker"] = {"provider": "sentence_transformer", "config": reranker}
        self.memory = Memory.from_config(config)

    def ingest(self, turns: list[dict]) -> None:
        for turn in turns:
            message = {"role": "user", "name": turn["speaker"], "content": dated(turn)}
            labels = {"turn": turn["id"], "at": turn["at"]}
            self.memory.add([message], **_USER, metadata=labels, infer=False)

    def search(self, question: str, limit: int) -> list[dict]:
        # It reranks only what it was asked for.
        wanted = RERANKED if self.rerank else limit
        hits = self.memory.search(question, filters=_USER, top_k=wanted, rerank=self.rerank)
        hits = hits["results"][:limit]
        require(
            not self.rerank or all(hit["rerank_score"] for hit in hits), "Nothing was reranked."
        )
        return hits

    def ask(self, question: str) -> list[str]:
        return [hit["metadata"]["turn"] for hit in self.search(question, LIMIT)]

    def passages(self, asked: dict) -> list[tuple[str | None, str]]:
        hits = self.search(asked["text"], PASSAGES)
        return [(hit["metadata"]["at"], undated(hit["memory"])) for hit in hits]

    def vectors(self, probe: str) -> int:
        from mem0.utils.spacy_models import get_nlp_lemma

        require(get_nlp_lemma(), "spaCy's model did not load.")
        hits = self.memory.search(probe, filters=_USER, explain=True)["results"]
        for part in ("semantic_score", "bm25_score"):
            require(any(hit["score_details"][part] for hit in hits), f"No hit has a {part}.")
        return self.memory.vector_store.col_info().points_count

    def close(self) -> None:
        self.memory.close()


if __name__ == "__main__":
    serve(Mem0)
