"""Long-term memory for AI agents and teams of agents."""
