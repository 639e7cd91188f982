"""The embedding model of a store, loaded when first needed. Recall goes on without one."""

from __future__ import annotations

import hashlib
import threading
import time
from collections import OrderedDict
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from lorehouse import interpreter
from lorehouse.core import notices
from lorehouse.errors import EmbedderError, RateLimitError
from lorehouse.recall.embedders import Embedder, load_embedder, names
from lorehouse.settings import Settings

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from lorehouse.recall.calibration import Calibration

# So that a missing network costs one recall its timeout, and not every one.
_RETRY_SECONDS = 30
_VECTORS_KEPT = 1_500


class Models:
    def __init__(self, settings: Settings) -> None:
        self.configured = settings.embedder and names.in_full(settings.embedder)
        key = settings.embedder_api_key
        self._api_key = key.get_secret_value() if key else None
        self._loaded: dict[str, Embedder] = {}
        self._failure: tuple[str, str, float] = ("", "", 0.0)
        self._recent: OrderedDict[bytes, NDArray[np.float32]] = OrderedDict()
        self._multilingual: dict[str, bool] = {}
        self._calibrations: dict[str, Calibration] = {}
        self.warned_of_language = False
        self._lock = threading.Lock()

    def load(self, name: str) -> Embedder:
        if name in self._loaded:
            return self._loaded[name]
        # A store may come from anyone, and must not decide where text and the key are sent.
        if "://" in name and name != self.configured:
            raise EmbedderError(
                f"this store's vectors were made by {name}; set `embedder` to that to allow "
                "sending text there, or run `lorehouse reindex` with another model"
            )
        return self._loaded.setdefault(name, load_embedder(name, api_key=self._api_key))

    def embed_stored(self, name: str, texts: Sequence[str]) -> NDArray[np.float32]:
        """Vectors for stored text. The latest are kept, as reads and jobs ask for the same ones."""
        import numpy as np

        keys = [hashlib.blake2b(f"{name}\0{text}".encode()).digest()[:16] for text in texts]
        with self._lock:
            known = {key: self._recent[key] for key in keys if key in self._recent}
        if missing := {k: text for k, text in zip(keys, texts, strict=True) if k not in known}:
            made = dict(zip(missing, self._embed(name, list(missing.values())), strict=True))
            if {len(one) for one in known.values()} - {len(one) for one in made.values()}:
                self.drop_vectors()  # An endpoint has changed its model.
                return self.embed_stored(name, texts)
            known |= made
            with self._lock:
                self._recent |= made
                while len(self._recent) > _VECTORS_KEPT:
                    self._recent.popitem(last=False)
        return np.array([known[key] for key in keys])

    def embed_waiting(self, name: str, texts: Sequence[str]) -> NDArray[np.float32]:
        """`embed_stored` for a read, which leaves a model that has just failed in peace."""
        self._raise_recent_failure(name)
        return self.embed_stored(name, texts)

    def drop_vectors(self) -> None:
        with self._lock:
            self._recent.clear()

    def embed_query(self, name: str, text: str) -> NDArray[np.float32] | None:
        try:
            self._raise_recent_failure(name)
            vector: NDArray[np.float32] = self._embed(name, [text])[0]
        except EmbedderError as error:
            notices.warn(_keyword_only(str(error)))
            return None
        if mismatch := self.mismatch(name):
            notices.warn(mismatch)
        return vector

    def calibration(self, name: str) -> Calibration:
        """A local model that is not known by its name is loaded to tell, which may fail."""
        from lorehouse.recall.calibration import DEFAULT, MULTILINGUAL, UNKNOWN, recognise

        if names.is_default(name):
            return DEFAULT
        if names.is_multilingual(name):
            return MULTILINGUAL
        if "://" not in name and name not in self._calibrations:
            self._raise_recent_failure(name)
            self._calibrations[name] = recognise(partial(self._embed, name))
        return self._calibrations.get(name, UNKNOWN)

    def is_multilingual(self, name: str) -> bool:
        """Whether the model reads more than English. It is tried once, on a few sentences."""
        from lorehouse.recall.languages import is_multilingual

        if names.is_multilingual(name):
            return True
        if name not in self._multilingual and not names.is_default(name):
            try:
                self._multilingual[name] = is_multilingual(self.load(name).embed)
            except EmbedderError as error:
                notices.warn(_keyword_only(str(error)))
        return self._multilingual.get(name, False)

    def check(self, name: str) -> str | None:
        """Try the model, and say why it cannot be used, if it cannot."""
        try:
            self._raise_recent_failure(name)
            self._embed(name, ["ready"])
        except EmbedderError as error:
            return str(error)
        return None

    def mismatch(self, name: str) -> str | None:
        if not self.configured or names.answers_to(name, self.configured):
            return None
        return (
            f"the configured embedder is {self.configured}, but this store uses {name} "
            "until you run `lorehouse reindex`"
        )

    def warnings(self, name: str) -> list[str]:
        failed, cause, _ = self._failure
        found = [_keyword_only(cause) if failed == name else None, self.mismatch(name)]
        return [warning for warning in found if warning]

    def _embed(self, name: str, texts: Sequence[str]) -> NDArray[np.float32]:
        try:
            with interpreter.letting_others_run():
                vectors = self.load(name).embed(texts)
        except EmbedderError as error:
            wait = error.retry_after if isinstance(error, RateLimitError) else _RETRY_SECONDS
            self._failure = (name, str(error), time.monotonic() + wait)
            raise
        self._failure = ("", "", 0.0)
        return vectors

    def _raise_recent_failure(self, name: str) -> None:
        failed, cause, until = self._failure
        if failed == name and time.monotonic() < until:
            raise EmbedderError(cause)


def _keyword_only(cause: str) -> str:
    return f"recall is by keyword only, with no embedding model: {cause}"
