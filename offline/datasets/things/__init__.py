"""THINGS-EEG2 and THINGS-MEG in their published layouts."""
