"""A model behind an OpenAI-compatible `/embeddings` route."""

from collections.abc import Sequence

import httpx
import numpy as np
from numpy.typing import NDArray

from lorehouse.errors import EmbedderError
from lorehouse.recall.embedders.vectors import to_unit

_TEXTS_PER_REQUEST = 64
# The endpoint's tokenizer is unknown, so text is cut by length: about 256 tokens of prose
# with room to spare, and well inside the input limits of hosted models.
_MAX_CHARS = 2_000
_TIMEOUT = httpx.Timeout(60, connect=5)


class EndpointEmbedder:
    def __init__(self, name: str, api_key: str | None) -> None:
        base, _, self._model = name.partition("#")
        try:
            url = httpx.URL(base)
        except httpx.InvalidURL as error:
            raise EmbedderError(f"The embedding endpoint is not a valid URL: {error}") from error
        if not self._model or not url.host:
            raise EmbedderError("Write an embedding endpoint as https://host/v1#model.")
        self.name = name
        path = url.path.rstrip("/").removesuffix("/embeddings")
        self._url = url.copy_with(path=f"{path}/embeddings")
        self._label = f"The embedding endpoint {self._url.copy_with(userinfo=b'', query=None)}"
        self._api_key = (api_key or "").strip()
        if not (self._api_key.isascii() and self._api_key.isprintable()):
            raise EmbedderError("The embedder's API key holds characters that no key has.")
        self._tls = httpx.create_ssl_context()  # Slow to make, and holds no handle.

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        if not texts:
            return np.empty((0, 0), dtype=np.float32)
        headers = {"Authorization": f"Bearer {self._api_key}"} if self._api_key else {}
        # A client for each call: an embedder has no close(), so it must keep no socket.
        with httpx.Client(headers=headers, timeout=_TIMEOUT, verify=self._tls) as client:
            batches = [
                self._request(client, texts[start : start + _TEXTS_PER_REQUEST])
                for start in range(0, len(texts), _TEXTS_PER_REQUEST)
            ]
        if len({batch.shape[1] for batch in batches}) > 1:
            raise self._error("gave vectors of different lengths.")
        return to_unit(np.concatenate(batches))

    def _request(self, client: httpx.Client, texts: Sequence[str]) -> NDArray[np.float32]:
        # Hosted models refuse an empty string, and JSON in UTF-8 cannot hold a lone surrogate.
        inputs = [text[:_MAX_CHARS].encode(errors="replace").decode() or " " for text in texts]
        try:
            response = client.post(self._url, json={"model": self._model, "input": inputs})
        except httpx.HTTPError as error:
            raise self._error(f"cannot be reached: {type(error).__name__}: {error}") from error
        if not response.is_success:
            raise self._error(f"answered {response.status_code}: {response.text}")
        try:
            items = sorted(response.json()["data"], key=lambda item: item.get("index", 0))
            vectors = np.array([item["embedding"] for item in items], dtype=np.float32)
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise self._error(f"did not answer with embeddings: {response.text}") from error
        one_each = vectors.ndim == 2 and len(vectors) == len(texts) and vectors.size > 0
        if not one_each or not np.isfinite(vectors).all():
            raise self._error(f"did not give one finite vector for each of {len(texts)} texts.")
        return vectors

    def _error(self, cause: str) -> EmbedderError:
        # Errors are kept with their jobs, and some servers repeat a key that they refuse.
        if self._api_key:
            cause = cause.replace(self._api_key, "[the API key]")
        return EmbedderError(f"{self._label} {cause[:300]}")
