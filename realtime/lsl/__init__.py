"""Lab Streaming Layer input and output."""
