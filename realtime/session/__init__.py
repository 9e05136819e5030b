"""Runs of the decoder, live or on files, and the folder they write."""
