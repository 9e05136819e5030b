"""The plain core: chunks and markers in, trial records and revisions out."""
