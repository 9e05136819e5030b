"""The mean response to the pictures: whether there is one, and when it is most like the model's."""

from dataclasses import dataclass

import numpy as np
from scipy import signal

from realtime.matrices import TINY
from realtime.person.overlap import overlap_matrix
from realtime.person.reference import Reference
from realtime.reporting.epochs import Epochs, thinned

_FLIPS = 999
_MOST_COMPONENTS = 8
_SMOOTHING_S = 0.1
_FINER = 4
_AS_GOOD = 0.08
_SLOPE_S = 0.025


@dataclass(frozen=True)
class Likeness:
    """`correlation` is of the person's mean response with the model's, when that is moved by each of `shifts_s`.

    `model_uv` (channels × `times_s`) is the model's response as it would look at this session's pace.
    """

    shifts_s: np.ndarray
    correlation: np.ndarray
    times_s: np.ndarray
    model_uv: np.ndarray

    def near(self, shift_s: float, within_s: float = 0.0) -> float:
        inside = self.correlation[np.abs(self.shifts_s - shift_s) <= within_s]
        return float(inside.max(initial=np.interp(shift_s, self.shifts_s, self.correlation)))

    @property
    def best(self) -> float:
        return float(self.correlation.max())

    def best_shift_near(self, shift_s: float) -> float:
        """At a steady pace the fit is as good one picture later, so of nearly equal peaks the nearest is taken."""
        peaks = signal.find_peaks(np.pad(self.correlation, 1, constant_values=-1), self.best - _AS_GOOD)[0] - 1
        return float(min(self.shifts_s[peaks], key=lambda peak_s: abs(peak_s - shift_s), default=shift_s))


def response_p_value(epochs: Epochs) -> float:
    """The chance of as large a mean, in any tenth of a second, if the markers had nothing to do with the EEG.

    Such trials would be as likely upside down, so the mean is compared with those of trials flipped at random.
    """
    scaled = 1 / (epochs.spread_uv + TINY)
    some = scaled[:, None] * epochs.data_uv[:: -(-len(epochs.data_uv) // 200)]
    variances, axes = np.linalg.eigh(np.tensordot(some, some, axes=((0, 2), (0, 2))))
    filters = (axes / np.sqrt(np.abs(variances) + TINY)).T[-_MOST_COMPONENTS:] * scaled
    trials = filters.astype(np.float32) @ epochs.data_uv
    trials -= trials.mean(axis=2, keepdims=True)
    trials /= np.sqrt((trials**2).mean(axis=(1, 2), keepdims=True)) + TINY
    signs = np.random.default_rng(0).choice(np.array([-1, 1], np.float32), (1 + _FLIPS, len(trials)))
    signs[0] = 1
    power = (np.tensordot(signs, trials, 1) ** 2).sum(axis=1)
    width = min(max(round(_SMOOTHING_S * epochs.sfreq), 1), power.shape[1])
    peaks = np.lib.stride_tricks.sliding_window_view(power, width, axis=1).sum(axis=2).max(axis=1)
    return float(np.mean(peaks >= peaks[0]))


def likeness_to(reference: Reference, epochs: Epochs) -> Likeness:
    """Each channel counts by its spread, so gains do not matter. Slopes are compared, since slow waves differ most."""
    own_uv = thinned(reference.responses_uv.mean(axis=0), epochs.thinning)
    model_uv = own_uv @ overlap_matrix(epochs.onsets_s, own_uv.shape[1], epochs.sfreq).T
    person, model = (
        signal.resample_poly(scaled, _FINER, 1, axis=1, padtype="edge")
        for scaled in (
            epochs.data_uv.mean(axis=0) / (epochs.spread_uv[:, None] + TINY),
            model_uv / reference.scale_uv[:, None],
        )
    )
    lag = max(round(_SLOPE_S * _FINER * epochs.sfreq), 1)
    person, model = (wave[:, lag:] - wave[:, :-lag] for wave in (person, model[:, : person.shape[1]]))
    windows = np.lib.stride_tricks.sliding_window_view(person, model.shape[1], axis=1).swapaxes(0, 1)
    cosines = [np.vdot(part, model) / (np.linalg.norm(part) + TINY) for part in windows]
    start_s = epochs.spec.window_s[0]
    return Likeness(
        shifts_s=epochs.times_s[0] - start_s + np.arange(len(windows)) / (_FINER * epochs.sfreq),
        correlation=np.array(cosines) / (np.linalg.norm(model) + TINY),
        times_s=start_s + np.arange(model_uv.shape[1]) / epochs.sfreq,
        model_uv=model_uv,
    )
