"""Facts that an LLM distils from turns."""

from lorehouse.core.worker import JobKind


class ExtractionOperations:
    pass


JOB_KINDS: dict[str, JobKind] = {}
