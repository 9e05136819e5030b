"""The quality of a live session's EEG, second by second."""

import contextlib
from collections import deque
from collections.abc import Iterator

import numpy as np

from realtime.decoding.inputs import Input, Started
from realtime.diagnostics.quality import SPAN_S, Quality, assess
from realtime.eeg.stream import Chunk
from realtime.errors import UserError

_MOST_WAITING_S = 30


class RecentSignal:
    """One stream's latest raw EEG. One thread adds to it, and another assesses it.

    Seconds are counted in samples, so neither the chunks nor the pace of a playback change what is found.
    """

    def __init__(self, started: Started) -> None:
        self.started, self._second = started, max(round(started.stream.sfreq), 1)
        self._chunks: deque[tuple[int, np.ndarray]] = deque()
        self._added = self._assessed = 0

    @property
    def waiting_s(self) -> float:
        """The EEG that has not been assessed."""
        return (self._added - self._assessed) / self._second

    def add(self, item: Input) -> None:
        if isinstance(item, Chunk):
            self._chunks.append((self._added, item.samples))
            self._added += len(item.samples)
            wanted = max(self._assessed, self._added - _MOST_WAITING_S * self._second) - SPAN_S * self._second
            while len(self._chunks) > 1 and self._chunks[1][0] <= wanted:
                self._chunks.popleft()

    def qualities(self) -> Iterator[Quality]:
        """One for each whole second that has come since the last call, of the three seconds that end with it."""
        if self.waiting_s < 1:
            return
        chunks, stream, span = self._chunks.copy(), self.started.stream, round(SPAN_S * self._second)
        first, samples = chunks[0][0], np.concatenate([samples for _, samples in chunks])
        for stop in range(self._assessed + self._second, first + len(samples) + 1, self._second):
            self._assessed = stop
            if (start := max(stop - span, 0)) >= first:
                with contextlib.suppress(UserError):  # the session reports a stream that cannot be used
                    stream.require_within_limits()
                    if (quality := assess(stream, self.started.rig, samples[start - first : stop - first])) is not None:
                        yield quality
