"""How long after its marker a picture appears, from a photodiode on the presenter's patch."""

from dataclasses import dataclass

import numpy as np

from realtime.eeg.markers import canonical_marker, is_stimulus
from realtime.epochs.clock import settle
from realtime.errors import UserError, listing
from realtime.recordings.events import recording_events
from realtime.recordings.recording import Recording

_EARLIEST_S, _LATEST_S = -0.03, 0.15
_SEQUENCE_GAP_S = 0.5
_FEWEST = 10
_SMALLEST_SHARE = 0.8
_MOST_JITTER_MS = 20.0
_OWN_FLASH_S = 0.05


@dataclass(frozen=True)
class DisplayTiming:
    """The median delay and its standard deviation, over the `found` of `markers` that had a flash."""

    offset_ms: float
    jitter_ms: float
    found: int
    markers: int


def measure_display(recording: Recording, channel: str) -> DisplayTiming:
    """A flash is the first crossing of the half level after dark. Light may raise or lower the signal."""
    labels = [one.label.casefold() for one in recording.stream.channels]
    if channel.casefold() not in labels:
        names = listing(one.label for one in reversed(recording.stream.channels))
        raise UserError(f"{recording.path} has no channel {channel}. From the last, it has {names}.")
    light = np.nan_to_num(recording.samples[:, labels.index(channel.casefold())].astype(float))
    times_s = np.maximum.accumulate(settle(recording.stamps_s, recording.stream.sfreq)[0])
    events = recording_events(recording, times_s)
    onsets_s = np.array([m.time_s for m in events if is_stimulus(canonical_marker(m.text), None)])
    if len(onsets_s) < _FEWEST:
        raise UserError(f"{recording.path} has {len(onsets_s)} stimulus markers; at least {_FEWEST} are needed.")
    # The patch is surely dark shortly before a sequence's first picture.
    first_s = onsets_s[np.diff(onsets_s, prepend=-np.inf) > _SEQUENCE_GAP_S]
    light -= np.median(light[times_s.searchsorted(first_s + 2 * _EARLIEST_S)])
    low, high = np.quantile(light, [0.02, 0.98])
    delays_s = _delays(light / ((high if high > -low else low) or 1), times_s, onsets_s)
    if len(delays_s) < _SMALLEST_SHARE * len(onsets_s) or 1000 * delays_s.std() > _MOST_JITTER_MS:
        raise UserError(
            f"{channel} shows no steady flash after the markers. Present with --photodiode, and fix the sensor "
            "on the patch in the lower left corner."
        )
    return DisplayTiming(1000 * float(np.median(delays_s)), 1000 * float(delays_s.std()), len(delays_s), len(onsets_s))


def _delays(light: np.ndarray, times_s: np.ndarray, onsets_s: np.ndarray) -> np.ndarray:
    """`light` is 0 in the dark and 1 when lit. A marker that meets many crossings has met noise."""
    rising = np.flatnonzero((light[:-1] < 0.5) & (light[1:] >= 0.5))
    shares = (0.5 - light[rising]) / (light[rising + 1] - light[rising])
    flashes_s = times_s[rising] + shares * (times_s[rising + 1] - times_s[rising])
    first, stop = flashes_s.searchsorted(onsets_s + _EARLIEST_S), flashes_s.searchsorted(onsets_s + _LATEST_S)
    clear = (stop > first) & (stop <= first + 2)
    delays_s = flashes_s[first[clear]] - onsets_s[clear]
    # A marker whose own flash was missed has met the next one's.
    return delays_s[np.abs(delays_s - np.median(delays_s)) < _OWN_FLASH_S] if len(delays_s) else delays_s
