"""The inputs that wait for a thread which may fall behind. The thread that records never waits for it."""

import queue

from realtime.decoding.inputs import Input
from realtime.eeg.stream import Chunk
from realtime.messages import logger

log = logger(__name__)

MAX_BACKLOG_BYTES = 512_000_000
_IDLE_S = 0.05


class Backlog:
    """One thread puts, and another takes. While it is too long it is `skipping` samples, but no other input."""

    def __init__(self, reader: str) -> None:
        self._reader, self.skipping = reader, False
        self._inputs: queue.SimpleQueue[tuple[Input, float]] = queue.SimpleQueue()
        self._bytes_in = self._bytes_out = 0

    def put(self, item: Input, arrival_s: float) -> None:
        """`arrival_s` is when it was read, on `time.perf_counter`."""
        if isinstance(item, Chunk):
            skipping = self._bytes_in - self._bytes_out > MAX_BACKLOG_BYTES / (2 if self.skipping else 1)
            if skipping and not self.skipping:
                log.error("%s has fallen far behind, and skips some EEG. All of it is still recorded.", self._reader)
            self.skipping = skipping
            if skipping:
                return
            self._bytes_in += item.samples.nbytes
        self._inputs.put((item, arrival_s))

    def take(self) -> tuple[Input | None, float]:
        """The next input and its arrival, or None if there is none for a moment."""
        try:
            item, arrival_s = self._inputs.get(timeout=_IDLE_S)
        except queue.Empty:
            return None, 0.0
        self._bytes_out += item.samples.nbytes if isinstance(item, Chunk) else 0
        return item, arrival_s
