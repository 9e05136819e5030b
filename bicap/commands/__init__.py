"""One module per group of commands. Heavy imports wait until a command runs."""
