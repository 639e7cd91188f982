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
from lorehouse.records.team import (
    Activity,
    Applied,
    AuditRecord,
    Heartbeat,
    LedNamespace,
    Reader,
    Role,
    Skill,
)

__all__ = [
    "Activity",
    "Added",
    "Applied",
    "AuditRecord",
    "Drained",
    "Filters",
    "Forgotten",
    "Heartbeat",
    "Hit",
    "Job",
    "LedNamespace",
    "Memory",
    "Namespace",
    "NewToken",
    "NewWorkspace",
    "Note",
    "Page",
    "Reader",
    "Role",
    "Skill",
    "Status",
    "Token",
    "Turn",
    "Workspace",
    "as_json",
    "checked",
]
