"""One module a system, run by that system's own Python, so this one imports no package.

The protocol is one JSON object a line. The request {"do": METHOD, "with": ARGUMENT} gets the reply
{"result", "wall", "cpu"}, where the last two are the seconds that the call took in this process.
"""

import json
import os
import sys
import time
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Protocol

LIMIT = 10
RERANKED = 30
PASSAGES = 30
EMBEDDER = "Xenova/all-MiniLM-L6-v2"
EMBEDDER_FILE = "onnx/model_quantized.onnx"
TORCH_EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"


class Adapter(Protocol):
    def open(self, folder: str) -> None:
        """Go on with the store in this folder, which spares starting a process for each."""

    def ingest(self, turns: list[dict]) -> None:
        """Return when every turn is fully indexed."""

    def ask(self, question: str) -> list[str]:
        """The ids of the best turns, best first."""

    def passages(self, asked: dict) -> list[tuple[str | None, str]]:
        """The time and text of the best hits for {"text", "now"}. Lorehouse has `told` instead."""

    def vectors(self, probe: str) -> int:
        """How many turns have a vector. Raises if a search for `probe` does not use them."""

    def close(self) -> None: ...


def spoken(turn: dict) -> str:
    return f"{turn['speaker']}: {turn['text']}"


def dated(turn: dict) -> str:
    """For a system whose search reads neither speaker nor date from a field."""
    at = datetime.fromisoformat(turn["at"])
    return f"{spoken(turn)} ({at.day} {at:%B %Y})"


def undated(text: str) -> str:
    return text.rpartition(" (")[0]


def require(condition: object, fault: str) -> None:
    if not condition:
        raise RuntimeError(fault)


def serve(open_adapter: Callable[[Path, str], Adapter]) -> None:
    # Whatever a library prints goes to the log, and not among the replies.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    store, mode = sys.argv[1:]
    adapter = open_adapter(Path(store), mode)
    for request in map(json.loads, sys.stdin):
        wall, cpu = time.perf_counter(), time.process_time()
        result = getattr(adapter, request["do"])(request["with"])
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        print(json.dumps({"result": result, "wall": wall, "cpu": cpu}), file=replies, flush=True)
    adapter.close()
