"""Takes what a Pipeline gives out to the session's listeners, its folder and its scoreboard."""

import json
import statistics
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from realtime.blas import one_thread
from realtime.decoding.inputs import Candidates
from realtime.decoding.outputs import Applied, Fitted, Learnt, Output, Result
from realtime.decoding.pipeline import Pipeline
from realtime.decoding.records import Early, Record, Revision, Trial, place
from realtime.errors import listing
from realtime.messages import logger
from realtime.scoring.insights import Insights
from realtime.scoring.person import person_figures
from realtime.scoring.scoreboard import Scoreboard
from realtime.scoring.summaries import Summary
from realtime.scoring.trial_table import trial_row
from realtime.scoring.wording import MODEL_AT_CHANCE
from realtime.store.controls import last_stage, noted_control
from realtime.store.folder import SessionFolder
from realtime.store.recount import table_of
from realtime.store.saved import read_insights
from realtime.store.scores import ScoreFile, Scores
from realtime.store.session import SavedSession
from realtime.store.setup import Setup

log = logger(__name__)

_SAVE_INSIGHTS_EVERY = 200

_RECENT_SENDINGS = 9

Listener = Callable[[Record | Early], None]
# Sends a record's line of JSON to other programs.
Publish = Callable[[Record | Early, str], None]


class _Line(NamedTuple):
    record: Record | Early
    text: str


