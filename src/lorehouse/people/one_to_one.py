"""Find a peer's one-to-one sessions with an assistant, which `forget_peer` erases whole."""

from functools import cache

from lorehouse.memories.cleaning import clean_label
from lorehouse.memories.forget_request import ForgetRequest
from lorehouse.store import buffer_archive, members
from lorehouse.store.database import Connection
from lorehouse.store.people import unobserved
from lorehouse.text.english import is_assistant
from lorehouse.text.secrets import MARK_START
from lorehouse.text.terms import words

# As the last word of a name, such as `support-bot`. Not "agent" or "AI", which people are called.
_MACHINES = ("assistant", "bot", "chatbot")
# As the first word, such as `gpt-4o` or `Claude Code`.
_PRODUCTS = ("chatgpt", "claude", "codex", "copilot", "gemini", "gpt", "hermes")


def sessions_of(connection: Connection, namespace_id: int, request: ForgetRequest) -> list[str]:
    """A forget cannot be undone, so anyone not known to be an assistant counts as a person."""

    @cache
    def is_an_assistant(name: str) -> bool:
        is_named_so = is_assistant(name) or any(word in _MACHINES for word in words(name)[-1:])
        is_named_so |= name in request.assistants
        return is_named_so or members.has_replied(connection, namespace_id, name)

    peer, key = request.peer, request.given_peer
    if peer is None or key is None or is_an_assistant(peer):
        return []
    own = []
    for session, others in members.others_by_session(connection, namespace_id, peer).items():
        people = {name for name in others if not (is_an_assistant(name) or _is_product(name))}
        if people and len(others) == 1:
            # Honcho's clients mark their assistant as a peer that is not observed.
            people -= unobserved(connection, namespace_id, session)
        if not people:
            own.append(session)
    for resource, session in buffer_archive.flushed_sessions(connection, namespace_id):
        is_possible = session.endswith(key) or MARK_START in session
        if is_possible and session == clean_label(buffer_archive.session_of(resource, key)):
            own.append(session)
    return list(dict.fromkeys(own))


def _is_product(name: str) -> bool:
    """Whether it names an AI product, as `Claude Code` does and `Claude Monet` does not."""
    first, *rest = words(name) or [""]
    return first in _PRODUCTS and all(
        word in ("code", "cli") or not word.isalpha() for word in rest
    )
