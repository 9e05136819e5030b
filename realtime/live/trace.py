"""The last seconds of EEG, filtered and thinned for a screen. The decoder never reads this."""

import contextlib
from collections import deque

import numpy as np
from scipy import signal

from realtime.decoding.inputs import Started
from realtime.eeg.channels import electrode_key, electrode_name, is_electrode
from realtime.eeg.markers import canonical_marker, is_stimulus
from realtime.eeg.rig import Rig
from realtime.eeg.stream import Chunk, Marker, StreamDescription
from realtime.eeg.triggers import TriggerReader
from realtime.eeg.units import likely_gain
from realtime.errors import UserError
from realtime.live.feed import Feed, drain

SPAN_S = 6.0
BAND_HZ = (1.0, 30.0)
_SCREEN_SFREQ = 100
_MOST_MARKERS = 300
_HOLE_S = 0.25
ROW_SPACINGS_UV = (5, 10, 20, 50, 100, 200, 500, 1000, 2000)


class Trace:
    """`values_uv` is (channels × time) at `times_s`, which end at 0. What was not received is NaN.

    It has every electrode. `used` are the rows of the `wanted` ones, or else all rows.
    """

    def __init__(self, stream: StreamDescription, rig: Rig, wanted: tuple[str, ...] = ()) -> None:
        channels = rig.apply(stream).channels
        keys = set(map(electrode_key, wanted))
        self._columns = [i for i, c in enumerate(channels) if is_electrode(c) or electrode_key(c.label) in keys] or [0]
        shown = [channels[column] for column in self._columns]
        self.names = [electrode_name(channel.label) for channel in shown]
        self.used = [row for row, c in enumerate(shown) if electrode_key(c.label) in keys] or list(range(len(shown)))
        self._gains = [likely_gain(c, rig.unit) for c in shown]
        self._triggers = TriggerReader(stream, rig.markers)
        self._sos = signal.butter(2, BAND_HZ, "bandpass", output="sos", fs=stream.sfreq)
        self._unit_state = signal.sosfilt_zi(self._sos)[:, :, None]
        self._state: np.ndarray | None = None
        self._step, self._phase = max(round(stream.sfreq / _SCREEN_SFREQ), 1), 0
        self._period_s = self._step / stream.sfreq
        self.times_s = np.arange(1 - round(SPAN_S / self._period_s), 1) * self._period_s
        self.values_uv = np.full((len(shown), len(self.times_s)), np.nan)
        self._markers: deque[Marker] = deque(maxlen=_MOST_MARKERS)
        self._newest_s: float | None = None

    @property
    def is_filling(self) -> bool:
        """True while it has too little EEG for a scale that will last."""
        return bool(np.isnan(self.values_uv[:, -len(self.times_s) // 4]).all())

    def add(self, items: list[Chunk | Marker]) -> None:
        run: list[Chunk] = []
        for item in items:
            if isinstance(item, Marker):
                self._markers.append(item)
                continue
            if self._newest_s is not None and not abs(gap_s := item.stamps_s[0] - self._newest_s) <= _HOLE_S:
                self._add_run(run)
                run, self._state = [], None
                lost_s = gap_s if 0 < gap_s < SPAN_S else SPAN_S
                self._scroll(np.full((len(self.names), round(lost_s / self._period_s)), np.nan))
            run.append(item)
            self._newest_s = float(item.stamps_s[-1])
        self._add_run(run)

    def markers(self) -> list[Marker]:
        """The stimulus markers in view, timed as `times_s`."""
        newest_s = self._newest_s or 0.0
        recent = [Marker(m.time_s - newest_s, canonical_marker(m.text)) for m in self._markers]
        return [marker for marker in recent if -SPAN_S < marker.time_s <= 0 and is_stimulus(marker.text, None)]

    def row_spacing_uv(self, rows: list[int]) -> int:
        """A round distance between these rows at which typical activity does not overlap."""
        sizes = np.abs((values_uv := self.values_uv[rows])[np.isfinite(values_uv)])
        needed = 8 * float(np.median(sizes)) if len(sizes) else 0.0
        return next((spacing for spacing in ROW_SPACINGS_UV if spacing >= needed), ROW_SPACINGS_UV[-1])

    def _add_run(self, chunks: list[Chunk]) -> None:
        if not chunks:
            return
        raw, stamps_s = np.concatenate([c.samples for c in chunks]), np.concatenate([c.stamps_s for c in chunks])
        for row, code in self._triggers.events(raw):
            self._markers.append(Marker(float(stamps_s[max(row, 0)] + min(row, 0) * self._period_s / self._step), code))
        samples = raw[:, self._columns].astype(np.float64) * self._gains
        missing = ~np.isfinite(samples)
        samples[missing] = 0
        if self._state is None or missing.any():
            self._state = self._unit_state * samples[0]
        filtered, self._state = signal.sosfilt(self._sos, samples, axis=0, zi=self._state)
        filtered[missing] = np.nan
        self._scroll(filtered[self._phase :: self._step].T)
        self._phase = (self._phase - len(samples)) % self._step

    def _scroll(self, values_uv: np.ndarray) -> None:
        self.values_uv = np.hstack([self.values_uv, values_uv])[:, -len(self.times_s) :]


class TraceFollower:
    """Keeps a trace of whichever stream a session's feed carries."""

    def __init__(self, feed: Feed, rig: Rig, wanted: tuple[str, ...]) -> None:
        self._feed, self._rig, self._wanted = feed, rig, wanted
        self._started: Started | None = None
        self._trace: Trace | None = None

    def update(self) -> Trace | None:
        """The trace, if it has changed."""
        items: list[Chunk | Marker] = []
        # A reader that stalled has lost the event that started the stream, but the feed remembers it.
        for event in (self._feed.started, *drain(self._feed.signal)):
            if isinstance(event, Started) and event is not self._started:
                self._started, self._trace, items = event, None, []
                with contextlib.suppress(UserError):  # the session reports a stream that cannot be used
                    event.stream.require_within_limits()
                    self._trace = Trace(event.stream, self._rig, self._wanted)
            elif isinstance(event, Chunk | Marker):
                items.append(event)
        if self._trace is None or not items:
            return None
        self._trace.add(items)
        return self._trace
