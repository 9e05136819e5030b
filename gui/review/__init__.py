"""The window on a finished session."""
