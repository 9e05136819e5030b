"""Cuts stimulus-locked stretches, which may overlap, out of a continuous stream."""

import logging
import math
from collections import deque

import numpy as np

from realtime.epochs.buffer import SampleBuffer
from realtime.epochs.clock import SampleClock, Settled
from realtime.epochs.onsets import Onset, OnsetQueue
from realtime.epochs.outcomes import Cut, Refusal, Status

log = logging.getLogger(__name__)

MAX_MARKER_DELAY_S = 15.0
MAX_MARKER_LEAD_S = 60.0
_CLOCK_RESET_S = 1.0
# Room for the samples that the clock holds back, and for one piece of a large chunk.
_SLACK_S = 3.0


class Epocher:
    """Gives each onset one outcome, in time order: samples `first` to `stop` around it, or a refusal."""

    def __init__(self, sfreq: float, n_channels: int, first: int, stop: int, display_offset_s: float) -> None:
        self.clock = SampleClock(sfreq)
        self._sfreq, self._first, self._stop = sfreq, first, stop
        self._offset_s = display_offset_s
        capacity = round((MAX_MARKER_DELAY_S + _SLACK_S) * sfreq) + stop - min(first, 0)
        self._buffer = SampleBuffer(capacity, n_channels)
        self._onsets = OnsetQueue()
        self._untimed_triggers: deque[tuple[int, str]] = deque()
        self._holes: deque[int] = deque()
        self.hole_count = 0

    def add_samples(
        self, samples: np.ndarray, stamps_s: np.ndarray, triggers: list[tuple[int, str]]
    ) -> list[Cut | Refusal]:
        """`triggers` holds the row and the marker of each stimulus event among these samples."""
        self._untimed_triggers.extend((self._buffer.written + row, marker) for row, marker in triggers)
        outcomes: list[Cut | Refusal] = []
        piece = round(self._sfreq)
        for start in range(0, len(samples), piece):
            self._buffer.add_samples(samples[start : start + piece])
            for settled in self.clock.push(stamps_s[start : start + piece]):
                outcomes += self._advance(settled)
        return outcomes

    def add_marker(self, time_s: float, marker: str) -> list[Cut | Refusal]:
        if not math.isfinite(time_s):
            return [Refusal(0.0, marker, Status.DROPPED, "marker without a time")]
        onset = Onset(time_s + self._offset_s, marker)
        if self._buffer.timed and (ahead_s := onset.time_s - self._buffer.newest_s) > MAX_MARKER_LEAD_S:
            return [_dropped(onset, _mismatch(ahead_s))]
        self._onsets.add(onset)
        return self._resolve()

    def give_up(self, before_s: float, reason: str) -> list[Cut | Refusal]:
        """Drop the waiting onsets up to a time."""
        outcomes: list[Cut | Refusal] = []
        while self._onsets.waiting and self._onsets.waiting[0].time_s <= before_s:
            onset = self._onsets.waiting.popleft()
            ahead_s = onset.time_s - self._buffer.newest_s if self._buffer.timed else 0.0
            if not self._onsets.is_echo(onset):
                outcomes.append(_dropped(onset, _mismatch(ahead_s) if ahead_s > MAX_MARKER_LEAD_S else reason))
        return outcomes

    def close(self, reason: str) -> list[Cut | Refusal]:
        outcomes = [outcome for settled in self.clock.flush() for outcome in self._advance(settled)]
        return outcomes + self.give_up(math.inf, reason)

    def _advance(self, settled: Settled) -> list[Cut | Refusal]:
        outcomes: list[Cut | Refusal] = []
        if settled.after_hole:
            self.hole_count += 1
            self._holes.append(self._buffer.timed)
            if (step_s := settled.times_s[0] - self._buffer.newest_s) < -_CLOCK_RESET_S:
                log.warning("The EEG's clock jumped back by %.1f s.", -step_s)
                outcomes = self.give_up(self._buffer.newest_s, "samples lost: the EEG's clock jumped back")
                self._buffer.forget()
            while self._holes[0] < self._buffer.oldest:
                self._holes.popleft()
        self._buffer.add_times(settled.times_s)
        while self._untimed_triggers and self._untimed_triggers[0][0] < self._buffer.timed:
            sample, marker = self._untimed_triggers.popleft()
            shift = round(self._offset_s * self._sfreq)
            self._onsets.add(Onset(self._buffer.time_of(sample) + self._offset_s, marker, sample + shift))
        return outcomes + self._resolve()

    def _resolve(self) -> list[Cut | Refusal]:
        outcomes: list[Cut | Refusal] = []
        while self._onsets.waiting and self._onsets.waiting[0].time_s <= self._buffer.newest_s:
            onset = self._onsets.waiting[0]
            sample = self._buffer.nearest(onset.time_s) if onset.sample is None else onset.sample
            if sample + self._stop > self._buffer.timed:
                break
            self._onsets.waiting.popleft()
            if not self._onsets.is_echo(onset):
                outcomes.append(self._cut(onset, sample))
        return outcomes

    def _cut(self, onset: Onset, sample: int) -> Cut | Refusal:
        if reason := self._onsets.admit(onset) or self._missing(onset, sample):
            return _dropped(onset, reason)
        return Cut(onset.time_s, onset.marker, self._buffer.read(sample + self._first, sample + self._stop))

    def _missing(self, onset: Onset, sample: int) -> str | None:
        first, oldest = sample + min(self._first, -1), self._buffer.oldest
        if first < oldest:
            if (behind_s := self._buffer.time_of(oldest) - onset.time_s) > MAX_MARKER_LEAD_S:
                return _mismatch(-behind_s)
            if oldest == 0 or oldest in self._holes:
                return "no EEG before the marker"
            return f"late marker: it came more than {MAX_MARKER_DELAY_S:g} s after its epoch"
        if any(first < hole < sample + self._stop for hole in self._holes):
            return "samples lost"
        return None


def _dropped(onset: Onset, reason: str) -> Refusal:
    return Refusal(onset.time_s, onset.marker, Status.DROPPED, reason)


def _mismatch(ahead_s: float) -> str:
    if ahead_s < 0:
        return f"clock mismatch: the marker is stamped {-ahead_s:.0f} s before the EEG; stamp both on one clock"
    return f"clock mismatch: the marker is stamped {ahead_s:.0f} s after the last EEG; stamp both on one clock"
