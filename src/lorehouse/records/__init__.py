"""The public types of arguments and results. Each is made when it is first asked for."""

from importlib import import_module
from typing import TYPE_CHECKING

# The most used first: a name comes from the first of these that defines it.
_HOMES = (
    *("fields", "inputs", "memories", "results", "statements", "users", "people", "inspection"),
    *("team", "resources", "buffers"),
)

if TYPE_CHECKING:
    from lorehouse.records.buffers import Buffer as Buffer
    from lorehouse.records.buffers import BufferAppended as BufferAppended
    from lorehouse.records.buffers import BufferCleared as BufferCleared
    from lorehouse.records.buffers import BufferFlushed as BufferFlushed
    from lorehouse.records.buffers import BufferHealth as BufferHealth
    from lorehouse.records.buffers import BufferKey as BufferKey
    from lorehouse.records.buffers import BufferMessage as BufferMessage
    from lorehouse.records.buffers import BufferRead as BufferRead
    from lorehouse.records.buffers import BufferStats as BufferStats
    from lorehouse.records.buffers import BufferWritten as BufferWritten
    from lorehouse.records.fields import as_json as as_json
    from lorehouse.records.fields import checked as checked
    from lorehouse.records.inputs import Asker as Asker
    from lorehouse.records.inputs import Note as Note
    from lorehouse.records.inputs import Turn as Turn
    from lorehouse.records.inspection import Interval as Interval
    from lorehouse.records.inspection import Marks as Marks
    from lorehouse.records.inspection import Permissions as Permissions
    from lorehouse.records.inspection import Surroundings as Surroundings
    from lorehouse.records.inspection import Traffic as Traffic
    from lorehouse.records.memories import Filters as Filters
    from lorehouse.records.memories import Hit as Hit
    from lorehouse.records.memories import Memory as Memory
    from lorehouse.records.people import Answer as Answer
    from lorehouse.records.people import Listing as Listing
    from lorehouse.records.people import Member as Member
    from lorehouse.records.people import Peer as Peer
    from lorehouse.records.people import Profile as Profile
    from lorehouse.records.people import ProfileLine as ProfileLine
    from lorehouse.records.people import Session as Session
    from lorehouse.records.people import SessionContext as SessionContext
    from lorehouse.records.people import Summary as Summary
    from lorehouse.records.resources import BufferResource as BufferResource
    from lorehouse.records.results import Added as Added
    from lorehouse.records.results import Drained as Drained
    from lorehouse.records.results import Forgotten as Forgotten
    from lorehouse.records.results import Job as Job
    from lorehouse.records.results import Namespace as Namespace
    from lorehouse.records.results import NewToken as NewToken
    from lorehouse.records.results import NewWorkspace as NewWorkspace
    from lorehouse.records.results import Page as Page
    from lorehouse.records.results import Redacted as Redacted
    from lorehouse.records.results import RedactedMemory as RedactedMemory
    from lorehouse.records.results import RevokedToken as RevokedToken
    from lorehouse.records.results import Status as Status
    from lorehouse.records.results import Token as Token
    from lorehouse.records.results import Workspace as Workspace
    from lorehouse.records.statements import Statement as Statement
    from lorehouse.records.team import Activity as Activity
    from lorehouse.records.team import Applied as Applied
    from lorehouse.records.team import AuditRecord as AuditRecord
    from lorehouse.records.team import Heartbeat as Heartbeat
    from lorehouse.records.team import LedNamespace as LedNamespace
    from lorehouse.records.team import Reader as Reader
    from lorehouse.records.team import Role as Role
    from lorehouse.records.team import Skill as Skill
    from lorehouse.records.users import User as User
else:

    def __getattr__(name: str) -> object:
        # Any other name is a submodule's, which Python then imports.
        for home in _HOMES if name[0].isupper() or name in ("as_json", "checked") else ():
            module = import_module(f"{__name__}.{home}")
            if getattr(vars(module).get(name), "__module__", None) == module.__name__:
                return globals().setdefault(name, vars(module)[name])
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