class Ledger:
    """One thread adds to it. Another may read `scoreboard` while it holds `lock`, and the latest `early` answer
    whose trial has no record yet.

    `stage` is the setup in force, and the trial after which its gallery took over. With `earlier`, it carries on
    from the records that the folder has.
    """

    def __init__(
        self,
        folder: SessionFolder,
        setup: Setup,
        listeners: Sequence[Listener] = (),
        earlier: SavedSession | None = None,
        publish: Publish | None = None,
    ) -> None:
        self._folder, self._listeners, self._publish = folder, listeners, publish
        self._sendings_s: deque[float] = deque([0.0], _RECENT_SENDINGS)
        self.early: Early | None = None
        self.lock = threading.Lock()
        self.stage = (setup, 0)
        self.scoreboard = Scoreboard(setup.gallery, setup.truth, learning=setup.learning)
        self.insights = Insights.empty(setup.model.manifest.spec, len(setup.gallery.ids))
        scores = Scores([], np.empty((0, 0))) if earlier is None else earlier.scores()
        self._scores = ScoreFile(folder.safe, scores, setup.gallery.ids)
        if earlier is None:
            folder.append_control(noted_control(Applied(setup.candidates, 0), setup))
            if setup.start is not None:
                folder.save_start(setup.start)
        else:
            self._restore(earlier, setup)
            folder.start_table(table_of(earlier, scores))

    def add(self, outputs: Iterable[Output], arrival_s: float | None = None) -> None:
        """`arrival_s` is when the input that led to them was read, on `time.perf_counter`. Old ones have none.

        Each record goes out as soon as it exists. Files and figures wait until all that one input gives is out.
        """
        given: list[tuple[Output, _Line | None]] = []
        try:
            for output in outputs:
                record = output.trial if isinstance(output, Result) else output
                sent = self._send(record, arrival_s) if isinstance(record, Trial | Revision | Early) else None
                given.append((output, sent))
        finally:
            for output, line in given:
                self._keep(output, line)

    def close(self, pipeline: Pipeline, *, interrupted: bool = False) -> Summary:
        setup, ignored = self.stage[0], pipeline.intake.markers.ignored
        if ignored and setup.table is not None:
            log.info("%d markers are not in the table: %s.", ignored.total(), listing(ignored))
        cut_short = f"Decoding was interrupted after trial {pipeline.decoder.last_number}. Later trials are missing."
        if interrupted:
            log.warning("%s is incomplete. %s", self._folder.path, cut_short)
        self._folder.safe.keep_safe(last_chance=True)
        self._scores.close()
        self._folder.save_insights(self.insights)
        self.scoreboard.simulated |= pipeline.intake.simulated
        facts = {
            "session": self._folder.session_id,
            "device": setup.encoder.device,
            "method": pipeline.method.value,
            "model_id": setup.model.manifest.model_id,
        }
        about = {"ignored_markers": dict(ignored), "person": person_figures(pipeline), "participant": setup.participant}
        notes = {
            f"The encoder ran on the CPU once the GPU had failed: {setup.encoder.gpu_fault}.": setup.encoder.gpu_fault,
            MODEL_AT_CHANCE: setup.at_chance,
        }
        faults = {"incomplete": (cut_short,) * interrupted, "notes": tuple(note for note in notes if notes[note])}
        return self.scoreboard.summary().model_copy(update=facts | about | {k: v for k, v in faults.items() if v})

    def _restore(self, earlier: SavedSession, setup: Setup) -> None:
        self.stage = (setup, since := last_stage(earlier.controls).after_trial)
        self.scoreboard.simulated = earlier.summary is not None and earlier.summary.simulated
        for record in earlier.records:
            if place(record) > since:
                self.scoreboard.add(record)
            elif isinstance(record, Trial):
                self.scoreboard.count(record)
        for answer in earlier.early():
            if answer.trial > since:
                self.scoreboard.add_early(answer)
        if (insights := read_insights(earlier.folder)) is not None and len(insights.before) == len(setup.gallery.ids):
            self.insights = insights

    def _send(self, record: Record | Early, arrival_s: float | None) -> _Line:
        """A record cannot hold the time of its own sending, so its latency counts that of the last few."""
        record = replace(record, session=self._folder.session_id)
        text = json.dumps(record.to_dict())
        sending_s = statistics.median_high(self._sendings_s)
        began_s, latency_ms = time.perf_counter(), None
        if isinstance(record, Trial) and record.answer is not None and arrival_s is not None:
            latency_ms = round(1000 * (began_s - arrival_s + sending_s), 3)
            text = f'{text[:-1]}, "latency_ms": {latency_ms}}}'
        if isinstance(record, Early) and arrival_s is None:
            return _Line(record, text)  # nobody can act on it any more
        if self._publish is not None:
            self._publish(record, text)
            self._sendings_s.append(time.perf_counter() - began_s)
        record = replace(record, latency_ms=latency_ms) if isinstance(record, Trial) else record
        for listener in self._listeners:
            listener(record)
        return _Line(record, text)

    def _keep(self, output: Output, line: _Line | None) -> None:
        if line is not None:
            self._folder.append(*line)
            with self.lock:
                if isinstance(line.record, Early):
                    self.early = line.record
                    self.scoreboard.add_early(line.record)
                else:
                    self.scoreboard.add(line.record)
                if isinstance(line.record, Trial) and self.early is not None and self.early.trial <= line.record.number:
                    self.early = None
        match output:
            case Result() if line is not None and isinstance(line.record, Trial):
                self._keep_result(replace(output, trial=line.record))
            case Applied():
                self._note(output)
            case Fitted():
                self._folder.save_calibration(output)
            case Learnt():
                self._folder.save_model(output)

    def _keep_result(self, result: Result) -> None:
        setup, labels = self.stage[0], self._folder.settings.labels or {}
        self._scores.append(result.scores)
        self._folder.append_row(trial_row(result.trial, setup.truth, labels, setup.gallery.columns, result.scores))
        with one_thread():
            self.insights = self.insights.plus(result, setup.gallery)
        if result.epoch is not None and self.insights.trials % _SAVE_INSIGHTS_EVERY == 0:
            self._folder.save_insights(self.insights)

    def _note(self, applied: Applied) -> None:
        """With a new gallery, accuracy and hubness start afresh."""
        if isinstance(applied.control, Candidates):
            setup = self.stage[0].using(applied.control)
            log.info("The gallery is now %s.", applied.control.path or "the model's own")
            self._scores.use(setup.gallery.ids)
            with self.lock:
                self.stage, self.insights = (setup, applied.after_trial), self.insights.with_gallery(setup.gallery)
                self.scoreboard.use_gallery(setup.gallery, setup.truth)
        self._folder.append_control(noted_control(applied, self.stage[0]))
