"""Peers, sessions, profiles and questions."""

from lorehouse.core.worker import JobKind


class PeopleOperations:
    pass


JOB_KINDS: dict[str, JobKind] = {}
