"""How far extraction has read, and what it has spent."""
