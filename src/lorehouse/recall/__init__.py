"""Finding what matters: terms, dates, embedders, the in-memory index and ranking."""
