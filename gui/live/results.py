"""The panels that show one gallery's results."""

import time
from itertools import islice

from gui.live.accuracy import AccuracyPanel
from gui.live.analysis import EvokedPanel, HubnessPanel, RepetitionsPanel
from gui.live.firming import MOST_BARS
from gui.live.history import HistoryModel, HistoryPanel
from gui.live.pictures import Pictures
from gui.live.retrieval import RetrievalPanel
from gui.live.wall import WallPanel
from realtime.decoding.intake import RUN_ENDED
from realtime.decoding.records import Answer, Early, Revision, Trial
from realtime.live.snapshot import Snapshot, State
from realtime.scoring.metrics import hubness_matters
from realtime.store.catalogue import Catalogue
from realtime.store.setup import Setup

_PLOT_EVERY_S = 1.0
_EARLY_KEPT = 2000


class Results:
    def __init__(self, setup: Setup) -> None:
        self.setup, pictures = setup, Pictures(Catalogue.of(setup))
        self.retrieval = RetrievalPanel(pictures, early=setup.model.early is not None)
        self._trials = HistoryModel(pictures.catalogue)
        self.history = HistoryPanel(self._trials)
        self.accuracy, self.repetitions = (
            AccuracyPanel(len(setup.gallery.ids), learning=setup.options.learn),
            RepetitionsPanel(len(setup.gallery.ids)),
        )
        self.wall, self.evoked, self.hubness = (
            WallPanel(pictures),
            EvokedPanel(setup.model.manifest.spec),
            HubnessPanel(),
        )
        self.analysis = [self.repetitions, self.evoked] + [self.hubness] * hubness_matters(len(setup.gallery.ids))
        self._latest: Trial | None = None
        self._showing: tuple[Trial | None, Trial | None] = (None, None)
        self._early: dict[int, Early] = {}
        self._showing_early: tuple[Early | None, Trial | None, bool] = (None, None, False)
        self._plotted_s = 0.0

    def refresh(self, records: list[Trial | Revision], snapshot: Snapshot) -> None:
        ranked = [record for record in records if isinstance(record, Trial) and record.answer is not None]
        self._trials.add(records)
        self.wall.add(ranked)
        self._latest = ranked[-1] if ranked else self._latest
        chosen = self.history.chosen()
        self._show_trial(chosen)
        self._show_early(snapshot.early, chosen)
        if time.monotonic() - self._plotted_s > _PLOT_EVERY_S or snapshot.state is State.FINISHED:
            self._plotted_s = time.monotonic()
            self.accuracy.show_snapshot(snapshot)
            if snapshot.accuracy is not None:
                self.repetitions.show_accuracy(snapshot.accuracy)
            if snapshot.insights is not None and snapshot.insights.trials:
                self.evoked.show_insights(snapshot.insights)
                self.hubness.show_insights(snapshot.insights)

    def _show_trial(self, chosen: Trial | None) -> None:
        """The trials that the end of a run cuts short are no news."""
        newest = next((trial for trial in self._trials.trials if trial.reason != RUN_ENDED), None)
        showing = (chosen, None) if chosen else (self._latest or newest, newest)
        if (trial := showing[0]) is None or showing == self._showing:
            return
        self._showing = showing
        note = "Held for inspection. Esc returns to the live trials." if chosen else ""
        self.retrieval.show_trial(trial, self._course(trial), self._early.get(trial.number), note)
        if not chosen and newest is not None and newest is not trial:
            self.retrieval.show_overtaken(trial, newest)

    def _show_early(self, latest: Early | None, chosen: Trial | None) -> None:
        if latest is not None and latest.top[0] in self.setup.gallery.columns:
            self._early[latest.trial] = latest
            if len(self._early) > _EARLY_KEPT:
                del self._early[next(iter(self._early))]
        number = next(reversed(self._early), 0) if chosen is None else chosen.number
        if number:
            last = next((trial for trial in self._trials.trials if trial.number <= number), None)
            early, trial = self._early.get(number), last if last is not None and last.number == number else None
            dimmed = trial is not None and self.retrieval.shown.dimmed
            if (early, trial, dimmed) != self._showing_early:
                self._showing_early = (early, trial, dimmed)
                self.retrieval.show_early(early, trial)
                if dimmed:
                    self.retrieval.early.dim()

    def _course(self, last: Trial) -> list[Answer]:
        same = (t for t in self._trials.trials if t.marker == last.marker and t.number <= last.number)
        return list(islice((trial.accumulated for trial in same if trial.accumulated is not None), MOST_BARS))[::-1]
