"""Facts that an LLM distils from turns."""

from lorehouse.client.methods import Method
from lorehouse.core.worker import JobKind
from lorehouse.extraction import requesting
from lorehouse.store import extraction


class ExtractionOperations:
    extract = Method(requesting.extract)


JOB_KINDS = {extraction.JOB: JobKind("lorehouse.extraction.job:run_extraction", attempts=3)}
