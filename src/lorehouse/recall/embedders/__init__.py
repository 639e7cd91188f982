"""Embedders turn text into unit vectors. Importing this package loads no model and no numpy."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

from lorehouse.recall.embedders.exiting import holding_exit

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

__all__ = ["DEFAULT_MODEL", "Embedder", "cores", "holding_exit", "load_embedder"]

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"


class Embedder(Protocol):
    name: str

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """One unit vector a text, as an (n, dim) array. Safe to call from many threads."""
        ...


def cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def load_embedder(name: str, *, api_key: str | None = None) -> Embedder:
    """Load a hub id, a folder, or an OpenAI-compatible endpoint (`https://host/v1#model`).

    A hub model is downloaded once; after that, loading makes no network request. A local model
    is loaded once a process. An endpoint is not called until there is text to embed.

    Raises:
        EmbedderError: the model cannot be had; the message names the cause.
    """
    if name.lower().startswith(("http://", "https://")):
        from lorehouse.recall.embedders.endpoint import EndpointEmbedder

        return EndpointEmbedder(name, api_key)

    from lorehouse.recall.embedders.local import load_local

    return load_local(name)
