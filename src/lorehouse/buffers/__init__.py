"""Buffers: bounded windows of recent messages, whose overflow moves to long-term memory."""
