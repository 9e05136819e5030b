"""Stimulus markers that wait for their EEG."""

from bisect import insort
from collections import Counter, deque
from collections.abc import Collection
from dataclasses import dataclass

from realtime.eeg.markers import Spellings, canonical_marker, is_stimulus, marker_fields
from realtime.errors import listing
from realtime.messages import logger

log = logger(__name__)

MAX_MARKERS_PER_S = 50
_DUPLICATE_S = 0.02
ECHO_S = 0.08
_RECENT = 256
_MAX_COUNTED_MARKERS = 100


@dataclass(frozen=True)
class Onset:
    """A marker from a trigger channel knows its `sample`; one from a stream has only a time."""

    time_s: float
    marker: str
    sample: int | None = None


class MarkerFilter:
    """Lets stimulus markers through, and counts the others."""

    def __init__(self, accepted: Collection[str] | None) -> None:
        self.accepted, self.has_matched = accepted, False
        self._spellings = None if accepted is None else Spellings(accepted)
        self._met_json = False
        self.ignored: Counter[str] = Counter()

    def stimulus(self, text: str) -> str | None:
        marker = canonical_marker(text)
        if self._spellings is not None and (found := self._spellings.find(marker)) is not None:
            self.has_matched = True
            return found
        if not self._met_json and (fields := marker_fields(marker)):
            self._met_json = True
            log.warning(
                "A marker is JSON, with the fields %s. Name the stimulus's with --marker-field.", listing(fields)
            )
        if self._spellings is None and is_stimulus(marker, None):
            self.has_matched = True
            return marker
        known = marker in self.ignored or len(self.ignored) < _MAX_COUNTED_MARKERS
        self.ignored[marker if known else "(others)"] += 1
        return None


class OnsetQueue:
    """Onsets in time order. It knows echoes, duplicates and floods by the onsets around them."""

    def __init__(self) -> None:
        self.waiting: deque[Onset] = deque()
        self._triggers: deque[Onset] = deque(maxlen=_RECENT)
        self._taken: deque[Onset] = deque(maxlen=_RECENT)
        self._origins: set[bool] = set()

    def add(self, onset: Onset) -> None:
        insort(self.waiting, onset, key=lambda waiting: (waiting.time_s, waiting.sample is None))
        if onset.sample is not None:
            self._triggers.append(onset)
        if len(self._origins) < 2:
            self._origins.add(onset.sample is None)
            if len(self._origins) == 2:
                log.warning(
                    "Stimulus markers come from both a trigger channel and a marker stream. A code that both "
                    "send is one trial, timed by the trigger. Use --markers NAME to take only one of them."
                )

    def is_echo(self, onset: Onset) -> bool:
        """True for a stream's copy of a code that a trigger channel carries too."""
        return onset.sample is None and _has_twin(onset, self._triggers, ECHO_S)

    def admit(self, onset: Onset) -> str | None:
        """Count an onset as a trial, or give the reason why it is none."""
        if _has_twin(onset, self._taken, _DUPLICATE_S):
            return "duplicate marker"
        if len(self._taken) >= MAX_MARKERS_PER_S and (
            abs(onset.time_s - self._taken[-MAX_MARKERS_PER_S].time_s) < 0.99
        ):
            return f"too many markers: the limit is {MAX_MARKERS_PER_S} a second"
        self._taken.append(onset)
        return None


def _has_twin(onset: Onset, others: Collection[Onset], within_s: float) -> bool:
    return any(other.marker == onset.marker and abs(other.time_s - onset.time_s) < within_s for other in others)
