"""The one signal path from samples and markers to preprocessed epochs."""
