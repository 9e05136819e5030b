"""Electrode positions, and spherical-spline interpolation (Perrin et al. 1989)."""

from functools import cache

import numpy as np
from numpy.polynomial.legendre import legval

from realtime.eeg.channels import electrode_key

_STIFFNESS = 4
_TERMS = 50
_RIDGE = 1e-5


@cache
def electrode_positions() -> dict[str, np.ndarray]:
    """Unit vectors (right, front, up) of the 10-05 system, by electrode key."""
    import mne

    positions = mne.channels.make_standard_montage("spherical_1005").get_positions()["ch_pos"]
    return {electrode_key(name): xyz / np.linalg.norm(xyz) for name, xyz in positions.items()}


def spline_weights(known: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The (wanted × known) matrix that estimates potentials at unit vectors from those at others."""
    count = len(known)
    system = np.ones((count + 1, count + 1))
    system[:count, :count] = _kernel(known @ known.T) + _RIDGE * np.eye(count)
    system[count, count] = 0
    targets = np.hstack([_kernel(wanted @ known.T), np.ones((len(wanted), 1))])
    return np.linalg.solve(system, targets.T).T[:, :count]


def _kernel(cosines: np.ndarray) -> np.ndarray:
    degree = np.arange(1, _TERMS + 1.0)
    return legval(cosines, np.r_[0, (2 * degree + 1) / (degree * (degree + 1)) ** _STIFFNESS / (4 * np.pi)])
