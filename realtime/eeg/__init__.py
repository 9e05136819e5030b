"""What an amplifier sends: its channels, units, samples and markers."""
