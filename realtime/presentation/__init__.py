"""The stimulus presenter's schedule and timing. The screen itself is in `gui`."""
