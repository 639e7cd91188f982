"""Who takes part in conversations, what is known of them, and questions to memory."""
