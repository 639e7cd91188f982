"""What features add to the engine: kinds of job, parts of an export, and holders of users' text.

Each is named as `module:name`, and imported when it is first needed.
"""

from lorehouse.core.text_holders import Holders, InFiles, InStore
from lorehouse.core.worker import JobKind
from lorehouse.store import extraction

JOB_KINDS = {
    "embed": JobKind("lorehouse.statements.indexing:embed"),
    "erase": JobKind("lorehouse.core.disk:finish_erasure"),
    "rewrite": JobKind("lorehouse.core.disk:finish_erasure"),
    "sweep": JobKind("lorehouse.memories.erasure:sweep"),
    "tidy": JobKind("lorehouse.memories.upkeep:tidy"),
    "statements": JobKind("lorehouse.statements.indexing:index_statements"),
    "expire_namespace": JobKind("lorehouse.facades.molecule.plugin_operations:expire"),
    extraction.JOB: JobKind("lorehouse.extraction.job:run_extraction", attempts=3),
    "buffer_summary": JobKind("lorehouse.buffers.llm_summaries:rewrite", attempts=3),
    "buffer_sweep": JobKind("lorehouse.buffers.retention:sweep"),
    "buffer_trim": JobKind("lorehouse.buffers.windows:retry_trim"),
}

# Marks a forget's preview, which is made below `statements/`.
MARK_OUTDATED = "lorehouse.statements.recalling:with_outdated"

# Each is a `core.export_parts.Part`.
EXPORT_PARTS = [
    "lorehouse.memories.honcho_ids:PART",
    "lorehouse.buffers.transfer:RESOURCES",
    "lorehouse.buffers.transfer:MESSAGES",
    "lorehouse.buffers.transfer:KEYS",
    "lorehouse.extraction.transfer:PART",
    "lorehouse.statements.choices:PART",
]


# Every place but `memories` that holds users' text. A forget asks each, in this order.
HOLDERS: Holders = [
    InFiles("lorehouse.conversations.forgetting:forget"),
    InFiles("lorehouse.agents.forgetting:forget"),
    InFiles("lorehouse.memories.file_names:forget"),
    # First, since buffers' rows are locked before namespaces.
    InStore(
        "lorehouse.buffers.forgetting:find",
        ("buffer_windows", "buffer_messages"),
        redactor="lorehouse.buffers.redacting:find",
    ),
    InStore("lorehouse.people.forgetting:find", ("peers", "sessions", "members")),
    InStore(
        "lorehouse.team.forgetting:in_posts",
        ("activity", "heartbeats", "subspaces", "plugin_namespaces"),
    ),
    InStore("lorehouse.team.forgetting:in_replies", ("replays",)),
    InStore("lorehouse.team.forgetting:in_ids", ("activity", "audit")),
    InStore("lorehouse.team.forgetting:in_jobs", ("jobs",)),
    InStore("lorehouse.team.forgetting_names:in_organisation", ("workspaces", "tokens", "roles")),
    InStore("lorehouse.team.forgetting_names:in_honcho_ids", ("subspaces", "namespaces")),
    InStore("lorehouse.buffers.resources:find_definitions", ("buffer_resources",)),
    # Last, since it looks at what the others have left.
    InStore("lorehouse.memories.users:find_ids", ("subspaces",)),
]
