"""Scalp maps of current dipoles in a uniform unit sphere."""

import numpy as np

from realtime.eeg import things
from realtime.eeg.channels import electrode_key
from realtime.epochs.interpolation import electrode_positions


def scalp_maps(places: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """(dipoles × channels) potentials against the reference electrode, each with a peak of 1."""
    positions = electrode_positions()
    electrodes = np.array([positions[electrode_key(name)] for name in (*things.CHANNELS, things.REFERENCE)])
    offsets = electrodes[None] - places[:, None]
    potentials = (offsets * directions[:, None]).sum(axis=2) / np.linalg.norm(offsets, axis=2) ** 3
    referenced = potentials[:, :-1] - potentials[:, -1:]
    return referenced / np.abs(referenced).max(axis=1, keepdims=True)


def at_depth(points: np.ndarray, radius: float) -> np.ndarray:
    return radius * points / np.linalg.norm(points, axis=1, keepdims=True)
