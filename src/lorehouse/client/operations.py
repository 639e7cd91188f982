"""All that a client can do. A `Method` here is a method of each client and a route of the API.

An operation's module is imported when it is first used, since most programs use a few of them.
"""

from typing import TYPE_CHECKING, Any

from lorehouse.client.methods import DottedName, Method
from lorehouse.core.operation import Operation

# Under a bare TYPE_CHECKING, mypy would read this file before these, and so lose their types.
if bool(TYPE_CHECKING):
    import lorehouse.briefing.context
    import lorehouse.briefing.explaining
    import lorehouse.briefing.knowledge
    import lorehouse.briefing.opening
    import lorehouse.briefing.prompting
    import lorehouse.briefing.surroundings
    import lorehouse.buffers.clearing
    import lorehouse.buffers.reading
    import lorehouse.buffers.resources
    import lorehouse.buffers.writing
    import lorehouse.core.draining
    import lorehouse.extraction.requesting
    import lorehouse.memories.batches
    import lorehouse.memories.browsing
    import lorehouse.memories.documents
    import lorehouse.memories.editing
    import lorehouse.memories.embedding
    import lorehouse.memories.forgetting
    import lorehouse.memories.items
    import lorehouse.memories.redacting
    import lorehouse.memories.remembering
    import lorehouse.memories.transfer.exporting
    import lorehouse.memories.transfer.restoring
    import lorehouse.memories.upkeep
    import lorehouse.memories.users
    import lorehouse.people.answering
    import lorehouse.people.cloning
    import lorehouse.people.context
    import lorehouse.people.counting
    import lorehouse.people.facts
    import lorehouse.people.forgetting
    import lorehouse.people.peers
    import lorehouse.people.profiles
    import lorehouse.people.sessions
    import lorehouse.statements.choices
    import lorehouse.statements.item_search
    import lorehouse.statements.recalling
    import lorehouse.team.activity
    import lorehouse.team.audit_log
    import lorehouse.team.health
    import lorehouse.team.heartbeats
    import lorehouse.team.monitoring
    import lorehouse.team.organisation
    import lorehouse.team.projects
    import lorehouse.team.quotas
    import lorehouse.team.roles
    import lorehouse.team.skills
    import lorehouse.team.tokens
    import lorehouse.team.workspaces
if not TYPE_CHECKING:
    lorehouse = DottedName("lorehouse")


