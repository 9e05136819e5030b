"""The image side up to the frozen backbone's features."""
