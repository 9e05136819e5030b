"""A simulated participant who responds to pixels."""
