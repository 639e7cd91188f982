"""The activity feed and heartbeats."""
