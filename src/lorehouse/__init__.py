"""Long-term memory for AI agents and teams of agents.

Names load on first use, so that the command line and the hooks start fast.
"""

TYPE_CHECKING = False  # Even `typing` takes a hook too long to import.
if TYPE_CHECKING:
    from lorehouse.client import AsyncClient, Client, open, open_async
    from lorehouse.errors import (
        AuthenticationError,
        ConflictError,
        EmbedderError,
        InvalidInputError,
        JobError,
        LimitError,
        LorehouseError,
        LorehouseWarning,
        NotFoundError,
        PermissionDeniedError,
        QuotaError,
        RateLimitError,
        StoreError,
        UnavailableError,
    )
    from lorehouse.records import (
        Activity,
        Added,
        Applied,
        AuditRecord,
        Drained,
        Forgotten,
        Heartbeat,
        Hit,
        Job,
        LedNamespace,
        Memory,
        Namespace,
        NewToken,
        NewWorkspace,
        Note,
        Page,
        Reader,
        Role,
        Skill,
        Status,
        Token,
        Turn,
        Workspace,
    )
    from lorehouse.version import __version__

__all__ = [
    "Activity",
    "Added",
    "Applied",
    "AsyncClient",
    "AuditRecord",
    "AuthenticationError",
    "Client",
    "ConflictError",
    "Drained",
    "EmbedderError",
    "Forgotten",
    "Heartbeat",
    "Hit",
    "InvalidInputError",
    "Job",
    "JobError",
    "LedNamespace",
    "LimitError",
    "LorehouseError",
    "LorehouseWarning",
    "Memory",
    "Namespace",
    "NewToken",
    "NewWorkspace",
    "NotFoundError",
    "Note",
    "Page",
    "PermissionDeniedError",
    "QuotaError",
    "RateLimitError",
    "Reader",
    "Role",
    "Skill",
    "Status",
    "StoreError",
    "Token",
    "Turn",
    "UnavailableError",
    "Workspace",
    "__version__",
    "open",
    "open_async",
]

# Lightest first: a name comes from the first of these that has it.
_HOMES = ("version", "errors", "records", "client")


def __getattr__(name: str) -> object:
    from importlib import import_module

    for home in _HOMES if name in __all__ else ():
        if found := getattr(import_module(f"lorehouse.{home}"), name, None):
            return globals().setdefault(name, found)
    raise AttributeError(f"module 'lorehouse' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
