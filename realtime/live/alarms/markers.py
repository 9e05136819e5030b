"""Whether a session gets markers that start trials."""

from collections import Counter

from realtime.eeg.markers import is_stimulus
from realtime.epochs.onsets import MarkerFilter
from realtime.live.alarms.alarm import Alarm, Part
from realtime.replay.no_trials import no_trials_message

# A stimulus program may well begin with a few markers of other kinds, and wait for a key.
_FEWEST_STRAYS = 5
_PATIENCE_S = 30.0
_PATIENCE_WITHOUT_SOURCE_S = 10.0


def marker_alarm(markers: MarkerFilter, recorded_s: float, *, has_source: bool) -> Alarm | None:
    """It stands until the first stimulus marker. A source is a marker stream or a trigger channel."""
    if markers.has_matched:
        return None
    ignored = Counter(dict(markers.ignored))
    strays = sum(count for marker, count in ignored.items() if is_stimulus(marker, None))
    overdue = recorded_s >= (_PATIENCE_S if has_source else _PATIENCE_WITHOUT_SOURCE_S)
    if strays >= _FEWEST_STRAYS or (ignored and overdue):
        return Alarm(Part.MARKERS, "No marker starts a trial", no_trials_message(markers.accepted, ignored))
    if not overdue:
        return None
    if has_source:
        text = "No markers have come. Start the pictures, or if they are running, choose their markers with --markers."
    else:
        text = (
            "No markers have come: there is no marker stream and no trigger channel. Start the stimulus program, or "
            "name the markers' stream or channel with --markers."
        )
    return Alarm(Part.MARKERS, "No markers", text)
