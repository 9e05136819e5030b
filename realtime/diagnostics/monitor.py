"""Looks at the network and at one stream before a session, without recording."""

import threading
import time
from collections import deque
from collections.abc import Callable, Collection
from contextvars import copy_context

import numpy as np

from realtime.decoding.inputs import Input, Started
from realtime.diagnostics.arrivals import MarkerTest
from realtime.diagnostics.quality import SPAN_S, Quality, assess
from realtime.eeg.offsets import ClockOffsets
from realtime.eeg.rig import Rig
from realtime.eeg.stream import Chunk, StreamDescription
from realtime.epochs.path import require_fit
from realtime.epochs.spec import EpochSpec
from realtime.errors import UserError
from realtime.lsl.discovery import SEARCH_S, Discovery
from realtime.lsl.inlet import UNREACHABLE, Inlet

_ASSESS_EVERY_S = 0.5


class StreamLister:
    """`streams` is kept up to date by a thread."""

    def __init__(self) -> None:
        self.streams: list[StreamDescription] = []
        self._stop = threading.Event()
        self._thread = threading.Thread(target=copy_context().run, args=(self._run,), name="lister", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._stop.set()

    def _run(self) -> None:
        discovery = Discovery()
        while not self._stop.wait(0.3):
            self.streams = [found.stream for found in discovery.streams()]


class SignalMonitor:
    """A thread keeps `quality` and `markers` up to date. `problem` says why the stream cannot be used, if it cannot.

    `accepted` are the markers of the stimulus table. `heard` gets the EEG and the markers, on that thread.
    It `has_heard` once there was EEG enough to judge.
    """

    def __init__(
        self,
        rig: Rig,
        spec: EpochSpec | None,
        accepted: Collection[str] | None = None,
        heard: Callable[[Input], None] = lambda _: None,
    ) -> None:
        self._rig, self._spec, self._heard = rig, spec, heard
        self.stream: StreamDescription | None = None
        self.quality: Quality | None = None
        self.problem: str | None = None
        self.markers, self.has_heard = MarkerTest(rig, accepted), False
        self._stop = threading.Event()
        self._thread = threading.Thread(target=copy_context().run, args=(self._run,), name="monitor", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._stop.set()
        self._thread.join()
        self.markers.close()

    def _run(self) -> None:
        discovery = Discovery()
        while not self._stop.wait(SEARCH_S):
            self.markers.look(discovery)
            self.markers.pull(ClockOffsets())
            try:
                found = discovery.eeg(self._rig.eeg)
                if found is not None:
                    require_fit(self._spec, found.stream, self._rig)
                self.problem = None
                if found is not None:
                    self.stream = found.stream
                    self._listen(Inlet(found.info), discovery)
            except UserError as error:
                self.problem = str(error)
            except UNREACHABLE:
                pass
            self.stream = self.quality = None

    def _listen(self, inlet: Inlet, discovery: Discovery) -> None:
        inlet.subscribe()
        self.markers.use_eeg(inlet.stream)
        self._heard(Started(inlet.stream, self._rig))
        chunks: deque[np.ndarray] = deque()
        wanted, due_s = round(SPAN_S * inlet.stream.sfreq), 0.0
        while not (self._stop.is_set() or inlet.lost):
            if (pulled := inlet.pull(0.1)) is not None:
                inlet.measure_offset()
                chunks.append(pulled[0])
                self.markers.add_samples(pulled[0])
                self._heard(Chunk(*pulled))
            for marker in self.markers.pull(inlet.offsets):
                self._heard(marker)
            if time.monotonic() < due_s:
                continue
            due_s = time.monotonic() + _ASSESS_EVERY_S
            self.markers.look(discovery)
            if time.monotonic() - inlet.heard_s > SPAN_S:
                chunks.clear()
                self.quality = None
            elif chunks:
                chunks = deque([np.concatenate(chunks)[-wanted:]])
                if len(chunks[0]) >= inlet.stream.sfreq:
                    self.quality, self.has_heard = assess(inlet.stream, self._rig, chunks[0]), True
