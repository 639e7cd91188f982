"""What the Honcho routes share: the caller, the workspace, the input, and errors as `detail`."""

from collections.abc import Awaitable, Callable, Sequence
from functools import cached_property, lru_cache
from itertools import count
from typing import Any, NamedTuple, TypeVar

from anyio import to_thread
from fastapi import FastAPI, Request, Response
from pydantic import BaseModel
from starlette.datastructures import FormData
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.responses import JSONResponse

from lorehouse.core.operation import Operation
from lorehouse.errors import AuthenticationError, InvalidInputError, LorehouseError, NotFoundError
from lorehouse.facades.honcho import shapes
from lorehouse.facades.honcho.directory import honcho_session_configuration
from lorehouse.facades.honcho.inputs import Input
from lorehouse.facades.honcho.workspaces import (
    HonchoWorkspace,
    honcho_save_workspace,
    honcho_workspaces,
)
from lorehouse.records import as_json, checked
from lorehouse.records.fields import storable
from lorehouse.records.people import SCOPE_PREFIX
from lorehouse.web.errors import MalformedError, headers_of, status_of
from lorehouse.web.requests import bearer, client_for, parse_json, with_warnings

Model = TypeVar("Model", bound=BaseModel)
Result = TypeVar("Result")

WORKSPACES = "/v3/workspaces"
W = WORKSPACES + "/{workspace}"
P = W + "/peers/{peer}"
S = W + "/sessions/{session}"

_METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE"]
_PLACEHOLDER_KEY = (
    "; Hermes sends the key 'local' to a private address unless apiKey is in its host's block"
)
_CONNECTIONS_KNOWN = 1_000


class _NoWorkspaceError(NotFoundError):
    pass


class Exchange:
    """One request, from a known caller."""

    def __init__(self, request: Request, route: "Route", raw: bytes, form: FormData) -> None:
        self.memory = client_for(request)
        self.request = request
        self.is_first_request = next(request.app.state.honcho_requests(request.client)) == 0
        """On its connection."""
        self.path: dict[str, str] = request.path_params
        self.form = form
        self._raw = raw
        self._creates = route.creates
        given: dict[str, Any] = dict(request.query_params)
        if "sessions" in given:
            given["sessions"] = request.query_params.getlist("sessions")
        self.query: Any = checked(route.query, given)
        if self.path.get("peer", "").startswith(SCOPE_PREFIX):
            raise InvalidInputError("peer: names a scope; use the routes under /scopes")

    def json(self) -> Any:
        return parse_json(self._raw)

    def body(self, model: type[Model]) -> Model:
        given = self.json()
        return checked(model, {} if given is None else given)

    def run(self, operation: Operation[..., Result], **arguments: Any) -> Result:
        return self.memory.run(operation, arguments)

    def find_workspace(self, id: str, *, create: bool) -> HonchoWorkspace:
        if found := self.run(honcho_workspaces, id=id):
            return found[0]
        if not create:
            raise _NoWorkspaceError(f"there is no workspace {id!r}")
        return self.run(honcho_save_workspace, id=id)

    @cached_property
    def workspace(self) -> HonchoWorkspace:
        return self.find_workspace(self.path["workspace"], create=self._creates)

    @property
    def scope(self) -> str:
        return self.workspace.namespace

    @cached_property
    def _configurations(self) -> list[dict[str, Any]]:
        own = self.run(honcho_session_configuration, session=self.path["session"], scope=self.scope)
        return [own, self.workspace.configuration]

    def setting(
        self, section: str, key: str, default: Any, own: dict[str, Any] | None = None
    ) -> Any:
        """From a message's `own` configuration, or else its session's, or else the workspace's."""
        sections = (one.get(section) for one in (own or {}, *self._configurations))
        values = (one.get(key) for one in sections if isinstance(one, dict))
        return next((value for value in values if type(value) is type(default)), default)


class Route(NamedTuple):
    method: str
    path: str
    handle: Callable[[Exchange], object]
    query: type[BaseModel] = Input
    creates: bool = False
    """Whether it makes the workspace that it names, as Honcho's writes do."""
    status: int = 200


class _AnyQuery(BaseModel):
    pass


def install(app: FastAPI, routes: Sequence[Route]) -> None:
    # For each of the latest connections, a count of its requests.
    app.state.honcho_requests = lru_cache(_CONNECTIONS_KNOWN)(lambda _: count())
    rest = ("/v3/{rest:path}", "/v2/workspaces{rest:path}")
    others = [Route(method, path, _unsupported, _AnyQuery) for path in rest for method in _METHODS]
    for route in (*routes, *others):
        app.add_route(route.path, _endpoint(route), [route.method])


def _unsupported(exchange: Exchange) -> Response:
    request = exchange.request
    # The SDK does not retry a 501.
    return _failure(501, f"{request.method} {request.url.path} is not supported by Lorehouse")


def _endpoint(route: Route) -> Callable[[Request], Awaitable[Response]]:
    def answer(request: Request, raw: bytes, form: FormData) -> Response:
        exchange = Exchange(request, route, raw, form)
        try:
            result = route.handle(exchange)
        except _NoWorkspaceError:
            if not route.path.endswith("/list"):
                raise
            # As in Honcho, a client can list a workspace without making it.
            result = shapes.page([], 0, exchange.query)
        if isinstance(result, Response):
            return result
        if route.status == 204:
            return Response(status_code=204)
        return JSONResponse(as_json(result), route.status)

    async def endpoint(request: Request) -> Response:
        try:
            raw = await request.body()
            form = await _form(request) if route.path.endswith("/upload") else FormData()
            try:
                return await to_thread.run_sync(with_warnings, answer, request, raw, form)
            finally:
                await form.close()
        except LorehouseError as error:
            placeholder = isinstance(error, AuthenticationError) and bearer(request) == "local"
            detail = f"{error}{_PLACEHOLDER_KEY if placeholder else ''}"
            return _failure(status_of(error), detail, headers_of(error))

    return endpoint


class _InMemoryParser(MultiPartParser):
    spool_max_size = 0  # No limit: past one, a file would go to disk with its secrets.


async def _form(request: Request) -> FormData:
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        return FormData()
    parser = _InMemoryParser(request.headers, request.stream(), max_files=1, max_fields=10)
    try:
        return await parser.parse()
    except (MultiPartException, ValueError) as error:
        raise MalformedError(f"the form cannot be read: {error}") from None


def _failure(status: int, detail: str, headers: dict[str, str] | None = None) -> Response:
    return JSONResponse({"detail": storable(detail)}, status, headers)
