"""The inspector: a page at `/`, which reaches the store through the native API alone."""

from fastapi import FastAPI

from lorehouse.core.engine import Core
from lorehouse.http.inspector import assets, links

__all__ = ["install"]


def install(app: FastAPI, core: Core) -> None:
    assets.install(app)
    links.install(app)
