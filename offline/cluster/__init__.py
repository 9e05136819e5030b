"""Runs work in local processes or on Slurm, for `reproduce` and `study`."""
