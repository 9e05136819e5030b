"""Which electrodes are flat, railing, noisy or full of mains, from a few seconds of raw samples."""

from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from scipy import signal

from realtime.eeg.channels import electrode_key, electrode_name, is_electrode
from realtime.eeg.rig import Rig
from realtime.eeg.stream import StreamDescription
from realtime.eeg.units import likely_gain
from realtime.epochs.interpolation import electrode_positions
from realtime.errors import listing

SPAN_S = 3.0
_BAND_HZ = (1, 40)
_MAINS_HZ = (50, 60)
_FLAT_UV = 0.5
_RAIL_SHARE = 0.05
_NOISY_UV = 50.0
_NOISY_TIMES_MEDIAN = 4.0
_MAINS_UV = 15.0


class Condition(StrEnum):
    GOOD = "good"
    FLAT = "flat"
    RAILING = "railing"
    NOISY = "noisy"
    MAINS = "mains"


REMEDIES = {
    Condition.FLAT: "check its lead and its plug",
    Condition.RAILING: "it has lost contact; add gel",
    Condition.NOISY: "add gel, and have the participant relax",
    Condition.MAINS: "lower its impedance, check the ground, and move power cables away",
}


@dataclass(frozen=True)
class Quality:
    """By electrode. `rms_uv` is from 1 to 40 Hz, and `power` is (electrodes × frequencies) in µV²/Hz."""

    names: tuple[str, ...]
    conditions: tuple[Condition, ...]
    rms_uv: np.ndarray
    hz: np.ndarray
    power: np.ndarray

    def having(self, condition: Condition) -> list[str]:
        return [name for name, own in zip(self.names, self.conditions, strict=True) if own is condition]

    def in_words(self) -> str:
        return f"{len(self.having(Condition.GOOD))} of {len(self.names)} electrodes are good"

    def faults(self, *, but: Collection[str] = ()) -> list[str]:
        """A line for each kind of fault, with its electrodes and its remedy."""
        faulty = {fault: [name for name in self.having(fault) if name not in but] for fault in REMEDIES}
        return [
            f"{f.capitalize()}: {listing(names, 10)}. Remedy: {REMEDIES[f]}." for f, names in faulty.items() if names
        ]


def assess(stream: StreamDescription, rig: Rig, samples: np.ndarray) -> Quality | None:
    """None if the stream has no electrodes. The median over segments keeps one blink from counting."""
    named = rig.apply(stream)
    reference = electrode_key(named.reference or "")
    chosen = {i: c for i, c in enumerate(named.channels) if is_electrode(c) and electrode_key(c.label) != reference}
    if not chosen:
        return None
    gains = [likely_gain(c, rig.unit) for c in chosen.values()]
    uv = np.nan_to_num(samples[:, list(chosen)].astype(np.float64), posinf=0, neginf=0) * gains
    size = min(round(stream.sfreq), len(uv))
    hz, power = signal.welch(uv.T, stream.sfreq, nperseg=size, detrend=_without_slope, average="median")
    rms_uv = np.sqrt(power[:, (hz >= _BAND_HZ[0]) & (hz <= _BAND_HZ[1])].sum(axis=1) * hz[1])
    mains_uv = np.sqrt(np.max([power[:, np.abs(hz - line) <= 1.5].sum(axis=1) for line in _MAINS_HZ], axis=0) * hz[1])
    at_rail = np.maximum((uv == uv.max(axis=0)).mean(axis=0), (uv == uv.min(axis=0)).mean(axis=0)) > _RAIL_SHARE
    typical_uv = np.median(rms_uv[rms_uv >= _FLAT_UV]) if (rms_uv >= _FLAT_UV).any() else np.inf
    tests = {
        Condition.RAILING: at_rail & (np.abs(uv).max(axis=0) > 10 * _NOISY_UV),
        Condition.FLAT: rms_uv < _FLAT_UV,
        Condition.MAINS: mains_uv > np.maximum(_MAINS_UV, rms_uv),
        Condition.NOISY: rms_uv > min(_NOISY_UV, _NOISY_TIMES_MEDIAN * typical_uv),
    }
    conditions = (next((name for name, hit in tests.items() if hit[i]), Condition.GOOD) for i in range(len(chosen)))
    return Quality(tuple(electrode_name(c.label) for c in chosen.values()), tuple(conditions), rms_uv, hz, power)


def _without_slope(segments: np.ndarray) -> np.ndarray:
    """SciPy's linear detrend would wake BLAS's threads, which then spin beside a live session's decoder."""
    ramp = np.linspace(-1, 1, segments.shape[-1])
    slopes = np.einsum("...t,t", segments, ramp)[..., None] / np.square(ramp).sum()
    return segments - segments.mean(axis=-1, keepdims=True) - slopes * ramp


def head_position(name: str) -> tuple[float, float] | None:
    """Seen from above with the nose up. The ring through Fpz, T7 and Oz has a radius of 0.8."""
    if (place := electrode_positions().get(electrode_key(name))) is None:
        return None
    right, front, up = place
    radius = np.arccos(np.clip(up, -1, 1)) / (np.pi / 2) / max(np.hypot(right, front), 1e-9)
    return float(radius * right), float(radius * front)
