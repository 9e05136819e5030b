"""One trial's EEG, filtered and thinned for a screen."""

import re
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import signal

from realtime.decoding.records import Trial
from realtime.eeg.channels import electrode_key, electrode_name, is_electrode
from realtime.eeg.markers import canonical_marker, is_stimulus
from realtime.eeg.stream import Marker, StreamDescription
from realtime.eeg.units import likely_gain
from realtime.epochs.spec import EpochSpec
from realtime.learning.blank import BAND_HZ, WINDOW_S
from realtime.replay.session_eeg import SessionEeg

_MARGIN_S = 0.5
_SETTLING_S = 1.0
_SCREEN_SFREQ = 250
_HOLE_SAMPLES = 1.5
_HIGHEST_BAND_SHARE = 0.45


@dataclass(frozen=True)
class Excerpt:
    """`values_uv` is (channels × time) at `times_s`, which count from the onset. What was not received is NaN.

    The decoder read the part in `epoch_s`. `blamed` marks the rows that the trial's record names as faulty.
    With no `band_hz` it is unfiltered.
    """

    names: list[str]
    times_s: np.ndarray
    values_uv: np.ndarray
    markers: list[Marker]
    span_s: tuple[float, float]
    epoch_s: tuple[float, float] | None
    band_hz: tuple[float, float] | None
    blamed: np.ndarray


def excerpt_of(trial: Trial, eeg: SessionEeg, spec: EpochSpec | None, *, as_recorded: bool = False) -> Excerpt:
    """The model's electrodes in its band; or `as_recorded`, all electrodes less their offsets."""
    (start_s, stop_s), delay_s = WINDOW_S if spec is None else spec.window_s, (trial.delay_ms or 0.0) / 1000
    epoch_s = (start_s + delay_s, stop_s + delay_s)
    span_s = (min(epoch_s[0], 0) - _MARGIN_S, epoch_s[1] + _MARGIN_S)
    piece = eeg.around(trial, max(_SETTLING_S - span_s[0], span_s[1]))
    stream, times_s = piece.rig.apply(piece.stream), piece.stamps_s
    columns = _columns(stream, () if spec is None or as_recorded else spec.channels)
    channels = [stream.channels[column] for column in columns]
    samples = piece.samples[:, columns].astype(np.float64) * [likely_gain(c, piece.rig.unit) for c in channels]
    missing = ~np.isfinite(samples)
    samples = np.ma.array(samples, mask=missing)
    samples = (samples - np.ma.median(samples, axis=0)).filled(0)
    holes = np.flatnonzero(np.diff(times_s) > _HOLE_SAMPLES / stream.sfreq) + 1
    band_hz = None if as_recorded else BAND_HZ if spec is None else spec.band_hz
    if band_hz is not None:
        samples = np.concatenate([_filtered(part, band_hz, stream.sfreq) for part in np.split(samples, holes)])
    samples[missing] = samples[holes - 1] = np.nan
    kept = np.union1d(np.arange(0, len(times_s), max(round(stream.sfreq / _SCREEN_SFREQ), 1)), holes - 1)
    kept = kept[(span_s[0] <= times_s[kept]) & (times_s[kept] <= span_s[1])]
    names, blamed = [electrode_name(channel.label) for channel in channels], _blamed(trial)
    markers = (Marker(marker.time_s, canonical_marker(marker.text)) for marker in piece.markers)
    return Excerpt(
        names=names,
        times_s=times_s[kept],
        values_uv=samples[kept].T,
        markers=[m for m in markers if span_s[0] < m.time_s < span_s[1] and is_stimulus(m.text, None)],
        span_s=span_s,
        epoch_s=None if spec is None else epoch_s,
        band_hz=band_hz,
        blamed=np.array([electrode_key(name) in blamed for name in names]),
    )


def _columns(stream: StreamDescription, wanted: tuple[str, ...]) -> list[int]:
    """On a cap that lacks some of those `wanted`, they were estimated from all the others."""
    keys = [electrode_key(channel.label) for channel in stream.channels]
    if wanted and (chosen := set(map(electrode_key, wanted))) <= set(keys):
        return [column for column, key in enumerate(keys) if key in chosen]
    return [column for column, channel in enumerate(stream.channels) if is_electrode(channel)] or [0]


def _blamed(trial: Trial) -> set[str]:
    named = re.split(r", |; | and \d+ more", (trial.reason or "").partition(": ")[2])
    return set(map(electrode_key, (*named, *trial.interpolated)))


def _filtered(samples: np.ndarray, band_hz: tuple[float, float], sfreq: float) -> np.ndarray:
    """Forwards only, as the decoder filters."""
    return signal.sosfilt(_sections(band_hz, sfreq), samples - samples[0], axis=0)


@lru_cache(maxsize=8)
def _sections(band_hz: tuple[float, float], sfreq: float) -> np.ndarray:
    low_hz, high_hz = band_hz[0], min(band_hz[1], _HIGHEST_BAND_SHARE * sfreq)
    sections = [signal.butter(4, high_hz, output="sos", fs=sfreq)]
    if low_hz > 0:
        sections.append(signal.butter(2, low_hz, "highpass", output="sos", fs=sfreq))
    return np.concatenate(sections)
