"""The preprocessing of THINGS-EEG2's published files, up to their whitening, folded into a matrix."""

import math
from functools import cache

import numpy as np

from realtime.eeg import things
from realtime.epochs.spec import EpochSpec, Recipe

_SFREQ = 1000
_BASELINE_S = 0.2
_LANCZOS_LOBES = 6


def published_spec(channels: tuple[str, ...], sfreq: float) -> EpochSpec:
    """The 250 Hz files keep 0 to 1 s; the official 100 Hz files keep -0.2 to 0.8 s, their baseline included."""
    return EpochSpec(
        recipe=Recipe.THINGS_EEG2,
        channels=channels,
        window_s=(0, 1) if sfreq == 250 else (-0.2, 0.8),
        band_hz=(0, min(100, sfreq / 2)),
        sfreq=sfreq,
        lead_s=_BASELINE_S,
        reference=things.REFERENCE,
    )


@cache
def published_matrix(spec: EpochSpec, sfreq: float) -> tuple[np.ndarray, int]:
    """The (spec samples × source samples) matrix, and its first source sample counted from the onset.

    It subtracts the mean up to the onset, resamples as MNE resamples an epoch, and keeps the last samples.
    """
    import mne

    times_s = np.arange(-round(_BASELINE_S * _SFREQ), round(spec.window_s[1] * _SFREQ) + 1) / _SFREQ
    baseline = np.eye(len(times_s)) - (times_s <= 0) / (times_s <= 0).sum()
    resampled = mne.filter.resample(baseline.T, spec.sfreq, _SFREQ, npad="auto", pad="edge", verbose="error")
    # The files were made from 1000 Hz. Any other rate is first brought onto that grid.
    first, last = math.floor(times_s[0] * sfreq + 1e-9), math.ceil(times_s[-1] * sfreq - 1e-9)
    lags = (times_s[:, None] - np.arange(first, last + 1) / sfreq) * min(sfreq, _SFREQ)
    kernel = np.sinc(lags) * np.sinc(lags / _LANCZOS_LOBES) * (np.abs(lags) < _LANCZOS_LOBES)
    matrix = resampled.T[-spec.n_samples :] @ (kernel / kernel.sum(axis=1, keepdims=True))
    return matrix.astype(np.float32), first
