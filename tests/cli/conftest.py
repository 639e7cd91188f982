import io
import json
from typing import NamedTuple

import pytest

from lorehouse.__main__ import main


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys, monkeypatch):
    """Run a command in this process. `cli.json` expects success, and parses stdout."""

    def cli(*arguments, stdin=b""):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        return Result(main([str(one) for one in arguments]), *capsys.readouterr())

    def as_json(*arguments, **options):
        result = cli(*arguments, "--json", **options)
        assert (result.status, result.err) == (0, "")
        return json.loads(result.out)

    cli.json = as_json
    cli.texts = lambda *arguments: [hit["content"] for hit in as_json(*arguments)]
    return cli


@pytest.fixture
def example(request):
    return request.config.rootpath / "examples" / "conversation.jsonl"
