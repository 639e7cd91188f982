"""Peers and sessions."""