class Operations:
    # Remembering, recalling and looking after a store.
    remember = Method(lorehouse.memories.remembering.remember)
    add_turns = Method(lorehouse.memories.batches.add_turns)
    add_notes = Method(lorehouse.memories.batches.add_notes)
    add_document = Method(lorehouse.memories.documents.add_document)
    update = Method(lorehouse.memories.editing.update)
    pin = Method(lorehouse.memories.editing.pin)
    forget = Method(lorehouse.memories.forgetting.forget)
    recall = Method(lorehouse.statements.recalling.recall)
    context = Method(lorehouse.briefing.context.context)
    get = Method(lorehouse.memories.browsing.get)
    count = Method(lorehouse.memories.browsing.count)
    history = Method(lorehouse.memories.browsing.history)
    list = Method(lorehouse.statements.recalling.list_memories)
    put_items = Method(lorehouse.memories.items.put_items)
    append_items = Method(lorehouse.memories.items.append_items)
    pop_item = Method(lorehouse.memories.items.pop_item)
    clear_items = Method(lorehouse.memories.items.clear_items)
    item_paths = Method(lorehouse.memories.items.item_paths)
    find_items = Method(lorehouse.statements.item_search.find_items)
    users = Method(lorehouse.memories.users.list_users)
    export_user = Method(lorehouse.memories.users.export_user)
    forget_user = Method(lorehouse.memories.users.forget_user)
    export = Method(lorehouse.memories.transfer.exporting.export)
    restore = Method(lorehouse.memories.transfer.restoring.restore)
    status = Method(lorehouse.memories.upkeep.status)
    backup = Method(lorehouse.memories.upkeep.backup)
    reindex = Method(lorehouse.memories.embedding.reindex)
    redact_stored = Method(lorehouse.memories.redacting.redact_stored)
    drain = Method(lorehouse.core.draining.drain)
    jobs = Method(lorehouse.core.draining.list_jobs)
    retry_jobs = Method(lorehouse.core.draining.retry_jobs)

    # Statements, and users' corrections of them.
    statements = Method(lorehouse.statements.choices.list_statements)
    add_rule = Method(lorehouse.statements.choices.add_rule)
    dismiss = Method(lorehouse.statements.choices.dismiss)
    mark_outdated = Method(lorehouse.statements.choices.mark_outdated)
    mark_current = Method(lorehouse.statements.choices.mark_current)
    correct_statement = Method(lorehouse.statements.choices.correct_statement)

    # Workspaces, access, audit and activity.
    whoami = Method(lorehouse.team.workspaces.whoami)
    workspaces = Method(lorehouse.team.workspaces.list_workspaces)
    add_workspace = Method(lorehouse.team.workspaces.add_workspace)
    update_workspace = Method(lorehouse.team.workspaces.update_workspace)
    move_workspace = Method(lorehouse.team.workspaces.move_workspace)
    remove_workspace = Method(lorehouse.team.workspaces.remove_workspace)
    apply_organisation = Method(lorehouse.team.organisation.apply_organisation)
    tokens = Method(lorehouse.team.tokens.list_tokens)
    issue_token = Method(lorehouse.team.tokens.issue_token)
    rotate_token = Method(lorehouse.team.tokens.rotate_token)
    revoke_token = Method(lorehouse.team.tokens.revoke_token)
    roles = Method(lorehouse.team.roles.list_roles)
    define_role = Method(lorehouse.team.roles.define_role)
    remove_role = Method(lorehouse.team.roles.remove_role)
    namespaces = Method(lorehouse.team.quotas.list_namespaces)
    readers = Method(lorehouse.team.quotas.readers)
    set_limits = Method(lorehouse.team.quotas.set_limits)
    audit = Method(lorehouse.team.audit_log.read_audit)
    activity = Method(lorehouse.team.activity.read_activity)
    log_activity = Method(lorehouse.team.activity.log_activity)
    heartbeat = Method(lorehouse.team.heartbeats.heartbeat)
    heartbeats = Method(lorehouse.team.heartbeats.list_heartbeats)
    skills = Method(lorehouse.team.skills.list_skills)
    skill = Method(lorehouse.team.skills.get_skill)
    migrate = Method(lorehouse.memories.upkeep.migrate)

    # What coding agents' hooks ask for.
    prompt_context = Method(lorehouse.briefing.prompting.prompt_context)
    opening_context = Method(lorehouse.briefing.opening.opening_context)
    project_workspace = Method(lorehouse.team.projects.project_workspace)

    # Facts that an LLM distils from turns.
    extract = Method(lorehouse.extraction.requesting.extract)

    # Peers, sessions, profiles and questions.
    save_peer = Method(lorehouse.people.peers.save_peer)
    get_peer = Method(lorehouse.people.peers.get_peer)
    list_peers = Method(lorehouse.people.peers.list_peers)
    forget_peer = Method(lorehouse.people.forgetting.forget_peer)
    save_session = Method(lorehouse.people.sessions.save_session)
    get_session = Method(lorehouse.people.sessions.get_session)
    list_sessions = Method(lorehouse.people.sessions.list_sessions)
    clone_session = Method(lorehouse.people.cloning.clone_session)
    forget_session = Method(lorehouse.people.sessions.forget_session)
    session_context = Method(lorehouse.people.context.session_context)
    observe = Method(lorehouse.people.facts.observe)
    set_card = Method(lorehouse.people.facts.set_card)
    profile = Method(lorehouse.people.profiles.profile)
    ask = Method(lorehouse.people.answering.ask)

    # Bounded windows of recent messages.
    buffers = Method(lorehouse.buffers.resources.list_buffers)
    buffer_define = Method(lorehouse.buffers.resources.buffer_define)
    buffer_remove = Method(lorehouse.buffers.resources.buffer_remove)
    buffer_read = Method(lorehouse.buffers.reading.buffer_read)
    buffer_write = Method(lorehouse.buffers.writing.buffer_write)
    buffer_append = Method(lorehouse.buffers.writing.buffer_append)
    buffer_delete = Method(lorehouse.buffers.clearing.buffer_delete)
    buffer_flush = Method(lorehouse.buffers.writing.buffer_flush)
    buffer_health = Method(lorehouse.buffers.reading.buffer_health)
    buffer_clear = Method(lorehouse.buffers.clearing.buffer_clear)
    buffer_stats = Method(lorehouse.buffers.reading.buffer_stats)

    # What the inspector shows beyond the other reads.
    knowledge = Method(lorehouse.briefing.knowledge.knowledge)
    explain = Method(lorehouse.briefing.explaining.explain)
    tally = Method(lorehouse.people.counting.tally)
    surroundings = Method(lorehouse.briefing.surroundings.read_surroundings)
    permissions = Method(lorehouse.team.monitoring.permissions)
    health = Method(lorehouse.team.health.check_health)
    traffic = Method(lorehouse.team.monitoring.traffic)
    changes = Method(lorehouse.team.monitoring.changes)


def every_operation() -> dict[str, Operation[..., Any]]:
    members = vars(Operations).values()
    return {one.operation.name: one.operation for one in members if isinstance(one, Method)}
