"""The signs that each cause of a session at chance leaves. Each function gives its `Finding`, or None."""
