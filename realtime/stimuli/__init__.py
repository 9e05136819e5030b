"""Pictures and the stimulus table."""
