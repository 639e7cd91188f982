"""Long-term memory for AI agents and teams of agents.

Names load on first use, so that the command line and the hooks start fast.
"""

TYPE_CHECKING = False  # Even `typing` takes a hook too long to import.
if TYPE_CHECKING:
    from lorehouse.client import AsyncClient, Client, open, open_async
    from lorehouse.conversations import (
        Conversation,
        ConversationOptions,
        Conversations,
        import_memory_files,
    )
    from lorehouse.errors import (
        AuthenticationError,
        ConflictError,
        EmbedderError,
        InvalidInputError,
        JobError,
        LimitError,
        LlmError,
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
        Answer,
        Applied,
        AuditRecord,
        Buffer,
        BufferAppended,
        BufferCleared,
        BufferFlushed,
        BufferHealth,
        BufferKey,
        BufferMessage,
        BufferRead,
        BufferResource,
        BufferStats,
        BufferWritten,
        Drained,
        Forgotten,
        Heartbeat,
        Hit,
        Job,
        LedNamespace,
        Listing,
        Member,
        Memory,
        Namespace,
        NewToken,
        NewWorkspace,
        Note,
        Page,
        Peer,
        Profile,
        ProfileLine,
        Reader,
        Role,
        Session,
        SessionContext,
        Skill,
        Status,
        Summary,
        Token,
        Turn,
        Workspace,
    )
    from lorehouse.version import __version__
    from lorehouse.workflows import (
        Workflow,
        WorkflowResult,
        load_buffer_resources,
        load_workflow,
        run_workflow,
    )

__all__ = [
    "Activity",
    "Added",
    "Answer",
    "Applied",
    "AsyncClient",
    "AuditRecord",
    "AuthenticationError",
    "Buffer",
    "BufferAppended",
    "BufferCleared",
    "BufferFlushed",
    "BufferHealth",
    "BufferKey",
    "BufferMessage",
    "BufferRead",
    "BufferResource",
    "BufferStats",
    "BufferWritten",
    "Client",
    "ConflictError",
    "Conversation",
    "ConversationOptions",
    "Conversations",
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
    "Listing",
    "LlmError",
    "LorehouseError",
    "LorehouseWarning",
    "Member",
    "Memory",
    "Namespace",
    "NewToken",
    "NewWorkspace",
    "NotFoundError",
    "Note",
    "Page",
    "Peer",
    "PermissionDeniedError",
    "Profile",
    "ProfileLine",
    "QuotaError",
    "RateLimitError",
    "Reader",
    "Role",
    "Session",
    "SessionContext",
    "Skill",
    "Status",
    "StoreError",
    "Summary",
    "Token",
    "Turn",
    "UnavailableError",
    "Workflow",
    "WorkflowResult",
    "Workspace",
    "__version__",
    "import_memory_files",
    "load_buffer_resources",
    "load_workflow",
    "open",
    "open_async",
    "run_workflow",
]

# Lightest first: a name comes from the first of these that has it.
_HOMES = ("version", "errors", "records", "client", "conversations", "workflows")


def __getattr__(name: str) -> object:
    from importlib import import_module

    for home in _HOMES if name in __all__ else ():
        if found := getattr(import_module(f"lorehouse.{home}"), name, None):
            return globals().setdefault(name, found)
    raise AttributeError(f"module 'lorehouse' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
