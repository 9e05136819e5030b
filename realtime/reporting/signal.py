"""The report's section for one recording: its clock, and its electrodes over time."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from realtime.diagnostics.quality import SPAN_S, Condition, assess
from realtime.epochs.clock import settle
from realtime.recordings.recording import Recording

_MOST_CHECKS = 100


@dataclass(frozen=True)
class SignalSection:
    """`faults` gives, for each electrode that had any, the share of the `checks` that found each.

    `spectrum` has the frequencies, and each electrode's power at them.
    """

    file: str
    stream: str
    simulated: bool
    duration_s: float
    sfreq: float
    effective_sfreq: float
    jitter_ms: float
    holes: int
    electrodes: int
    checks: int
    faults: dict[str, dict[Condition, float]]
    spectrum: tuple[np.ndarray, np.ndarray] | None


def signal_section(recording: Recording) -> SignalSection:
    stream, span = recording.stream, round(SPAN_S * recording.stream.sfreq)
    effective_sfreq, jitter_s, holes = _clock(recording)
    length = len(recording.samples)
    starts = np.linspace(0, length - span, min(length // span, _MOST_CHECKS)).astype(int)
    checks = [q for start in starts if (q := assess(stream, recording.rig, recording.samples[start : start + span]))]
    found = Counter(pair for check in checks for pair in zip(check.names, check.conditions, strict=True))
    faults: dict[str, dict[Condition, float]] = {}
    for (name, condition), count in found.most_common():
        if condition is not Condition.GOOD:
            faults.setdefault(name, {})[condition] = count / len(checks)
    return SignalSection(
        file=recording.path.name,
        stream=stream.name,
        simulated=stream.simulated,
        duration_s=recording.duration_s,
        sfreq=stream.sfreq,
        effective_sfreq=effective_sfreq,
        jitter_ms=1000 * jitter_s,
        holes=holes,
        electrodes=len(checks[0].names) if checks else 0,
        checks=len(checks),
        faults=faults,
        spectrum=(checks[0].hz, np.median([c.power for c in checks], axis=0)) if checks else None,
    )


def _clock(recording: Recording) -> tuple[float, float, int]:
    """The rate between holes, the stamps' jitter, and the count of holes. A long recording's times are not copied."""
    times_s, holes = settle(recording.stamps_s, recording.stream.sfreq)
    steps = len(times_s) - 1 - len(holes)
    covered_s = float(times_s[-1] - times_s[0] - (times_s[holes] - times_s[holes - 1]).sum())
    jitter_s = float(np.nanstd(np.subtract(recording.stamps_s, times_s, out=times_s).astype(np.float32)))
    return steps / covered_s if steps else recording.stream.sfreq, jitter_s, len(holes)
