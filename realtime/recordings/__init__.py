"""Reading and writing continuous recordings."""
