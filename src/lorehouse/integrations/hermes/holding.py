"""Calls that wait while lorehouse.json is bad, since it says whether, where and as whom to save."""

from contextlib import closing
from pathlib import Path

from lorehouse.conversations.outbox import Outbox, Report
from lorehouse.conversations.spool import Record, Send, Spool

METHODS = ("save", "mirror")


def folder(hermes_home: Path) -> Path:
    return hermes_home / "lorehouse" / "held"


def hold(hermes_home: Path, request: Record) -> None:
    with closing(Spool(folder(hermes_home))) as spool:
        spool.append([request])


def release(hermes_home: Path, replay: Send, report: Report) -> None:
    if any(folder(hermes_home).glob("*.jsonl")):
        Outbox(folder(hermes_home), replay, report, background=False).close(timeout=30)
