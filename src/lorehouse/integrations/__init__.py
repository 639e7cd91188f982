"""Adapters for agent frameworks. Each imports its framework, so import the one you use."""
