"""All that a client can do. A line here is a method of each client and a route of the API."""

from typing import Any

from lorehouse.client.methods import Method
from lorehouse.core import (
    batches,
    editing,
    embedding,
    exporting,
    forgetting,
    reading,
    recalling,
    remembering,
    restoring,
    upkeep,
)
from lorehouse.core import jobs as queue
from lorehouse.core import tokens as bearers
from lorehouse.core import workspaces as tree
from lorehouse.core.operation import Operation
from lorehouse.core.worker import JobKind


class Operations:
    remember = Method(remembering.remember)
    add_turns = Method(batches.add_turns)
    add_notes = Method(batches.add_notes)
    update = Method(editing.update)
    pin = Method(editing.pin)
    forget = Method(forgetting.forget)

    recall = Method(recalling.recall)
    context = Method(recalling.context)
    get = Method(reading.get)
    history = Method(reading.history)
    list = Method(reading.list_memories)

    export = Method(exporting.export)
    restore = Method(restoring.restore)
    status = Method(upkeep.status)
    backup = Method(upkeep.backup)
    reindex = Method(embedding.reindex)
    drain = Method(queue.drain)
    jobs = Method(queue.list_jobs)
    retry_jobs = Method(queue.retry_jobs)

    whoami = Method(tree.whoami)
    workspaces = Method(tree.list_workspaces)
    add_workspace = Method(tree.add_workspace)
    update_workspace = Method(tree.update_workspace)
    move_workspace = Method(tree.move_workspace)
    remove_workspace = Method(tree.remove_workspace)
    tokens = Method(bearers.list_tokens)
    issue_token = Method(bearers.issue_token)
    rotate_token = Method(bearers.rotate_token)
    revoke_token = Method(bearers.revoke_token)


JOB_KINDS = {
    "embed": JobKind("lorehouse.core.embedding:embed"),
    "erase": JobKind("lorehouse.core.erasure:finish_erasure"),
    "sweep": JobKind("lorehouse.core.erasure:sweep"),
    "tidy": JobKind("lorehouse.core.upkeep:tidy"),
}


def every_operation() -> dict[str, Operation[..., Any]]:
    methods = (one for one in vars(Operations).values() if isinstance(one, Method))
    return {method.operation.name: method.operation for method in methods}
