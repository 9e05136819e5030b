"""What is made of a session afterwards: its report, and its BIDS export."""
