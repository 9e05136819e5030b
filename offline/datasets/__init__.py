"""Training trials and their split."""
