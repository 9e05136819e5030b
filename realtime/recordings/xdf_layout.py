"""Where an XDF file's chunks lie, which pyxdf does not tell."""

import io
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from realtime.recordings.xdf_writer import MAGIC, Tag

_LARGEST_CHUNK_BYTES = 16_000_000
# In this program's files: the tag, the stream, and the count of samples after its width.
_START = struct.Struct("<HIxI")


@dataclass
class Layout:
    """`whole` is the file's size without a last chunk that was cut short.

    For this program's files, `arrivals` has (stream, samples) for each chunk in order, with 0 for a stream's header.
    """

    path: Path
    whole: int
    arrivals: list[tuple[int, int]] = field(default_factory=list)

    def readable(self) -> Path | io.BytesIO:
        """pyxdf would fill a cut chunk up with values that were never recorded."""
        if self.whole == self.path.stat().st_size:
            return self.path
        with self.path.open("rb") as file:
            return io.BytesIO(file.read(self.whole))

    def eeg_before(self, eeg: list[int], stream: int) -> Iterator[tuple[int, int]]:
        """For each sample of `stream`: which of the `eeg` streams had begun last, and how many samples it had sent."""
        part, received = 0, 0
        for source, count in self.arrivals:
            if source == stream:
                yield from [(part, received)] * count
            elif source in eeg:
                part, received = eeg.index(source), received + count if count else 0


def read_layout(path: Path, *, own: bool) -> Layout:
    layout = Layout(path, size := path.stat().st_size)
    with path.open("rb") as file:
        start = len(MAGIC) if file.read(len(MAGIC)) == MAGIC else size
        while start < size:
            width = file.read(1)[0]
            end = start + 1 + width + int.from_bytes(file.read(width), "little")
            if width not in (1, 4, 8) or size - start > _LARGEST_CHUNK_BYTES < end - start:
                return Layout(path, size)  # damage in the middle, from which pyxdf recovers at the next boundary
            if end > size:
                layout.whole = start
                break
            if own and end - file.tell() >= _START.size:
                tag, stream, count = _START.unpack(file.read(_START.size))
                if tag in (Tag.STREAM_HEADER, Tag.SAMPLES):
                    layout.arrivals.append((stream, count if tag == Tag.SAMPLES else 0))
            start = file.seek(end)
    return layout
