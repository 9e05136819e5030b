"""`bicap study`: from recordings to a cross-validated group result."""
