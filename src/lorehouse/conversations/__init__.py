"""Memory for any agent loop: what to add to the prompt before a turn, and saving it after."""

from lorehouse.conversations.conversation import Conversation, Conversations
from lorehouse.conversations.importing import import_memory_files
from lorehouse.conversations.options import ConversationOptions

__all__ = ["Conversation", "ConversationOptions", "Conversations", "import_memory_files"]
