"""The Honcho v3 API, over Lorehouse's peers, sessions and memories.

`routes` turns requests into operations, and `shapes` their results into Honcho's answers. The
operations that only this API needs are in the other modules, by what they are about.
"""

from fastapi import FastAPI

from lorehouse.core.engine import Core
from lorehouse.facades.honcho import knowledge_routes, routes, routing, scope_routes


def install(app: FastAPI, core: Core) -> None:
    routing.install(app, [*routes.ROUTES, *knowledge_routes.ROUTES, *scope_routes.ROUTES])
