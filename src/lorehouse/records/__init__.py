"""The values that cross the public surface, in both directions."""

from lorehouse.records.fields import checked
from lorehouse.records.inputs import Filters, Note, Turn
from lorehouse.records.results import (
    Added,
    Drained,
    Forgotten,
    Hit,
    Job,
    Memory,
    Namespace,
    NewToken,
    NewWorkspace,
    Page,
    Status,
    Token,
    Workspace,
    as_json,
)

__all__ = [
    "Added",
    "Drained",
    "Filters",
    "Forgotten",
    "Hit",
    "Job",
    "Memory",
    "Namespace",
    "NewToken",
    "NewWorkspace",
    "Note",
    "Page",
    "Status",
    "Token",
    "Turn",
    "Workspace",
    "as_json",
    "checked",
]
