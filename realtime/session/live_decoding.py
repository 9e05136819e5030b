"""Drives the decoder from live events, with refits and refinement on threads of their own."""

import logging
import math
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from realtime.decoding.decoder import Result
from realtime.decoding.records import Revision, Trial
from realtime.eeg.offsets import ClockOffsets
from realtime.eeg.rig import Rig
from realtime.eeg.stream import Marker
from realtime.epochs.onsets import MarkerFilter
from realtime.epochs.outcomes import Epoch, Refusal, Status, cause
from realtime.epochs.path import SignalPath
from realtime.errors import UserError
from realtime.session.acquisition import Ended, Event, Orphan, Started
from realtime.session.ledger import Ledger
from realtime.session.setup import Setup

log = logging.getLogger(__name__)

GIVE_UP_S = 10.0


class LiveDecoding:
    """All methods run on the reading thread. `announce` gets each record, on either thread."""

    def __init__(self, setup: Setup, rig: Rig, ledger: Ledger, announce: Callable[[Trial | Revision], None]) -> None:
        self._setup, self._rig, self.ledger, self._announce = setup, rig, ledger, announce
        self.markers = MarkerFilter(setup.keys)
        self._refits = ThreadPoolExecutor(1, "refit")
        self._batches = ThreadPoolExecutor(1, "refine")
        self.decoder = setup.decoder(lambda job: self._refits.submit(job).result)
        self._refiner = setup.refiner()
        self._saved = self.decoder.ranker.calibration
        self.path: SignalPath | None = None
        self._offsets = ClockOffsets()
        self._causes: set[str] = set()

    def resume(self, records: list[Trial | Revision], saved: tuple[np.ndarray, np.ndarray | None] | None) -> None:
        """Carry on from a folder's records, and from its calibration's window and MVNN matrix."""
        for record in records:
            self.ledger.scoreboard.add(record)
        self.decoder.last_number = max((r.number for r in records if isinstance(r, Trial)), default=0)
        if saved is not None:
            window, self.decoder.embedder.mvnn = saved
            self.decoder.ranker.start(window)

    def handle(self, event: Event, arrival_s: float) -> None:
        """`arrival_s` is when the event was read, on `time.perf_counter`."""
        if isinstance(event, Started):
            self._start(event)
        elif isinstance(event, Ended):
            self._end("the EEG stream ended", arrival_s)
        elif isinstance(event, Orphan):
            self._refuse(event.marker.time_s, event.marker.text, "no EEG stream")
        elif self.path is not None:
            self._decode(self.path.push(event), arrival_s)
        elif isinstance(event, Marker):
            self._refuse(event.time_s + self._offsets.at(event.time_s), event.text, "the EEG does not fit the model")

    def silence(self, duration_s: float) -> None:
        if self.path is not None and duration_s > GIVE_UP_S:
            self._decode(self.path.give_up(math.inf, f"no EEG: none for {GIVE_UP_S:g} s"), time.perf_counter())

    def finish(self) -> None:
        try:
            self._end("the run ended", time.perf_counter())
            self._keep(self.decoder.close_window(), time.perf_counter())
            self._later(lambda: self._revise(self._refiner.refine()))
        finally:
            self._batches.shutdown()
            self._refits.shutdown(cancel_futures=True)

    def _start(self, event: Started) -> None:
        self._offsets = event.offsets
        self.ledger.scoreboard.simulated |= event.stream.simulated
        try:
            self.path = SignalPath(self._setup.model.manifest.spec, event.stream, self._rig, self.markers)
        except UserError as error:
            log.error("%s It is recorded, but not decoded.", error)

    def _end(self, reason: str, arrival_s: float) -> None:
        path, self.path = self.path, None
        if path is not None:
            self._decode(path.close(reason), arrival_s)

    def _refuse(self, local_s: float, text: str, reason: str) -> None:
        if (marker := self.markers.stimulus(text)) is not None:
            self._keep(self.decoder.push(Refusal(local_s, marker, Status.DROPPED, reason)), time.perf_counter())

    def _decode(self, outcomes: list[Epoch | Refusal], arrival_s: float) -> None:
        for outcome in outcomes:
            if isinstance(outcome, Refusal) and cause(outcome.reason) not in self._causes and not self.decoder.done:
                self._causes.add(cause(outcome.reason))
                log.warning("A trial was %s (%s).", outcome.status, outcome.reason)
            local = replace(outcome, onset_s=outcome.onset_s + self._offsets.at(outcome.onset_s))
            self._keep(self.decoder.push(local), arrival_s)

    def _keep(self, results: list[Result], arrival_s: float) -> None:
        for result in results:
            latency_ms = None if result.embedding is None else 1000 * (time.perf_counter() - arrival_s)
            self._record(replace(result.trial, latency_ms=latency_ms))
        if results:
            self._later(lambda: self._revise([revision for r in results for revision in self._refiner.add(r)]))
        if (calibration := self.decoder.ranker.calibration) is not self._saved and calibration is not None:
            self._saved, mvnn = calibration, self.decoder.embedder.mvnn
            self._later(lambda: self.ledger.folder.save_calibration(calibration, mvnn))

    def _revise(self, revisions: list[Revision]) -> None:
        for revision in revisions:
            self._record(revision)

    def _record(self, record: Trial | Revision) -> None:
        self.ledger.add(record)
        self._announce(record)

    def _later(self, job: Callable[[], None]) -> None:
        self._batches.submit(job).add_done_callback(_report_failure)


def _report_failure(job: Future[None]) -> None:
    if (error := job.exception()) is not None:
        log.error("Refinement failed: %s", error, exc_info=error)
