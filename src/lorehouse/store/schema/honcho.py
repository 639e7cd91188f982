"""What the Honcho API keeps beyond peers, sessions and memories."""
