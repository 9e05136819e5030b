"""The PyQt6 window. It only subscribes to a session."""
