"""A model behind an OpenAI-compatible `/embeddings` route."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

import httpx
import numpy as np
from numpy.typing import NDArray

from lorehouse.errors import EmbedderError, RateLimitError
from lorehouse.recall.vectors import to_unit
from lorehouse.text.quoting import server_message

# What Hugging Face's TEI takes by default. Servers that take fewer say so by a refusal.
_TEXTS_PER_REQUEST = 32
# The endpoint's tokenizer is unknown, so text is cut by length: about 256 tokens of prose
# with room to spare, and well inside the input limits of hosted models.
_MAX_CHARS = 2_000
_LEAST_CHARS = 60
_TIMEOUT = httpx.Timeout(60, connect=5)
_RETRY_SECONDS, _LONGEST_WAIT = 30, 86_400
# Only TEI answers 413. Others answer 400 or 422, and llama.cpp 500, with such words.
_TOO_LARGE = re.compile(
    r"too (?:large|long|many)|batch.?size|context.?(?:length|size)|\btokens\b|at most|exceed", re.I
)


class _TooLargeError(EmbedderError):
    """The request has too many texts, or too long a one."""


class _RateLimitError(RateLimitError, EmbedderError):
    """Recall goes on by keyword, as after any embedder's error, and the job waits as told."""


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
        self._batch_size = _TEXTS_PER_REQUEST

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        if not texts:
            return np.empty((0, 0), dtype=np.float32)
        headers = {"Authorization": f"Bearer {self._api_key}"} if self._api_key else {}
        # Hosted models refuse an empty string, and JSON in UTF-8 cannot hold a lone surrogate.
        inputs = [text[:_MAX_CHARS].encode(errors="replace").decode() or " " for text in texts]
        batches: list[NDArray[np.float32]] = []
        done = 0
        # A client for each call: an embedder has no close(), so it must keep no socket.
        with httpx.Client(headers=headers, timeout=_TIMEOUT, verify=self._tls) as client:
            while done < len(inputs):
                some = inputs[done : done + self._batch_size]
                batches += self._in_parts(client, some)[0]
                done += len(some)
        if len({batch.shape[1] for batch in batches}) > 1:
            raise self._error("gave vectors of different lengths.")
        return to_unit(np.concatenate(batches))

    def _in_parts(
        self, client: httpx.Client, texts: list[str]
    ) -> tuple[list[NDArray[np.float32]], bool]:
        """The vectors, by halving what is too large; and whether a text had to be shortened."""
        try:
            return [self._request(client, texts)], False
        except _TooLargeError:
            if len(texts) == 1 and len(texts[0]) <= _LEAST_CHARS:
                raise
        if len(texts) == 1:  # Its start stands for it, as with a local model.
            return self._in_parts(client, [texts[0][: len(texts[0]) // 2]])[0], True
        half = (len(texts) + 1) // 2
        first, first_shortened = self._in_parts(client, texts[:half])
        rest, rest_shortened = self._in_parts(client, texts[half:])
        if not (shortened := first_shortened or rest_shortened):
            self._batch_size = min(self._batch_size, half)
        return first + rest, shortened

    def _request(self, client: httpx.Client, texts: list[str]) -> NDArray[np.float32]:
        try:
            response = client.post(self._url, json={"model": self._model, "input": texts})
        except httpx.HTTPError as error:
            raise self._error(f"cannot be reached: {type(error).__name__}: {error}") from error
        if not response.is_success:
            raise self._refusal(response, texts)
        try:
            items = sorted(response.json()["data"], key=lambda item: item.get("index", 0))
            vectors = np.array([item["embedding"] for item in items], dtype=np.float32)
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            said = server_message(response.text, texts, self._api_key)
            raise self._error(f"did not answer with embeddings: {said}") from error
        one_each = vectors.ndim == 2 and len(vectors) == len(texts) and vectors.size > 0
        if not one_each or not np.isfinite(vectors).all():
            raise self._error(f"did not give one finite vector for each of {len(texts)} texts.")
        return vectors

    def _refusal(self, response: httpx.Response, texts: list[str]) -> EmbedderError:
        status, said = response.status_code, server_message(response.text, texts, self._api_key)
        message = f"{self._label} answered {status}: {said}"
        if "insufficient_quota" in response.text:
            return EmbedderError(f"{message} The account has no credit or quota left.")
        is_said = status == 413 or (status in (400, 422, 500) and _TOO_LARGE.search(response.text))
        # Servers word their limits in any way, so a refused batch is always tried in halves.
        if is_said or (status in (400, 422) and len(texts) > 1):
            return _TooLargeError(message)
        wait = _retry_after(response)
        if status == 429 or wait is not None:
            return _RateLimitError(message, _RETRY_SECONDS if wait is None else wait)
        return EmbedderError(message)

    def _error(self, cause: str) -> EmbedderError:
        return EmbedderError(f"{self._label} {cause}")


def _retry_after(response: httpx.Response) -> float | None:
    """The header is a number of seconds, or a date."""
    given = response.headers.get("retry-after", "")
    if re.fullmatch(r"[0-9]+(?:\.[0-9]+)?", given):
        return min(float(given), _LONGEST_WAIT)
    with suppress(TypeError, ValueError):
        seconds = (parsedate_to_datetime(given) - datetime.now(UTC)).total_seconds()
        return min(max(seconds, 0), _LONGEST_WAIT)
    return None
