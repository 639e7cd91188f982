"""The parsers that this project wrote, each as a function of bytes, with inputs to start from.

A target may refuse its input with an `InvalidInputError`. Any other exception is a fault.
"""

import json
from contextlib import suppress
from pathlib import Path

from lorehouse.capture.formats import recognise
from lorehouse.capture.sources import Source
from lorehouse.core.redaction import redact
from lorehouse.errors import InvalidInputError
from lorehouse.recall.analysis import analyse, passages
from lorehouse.recall.query import parse
from lorehouse.times import from_micros, parse_time, to_micros
from lorehouse.workflows import load_workflow
from lorehouse.workflows.templates.rendering import Renderer

EXAMPLES = Path(__file__).parents[2] / "examples"
AT = "2026-03-02T10:00:00Z"


def files(data, folder):
    for name in ("input.jsonl", "input.json", "input.md"):
        (folder / name).write_bytes(data)
        source = Source(folder / name, name, name)
        with suppress(InvalidInputError, UnicodeError):  # The importer reports both by file.
            if found := recognise(source):
                list(found.read(source))


def dates(data, folder):
    text, at = data.decode(errors="replace"), 0
    with suppress(InvalidInputError):
        moment = parse_time(text.partition("|")[0])
        at = to_micros(moment)
        assert from_micros(at) == moment
    assert passages(text, analyse(text, at))
    parse(text, at)


def secrets(data, folder):
    redacted = redact(data.decode(errors="replace"))
    assert redact(redacted) == redacted


def templates(data, folder):
    values = {"a": {"b": [1, 2.5, "x", None, {"c": True}]}, "s": "text", "n": 3}
    with suppress(InvalidInputError):
        Renderer(values, AT).value(data.decode(errors="replace"))


def workflows(data, folder):
    (folder / "workflow.yaml").write_bytes(data)
    with suppress(InvalidInputError):
        load_workflow(folder / "workflow.yaml")


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


SAID = {"role": "user", "content": [{"type": "input_text", "text": "We deploy on Tuesdays."}]}
TRANSCRIPTS = [
    lines(
        {
            "type": "user",
            "sessionId": "s",
            "uuid": "u",
            "cwd": "/p",
            "timestamp": AT,
            "message": SAID,
        },
        {
            "sessionId": "s",
            "attachment": {"type": "queued_command", "commandMode": "prompt", "prompt": "hi"},
        },
    ),
    lines(
        {"type": "session_meta", "payload": {"id": "s", "cwd": "/p", "source": {}}},
        {"type": "response_item", "timestamp": AT, "payload": {"type": "message", **SAID}},
    ),
    lines(
        {"sessionId": "s", "projectHash": "h", "startTime": AT, "kind": "main"},
        {"id": "1", "type": "user", "timestamp": AT, "content": [{"text": "hi"}]},
    ),
]
NODE = {
    "id": "m",
    "author": {"role": "user"},
    "create_time": 1.7e9,
    "content": {"content_type": "text", "parts": ["hi"]},
}
IMPORTS = [
    lines(
        {"id": 1, "speaker": "Ana", "at": "03/04/2026", "text": "hi", "tags": ["a"], "metadata": {}}
    ),
    lines({"session": "s", "date": AT, "messages": [SAID]}),
    lines(
        {"type": "lorehouse", "format": 1},
        {"type": "memory", "id": "m", "content": "hi", "at": AT, "created_at": AT},
    ),
    lines(
        [
            {
                "id": "c",
                "title": "t",
                "current_node": "m",
                "mapping": {"m": {"parent": None, "children": [], "message": NODE}},
            }
        ]
    ),
    lines(
        [
            {
                "uuid": "c",
                "chat_messages": [{"uuid": "m", "sender": "human", "text": "hi", "created_at": AT}],
            }
        ]
    ),
    b"---\ntags: [a]\ndate: 2026-03-02\n---\n# Title\n\n- one\n\n```\ncode\n```\n",
]

TARGETS = {
    "transcripts": (files, TRANSCRIPTS),
    "imports": (files, IMPORTS),
    "dates": (
        dates,
        [
            b"1:56 pm on 8 May, 2023 PST|yesterday, last Friday, in 3 weeks, 6 May 2023",
            b"0001-01-01T00:00:00|two years ago, last month, the first week of June",
            b"9999-12-31 23:59 GMT+2|next year, tomorrow, next weekend, 12/31/9999",
            b"1772445600123|summer 2020",
        ],
    ),
    "secrets": (
        secrets,
        [b'API_KEY="a1B2c3D4e5" Bearer a1B2c3D4e5F6g7H8 redis://u:p4ss@h <private>x</private>'],
    ),
    "templates": (
        templates,
        [
            b"{{- range $i, $v := .a.b }}{{ if gt $i 1 }}{{ $v | toJson }}"
            b"{{ else }}x{{ end }}{{ end }}",
            b'{{ .z | default "y" }} {{ index .a.b 0 }} '
            b"{{ len .s }} {{ and (eq .n 3) (not .s) }} {{now}}",
        ],
    ),
    "workflows": (
        workflows,
        [path.read_bytes() for path in sorted(EXAMPLES.glob("workflows/*.yaml"))],
    ),
}
