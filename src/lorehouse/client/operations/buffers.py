"""Bounded windows of recent messages."""

from lorehouse.core.worker import JobKind


class BufferOperations:
    pass


JOB_KINDS: dict[str, JobKind] = {}
