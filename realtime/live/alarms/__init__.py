"""What is wrong with a live session now: its electrodes, its trials and its markers."""
