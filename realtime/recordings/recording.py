"""A continuous stretch of EEG from a file."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from realtime.eeg.rig import Rig
from realtime.eeg.stream import Chunk, Marker, StreamDescription


@dataclass(frozen=True)
class Recording:
    """Samples (time × channels) as stored. `start_s` is the start of the file on the clock of `stamps_s`."""

    path: Path
    stream: StreamDescription
    samples: np.ndarray
    stamps_s: np.ndarray
    markers: tuple[Marker, ...]
    start_s: float
    rig: Rig = field(default_factory=Rig)
    adaptive: bool = False

    @property
    def duration_s(self) -> float:
        return len(self.samples) / self.stream.sfreq

    def replay(self, chunk_s: float = 0.2) -> Iterator[Chunk | Marker]:
        """Chunks and markers, each marker just ahead of the chunk it falls in."""
        step = max(round(chunk_s * self.stream.sfreq), 1)
        markers = sorted(self.markers, key=lambda marker: marker.time_s, reverse=True)
        for start in range(0, len(self.samples), step):
            stamps_s = self.stamps_s[start : start + step]
            while markers and markers[-1].time_s <= stamps_s[-1]:
                yield markers.pop()
            yield Chunk(self.samples[start : start + step], stamps_s)
        yield from reversed(markers)
