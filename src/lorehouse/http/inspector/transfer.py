"""The page's import and export, which are streams and so no operations.

What a request asks for is in a header, since its body is the file and a URL reaches logs.
"""

import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain
from queue import SimpleQueue
from typing import Annotated, TypeVar
from urllib.parse import unquote_to_bytes

import anyio
from fastapi import FastAPI, Request, Response
from pydantic import BaseModel, ConfigDict, Field
from starlette.responses import StreamingResponse

from lorehouse.client import Client
from lorehouse.errors import LorehouseError
from lorehouse.records import as_json, checked
from lorehouse.records.fields import Label, Text
from lorehouse.records.results import pages
from lorehouse.web.requests import client_for, parse_json

_Options = TypeVar("_Options", bound=BaseModel)
_OPTIONS_HEADER = "Lorehouse-Options"
# Without `X-Accel-Buffering`, nginx would hold the progress back until the end.
_HEADERS = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}


class _Import(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    name: Text
    scope: Label | None = None
    day_first: bool | None = None
    zone: Annotated[str, Field(pattern=r"^[A-Za-z][\w/+-]{0,60}$")] | None = None
    dry_run: bool = False


class _Export(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    scope: Label | None = None
    all: bool = False


def install(app: FastAPI) -> None:
    app.add_route("/inspector/import", _import, ["POST"])
    app.add_route("/inspector/export", _export, ["POST"])


async def _import(request: Request) -> Response:
    memory = await anyio.to_thread.run_sync(client_for, request)
    return _lines(_importing(memory, _options(request, _Import), await request.body()))


def _importing(memory: Client, asked: _Import, content: bytes) -> Iterator[str]:
    """Lines with the `fraction` that is done, and last the `report` or the `error`."""
    from dateutil import tz

    from lorehouse.importing.importer import Importer
    from lorehouse.importing.sources import Upload

    progress = SimpleQueue[float | None]()
    importer = Importer(
        memory,
        scope=asked.scope,
        day_first=asked.day_first,
        zone=tz.gettz(asked.zone) if asked.zone else None,
        dry_run=asked.dry_run,
        on_progress=lambda report: progress.put(report.fraction),
    )
    # If the page goes away, the file is still imported to its end.
    thread = ThreadPoolExecutor(1, "lorehouse-import")
    work = thread.submit(importer.run, [Upload(name=asked.name, content=content)])
    thread.shutdown(wait=False)
    work.add_done_callback(lambda _: progress.put(None))
    while (fraction := progress.get()) is not None:
        yield _line({"fraction": fraction})
    try:
        yield _line({"report": as_json(work.result())})
    except LorehouseError as error:
        yield _line({"error": str(error)})


def _export(request: Request) -> Response:
    memory, asked = client_for(request), _options(request, _Export)
    exported = pages(partial(memory.export, scope=asked.scope, all=asked.all))
    first = next(exported)  # Before the answer begins, so that a refusal has its status.
    return _lines("".join(map(_line, page)) for page in chain([first], exported))


def _options(request: Request, model: type[_Options]) -> _Options:
    return checked(model, parse_json(unquote_to_bytes(request.headers.get(_OPTIONS_HEADER, ""))))


def _line(record: object) -> str:
    return json.dumps(record, ensure_ascii=False) + "\n"


def _lines(lines: Iterator[str]) -> Response:
    return StreamingResponse(lines, media_type="application/jsonl", headers=_HEADERS)
