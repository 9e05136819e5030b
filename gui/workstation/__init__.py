"""The guided session, from choosing streams to the report."""
