"""Distil conversations into facts with the optional LLM."""
